#pragma once

#include <string>
#include <vector>

#include "event/finding.h"
#include "event/observation.h"

namespace saker {

// Appends the findings about the record itself, which need no rule. They depend on the event stream
// alone, so a replay gives the same ones.
void add_health_findings(const Observation& observation, std::vector<Finding>& findings);

// For when sequences and thresholds had to drop state, and so may have missed a match.
std::string eviction_warning(uint64_t evictions);

}  // namespace saker

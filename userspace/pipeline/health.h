#pragma once

#include <vector>

#include "event/finding.h"
#include "event/observation.h"

namespace saker {

// Appends the findings that need no rule: events were lost, or a process left its session's cgroup.
// They depend on the event stream alone, so a replay gives the same ones.
void add_health_findings(const Observation& observation, std::vector<Finding>& findings);

}  // namespace saker

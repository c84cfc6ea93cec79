#pragma once

#include <string>
#include <vector>

#include "detect/rulebook.h"

namespace saker::detect {

struct Explanation {
  bool holds = false;
  std::vector<std::string> lines;  // indented by depth; the workload's bytes are not escaped
};

// The parts of a rule's condition, or of one step, that decide it for this event, with their
// values.
Explanation explain(const Rulebook& book, const CompiledRule::Step& step, bool tries_resolved_path,
                    const Observation& observation);

}  // namespace saker::detect

#pragma once

#include <string>
#include <vector>

#include "tests/support/command.h"

namespace saker::testing {

// Whether a terminal could have shown these lines for that result: all of standard output and
// standard error, each in its order. A line `...` stands for any lines. Ids, times, scores,
// counts of events and blocks, the architecture and the width of blanks may differ.
bool could_show(const std::vector<std::string>& shown, const CommandResult& result);

}  // namespace saker::testing

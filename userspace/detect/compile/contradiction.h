#pragma once

#include <string>

#include "detect/compile/program.h"

namespace saker::detect {

// Words for two comparisons that the condition requires and that cannot both hold, or nothing. It
// finds only plain cases, near the top of the condition.
std::string find_contradiction(const Expression& condition);

}  // namespace saker::detect

#pragma once

#include <vector>

#include "detect/compile/predicate.h"

// Warnings of comparisons that are valid, but unlikely to mean what their author thinks.
namespace saker::detect {

void warn_of_slips(const Predicate& predicate, const Comparison& written,
                   std::vector<Problem>& problems);

// Adds a warning for each field in the operand that Saker can never fill.
void warn_of_unfilled(const Operand& operand, Origin origin, Severity severity,
                      std::vector<Problem>& problems);

// Falco ignores all but the first value of `fd.net in (...)`, and verdicts must agree with it.
bool consults_first_only(const Predicate& predicate);

}  // namespace saker::detect

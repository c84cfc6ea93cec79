#pragma once

#include <memory>
#include <vector>

#include "detect/rule_set.h"
#include "detect/rulebook.h"

namespace saker::detect {

// Runs the enabled rules of a book that has no errors.
std::unique_ptr<RuleSet> make_rule_set(std::shared_ptr<const Rulebook> book,
                                       const RuleOptions& options = {});

// Runs just these of its rules, enabled or not.
std::unique_ptr<RuleSet> make_rule_set(std::shared_ptr<const Rulebook> book,
                                       const std::vector<const CompiledRule*>& rules,
                                       const RuleOptions& options);

}  // namespace saker::detect

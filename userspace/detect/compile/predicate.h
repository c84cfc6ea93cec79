#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "detect/compile/operand.h"

namespace re2 {
class RE2;
}

namespace saker::detect {

// A literal in each form that its field's type can be compared with.
struct Constant {
  std::string text;
  std::optional<int64_t> integer;  // 0 or 1 for a boolean
  std::optional<IpNetwork> network;
  std::shared_ptr<const re2::RE2> regex;
};

class ConstantSet;

// One comparison with its types checked. Equal comparisons are one predicate.
struct Predicate {
  const Operand* left = nullptr;
  const Operand* right = nullptr;  // instead of constants
  Operator op = Operator::kExists;
  Quantifier quantifier = Quantifier::kNone;
  std::vector<Constant> constants;
  std::shared_ptr<const ConstantSet> set;  // of the constants, when there are many to look among
  std::optional<EventTypeSet> true_for;    // when the event's type alone decides

  Dependence dependence() const {
    return std::max(left->dependence, (right != nullptr ? right : left)->dependence);
  }
  void index_constants();
  bool holds(const Value& left_value, const Value& right_value = {}) const;
};

}  // namespace saker::detect

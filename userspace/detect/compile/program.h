#pragma once

#include <deque>
#include <string>
#include <vector>

#include "detect/compile/predicate_table.h"

namespace saker::detect {

// A condition with its comparisons compiled, in the shape in which it was written. All uses of a
// macro share its expression.
struct Expression {
  ConditionKind kind = ConditionKind::kComparison;
  std::vector<const Expression*> children;
  const Predicate* predicate = nullptr;
  std::string macro;
};

// Owns what compiled conditions and outputs point to.
struct Program {
  OperandTable operands;
  PredicateTable predicates;
  std::deque<Expression> expressions;
};

}  // namespace saker::detect

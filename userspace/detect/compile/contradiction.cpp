#include "detect/compile/contradiction.h"

namespace saker::detect {
namespace {

constexpr size_t kMaxVisits = 100;
constexpr size_t kMaxValues = 8;

struct Requirement {
  const Predicate* predicate;
  bool outcome;
};

void collect(const Expression& expression, bool outcome, size_t& visits,
             std::vector<Requirement>& required) {
  if (expression.predicate != nullptr) required.push_back({expression.predicate, outcome});
  if (expression.kind == (outcome ? ConditionKind::kOr : ConditionKind::kAnd)) return;
  for (const Expression* child : expression.children) {
    if (++visits > kMaxVisits) return;
    collect(*child, outcome != (expression.kind == ConditionKind::kNot), visits, required);
  }
}

// Whether it leaves its field only a few values, which are its constants.
bool pins_field(const Requirement& requirement) {
  const Predicate& predicate = *requirement.predicate;
  const Operand& left = *predicate.left;
  return requirement.outcome && is_membership(predicate.op) && left.shape == FieldShape::kSingle &&
         (left.is_text() || left.type == FieldType::kInteger || left.type == FieldType::kBool) &&
         !predicate.constants.empty() && predicate.constants.size() <= kMaxValues;
}

bool conflict(const Requirement& a, const Requirement& b) {
  if (a.predicate == b.predicate) return a.outcome != b.outcome;
  if (a.predicate->left != b.predicate->left || b.predicate->right != nullptr ||
      b.predicate->constants.size() > kMaxValues || !pins_field(a)) {
    return false;
  }
  return std::ranges::none_of(a.predicate->constants, [&](const Constant& constant) {
    const Value value =
        constant.integer ? Value(*constant.integer) : std::string_view(constant.text);
    return b.predicate->holds(value) == b.outcome;
  });
}

std::string spelled(const Requirement& requirement) {
  return (requirement.outcome ? "" : "not ") + spelled(*requirement.predicate, kMaxValues);
}

}  // namespace

std::string find_contradiction(const Expression& condition) {
  std::vector<Requirement> required;
  size_t visits = 0;
  collect(condition, true, visits, required);
  for (const Requirement& a : required) {
    for (const Requirement& b : required) {
      if (conflict(a, b)) return fmt::format("`{}` and `{}`", spelled(a), spelled(b));
    }
  }
  return {};
}

}  // namespace saker::detect

#include "detect/compile/condition_compiler.h"

namespace saker::detect {
namespace {

// One rule reports no more problems than this, however many its macros hold.
constexpr size_t kMaxProblemsPerCondition = 100;

void merge(std::vector<const Problem*>& into, const std::vector<const Problem*>& from) {
  for (const Problem* problem : from) {
    if (into.size() == kMaxProblemsPerCondition) return;
    if (std::ranges::find(into, problem) == into.end()) into.push_back(problem);
  }
}

void include(CompiledCondition& whole, const CompiledCondition& part, ConditionKind kind) {
  const bool is_or = kind == ConditionKind::kOr;
  (is_or ? whole.when_false : whole.when_true).possible &=
      (is_or ? part.when_false : part.when_true).possible;
  (is_or ? whole.when_true : whole.when_false).possible |=
      (is_or ? part.when_true : part.when_false).possible;
  whole.when_true.named |= part.when_true.named;
  whole.when_false.named |= part.when_false.named;
  whole.reads_data |= part.reads_data;
  merge(whole.errors, part.errors);
  merge(whole.warnings, part.warnings);
}

}  // namespace

bool reads_data(const Operand& operand) {
  bool found = false;
  operand.for_each_field([&](const Operand& part) {
    const std::string_view name = part.field.field->name;
    const FieldArgument& argument = part.field.argument;
    found |= name == "evt.buffer" || ((name == "evt.arg" || name == "evt.rawarg") &&
                                      (argument.key == "data" || argument.index));
  });
  return found;
}

CompiledCondition ConditionCompiler::compile(const Condition& condition) {
  Expression& expression = program_.expressions.emplace_back();
  expression.kind = condition.kind;
  if (condition.comparison) return compile_comparison(*condition.comparison, expression);

  CompiledCondition whole{.expression = &expression};
  (condition.kind == ConditionKind::kOr ? whole.when_false : whole.when_true).possible.set();
  const auto add = [&](const CompiledCondition& part) {
    expression.children.push_back(part.expression);
    include(whole, part, condition.kind);
  };
  if (condition.kind == ConditionKind::kMacro) {
    expression.macro = condition.macro;
    add(compile_macro(*condition.body));
  }
  for (const Condition& child : condition.children) add(compile(child));
  if (condition.kind == ConditionKind::kNot) std::swap(whole.when_true, whole.when_false);
  return whole;
}

const CompiledCondition& ConditionCompiler::compile_macro(const Condition& body) {
  const auto known = macros_.find(&body);
  if (known != macros_.end()) return known->second;
  return macros_.emplace(&body, compile(body)).first->second;
}

CompiledCondition ConditionCompiler::compile_comparison(const Comparison& comparison,
                                                        Expression& expression) {
  CompiledCondition result{.expression = &expression};
  std::vector<Problem> problems;
  const Predicate* predicate = program_.predicates.compile(comparison, program_.operands, problems);
  for (Problem& problem : problems) {
    auto& list = problem.severity == Severity::kError ? result.errors : result.warnings;
    list.push_back(&problems_.emplace_back(std::move(problem)));
  }
  if (predicate == nullptr) return result;

  expression.predicate = predicate;
  result.reads_data = reads_data(*predicate->left) ||
                      (predicate->right != nullptr && reads_data(*predicate->right));
  result.when_true.possible = predicate->true_for.value_or(~EventTypeSet());
  result.when_false.possible = ~predicate->true_for.value_or(EventTypeSet());
  if (predicate->true_for && predicate->left->is_field("evt.type") &&
      predicate->op != Operator::kExists) {
    Reach& asked = predicate->op == Operator::kNotEqual ? result.when_false : result.when_true;
    asked.named = asked.possible;
  }
  return result;
}

}  // namespace saker::detect

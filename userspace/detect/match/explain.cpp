#include "detect/match/explain.h"

#include "detect/match/matcher.h"

namespace saker::detect {
namespace {

constexpr size_t kMaxLines = 60;
constexpr size_t kMaxListValues = 6;
constexpr size_t kShownBytes = 200;

class Explainer {
 public:
  Explainer(const Program& program, const Observation& observation) : reader_(program.operands) {
    reader_.begin(observation);
  }

  Explanation explain(const Expression& expression) {
    describe(expression, 0, expression.kind == ConditionKind::kAnd);
    if (lines_.size() == kMaxLines) lines_.back() = "...";
    return {holds(expression), std::move(lines_)};
  }

 private:
  bool holds(const Expression& expression) {
    return graph_.holds(graph_.add(expression, reader_.observation().event->type), reader_);
  }

  // One true alternative is reason enough; otherwise every part with the same outcome is a reason.
  std::vector<const Expression*> reasons(const Expression& expression, bool outcome) {
    std::vector<const Expression*> found;
    for (const Expression* child : expression.children) {
      if (holds(*child) != outcome) continue;
      found.push_back(child);
      if (outcome && expression.kind == ConditionKind::kOr) break;
    }
    return found;
  }

  // With `is_headed`, the line above already stands for this expression.
  void describe(const Expression& expression, size_t depth, bool is_headed) {
    if (lines_.size() == kMaxLines) return;
    const bool outcome = holds(expression);
    const auto line = [&](std::string_view text) {
      lines_.push_back(fmt::format("{:{}}{:5}  {}", "", 2 * depth, outcome, text));
    };
    if (const Predicate* predicate = expression.predicate) {
      line(fmt::format("{}  [{}{}]", spelled(*predicate, kMaxListValues),
                       value_of(*predicate->left),
                       predicate->right != nullptr ? ", " + value_of(*predicate->right) : ""));
    } else if (expression.kind == ConditionKind::kNot) {
      line("not");
      describe(*expression.children.front(), depth + 1, false);
    } else if (expression.kind == ConditionKind::kMacro) {
      line(expression.macro);
      describe(*expression.children.front(), depth + 1, true);
    } else {
      const std::vector<const Expression*> parts = reasons(expression, outcome);
      const bool needs_heading = !is_headed && parts.size() > 1;
      if (needs_heading) line(expression.kind == ConditionKind::kAnd ? "all of" : "any of");
      for (const Expression* part : parts) describe(*part, depth + (needs_heading ? 1 : 0), false);
    }
  }

  std::string value_of(const Operand& operand) {
    const Value& value = reader_.read(operand);
    if (value.is_missing()) return operand.spelling + " is missing";
    std::string text;
    append_text(text, value);
    if (text.size() > kShownBytes) text.replace(kShownBytes, std::string::npos, "...");
    return operand.spelling + " is " + (value.as<ValueList>() != nullptr ? text : spelled(text));
  }

  OperandReader reader_;
  DecisionGraph graph_;
  std::vector<std::string> lines_;
};

}  // namespace

Explanation explain(const Rulebook& book, const CompiledRule::Step& step, bool tries_resolved_path,
                    const Observation& observation) {
  Explanation first = Explainer(book.program, observation).explain(*step.expression);
  if (first.holds && !step.types[index_of(observation.event->type)]) {
    return {false, {"false  an event of this type does not reach the rule"}};
  }
  if (first.holds || !tries_resolved_path || !has_other_resolved_path(observation)) return first;

  Observation resolved = observation;
  resolved.path_form = PathForm::kResolved;
  Explanation second = Explainer(book.program, resolved).explain(*step.expression);
  if (second.lines == first.lines) return first;
  Explanation both{second.holds, second.holds ? std::vector<std::string>() : first.lines};
  both.lines.emplace_back("with the resolved path:");
  for (const std::string& line : second.lines) both.lines.push_back("  " + line);
  return both;
}

}  // namespace saker::detect

#include "detect/compile/condition_compiler.h"
#include "detect/load/expander.h"
#include "detect/match/matcher.h"
#include "detect/rule_set.h"

namespace saker {
namespace {

using detect::Problem;

class CompiledFilter final : public Filter {
 public:
  CompiledFilter(std::unique_ptr<detect::Program> program, const detect::Expression& expression)
      : program_(std::move(program)), matcher_(*program_, {{&expression, ~EventTypeSet()}}) {}

  bool matches(const Observation& observation) override {
    return !matcher_.match(observation).empty();
  }

 private:
  std::unique_ptr<detect::Program> program_;
  detect::Matcher matcher_;
};

Failure invalid(const Problem& problem) {
  return fail("invalid filter at column {}: {}", problem.origin.index + 1, problem.message);
}

}  // namespace

Result<std::unique_ptr<Filter>> Filter::compile(const std::string& condition) {
  const detect::YamlNode text{.kind = detect::YamlNode::Kind::kScalar, .text = condition};
  const detect::Definitions none;
  detect::Diagnostics diagnostics;
  detect::Expander expander(none, diagnostics);
  const auto tree = expander.expand(detect::MappedText(text));
  if (!tree) return invalid(*diagnostics.first_error());

  auto program = std::make_unique<detect::Program>();
  detect::ConditionCompiler compiler(*program);
  const detect::CompiledCondition compiled = compiler.compile(*tree);
  if (!compiled.errors.empty()) return invalid(*compiled.errors.front());
  return std::make_unique<CompiledFilter>(std::move(program), *compiled.expression);
}

}  // namespace saker

#pragma once

#include "detect/compile/condition_compiler.h"
#include "detect/load/expander.h"
#include "detect/rulebook.h"

namespace saker::detect {

// One pass over the definitions, which must not change meanwhile.
class RuleCompiler {
 public:
  RuleCompiler(const Definitions& definitions, Program& program, Diagnostics& diagnostics)
      : definitions_(definitions),
        program_(program),
        diagnostics_(diagnostics),
        expander_(definitions, diagnostics),
        conditions_(program) {}

  // Checks the macros and compiles the rules that an item after this one defined or changed.
  std::vector<CompiledRule> compile_changed_after(size_t item_number);
  void warn_of_unused() { expander_.warn_of_unused(); }

 private:
  std::optional<CompiledRule> compile(const RuleDefinition& definition);
  bool add_step(const MappedText& text, CompiledRule& rule, std::vector<Problem>& problems);
  std::vector<const Operand*> compile_key(const std::optional<WindowDefinition>& window,
                                          std::vector<Problem>& problems);
  bool report(const RuleDefinition& definition, std::vector<Problem>& problems);

  const Definitions& definitions_;
  Program& program_;
  Diagnostics& diagnostics_;
  Expander expander_;
  ConditionCompiler conditions_;
};

}  // namespace saker::detect

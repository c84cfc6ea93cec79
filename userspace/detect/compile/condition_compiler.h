#pragma once

#include <unordered_map>

#include "detect/compile/program.h"

namespace saker::detect {

// The event types for which a condition can have one outcome.
struct Reach {
  EventTypeSet possible;
  EventTypeSet named;  // that a comparison of evt.type asks for, towards that outcome
};

struct CompiledCondition {
  const Expression* expression = nullptr;  // usable only without errors
  Reach when_true;
  Reach when_false;
  bool reads_data = false;
  // From the condition and its macros. The caller decides whether to report them.
  std::vector<const Problem*> errors;
  std::vector<const Problem*> warnings;
};

// Compiles each macro once, at its first use. Macros' trees must outlive it.
class ConditionCompiler {
 public:
  explicit ConditionCompiler(Program& program) : program_(program) {}
  CompiledCondition compile(const Condition& condition);

 private:
  CompiledCondition compile_comparison(const Comparison& comparison, Expression& expression);
  const CompiledCondition& compile_macro(const Condition& body);

  Program& program_;
  std::unordered_map<const Condition*, CompiledCondition> macros_;
  std::deque<Problem> problems_;
};

// Whether the operand needs the bytes that a call read or wrote.
bool reads_data(const Operand& operand);

}  // namespace saker::detect

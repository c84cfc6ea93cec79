#pragma once

#include <deque>
#include <memory>
#include <string>
#include <vector>

#include "detect/compile/output_format.h"
#include "detect/compile/program.h"
#include "detect/load/definitions.h"

namespace saker::detect {

struct CompiledRule {
  struct Step {
    const Expression* expression;
    EventTypeSet types;  // that reach it and can match it
  };

  const RuleDefinition* definition;
  OutputFormat output;
  std::vector<Step> steps;
  std::vector<const Operand*> sequence_by;
  std::vector<const Operand*> threshold_by;
  EventTypeSet named_types;
  bool reads_data = false;

  const std::string& name() const { return definition->name->text; }
};

// Rule files, read and compiled, with all that is wrong with them. It holds no state of a run.
// Its parts point at each other, so it stays where it is made.
struct Rulebook {
  std::deque<YamlFile> files;
  Diagnostics diagnostics;
  Definitions definitions;
  Program program;
  std::vector<CompiledRule> rules;  // in load order; without those skipped or in error
  std::string sha256;
};

// With no paths, the shipped rules. Fails only when a file cannot be read.
Result<std::shared_ptr<Rulebook>> load_rulebook(const std::vector<std::string>& paths);

std::shared_ptr<Rulebook> load_rulebook(std::vector<SourceFile> sources);

// Several times quicker than loading them whole.
std::shared_ptr<Rulebook> load_shipped_without_tests();

}  // namespace saker::detect

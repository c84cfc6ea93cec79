#pragma once

#include <string>
#include <vector>

namespace saker {

// An option or a positional argument.
struct ParameterUsage {
  std::vector<std::string> names;  // "-r" and "--rules"; none for an argument
  std::string value;               // "FILE", or choices as "a|b"; empty for a flag
  std::string help;
  bool is_required = false;
  bool takes_many_words = false;
};

// What the parser knows of a command. The manual page and the completions are made from it.
struct CommandUsage {
  std::string name;
  std::string words;  // "saker rules check"
  std::string summary;
  std::string example;
  std::string remarks;
  std::vector<ParameterUsage> options;
  std::vector<ParameterUsage> arguments;
  bool runs_another_program = false;  // its arguments are that program's command line
  std::vector<CommandUsage> subcommands;
};

}  // namespace saker

#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "cli/usage.h"
#include "sys/result.h"

namespace CLI {  // NOLINT(readability-identifier-naming)
class App;
}

namespace saker {

inline constexpr int kExitSuccess = 0;
inline constexpr int kExitNegative = 1;  // invalid rules, a failed test, an altered trail
inline constexpr int kExitError = 2;     // usage or I/O

// Declares a command's arguments. It hides CLI11, which costs ten seconds in each file that
// includes it. The variables that it fills must live as long as the function given to `runs`.
class Command {
 public:
  struct Program;
  using Body = std::function<Result<int>()>;

  Command(CLI::App& app, Program& program) : app_(&app), program_(&program) {}

  // The example ends the command's --help. Remarks may follow it, after an empty line.
  Command subcommand(const std::string& name, const std::string& summary,
                     const std::string& example);

  // `names` is like "-r,--rules"; `value` is the placeholder in the help, like "FILE".
  Command& flag(const std::string& names, bool& target, const std::string& help);
  Command& option(const std::string& names, const std::string& value, std::string& target,
                  const std::string& help);
  Command& required_option(const std::string& names, const std::string& value, std::string& target,
                           const std::string& help);
  Command& repeated_option(const std::string& names, const std::string& value,
                           std::vector<std::string>& target, const std::string& help);
  // Takes all the words up to the next option.
  Command& list_option(const std::string& names, const std::string& value,
                       std::vector<std::string>& target, const std::string& help);
  Command& choice(const std::string& names, const std::vector<std::string>& choices,
                  std::string& target, const std::string& help);
  Command& argument(const std::string& name, std::string& target, const std::string& help);
  Command& optional_argument(const std::string& name, std::string& target, const std::string& help);
  Command& arguments(const std::string& name, std::vector<std::string>& target,
                     const std::string& help);
  // Another program's command line: all from `--`, or from the first word that is not an option.
  Command& trailing_command(std::vector<std::string>& target, const std::string& help);

  const std::string& version() const;  // of the program
  CommandUsage usage() const;          // with what has been declared so far

  // The body's value is the exit status. Its error, like a usage error, is printed as one line and
  // gives `error_status`.
  void runs(Body body, int error_status = kExitError);

 private:
  CLI::App* app_;
  Program* program_;
};

// Parses the command line against the commands that `declare` adds, and runs the chosen one.
int run_program(int argc, char** argv, const std::string& version,
                const std::function<void(Command&)>& declare);

// Writes a command's whole answer to standard output, and gives kExitSuccess.
Result<int> print_answer(std::string_view text);

// Parses the words after the program's name, and runs nothing. Returns the words of the command
// that would run, such as "saker rules check".
Result<std::string> parse_only(const std::vector<std::string>& words,
                               const std::function<void(Command&)>& declare);

}  // namespace saker

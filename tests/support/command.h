#pragma once

#include <string>
#include <vector>

namespace saker::testing {

struct CommandOptions {
  std::string input;
  std::string directory;
  std::vector<std::string> environment;  // NAME=VALUE, added to the test's own
};

struct CommandResult {
  int status = 0;  // 128+N for signal N
  std::string out;
  std::string err;
};

// Runs a program, found through PATH, to its end.
CommandResult run_command(const std::vector<std::string>& argv, const CommandOptions& options = {});

// Runs the built `saker` with these arguments.
CommandResult run_saker(std::vector<std::string> arguments, const CommandOptions& options = {});

}  // namespace saker::testing

#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "sys/result.h"

namespace saker::bench {

struct Cost {
  double wall_ns = 0;
  double cpu_ns = 0;
};

struct CommandCost {
  Cost cost;  // its CPU time includes every descendant that was waited for
  std::string out;
};

// Fails, with the command's own error text, unless it exits 0.
Result<CommandCost> time_command(const std::vector<std::string>& argv);

struct Contender {
  std::string name;
  std::function<Result<Cost>()> measure;
  int rounds = 7;
  bool is_baseline = false;  // the table gets a column of ratios to it
};

// Measures the contenders in turn, round after round, so that a busy spell falls on all alike, and
// prints the best round of each.
Result<> compare(std::string_view title, const std::vector<Contender>& contenders);

// For a benchmark's main: prints the error, if any.
int exit_status(const Result<>& result);

}  // namespace saker::bench

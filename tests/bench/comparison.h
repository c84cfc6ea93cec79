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

// A ratio that a contender must not exceed. Both are indexes of contenders.
struct Target {
  size_t contender = 0;
  size_t baseline = 0;
  double most = 0;
};

// For ratios close to 1. It prints the median of each round's own ratio, with the range that holds
// the true median 19 times in 20, and judges the targets by that range.
Result<> compare_closely(std::string_view title, const std::vector<Contender>& contenders,
                         const std::vector<Target>& targets);

// The word that follows a target.
inline std::string_view verdict(bool is_met) { return is_met ? "met" : "MISSED"; }

// For a benchmark's main: prints the error, if any.
int exit_status(const Result<>& result);

}  // namespace saker::bench

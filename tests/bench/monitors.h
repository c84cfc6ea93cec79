#pragma once

#include <functional>
#include <string>
#include <vector>

#include "tests/bench/comparison.h"
#include "tests/support/temp_directory.h"

namespace saker::bench {

using Words = std::vector<std::string>;

inline Words operator+(Words wrapper, const Words& command) {
  wrapper.insert(wrapper.end(), command.begin(), command.end());
  return wrapper;
}

struct Opens {
  std::string path;
  int64_t count = 0;
};

// One way to watch a command. Its record goes into `place`, which starts empty.
struct Monitor {
  using Place = testing::TempDirectory;

  std::string key;  // in SAKER_BENCH_MONITORS
  std::string name;
  std::function<Result<CommandCost>(const Words& command, const Place& place)> watch;
  // The share of these opens that the record lacks. Unset where nothing is recorded.
  std::function<Result<double>(const Opens& opens, const Place& place)> loss;
  bool is_slow = false;  // it gets fewer repeats or rounds
};

// No probe and the empty probe, in that order, and then those that SAKER_BENCH_MONITORS chooses of
// `outside`, `saker` and `strace`.
Result<std::vector<Monitor>> local_monitors();

// These watch a whole machine, and refuse to run anywhere but in a guest. Once auditd has run,
// every later process pays for it.
Result<Monitor> auditd_monitor(const std::string& package, const std::string& library_package);
Monitor falco_monitor(const std::string& program);

}  // namespace saker::bench

// How long Saker takes to start and end, beside runsc, and to kill a process that a rule matched.

#include <sched.h>

#include <algorithm>
#include <cstdlib>
#include <sstream>

#include "tests/bench/comparison.h"
#include "tests/bench/everything_on.h"
#include "tests/kernel/daemon/harness/test_daemon.h"
#include "tests/kernel/gvisor/harness/runsc_host.h"
#include "tests/support/locations.h"
#include "tests/support/packages.h"

namespace saker::bench {
namespace {

using Words = std::vector<std::string>;
using testing::TempDirectory;

constexpr size_t kKills = 500;
constexpr double kTargetMs = 5;

constexpr const char* kKillRule = R"yaml(
- rule: Forbidden call
  desc: A stand-in for something forbidden.
  condition: >
    (evt.type = openat and fd.filename = forbidden) or
    (evt.type = execve and proc.args = forbidden) or
    (evt.type = connect and proc.name startswith bench_kill)
  output: "%evt.type by %proc.name"
  priority: CRITICAL
  action: kill
)yaml";

Words operator+(Words first, const Words& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

Result<Cost> cost_of(const Words& command) {
  return time_command(command).map([](const CommandCost& run) { return run.cost; });
}

Result<> compare_start_up() {
  constexpr int kRounds = 15;
  const testing::TestDaemon unstarted;  // for its cgroup
  const testing::ContainerHost host(unstarted.cgroup());
  const testing::RunscHost runsc(host);
  int runs = 0;
  const auto in_runsc = [&] {
    return cost_of(
        runsc.command({.id = runsc.unique_id(std::to_string(++runs)), .command = {"true"}},
                      {.is_traced = false}));
  };
  const auto under_saker = [] {
    const TempDirectory directory;
    return cost_of(run_with_everything_on(directory / "trail") + Words{"true"});
  };
  return compare_closely(
      "true, start to end",
      {{.name = "runsc", .measure = in_runsc, .rounds = kRounds, .is_baseline = true},
       {.name = "saker run", .measure = under_saker, .rounds = kRounds}},
      {{.contender = 1, .baseline = 0, .most = 1}});
}

Result<> print_kill_times(const std::string& name, const Words& command) {
  SAKER_LET(run, time_command(command));
  std::vector<double> times_ms;
  std::istringstream lines(run.out);
  for (double ns = 0; lines >> ns;) times_ms.push_back(ns / 1e6);
  if (times_ms.size() != kKills) return fail("{} gave {} times", name, times_ms.size());
  std::ranges::sort(times_ms);
  const double p99_ms = times_ms[kKills * 99 / 100];
  fmt::print("  {:<34}{:>7.2f} ms{:>7.2f} ms{:>7.2f} ms   at most {} ms: {}\n", name,
             times_ms[kKills / 2], p99_ms, times_ms.back(), kTargetMs,
             verdict(p99_ms <= kTargetMs));
  std::fflush(stdout);
  return {};
}

Result<> measure_kills() {
  testing::TestDaemon daemon;
  const TempDirectory& work = daemon.work();
  const Words own_rule = {"-r", work.write("kill.yaml", kKillRule)};
  work.write("allowed", "");
  work.write("forbidden", "");
  const auto target = [&](const char* call) {
    return Words{testing::build_directory() / "tests/bench/bench_kill_target", call,
                 std::to_string(kKills), work.path()};
  };
  const auto calls = {"open", "exec", "connect"};

  fmt::print("\n{:<36}{:>10}{:>10}{:>10}\n", fmt::format("call to death, {} kills", kKills), "p50",
             "p99", "max");
  for (const char* call : calls) {
    Words run = run_with_everything_on(work / fmt::format("trail-{}", call));
    run.insert(run.end() - 1, own_rule.begin(), own_rule.end());
    SAKER_TRY(print_kill_times(fmt::format("{}, saker run", call), run + target(call)));
  }
  daemon.start(rule_flags(all_rules()) + own_rule);
  for (const char* call : calls) {
    SAKER_TRY(
        print_kill_times(fmt::format("{}, saker daemon", call), daemon.inside(call, target(call))));
  }
  if (daemon.stop() != 0) return fail("the daemon failed: {}", daemon.log());
  return {};
}

Result<> run() try {
  testing::unpacked_package("runsc");  // while there is a network to download it from
  const TempDirectory directory;
  setenv("SAKER_STATE_DIR", (directory / "state").c_str(), 1);
  unsetenv("SUDO_UID");  // every contender runs the workload as root
  print_rules_in_use();
  SAKER_TRY(measure_kills());
  if (unshare(CLONE_NEWNET) != 0) return fail_system(errno, "cannot make a network namespace");
  return compare_start_up();
} catch (const std::exception& error) {
  return fail("{}", error.what());
}

}  // namespace
}  // namespace saker::bench

int main() { return saker::bench::exit_status(saker::bench::run()); }

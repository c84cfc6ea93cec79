// Whether CPU time and peak memory grow in proportion, at ten times the usual trail, rules, policy
// and sessions.

#include <algorithm>
#include <array>
#include <cstdlib>

#include "sys/text_style.h"
#include "tests/bench/comparison.h"
#include "tests/bench/scaling/inputs.h"
#include "tests/bench/scaling/usage.h"
#include "tests/kernel/endurance/harness/full_daemon.h"
#include "tests/support/locations.h"

namespace saker::bench {
namespace {

using testing::FullDaemon;
using testing::TempDirectory;
using Words = std::vector<std::string>;

// The least job, whose cost is the fixed one; the usual; and ten times that.
using Sizes = std::array<int, 3>;
using Usages = std::array<Usage, 3>;

constexpr Sizes kEvents = {10, 100'000, 1'000'000};
constexpr Sizes kRules = {1, 200, 2'000};
constexpr Sizes kClauses = {8, 1'000, 10'000};
constexpr Sizes kEndedSessions = {1, 1'000, 10'000};
constexpr Sizes kLiveSessions = {1, 400, 4'000};
constexpr int kRounds = 3;
constexpr double kMostGrowth = 15;  // ten times, with room for noise and a logarithm

void print_heading(std::string_view what, const Sizes& sizes) {
  fmt::print("\n{:<26}", what);
  for (const int size : sizes) fmt::print("{:>18}", with_commas(size));
  fmt::print("{:>8}{:>8}{:>14}{:>15}\n", "CPU", "memory", "CPU, unfixed", "in proportion");
}

void print_row(std::string_view name, const Usages& usages) {
  const auto& [least, usual, tenfold] = usages;
  fmt::print("  {:<24}", name);
  for (const Usage& usage : usages) {
    fmt::print("{:>8.0f} ms{:>4.0f} MB", usage.cpu_seconds * 1e3, usage.megabytes);
  }
  // A difference within the noise gives no ratio.
  const double own = usual.cpu_seconds - least.cpu_seconds;
  const double unfixed =
      own < least.cpu_seconds / 10 ? 0 : (tenfold.cpu_seconds - least.cpu_seconds) / own;
  const double cpu = tenfold.cpu_seconds / usual.cpu_seconds;
  const double memory = tenfold.megabytes / usual.megabytes;
  fmt::print("{:>7.1f}x{:>7.1f}x{:>14}{:>15}\n", cpu, memory,
             unfixed == 0 ? "-" : fmt::format("{:.1f}x", unfixed),
             verdict(std::max({cpu, memory, unfixed}) <= kMostGrowth));
  std::fflush(stdout);
}

Result<Usage> best_usage(const Words& arguments) {
  SAKER_LET(best, usage_of_saker(arguments));
  for (int round = 1; round < kRounds; ++round) {
    SAKER_LET(next, usage_of_saker(arguments));
    if (next.cpu_seconds < best.cpu_seconds) best = next;
  }
  return best;
}

// The word `@` stands for the input of each size.
Result<> scale(std::string_view name, const Words& inputs, const Words& arguments) {
  Usages usages;
  for (size_t i = 0; i < usages.size(); ++i) {
    Words words = arguments;
    std::ranges::replace(words, std::string("@"), inputs[i]);
    SAKER_LET(usage, best_usage(words));
    usages[i] = usage;
  }
  print_row(name, usages);
  return {};
}

Words operator+(Words first, const Words& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

// Returns the usual one.
Result<std::string> scale_trails(const TempDirectory& temp) {
  const std::string key = temp / "key";
  SAKER_TRY(usage_of_saker({"key", "generate", "-o", key}));
  Words trails;
  for (const int events : kEvents) {
    SAKER_TRY(write_trail(trails.emplace_back(temp / std::to_string(events)), key, events));
  }
  print_heading("events in a trail", kEvents);
  SAKER_TRY(scale("verify", trails, {"verify", "@", "--key", key + ".pub"}));
  SAKER_TRY(scale("report", trails, {"report", "@", "--key", key + ".pub"}));
  SAKER_TRY(scale("events", trails, {"events", "@"}));
  SAKER_TRY(scale("replay", trails, Words{"replay", "@"} + testing::all_rules_flags()));
  return trails[1];
}

Result<> scale_rules(const TempDirectory& temp, const std::string& trail) {
  Words files;
  for (const int rules : kRules) files.push_back(write_rules(temp, rules));
  print_heading("rules", kRules);
  SAKER_TRY(scale("load", files, {"rules", "check", "@"}));
  return scale("load and match", files, {"replay", trail, "-r", "@"});
}

Result<> scale_policies(const TempDirectory& temp) {
  Words files;
  for (const int clauses : kClauses) files.push_back(write_policy(temp, clauses));
  print_heading("clauses of a policy", kClauses);
  SAKER_TRY(scale("load", files, {"policy", "check", "@"}));
  const Words run = {"run", "--quiet", "--policy", "@", "--backend"};
  SAKER_TRY(scale("start, as BPF", files, run + Words{"terminate", "--", "true"}));
  return scale("start, as Landlock", files, run + Words{"landlock", "--", "true"});
}

Usage usage_so_far(const FullDaemon& daemon) {
  return {
      .cpu_seconds = testing::cpu_seconds_of(daemon.pid()),
      .megabytes = static_cast<double>(testing::peak_kib_without_rings(daemon.pid())) * 1024 / 1e6};
}

// One daemon passes through the three sizes. `listing` gives a command that is timed at each.
Result<> scale_daemon(const Sizes& sizes, bool do_stay,
                      const std::function<Words(const FullDaemon&)>& listing) {
  constexpr int kBatch = 500;  // fewer than the ring holds
  FullDaemon daemon;
  daemon.start_full();
  Usages own;
  Usages listed;
  int sessions = 0;
  for (size_t i = 0; i < sizes.size(); ++i) {
    while (sessions < sizes[i]) {
      const std::string name = fmt::format("s{}", ++sessions);
      if (do_stay) {
        daemon.launch(name, {"/bin/sleep", "1000"});
      } else {
        daemon.come_and_go(name, {testing::endurance_workload(), "brood", "2", "/dev/null"});
      }
      if (sessions % kBatch == 0) daemon.await_sessions(sessions, do_stay ? sessions : 0);
    }
    daemon.await_rest(sessions, do_stay ? sessions : 0);
    own[i] = usage_so_far(daemon);
    SAKER_LET(usage, best_usage(listing(daemon)));
    listed[i] = usage;
  }
  daemon.stop();
  print_heading(do_stay ? "live sessions" : "sessions that have ended", sizes);
  print_row("daemon", own);
  print_row(do_stay ? "session list" : "sessions", listed);
  return {};
}

Result<> run() {
  const TempDirectory temp;
  setenv("SAKER_STATE_DIR", (temp / "state").c_str(), 1);
  unsetenv("SUDO_UID");
  SAKER_LET(trail, scale_trails(temp));
  SAKER_TRY(scale_rules(temp, trail));
  SAKER_TRY(scale_policies(temp));
  SAKER_TRY(scale_daemon(kEndedSessions, false, [](const FullDaemon& daemon) {
    return Words{"sessions", daemon.trail()};
  }));
  return scale_daemon(kLiveSessions, true, [](const FullDaemon& daemon) {
    return Words{"session", "list", "--socket", daemon.socket()};
  });
}

}  // namespace
}  // namespace saker::bench

int main() { return saker::bench::exit_status(saker::bench::run()); }

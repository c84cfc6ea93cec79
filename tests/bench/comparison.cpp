#include "tests/bench/comparison.h"

#include <sys/resource.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <limits>

#include "tests/support/command.h"

namespace saker::bench {
namespace {

double children_cpu_ns() {
  rusage usage{};
  getrusage(RUSAGE_CHILDREN, &usage);
  return static_cast<double>(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * 1e9 +
         static_cast<double>(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) * 1e3;
}

std::string duration_text(double ns) {
  if (ns >= 1e6) return fmt::format("{:.1f} ms", ns / 1e6);
  if (ns >= 1e4) return fmt::format("{:.1f} us", ns / 1e3);
  return fmt::format("{:.0f} ns", ns);
}

Result<std::vector<Cost>> best_costs(const std::vector<Contender>& contenders) {
  constexpr double kWorst = std::numeric_limits<double>::infinity();
  std::vector<Cost> best(contenders.size(), {kWorst, kWorst});
  const int rounds = std::ranges::max_element(contenders, {}, &Contender::rounds)->rounds;
  for (int round = 0; round < rounds; ++round) {
    for (size_t i = 0; i < contenders.size(); ++i) {
      if (round >= contenders[i].rounds) continue;
      SAKER_LET(cost, contenders[i].measure());
      best[i] = {std::min(best[i].wall_ns, cost.wall_ns), std::min(best[i].cpu_ns, cost.cpu_ns)};
    }
  }
  return best;
}

}  // namespace

Result<CommandCost> time_command(const std::vector<std::string>& argv) {
  const double cpu_before_ns = children_cpu_ns();
  const auto start = std::chrono::steady_clock::now();
  testing::CommandResult result = testing::run_command(argv);
  const std::chrono::duration<double, std::nano> wall = std::chrono::steady_clock::now() - start;
  if (result.status != 0) return fail("{} exited {}: {}", argv[0], result.status, result.err);
  return CommandCost{{wall.count(), children_cpu_ns() - cpu_before_ns}, std::move(result.out)};
}

Result<> compare(std::string_view title, const std::vector<Contender>& contenders) {
  SAKER_LET(best, best_costs(contenders));
  std::vector<double> baselines_ns;
  fmt::print("\n{:<36}{:>10}", title, "time");
  for (size_t i = 0; i < contenders.size(); ++i) {
    if (!contenders[i].is_baseline) continue;
    baselines_ns.push_back(best[i].wall_ns);
    fmt::print("{:>16}", "/ " + contenders[i].name);
  }
  fmt::print("{:>12}\n", "all CPU");
  for (size_t i = 0; i < contenders.size(); ++i) {
    fmt::print("  {:<34}{:>10}", contenders[i].name, duration_text(best[i].wall_ns));
    for (const double baseline_ns : baselines_ns) {
      fmt::print("{:>16.2f}", best[i].wall_ns / baseline_ns);
    }
    fmt::print("{:>12}\n", duration_text(best[i].cpu_ns));
  }
  std::fflush(stdout);
  return {};
}

int exit_status(const Result<>& result) {
  if (!result) fmt::print(stderr, "bench: {}\n", result.error().message);
  return result ? 0 : 1;
}

}  // namespace saker::bench

#include "tests/bench/comparison.h"

#include <sys/resource.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <limits>
#include <numeric>
#include <random>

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

using Rounds = std::vector<Cost>;

// Each round has an order of its own, so that nobody always cleans up after the same neighbour.
Result<std::vector<Rounds>> shuffled_rounds(const std::vector<Contender>& contenders) {
  std::vector<Rounds> costs(contenders.size());
  std::vector<size_t> order(contenders.size());
  std::iota(order.begin(), order.end(), 0);
  std::mt19937 random(1);
  const int rounds = std::ranges::max_element(contenders, {}, &Contender::rounds)->rounds;
  for (int round = 0; round < rounds; ++round) {
    std::ranges::shuffle(order, random);
    for (const size_t i : order) {
      if (round >= contenders[i].rounds) continue;
      SAKER_LET(cost, contenders[i].measure());
      costs[i].push_back(cost);
    }
  }
  return costs;
}

struct Median {
  double value = 0;
  double low = 0;
  double high = 0;
  bool has_range = false;
};

// The range is the sign test's, which assumes nothing of the noise's shape. It needs six samples.
Median median_of(std::vector<double> samples) {
  std::ranges::sort(samples);
  const size_t count = samples.size();
  Median median{.value = (samples[(count - 1) / 2] + samples[count / 2]) / 2};
  double chance = std::pow(0.5, count);  // that exactly `below` samples lie below the true median
  double tail = chance;
  for (size_t below = 0; tail <= 0.025; ++below) {
    median = {median.value, samples[below], samples[count - 1 - below], true};
    chance *= static_cast<double>(count - below) / static_cast<double>(below + 1);
    tail += chance;
  }
  return median;
}

double median_ns(const Rounds& rounds, double Cost::* time) {
  std::vector<double> times;
  for (const Cost& cost : rounds) times.push_back(cost.*time);
  return median_of(times).value;
}

Median median_ratio(const Rounds& rounds, const Rounds& baseline) {
  std::vector<double> ratios(std::min(rounds.size(), baseline.size()));
  for (size_t i = 0; i < ratios.size(); ++i) ratios[i] = rounds[i].wall_ns / baseline[i].wall_ns;
  return median_of(ratios);
}

std::string ratio_text(const Median& ratio) {
  if (!ratio.has_range || ratio.low == ratio.high) return fmt::format("{:.3f}", ratio.value);
  return fmt::format("{:.3f} ({:.2f}-{:.2f})", ratio.value, ratio.low, ratio.high);
}

std::string judgement(const Median& ratio, double most) {
  const bool is_clear = ratio.has_range && (ratio.high <= most || ratio.low > most);
  return fmt::format("at most {:.2f}: {}{}", most, verdict(ratio.value <= most),
                     is_clear ? "" : ", within the noise");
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

Result<> compare_closely(std::string_view title, const std::vector<Contender>& contenders,
                         const std::vector<Target>& targets) {
  SAKER_LET(costs, shuffled_rounds(contenders));
  fmt::print("\n{:<30}{:>10}{:>10}", title, "time", "all CPU");
  for (const Contender& baseline : contenders) {
    if (baseline.is_baseline) fmt::print("  {:<20}", "/ " + baseline.name);
  }
  fmt::print("  target\n");
  for (size_t i = 0; i < contenders.size(); ++i) {
    fmt::print("  {:<28}{:>10}{:>10}", contenders[i].name,
               duration_text(median_ns(costs[i], &Cost::wall_ns)),
               duration_text(median_ns(costs[i], &Cost::cpu_ns)));
    for (size_t baseline = 0; baseline < contenders.size(); ++baseline) {
      if (!contenders[baseline].is_baseline) continue;
      fmt::print("  {:<20}", ratio_text(median_ratio(costs[i], costs[baseline])));
    }
    for (const Target& target : targets) {
      if (target.contender != i) continue;
      fmt::print("  / {} {}", contenders[target.baseline].name,
                 judgement(median_ratio(costs[i], costs[target.baseline]), target.most));
    }
    fmt::print("\n");
  }
  std::fflush(stdout);
  return {};
}

int exit_status(const Result<>& result) {
  if (!result) fmt::print(stderr, "bench: {}\n", result.error().message);
  return result ? 0 : 1;
}

}  // namespace saker::bench

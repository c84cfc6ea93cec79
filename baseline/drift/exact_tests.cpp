#include "baseline/drift/exact_tests.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <utility>

namespace saker::baseline {
namespace {

double log_choose(size_t n, size_t k) {
  const auto log_factorial = [](size_t x) {
    int sign = 0;
    return lgamma_r(static_cast<double>(x) + 1, &sign);
  };
  return log_factorial(n) - log_factorial(k) - log_factorial(n - k);
}

}  // namespace

Significance compare_tallies(Proportion a, Proportion b) {
  const size_t with = a.with + b.with;
  const double log_splits = log_choose(a.all + b.all, with);
  const auto chance = [&](size_t in_a) {
    return std::exp(log_choose(a.all, in_a) + log_choose(b.all, with - in_a) - log_splits);
  };
  const size_t fewest = with - std::min(with, b.all);
  const size_t most = std::min(with, a.all);
  const auto no_likelier_than = [&](double bound) {
    constexpr double kRounding = 1 + 1e-7;
    double sum = 0;
    for (size_t in_a = fewest; in_a <= most; ++in_a) {
      if (const double each = chance(in_a); each <= bound * kRounding) sum += each;
    }
    return std::min(sum, 1.0);
  };
  return {.p = no_likelier_than(chance(a.with)),
          .least_p = no_likelier_than(std::min(chance(fewest), chance(most)))};
}

double compare_samples(std::span<const double> a, std::span<const double> b) {
  std::vector<std::pair<double, bool>> pooled;  // true for those of `a`
  for (const double value : a) pooled.emplace_back(value, true);
  for (const double value : b) pooled.emplace_back(value, false);
  std::ranges::sort(pooled);
  const size_t total = pooled.size();
  // Of the two distribution functions, after `taken` values of which `from_a` are a's. Among equal
  // values there is none.
  const auto distance = [&](size_t taken, size_t from_a) -> int64_t {
    if (taken < total && pooled[taken - 1].first == pooled[taken].first) return 0;
    return std::abs(static_cast<int64_t>(from_a * b.size()) -
                    static_cast<int64_t>((taken - from_a) * a.size()));
  };
  int64_t widest = 0;
  for (size_t taken = 1, from_a = 0; taken <= total; ++taken) {
    from_a += pooled[taken - 1].second ? 1 : 0;
    widest = std::max(widest, distance(taken, from_a));
  }
  if (widest == 0) return 1;

  // Deal the values out at random, one by one, and add up the chance of first getting that far.
  std::vector<double> chances(a.size() + 1);
  chances[0] = 1;
  double p = 0;
  for (size_t taken = 1; taken <= total; ++taken) {
    const auto left = static_cast<double>(total - taken + 1);
    for (size_t from_a = std::min(taken, a.size()) + 1; from_a-- > 0;) {
      const auto a_left = static_cast<double>(a.size() - from_a);
      chances[from_a] *= std::max(left - a_left, 0.0) / left;
      if (from_a > 0) chances[from_a] += chances[from_a - 1] * (a_left + 1) / left;
      if (distance(taken, from_a) >= widest) p += std::exchange(chances[from_a], 0);
    }
  }
  return std::min(p, 1.0);
}

double corrected_level(std::vector<double> least_ps, double rate) {
  std::ranges::sort(least_ps);
  size_t tests = 1;
  while (tests < least_ps.size() && least_ps[tests] <= rate / static_cast<double>(tests)) ++tests;
  return rate / static_cast<double>(tests);
}

}  // namespace saker::baseline

#pragma once

#include <cstddef>
#include <span>
#include <vector>

// Two-sided tests of whether two groups are alike. They are exact, so they hold for a group of
// three as for one of a thousand, and with ties.
namespace saker::baseline {

struct Proportion {
  size_t with = 0;
  size_t all = 0;
};

struct Significance {
  double p = 1;        // the chance of so large a difference between like groups
  double least_p = 1;  // the lowest that any split of the same sessions could give
};

// Fisher's, for how often something happens.
Significance compare_tallies(Proportion a, Proportion b);

// Kolmogorov and Smirnov's, for a quantity. It gives only the p. Neither group is empty.
double compare_samples(std::span<const double> a, std::span<const double> b);

// The level that each p must reach for the chance of any false result to stay within `rate`:
// Bonferroni's, without counting tests that could never reach it (Tarone, 1990).
double corrected_level(std::vector<double> least_ps, double rate);

}  // namespace saker::baseline

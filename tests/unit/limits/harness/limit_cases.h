#pragma once

#include <cstdint>
#include <functional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "sys/result.h"

namespace saker::testing {

// A row of docs/limits.md. "N" is tried at N and N + 1, "N to M" at N and M + 1, and "about N" a
// tenth below and above.
struct StatedLimit {
  std::string name;
  size_t value = 0;
  size_t within = 0;
  size_t beyond = 0;
};

std::vector<StatedLimit> stated_limits();
StatedLimit stated_limit(std::string_view name);  // throws if no row has it

// Gives Saker an input of that size, and says what was refused or lost: nothing if all went well.
using Probe = std::function<std::string(size_t size)>;

inline constexpr size_t kUsualMebibytes = 512;

enum class Runs : uint8_t { kAlways, kOnlyWhenLong };

struct LimitCase {
  std::string name;    // the row's
  std::string result;  // a part of what the probe must say beyond the limit
  Probe probe;
  size_t memory_mebibytes = kUsualMebibytes;
  Runs runs = Runs::kAlways;
};

enum class Needs : uint8_t { kNothing, kRoot };

// Defines a test for each case, which runs the probe on both sides of the row's value.
struct LimitTests {
  LimitTests(const char* suite, const std::vector<LimitCase>& cases, Needs needs = Needs::kNothing);
  static std::vector<std::string>& names();  // of all the cases in this program
};

// What the probe says in a child whose memory and CPU time are capped. Throws if the child dies.
std::string probe_under_caps(const Probe& probe, size_t size,
                             size_t memory_mebibytes = kUsualMebibytes);

// For probes.

inline std::string unless(bool is_whole, const char* result) { return is_whole ? "" : result; }

template <typename T>
std::string refusal_of(const Result<T>& result) {
  return result ? "" : result.error().message;
}

template <typename T>
T needed(Result<T> result) {
  if (!result) throw std::runtime_error(result.error().message);
  if constexpr (!std::is_void_v<T>) return std::move(*result);
}

std::string filler(size_t bytes);
std::string times(size_t count, std::string_view text);
std::string numbered(size_t count, std::string_view pattern);  // {0} counts from 0, and {1} from 1
std::string padded(std::string text, size_t bytes, char pad = ' ');
void repeat(size_t count, const std::function<void(uint32_t nth)>& action);

}  // namespace saker::testing

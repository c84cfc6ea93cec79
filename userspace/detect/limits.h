#pragma once

#include <cstddef>

// What a load refuses, and what a run caps. docs/limits.md lists the same numbers.
namespace saker::detect {

inline constexpr size_t kMebibyte = size_t{1} << 20U;

inline constexpr size_t kMaxFileBytes = 8 * kMebibyte;
inline constexpr size_t kMaxValueBytes = kMebibyte;  // that the YAML parser must hold at once
inline constexpr size_t kMaxYamlDepth = 64;
inline constexpr size_t kMaxYamlNodes = 1'000'000;       // of a file, with aliases written out
inline constexpr size_t kMaxYamlBytes = 32 * kMebibyte;  // likewise

inline constexpr size_t kMaxListItems = 250'000;  // with nested lists written out
inline constexpr size_t kMaxListDepth = 64;
inline constexpr size_t kMaxExpandedBytes = 32 * kMebibyte;  // of all conditions, lists written out
inline constexpr size_t kMaxNesting = 200;                   // parentheses in one condition
inline constexpr size_t kMaxConditionDepth = 1000;           // with macros written out
inline constexpr size_t kMaxComparisons = 100'000;           // likewise

inline constexpr size_t kMaxGlobBytes = 1024;
inline constexpr size_t kMaxRegexInstructions = 10'000;
inline constexpr size_t kMaxRegexInstructionsInAll = 2'000'000;
inline constexpr size_t kMaxOutputWidth = 4096;

inline constexpr size_t kMaxSequenceSteps = 32;
inline constexpr size_t kMaxThresholdCount = 100'000;
// For each rule in each session. A threshold keeps fewer keys if their times would not fit.
inline constexpr size_t kMaxWindowKeys = 4096;
inline constexpr size_t kMaxWindowTimes = 1'000'000;

inline constexpr size_t kMaxDiagnostics = 1000;  // errors, and warnings apart
inline constexpr size_t kMaxSuggestions = 50;    // each "did you mean" searches all names

}  // namespace saker::detect

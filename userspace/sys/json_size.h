#pragma once

#include <cstddef>
#include <string_view>

namespace saker {

// A parsed value takes about a hundred bytes, and its text can be one.
inline constexpr size_t kMaxJsonValues = 1'000'000;

struct JsonSize {
  size_t depth = 0;
  size_t values = 0;  // in lists and objects; an empty one counts as holding one
};

// Counts brackets and commas outside strings, so the text need not be valid.
JsonSize measure_json(std::string_view text);

// The text or, past kMaxJsonValues, an empty one, which no parser takes.
std::string_view bounded_json(std::string_view text);

}  // namespace saker

#pragma once

#include <span>
#include <string>
#include <string_view>

namespace saker {

// The candidate that `word` is most likely a slip for, or an empty string when none is close.
std::string_view nearest_word(std::string_view word, std::span<const std::string_view> candidates);

// "; did you mean 'X'?" or an empty string, to end an error with.
std::string did_you_mean(std::string_view word, std::span<const std::string_view> candidates);

}  // namespace saker

#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace saker {

enum class Ink : uint8_t { kBold, kDim, kRed, kYellow, kGreen, kCyan, kAlarm };

// How to dress text for one output. The default is plain.
struct TextStyle {
  bool is_terminal = false;
  bool has_colour = false;

  // Colour needs a terminal, a TERM other than `dumb`, and NO_COLOR unset or empty.
  static TextStyle of(int fd);

  std::string paint(Ink ink, std::string_view text) const;
};

// Gives each newline a carriage return while `fd` is a terminal that would not add one, as when a
// full-screen program has made it raw.
std::string with_line_ends_for(int fd, std::string text);

// 1,234,567
std::string with_commas(uint64_t count);

// "1 process", "2,000 processes". The plural defaults to the noun with an s.
std::string counted(uint64_t count, std::string_view noun, std::string_view plural = {});

}  // namespace saker

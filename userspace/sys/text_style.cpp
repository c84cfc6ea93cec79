#include "sys/text_style.h"

#include <fmt/core.h>
#include <termios.h>
#include <unistd.h>

#include <cstdlib>

namespace saker {
namespace {

std::string_view variable(const char* name) {
  const char* const value = std::getenv(name);
  return value == nullptr ? "" : value;
}

std::string_view code_of(Ink ink) {
  switch (ink) {
    case Ink::kBold:
      return "1";
    case Ink::kDim:
      return "2";
    case Ink::kRed:
      return "1;31";
    case Ink::kYellow:
      return "1;33";
    case Ink::kGreen:
      return "1;32";
    case Ink::kCyan:
      return "36";
    case Ink::kAlarm:
      return "1;37;41";
  }
  return "0";
}

}  // namespace

TextStyle TextStyle::of(int fd) {
  const bool terminal = isatty(fd) != 0;
  return {.is_terminal = terminal,
          .has_colour = terminal && variable("NO_COLOR").empty() && variable("TERM") != "dumb"};
}

std::string TextStyle::paint(Ink ink, std::string_view text) const {
  return has_colour ? fmt::format("\x1b[{}m{}\x1b[0m", code_of(ink), text) : std::string(text);
}

std::string with_line_ends_for(int fd, std::string text) {
  constexpr tcflag_t kAddsReturn = OPOST | ONLCR;
  termios modes{};
  if (tcgetattr(fd, &modes) != 0 || (modes.c_oflag & kAddsReturn) == kAddsReturn) return text;
  std::string converted;
  for (const char byte : text) {
    if (byte == '\n') converted += '\r';
    converted += byte;
  }
  return converted;
}

std::string with_commas(uint64_t count) {
  std::string text = std::to_string(count);
  for (size_t end = text.size(); end > 3; end -= 3) text.insert(end - 3, 1, ',');
  return text;
}

std::string counted(uint64_t count, std::string_view noun, std::string_view plural) {
  if (count == 1) return fmt::format("1 {}", noun);
  if (plural.empty()) return fmt::format("{} {}s", with_commas(count), noun);
  return fmt::format("{} {}", with_commas(count), plural);
}

}  // namespace saker

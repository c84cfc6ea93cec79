#pragma once

#include <string>

namespace saker::testing {

using std::string_literals::operator""s;

inline std::string question() { return "\x12\x34\1\0\0\1\0\0\0\0\0\0\3API\4test\0\0\1\0\1"s; }

// An alias that lasts 30 seconds, to a name whose address lasts 60.
inline std::string answer() {
  return "\x12\x34\x81\x80\0\1\0\2\0\0\0\0\3API\4test\0\0\1\0\1"s +
         "\xc0\x0c\0\5\0\1\0\0\0\x1e\0\6\3cdn\xc0\x10"s +
         "\xc0\x26\0\1\0\1\0\0\0\x3c\0\4\xc0\0\2\7"s;
}

inline std::string framed(const std::string& message) {
  return "\0"s + static_cast<char>(message.size()) + message;
}

}  // namespace saker::testing

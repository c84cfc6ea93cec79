#pragma once

#include <string>
#include <string_view>

namespace saker {

// The workload's bytes as one harmless line of terminal text: control characters, direction
// overrides and bytes that are not UTF-8 become \n, \t, \r, \xNN or \u{NNNN}.
void append_for_terminal(std::string& out, std::string_view bytes);
std::string for_terminal(std::string_view bytes);

// Any bytes as a JSON string, with its quotes. A byte 0xNN that is not part of valid UTF-8 becomes
// the private-use character U+EFNN. Real characters from U+EF80 to U+EFFF are written as their
// three bytes in the same way, so the mapping can be reversed.
void append_json_string(std::string& out, std::string_view bytes);

// Reverses that mapping on a string that a JSON parser has decoded.
std::string bytes_from_json_text(std::string_view text);

}  // namespace saker

#include "sys/escape.h"

#include <fmt/core.h>

#include <iterator>

namespace saker {
namespace {

constexpr char32_t kRawByteBase = 0xEF00;

struct Character {
  char32_t code = 0;
  size_t size = 0;  // 0 when the bytes are not UTF-8
};

Character first_character(std::string_view bytes) {
  const auto lead = static_cast<unsigned char>(bytes[0]);
  if (lead < 0x80) return {lead, 1};
  if (lead < 0xC2 || lead > 0xF4) return {};
  const size_t size = 2 + size_t{lead >= 0xE0} + size_t{lead >= 0xF0};
  if (bytes.size() < size) return {};
  char32_t code = lead & (0x7FU >> size);
  for (size_t i = 1; i < size; ++i) {
    const auto next = static_cast<unsigned char>(bytes[i]);
    if ((next & 0xC0) != 0x80) return {};
    code = code << 6 | (next & 0x3FU);
  }
  const bool overlong = (size == 3 && code < 0x800) || (size == 4 && code < 0x10000);
  const bool surrogate = code >= 0xD800 && code <= 0xDFFF;
  if (overlong || surrogate || code > 0x10FFFF) return {};
  return {code, size};
}

bool stands_for_raw_byte(char32_t code) {
  return code >= kRawByteBase + 0x80 && code <= kRawByteBase + 0xFF;
}

// Control characters, line separators and the marks that reorder text.
bool steers_display(char32_t code) {
  return code < 0x20 || (code >= 0x7F && code <= 0x9F) || code == 0x061C || code == 0x200E ||
         code == 0x200F || (code >= 0x2028 && code <= 0x202E) || (code >= 0x2066 && code <= 0x2069);
}

bool append_named_escape(std::string& out, char32_t code) {
  if (code == '\n') out += "\\n";
  if (code == '\r') out += "\\r";
  if (code == '\t') out += "\\t";
  return code == '\n' || code == '\r' || code == '\t';
}

// Moves the leading printable ASCII, which needs no escape anywhere, from `bytes` to `out`.
void copy_plain_run(std::string& out, std::string_view& bytes) {
  size_t size = 0;
  while (size < bytes.size() && bytes[size] >= ' ' && bytes[size] <= '~' && bytes[size] != '"' &&
         bytes[size] != '\\') {
    ++size;
  }
  out.append(bytes.substr(0, size));
  bytes.remove_prefix(size);
}

}  // namespace

void append_for_terminal(std::string& out, std::string_view bytes) {
  for (copy_plain_run(out, bytes); !bytes.empty(); copy_plain_run(out, bytes)) {
    const auto [code, size] = first_character(bytes);
    if (size > 0 && !steers_display(code)) {
      out.append(bytes.substr(0, size));
    } else if (size > 1) {
      fmt::format_to(std::back_inserter(out), "\\u{{{:04x}}}", uint32_t{code});
    } else if (size == 0 || !append_named_escape(out, code)) {
      fmt::format_to(std::back_inserter(out), "\\x{:02x}", static_cast<unsigned char>(bytes[0]));
    }
    bytes.remove_prefix(size == 0 ? 1 : size);
  }
}

std::string for_terminal(std::string_view bytes) {
  std::string out;
  append_for_terminal(out, bytes);
  return out;
}

void append_json_string(std::string& out, std::string_view bytes) {
  out += '"';
  for (copy_plain_run(out, bytes); !bytes.empty(); copy_plain_run(out, bytes)) {
    auto [code, size] = first_character(bytes);
    if (size == 0 || stands_for_raw_byte(code)) {
      code = kRawByteBase + static_cast<unsigned char>(bytes[0]);
      size = 1;
    }
    if (code == '"' || code == '\\') {
      out += '\\';
      out += bytes[0];
    } else if (!steers_display(code) && !stands_for_raw_byte(code)) {
      out.append(bytes.substr(0, size));
    } else if (!append_named_escape(out, code)) {
      fmt::format_to(std::back_inserter(out), "\\u{:04x}", uint32_t{code});
    }
    bytes.remove_prefix(size);
  }
  out += '"';
}

std::string bytes_from_json_text(std::string_view text) {
  std::string bytes;
  while (!text.empty()) {
    const auto [code, size] = first_character(text);
    const size_t step = size == 0 ? 1 : size;
    if (stands_for_raw_byte(code)) {
      bytes += static_cast<char>(code - kRawByteBase);
    } else {
      bytes.append(text.substr(0, step));
    }
    text.remove_prefix(step);
  }
  return bytes;
}

}  // namespace saker

#include "event/arena_text.h"

#include <charconv>

#include "event/byte_vector.h"

namespace saker {
namespace {

constexpr size_t kMaxDigits = 24;  // 64 bits in octal, or in decimal with a sign

template <typename Number>
std::string_view digits_of(Arena& arena, Number number, int base) {
  char* const start = arena.allocate<char>(kMaxDigits).data();
  return {start, std::to_chars(start, start + kMaxDigits, number, base).ptr};
}

// Whether a slash is followed by another or by a dot.
bool has_odd_component(std::string_view path) {
  if (path.size() <= sizeof(ByteVector)) {
    const auto is_odd = [](char a, char b) { return a == '/' && (b == '/' || b == '.'); };
    return std::ranges::adjacent_find(path, is_odd) != path.end();
  }
  const auto odd_from = [path](size_t at) {
    static_assert(('.' | 1) == '/');
    return (load_bytes(&path[at]) == '/') & ((load_bytes(&path[at + 1]) | 1) == '/');
  };
  const size_t last = path.size() - sizeof(ByteVector) - 1;
  auto odd = odd_from(last);
  for (size_t at = 0; at < last; at += sizeof(ByteVector)) odd |= odd_from(at);
  return is_any_set(odd);
}

bool is_plain_absolute(std::string_view path) {
  return path.starts_with('/') && !path.ends_with('/') && !has_odd_component(path);
}

// Adds "/NAME" to the first `size` bytes of `out` for each component, and returns the new size.
size_t add_components(char* out, size_t size, std::string_view path) {
  while (!path.empty()) {
    const std::string_view name = take_until(path, '/');
    if (name == "..") {
      size = size == 0 ? 0 : std::string_view(out, size).rfind('/');
    } else if (!name.empty() && name != ".") {
      out[size++] = '/';
      size += name.copy(out + size, name.size());
    }
  }
  return size;
}

}  // namespace

std::string_view concat(Arena& arena, std::initializer_list<std::string_view> parts) {
  size_t size = 0;
  for (const std::string_view part : parts) size += part.size();
  char* const start = arena.allocate<char>(size).data();
  char* end = start;
  for (const std::string_view part : parts) end += part.copy(end, part.size());
  return {start, size};
}

std::string_view decimal(Arena& arena, int64_t number) { return digits_of(arena, number, 10); }

std::string_view in_base(Arena& arena, uint64_t number, int base) {
  return digits_of(arena, number, base);
}

std::string_view text_of(Arena& arena, const Value& value) {
  if (const auto* text = value.as<std::string_view>()) return *text;
  if (const auto* number = value.as<int64_t>()) return decimal(arena, *number);
  if (const auto* truth = value.as<bool>()) return *truth ? "true" : "false";
  if (const auto* address = value.as<IpAddress>()) {
    return address->format(arena.allocate<IpAddress::TextBuffer>(1).front());
  }
  return "<NA>";
}

std::string_view join(Arena& arena, std::span<const Value> values, std::string_view separator) {
  const std::span<std::string_view> texts = arena.allocate<std::string_view>(values.size());
  size_t size = 0;
  for (size_t i = 0; i < values.size(); ++i) {
    texts[i] = text_of(arena, values[i]);
    size += texts[i].size() + separator.size();
  }
  char* const start = arena.allocate<char>(size).data();
  char* end = start;
  for (const std::string_view& text : texts) {
    if (&text != texts.data()) end += separator.copy(end, separator.size());
    end += text.copy(end, text.size());
  }
  return {start, end};
}

ValueList list_of(Arena& arena, std::span<const std::string> texts) {
  const std::span<Value> values = arena.allocate<Value>(texts.size());
  for (size_t i = 0; i < texts.size(); ++i) values[i] = std::string_view(texts[i]);
  return list_of(values);
}

std::string_view absolute_path(Arena& arena, std::string_view base, std::string_view path) {
  if (is_plain_absolute(path)) return path;
  if (path.starts_with('/')) base = "/";
  if (base.empty()) return path;
  char* const out = arena.allocate<char>(base.size() + path.size() + 2).data();
  const size_t base_size =
      is_plain_absolute(base) ? base.copy(out, base.size()) : add_components(out, 0, base);
  const size_t size = add_components(out, base_size, path);
  if (size == 0) return "/";
  // A base that was cut at the limit starts with "...", and must not pass for a whole path.
  const size_t skipped = base.starts_with('/') ? 0 : 1;
  return {out + skipped, size - skipped};
}

std::string_view directory_of(std::string_view path) {
  const size_t slash = path.rfind('/');
  return slash == std::string_view::npos || slash == 0 ? "/" : path.substr(0, slash);
}

std::string_view filename_of(std::string_view path) { return path.substr(path.rfind('/') + 1); }

}  // namespace saker

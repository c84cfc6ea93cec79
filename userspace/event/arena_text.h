#pragma once

#include <cstdint>
#include <initializer_list>
#include <span>
#include <string>
#include <string_view>

#include "event/value.h"
#include "sys/arena.h"

// Text that lives as long as one event. A result may be a view of an argument.
namespace saker {

std::string_view concat(Arena& arena, std::initializer_list<std::string_view> parts);
std::string_view decimal(Arena& arena, int64_t number);
std::string_view in_base(Arena& arena, uint64_t number, int base);
std::string_view text_of(Arena& arena, const Value& value);  // of anything but a list
std::string_view join(Arena& arena, std::span<const Value> values, std::string_view separator);

inline ValueList list_of(std::span<const Value> values) { return {values.data(), values.size()}; }
ValueList list_of(Arena& arena, std::span<const std::string> texts);

// Removes the text up to the first `separator`, and that too, from `text` and returns it.
inline std::string_view take_until(std::string_view& text, char separator) {
  const std::string_view head = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(text.size(), head.size() + 1));
  return head;
}

// `path`, taken from `base` if it is relative, without `.`, `..` and needless slashes. This is
// done on the text alone: symbolic links are not followed.
std::string_view absolute_path(Arena& arena, std::string_view base, std::string_view path);

std::string_view directory_of(std::string_view path);  // "/" when nothing else is left
std::string_view filename_of(std::string_view path);

}  // namespace saker

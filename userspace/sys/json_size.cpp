#include "sys/json_size.h"

#include <algorithm>

namespace saker {

JsonSize measure_json(std::string_view text) {
  JsonSize size;
  size_t depth = 0;
  bool is_in_string = false;
  for (size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (c == '\\') ++at;
    if (c == '"') is_in_string = !is_in_string;
    if (is_in_string) continue;
    if (c == '[' || c == '{') size.depth = std::max(size.depth, ++depth);
    if ((c == ']' || c == '}') && depth > 0) --depth;
    if (c == ',' || c == '[' || c == '{') ++size.values;
  }
  return size;
}

std::string_view bounded_json(std::string_view text) {
  return measure_json(text).values <= kMaxJsonValues ? text : "";
}

}  // namespace saker

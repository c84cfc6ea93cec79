#pragma once

#include <string_view>

namespace saker {

// Whether `path` is `directory` or lies below it, by the text alone. Neither has needless slashes.
inline bool is_within(std::string_view path, std::string_view directory) {
  const size_t size = directory.size();
  return path.size() >= size && (path.size() == size || path[size] == '/' || directory == "/") &&
         path.starts_with(directory);
}

}  // namespace saker

#pragma once

#include <unistd.h>

#include <charconv>
#include <optional>
#include <string>
#include <string_view>

#include "sys/handles.h"

namespace saker {

// Leads to the open file itself, whatever has become of its name.
inline std::string path_through(const UniqueFd& file) {
  return "/proc/self/fd/" + std::to_string(file.get());
}

// The descriptor that /dev/stdout, /dev/stderr or /dev/fd/N stands for. Opening such a path would
// fail for a socket, and lose a file's position.
inline std::optional<int> descriptor_named_by(std::string_view path) {
  if (path == "/dev/stdout") return STDOUT_FILENO;
  if (path == "/dev/stderr") return STDERR_FILENO;
  for (const std::string_view table : {"/dev/fd/", "/proc/self/fd/"}) {
    if (!path.starts_with(table)) continue;
    int fd = -1;
    const auto [end, error] = std::from_chars(path.begin() + table.size(), path.end(), fd);
    if (error == std::errc() && end == path.end() && fd >= 0) return fd;
  }
  return {};
}

}  // namespace saker

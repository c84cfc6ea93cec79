#pragma once

#include <string>
#include <string_view>

#include "sys/result.h"

namespace saker {

// Reads a whole file, pipe or kernel pseudo-file. Refuses one longer than `max_bytes`.
Result<std::string> read_file(const std::string& path, size_t max_bytes);

// Writes all of `bytes`, through interruptions and short writes. `name` is for the error.
Result<> write_all(int fd, std::string_view bytes, std::string_view name);

}  // namespace saker

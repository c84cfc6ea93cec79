#pragma once

#include <string_view>

#include "sources/replay/replay_source.h"

namespace saker {

inline constexpr size_t kMaxJsonLineBytes = size_t{16} << 20;

// Reads flat events, one a line, to the end of `fd`. It stops at the first bad line, and the error
// gives `name` and the line's number.
Result<> replay_json_lines(int fd, std::string_view name, ObservationSink& sink,
                           const ReplayOptions& options);

}  // namespace saker

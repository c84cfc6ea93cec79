#pragma once

#include <cstdint>

namespace saker {

inline constexpr uint16_t kDnsPort = 53;

// A bind shows the port that it got, not the one that it asked for. From here up, by default, the
// kernel chose it.
inline constexpr uint16_t kFirstEphemeralPort = 32768;

}  // namespace saker

#pragma once

#include <array>
#include <string_view>

namespace saker {

// In the order of Isolation.
inline constexpr std::array<std::string_view, 4> kIsolationNames = {"none", "container", "gvisor",
                                                                    "microvm"};

}  // namespace saker

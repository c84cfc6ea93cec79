#pragma once

#include <cstddef>
#include <string_view>

namespace saker {

// From this number on, a call has the same number on every architecture.
inline constexpr size_t kFirstSharedSyscall = 424;

// The name of the call with this event type number, or an empty string.
std::string_view syscall_name(size_t number);

}  // namespace saker

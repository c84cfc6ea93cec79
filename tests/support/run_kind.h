#pragma once

#include <cstdlib>
#include <string_view>

namespace saker::testing {

// SAKER_LONG=1 asks for tests at their full size.
inline bool is_long_run() {
  const char* const value = std::getenv("SAKER_LONG");
  return value != nullptr && std::string_view(value) == "1";
}

// Under a sanitizer, a program's memory is mostly the sanitizer's.
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
inline constexpr bool kIsSanitized = true;
#elif defined(__clang__)
inline constexpr bool kIsSanitized =  // NOLINTNEXTLINE(misc-redundant-expression): both can be 0
    __has_feature(address_sanitizer) || __has_feature(thread_sanitizer);
#else
inline constexpr bool kIsSanitized = false;
#endif

}  // namespace saker::testing

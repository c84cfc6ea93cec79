#pragma once

#include <fmt/core.h>

#include <cerrno>
#include <string>
#include <string_view>
#include <tl/expected.hpp>
#include <utility>

namespace saker {

// An expected failure. The message is one line that names the operation, the object and the remedy.
struct Error {
  std::string message;
  int code = 0;  // errno, where the system gave one
};

template <typename T = void>
using Result = tl::expected<T, Error>;

using Failure = tl::unexpected<Error>;

template <typename... Args>
Failure fail(fmt::format_string<Args...> format, Args&&... args) {
  return Failure(Error{.message = fmt::format(format, std::forward<Args>(args)...)});
}

// "WHAT: the system's text for CODE; REMEDY".
Failure fail_system(int code, std::string_view what, std::string_view remedy = {});

}  // namespace saker

// Returns the error of a failed Result from the enclosing function.
#define SAKER_TRY(expression)                                   \
  do {                                                          \
    if (auto&& saker_result = (expression); !saker_result) {    \
      return ::saker::Failure(std::move(saker_result.error())); \
    }                                                           \
  } while (false)

// Declares NAME as the value of a Result, or returns its error from the enclosing function.
#define SAKER_LET(name, expression)                                              \
  auto name##_result = (expression);                                             \
  if (!name##_result) return ::saker::Failure(std::move(name##_result.error())); \
  auto& name = *name##_result  // NOLINT(bugprone-macro-parentheses)

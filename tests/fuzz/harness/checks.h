#pragma once

#include <source_location>

#include "sys/result.h"
#include "tests/fuzz/harness/parser.h"

namespace saker::fuzz {

using Here = std::source_location;

// Each ends the program as a crash does, so that libFuzzer saves the input.
void require(bool holds, Text what, Text detail = {}, Here here = Here::current());
void require_same(Text first, Text second, Here here = Here::current());
void require_json(Text text, Here here = Here::current());
// UTF-8 with no control character but newline and tab.
void require_printable(Text text, Here here = Here::current());

// A refusal must say why.
template <typename T>
bool is_accepted(const Result<T>& result, Here here = Here::current()) {
  require(result || !result.error().message.empty(), "an error has no message", {}, here);
  return result.has_value();
}

template <typename T>
T must(Result<T> result, Here here = Here::current()) {
  if (!result) require(false, "it must not fail", result.error().message, here);
  if constexpr (!std::is_void_v<T>) return std::move(*result);
}

}  // namespace saker::fuzz

#include "sources/kernel/libbpf_log.h"

#include <bpf/libbpf.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <system_error>

#include "sys/handles.h"

namespace saker {
namespace {

thread_local std::string* collected = nullptr;

int collect(libbpf_print_level level, const char* format, va_list arguments) noexcept {
  if (level != LIBBPF_WARN) return 0;
  const int saved_errno = errno;
  char* formatted = nullptr;
  if (vasprintf(&formatted, format, arguments) >= 0) {
    const Handle<char, free> owner(formatted);
    if (collected != nullptr) *collected += formatted;
    if (getenv("SAKER_BPF_LOG") != nullptr) fputs(formatted, stderr);
  }
  errno = saved_errno;
  return 0;
}

}  // namespace

LibbpfLog::LibbpfLog() {
  libbpf_set_print(collect);
  collected = &text_;
}

LibbpfLog::~LibbpfLog() { collected = nullptr; }

std::string LibbpfLog::reason(int code) const {
  // The verifier ends with its complaint and then a line of statistics.
  const size_t end = text_.rfind("\nprocessed ");
  if (end == std::string::npos || end == 0) return std::generic_category().message(code);
  const size_t start = text_.rfind('\n', end - 1) + 1;
  return "the verifier said \"" + text_.substr(start, end - start) + "\"";
}

}  // namespace saker

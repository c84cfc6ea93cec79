#pragma once

#include <sys/resource.h>

#include <algorithm>
#include <cstddef>

#include "tests/support/run_kind.h"

namespace saker::testing {

// For this process and its children. A sanitizer maps terabytes, so there only time is capped.
inline void cap_process(size_t memory_mebibytes, size_t cpu_seconds) {
  const auto lower = [](auto resource, rlim_t most) {
    rlimit limit{};
    getrlimit(resource, &limit);
    limit.rlim_cur = std::min(limit.rlim_cur, most);
    setrlimit(resource, &limit);
  };
  lower(RLIMIT_CPU, cpu_seconds * (kIsSanitized ? 10 : 1));
  if (!kIsSanitized) lower(RLIMIT_DATA, memory_mebibytes << 20U);
}

}  // namespace saker::testing

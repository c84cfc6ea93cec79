#pragma once

#include <sys/resource.h>

namespace saker {

// To the hard limit; the usual soft one is 1,024. Safe between fork and exec.
inline void raise_descriptor_limit() {
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

}  // namespace saker

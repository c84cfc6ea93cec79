#pragma once

#include <linux/filter.h>

#include <vector>

#include "enforce/backend.h"
#include "enforce/sandbox/backends.h"

namespace saker {

// The session's seccomp programs. A refused call returns an error: after a trap or a kill, the
// sensor would take it for a success.
class SyscallFilter {
 public:
  static Result<SyscallFilter> compile(const Confinement& confinement, DeniedSyscalls denied);

  ChildFailure enter() const;  // needs no_new_privs

 private:
  std::vector<sock_filter> by_number_;
  std::vector<sock_filter> by_name_;
};

}  // namespace saker

#pragma once

#include <functional>

#include "sys/cgroup.h"

namespace saker {

// The file that a proof's policy is to deny.
inline constexpr const char* kProofFile = "/dev/zero";

// A program can attach and never be called. This runs a process in a throwaway cgroup, which
// `confine` is given first, and fails unless it can open /dev/null and is stopped from opening
// kProofFile, by EACCES or SIGKILL.
Result<> prove_denial(const std::string& session_id,
                      const std::function<Result<>(const Cgroup&)>& confine);

}  // namespace saker

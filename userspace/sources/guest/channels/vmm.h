#pragma once

#include <sys/types.h>

#include <string>

#include "sys/process_handle.h"
#include "sys/result.h"

namespace saker::guest {

// The process whose death ends a VM. It is never PID 1 or this process.
struct Vmm {
  pid_t pid = 0;
  ProcessHandle process;
  std::string socket_name;  // by which it was found; empty for a pid file's

  // A launcher that made the socket passes for the VMM until it has closed its own copy.
  bool has_handed_over() const;
};

// Of the process that listened or connected at the other end of a Unix socket. 0 when it is outside
// this pid namespace.
pid_t peer_pid(int connection);

// The process that listens at the other end. Fails if it has handed the socket to another.
Result<Vmm> vmm_behind(int connection);

// Fails for a stale file, and for one with which a user names another user's process.
Result<Vmm> vmm_from_pid_file(const std::string& path);

}  // namespace saker::guest

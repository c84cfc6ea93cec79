#pragma once

#include <sys/types.h>

#include <optional>

#include "sys/handles.h"

namespace saker {

// A pidfd. It names the process that had the pid when it was made, whoever has that pid later.
class ProcessHandle {
 public:
  // Nothing when the process is gone or is a zombie.
  static std::optional<ProcessHandle> of_living(pid_t pid);

  int fd() const { return pidfd_.get(); }
  bool has_exited() const;
  bool send(int signal) const;

 private:
  explicit ProcessHandle(UniqueFd pidfd) : pidfd_(std::move(pidfd)) {}

  UniqueFd pidfd_;
};

// Whether the process could run: it exists, and is neither stopped nor a zombie.
bool is_runnable(pid_t pid);

}  // namespace saker

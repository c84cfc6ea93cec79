#pragma once

#include <optional>

#include "guest/agent/settings.h"
#include "policy/policy.h"
#include "sys/process_handle.h"
#include "sys/spawn.h"

namespace saker::guest {

// The command. It outlives saker-guest, and a later one adopts it.
class Workload {
 public:
  Workload(const Settings& settings, std::optional<Account> account, Inheritance inheritance);

  Result<pid_t> start(const Cgroup& cgroup, const std::optional<Policy>& filtered_calls);
  void adopt(pid_t pid, const Cgroup& cgroup);  // it has ended if it is not there

  bool is_running() const { return process_.has_value(); }
  int exit_fd() const { return process_ ? process_->fd() : -1; }
  void send(int signal) const;

  // Collects every child that has ended, as init must. Returns whether the command has ended.
  bool reap();
  std::optional<int> exit_status() const { return exit_status_; }  // unknown for an adopted one

 private:
  const Settings& settings_;
  std::optional<Account> account_;
  Inheritance inheritance_;
  std::optional<Child> child_;
  std::optional<ProcessHandle> process_;
  bool is_adopted_ = false;
  std::optional<int> exit_status_;
};

}  // namespace saker::guest

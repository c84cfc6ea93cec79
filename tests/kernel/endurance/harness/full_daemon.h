#pragma once

#include <string>

#include "tests/kernel/daemon/harness/test_daemon.h"
#include "tests/kernel/daemon/harness/vital_signs.h"

namespace saker::testing {

std::string endurance_workload();

// The flags for Falco's three official files, if they are there, and for the shipped rules.
TestDaemon::Words all_rules_flags();

// A daemon with all the rules, the trail and metrics. Making one moves the calling thread into a
// network of its own.
class FullDaemon : public TestDaemon {
 public:
  FullDaemon() { enter_own_network(); }

  void start_full(const Words& flags = {});

  // Starts a program, by its whole path, as a new session with that name. Its environment is of
  // the size that a container's has.
  pid_t launch(const std::string& name, const Words& argv) const;
  // The same, to its end, after which its cgroup is removed. Throws if it fails.
  void come_and_go(const std::string& name, const Words& argv) const;

  // Waits until it has had that many sessions, holds `live` of them, and has nothing to do.
  void await_rest(size_t sessions, size_t live) const;
  // Likewise, but those that are live may be busy.
  void await_sessions(size_t sessions, size_t live) const;
};

}  // namespace saker::testing

#pragma once

#include <chrono>
#include <cstdint>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "containers/identifier.h"
#include "event/task_info.h"

namespace saker {

// Tells gVisor's own processes on the host from a workload that only takes their names. It waits
// for no file system of a workload. One thread may call `fills`, and any the others.
class RunscFinder {
 public:
  // `program` is a path or a name on PATH, and `roots` are glob patterns for `runsc --root`.
  RunscFinder(const std::string& program, std::vector<std::string> roots);

  bool is_program(const Executable& file) const;
  bool is_sentry(uint32_t pid) const;

  // Whether root's runsc has entered the cgroup to start a sandbox there, or the cgroup holds
  // nothing but runsc, and a Sentry or gofer that a state root lists.
  bool fills(const SessionSite& site);

 private:
  bool runs_program(uint64_t pid) const;
  bool is_listed(const std::vector<pid_t>& pids);

  std::vector<std::string> places_;  // where the program may be; the first that exists counts
  std::vector<std::string> roots_;
  std::set<int64_t> listed_;
  std::chrono::steady_clock::time_point listed_at_;
};

// For the patterns of state roots. In no order.
std::vector<std::string> paths_matching(const std::string& pattern);

// Whether the process is alive, with another root directory than its parent's, as in a container.
bool has_own_root(uint32_t pid);

// Whether these NUL-ended arguments are those that runsc gives its Sentry.
bool are_sentry_arguments(std::string_view arguments);

}  // namespace saker

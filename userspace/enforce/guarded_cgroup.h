#pragma once

#include <sys/types.h>

#include <memory>
#include <optional>
#include <string>

#include "sys/cgroup.h"
#include "sys/handles.h"
#include "sys/process_handle.h"
#include "sys/result.h"

namespace saker {

// A new cgroup, by default a child of our own, that does not outlive us. If we are killed, a
// guardian process kills what is in it and removes it. If the guardian is killed too, the next
// `create` does: each such cgroup has a claim file under /run/saker, which its owner and guardian
// keep locked.
class GuardedCgroup {
 public:
  // It forks. Other threads may be running, so the guardian's code must take no lock but malloc's,
  // and must initialise no local static.
  static Result<std::unique_ptr<GuardedCgroup>> create(const std::string& id,
                                                       const std::string& parent = {});

  // Creates a cgroup v1 cgroup below `parent` that is removed with the guarded cgroup `owner`, and
  // returns its path.
  static Result<std::string> create_v1_companion(const Cgroup& owner, const std::string& parent);

  GuardedCgroup(const GuardedCgroup&) = delete;
  GuardedCgroup& operator=(const GuardedCgroup&) = delete;
  ~GuardedCgroup();

  const Cgroup& cgroup() const { return *cgroup_; }

  // Kills what is left and removes the cgroup. On failure the claim stays, for the next start.
  Result<> remove();

 private:
  GuardedCgroup() = default;

  Result<> start_guardian();

  std::string claim_path_;
  UniqueFd claim_;
  UniqueFd lifeline_;  // the guardian acts when it closes
  std::optional<ProcessHandle> guardian_;
  std::optional<Cgroup> cgroup_;
};

}  // namespace saker

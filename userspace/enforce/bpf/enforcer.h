#pragma once

#include <memory>
#include <vector>

#include "enforce/bpf/automaton.h"
#include "sources/kernel/probes.h"

struct enforce;  // NOLINT(readability-identifier-naming): the skeleton's

namespace saker {

void destroy_enforcer(enforce* skeleton);

// The programs of bpf/enforce/, attached and proved, and confining nothing until `bind`.
class Enforcer {
 public:
  enum class Kind : uint8_t { kLsm, kTerminate };

  static Result<Enforcer> load(Kind kind, const Confinement& confinement, ClauseChoice choice);

  // Confines the cgroup from its first exec until `release`, even if this process dies.
  Result<> bind(const Cgroup& cgroup);
  Result<> release();

 private:
  Result<> load_programs(Kind kind, size_t cells);
  Result<> attach();
  Result<> install(const Automaton& automaton);
  Result<> aim_at(const Cgroup& cgroup);
  Result<> prove(const std::string& session_id, const Automaton& trial);

  Handle<enforce, destroy_enforcer> skeleton_;
  std::vector<Link> links_;
  std::string cgroup_path_;  // while it is bound
};

}  // namespace saker

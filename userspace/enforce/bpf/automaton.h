#pragma once

#include <string_view>
#include <vector>

#include "bpf/enforce/control.h"
#include "enforce/backend.h"

namespace saker {

enum class ClauseChoice : uint8_t {
  kAll,         // with Saker's own protected and secret paths
  kExclusions,  // files.deny, files.readonly and exec.deny alone
};

// The file, exec and Unix socket clauses in the form that bpf/enforce/control.h describes. Judging
// a path takes one step for each of its bytes, however many clauses there are.
struct Automaton {
  static constexpr size_t kMaxCells = size_t{1} << 24;
  static constexpr size_t kMaxNodesInStates = size_t{1} << 21;  // bounds the work of compiling

  // Fails, quickly, if the patterns need too many states.
  static Result<Automaton> compile(const Confinement& confinement, ClauseChoice choice);

  // Permits what both do. It fails likewise.
  static Result<Automaton> intersect(const Automaton& first, const Automaton& second);

  // What the kernel's programs find for a resolved path or an "@name".
  uint32_t verdict(std::string_view name) const;

  path_rules rules{};
  std::vector<uint32_t> cells;
};

}  // namespace saker

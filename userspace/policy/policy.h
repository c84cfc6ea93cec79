#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "event/event_type.h"
#include "event/finding.h"
#include "event/ip_address.h"
#include "event/session_header.h"

// A policy with its `extends` united and its variables filled in. policy/evaluator.h says what it
// means.
namespace saker {

enum class PolicyKey : uint8_t {
  kFilesRead,
  kFilesWrite,
  kFilesReadonly,
  kFilesDeny,
  kExecAllow,
  kExecDeny,
  kNetworkAllow,
  kNetworkListen,
  kSyscallsDeny,
  kLimits,
  kIsolation,
};

// The weakest comes first.
enum class Strength : uint8_t {
  kNone,
  kReact,      // killed from user space, later
  kTerminate,  // killed as the call returns, so it may have taken effect
  kPrevent,    // the call fails
};

std::string_view name_of(PolicyKey key);  // "files.read"
std::string_view name_of(Strength strength);

// One entry of one list, and where it was written.
struct Clause {
  PolicyKey key{};
  std::string entry;   // as written
  std::string policy;  // the name of the policy that holds it
  std::string file;
  int line = 0;
};

// It covers what it names and all below. In a pattern, `*` and `?` stand for part of one component
// and a component `**` for any number of them, none included.
struct PathClause : Clause {
  // The part before the first component with a wildcard: absolute, with its symlinks resolved as
  // far as it exists. Its characters are all literal.
  std::string prefix;
  std::vector<std::string> pattern;  // the components after that; empty for a plain path
};

struct NetworkClause : Clause {
  enum class Kind : uint8_t { kDomain, kRange, kUnix };
  Kind kind{};
  std::string domain;  // lower case; "*.example.org" covers the names below it, at any depth
  IpNetwork range;
  uint16_t first_port = 0;
  uint16_t last_port = UINT16_MAX;
  std::string unix_name;  // a resolved path, which covers all below it, or "@name"
};

struct SyscallClause : Clause {
  EventType type{};
};

struct Limits {
  std::optional<uint64_t> pids;
  std::optional<uint64_t> memory_bytes;
  std::optional<int64_t> time_ns;
};

// Absent allows everything; present, only what it lists.
template <typename T>
using AllowList = std::optional<std::vector<T>>;

struct Policy {
  std::string name;
  std::string sha256;  // of its meaning, in hexadecimal
  std::map<std::string, std::string> match;
  std::vector<Isolation> isolation;  // empty accepts any
  Strength require = Strength::kNone;
  Action on_violation = Action::kDeny;  // with kAlert nothing is enforced

  AllowList<PathClause> read;
  AllowList<PathClause> write;  // present whenever `read` is
  std::vector<PathClause> readonly;
  std::vector<PathClause> deny;
  // Directories that `run` replaces with empty ones of the session's own. They are also in `write`,
  // if that is present.
  std::vector<PathClause> private_directories;
  AllowList<PathClause> exec_allow;
  std::vector<PathClause> exec_deny;
  AllowList<NetworkClause> network_allow;
  AllowList<NetworkClause> network_listen;
  std::vector<SyscallClause> syscalls_deny;
  std::vector<SyscallClause> syscalls_allow;  // of those that every policy refuses: io_uring_setup
  Limits limits;

  std::vector<std::string> files;     // that it was read from, resolved; presets have none
  std::vector<std::string> warnings;  // one line for each allow entry that was left out
};

}  // namespace saker

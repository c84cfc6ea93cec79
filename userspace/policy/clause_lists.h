#pragma once

#include <string_view>
#include <variant>
#include <vector>

#include "policy/policy.h"

namespace saker {

// One of a policy's lists: its name in a file, and the key that its clauses carry.
struct ClauseList {
  std::string_view name;
  PolicyKey key;
  std::variant<AllowList<PathClause> Policy::*, std::vector<PathClause> Policy::*,
               AllowList<NetworkClause> Policy::*, std::vector<SyscallClause> Policy::*>
      member;
};

inline constexpr ClauseList kClauseLists[] = {
    {"files.read", PolicyKey::kFilesRead, &Policy::read},
    {"files.write", PolicyKey::kFilesWrite, &Policy::write},
    {"files.readonly", PolicyKey::kFilesReadonly, &Policy::readonly},
    {"files.deny", PolicyKey::kFilesDeny, &Policy::deny},
    {"files.private", PolicyKey::kFilesWrite, &Policy::private_directories},
    {"exec.allow", PolicyKey::kExecAllow, &Policy::exec_allow},
    {"exec.deny", PolicyKey::kExecDeny, &Policy::exec_deny},
    {"network.allow", PolicyKey::kNetworkAllow, &Policy::network_allow},
    {"network.listen", PolicyKey::kNetworkListen, &Policy::network_listen},
    {"syscalls.deny", PolicyKey::kSyscallsDeny, &Policy::syscalls_deny},
    {"syscalls.allow", PolicyKey::kSyscallsDeny, &Policy::syscalls_allow},
};

}  // namespace saker

#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace saker {

// A name and, for a user, the home directory and the shell. Empty when the id has no entry.
using AccountEntry = std::vector<std::string>;

AccountEntry find_user_entry(std::string_view passwd, uint32_t uid);

// Reads what a hostile process controls. All of one object's reads together get only so long.
class ProcessFiles {
 public:
  static constexpr size_t kMaxAccountBytes = size_t{1} << 20;
  static constexpr size_t kMaxFieldBytes = 256;
  static constexpr std::chrono::milliseconds kPatience{1000};

  // From the process's own root, for an id of the host's. Nothing when the process has gone, or has
  // our root.
  std::optional<AccountEntry> find_user(uint32_t pid, uint32_t uid);
  std::optional<AccountEntry> find_group(uint32_t pid, uint32_t gid);

  struct Invocation {
    std::string arguments;
    std::string environment;
  };
  // Cut at the limits of an exec's record. Empty when it cannot be read.
  Invocation read_invocation(uint32_t pid);

 private:
  std::chrono::nanoseconds patience_ = kPatience;
};

}  // namespace saker

#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "sys/handles.h"
#include "sys/result.h"
#include "sys/spawn.h"

// The numbers are spelled out because Debian 12's kernel headers end at version 2.
namespace saker::landlock {

inline constexpr uint64_t kExecute = 1U << 0;
inline constexpr uint64_t kWriteFile = 1U << 1;
inline constexpr uint64_t kReadFile = 1U << 2;
inline constexpr uint64_t kReadDirectory = 1U << 3;
inline constexpr uint64_t kRemoveAndMake = 0x1FFU << 4;
inline constexpr uint64_t kRefer = 1U << 13;
inline constexpr uint64_t kTruncate = 1U << 14;
inline constexpr uint64_t kResolveUnix = 1U << 16;

inline constexpr uint64_t kScopeAbstractSockets = 1U << 0;
inline constexpr uint64_t kScopeSignals = 1U << 1;

inline constexpr int kAbiWithRefer = 2;
inline constexpr int kAbiWithTruncate = 3;
inline constexpr int kAbiWithScopes = 6;
inline constexpr int kAbiWithResolveUnix = 9;

int abi();  // 0 without Landlock

// One layer of restrictions. Any layer also keeps a process from tracing those outside it.
class Layer {
 public:
  // Of the `handled` rights, only those granted remain.
  Layer(uint64_t handled, uint64_t scopes);

  void grant(std::string path, uint64_t rights);
  Result<> create();

  // For the child. Rules hold on to inodes, so add them once its mounts are in place.
  ChildFailure add_rules() const;
  ChildFailure enter() const;

 private:
  struct Grant {
    std::string path;
    uint64_t rights = 0;
  };

  uint64_t handled_;
  uint64_t scopes_;
  std::vector<Grant> grants_;
  UniqueFd ruleset_;
};

}  // namespace saker::landlock

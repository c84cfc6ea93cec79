#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>

#include "sys/cgroup.h"
#include "sys/result.h"

namespace saker {

enum class FreezeReason : uint8_t { kRule, kOverload, kJobStopped };

// Keeps a cgroup frozen while any reason holds, so that none undoes another. Any thread may use it.
class Freezer {
 public:
  explicit Freezer(const Cgroup& cgroup) : cgroup_(cgroup) {}

  Result<> hold(FreezeReason reason) { return set(reason, true); }
  Result<> release(FreezeReason reason) { return set(reason, false); }
  bool is_held(FreezeReason reason) const;  // takes no lock, so it cannot delay a freeze

 private:
  Result<> set(FreezeReason reason, bool held);

  const Cgroup& cgroup_;
  std::mutex mutex_;
  std::atomic<unsigned> reasons_ = 0;  // a bit for each
};

}  // namespace saker

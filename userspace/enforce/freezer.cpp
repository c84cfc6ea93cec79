#include "enforce/freezer.h"

namespace saker {
namespace {

unsigned bit_of(FreezeReason reason) { return 1U << static_cast<unsigned>(reason); }

}  // namespace

bool Freezer::is_held(FreezeReason reason) const { return (reasons_ & bit_of(reason)) != 0; }

Result<> Freezer::set(FreezeReason reason, bool held) {
  const std::lock_guard lock(mutex_);
  const unsigned reasons = held ? reasons_ | bit_of(reason) : reasons_ & ~bit_of(reason);
  if ((reasons != 0) != (reasons_ != 0)) SAKER_TRY(cgroup_.set_frozen(reasons != 0));
  reasons_ = reasons;
  return {};
}

}  // namespace saker

#include "enforce/freezer.h"

namespace saker {

bool Freezer::is_held(FreezeReason reason) const {
  const std::lock_guard lock(mutex_);
  return reasons_.test(static_cast<size_t>(reason));
}

Result<> Freezer::set(FreezeReason reason, bool held) {
  const std::lock_guard lock(mutex_);
  auto reasons = reasons_;
  reasons.set(static_cast<size_t>(reason), held);
  if (reasons.any() != reasons_.any()) SAKER_TRY(cgroup_.set_frozen(reasons.any()));
  reasons_ = reasons;
  return {};
}

}  // namespace saker

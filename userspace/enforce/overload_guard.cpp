#include "enforce/overload_guard.h"

#include <pthread.h>

#include <utility>

namespace saker {
namespace {

constexpr std::chrono::milliseconds kCheckInterval{5};
// Freezing takes tens of milliseconds, during which the ring goes on filling.
constexpr double kFreezeAtBacklog = 0.3;
constexpr double kThawAtBacklog = 0.1;

// Busy producers must not keep the guard from its turn. Where this is refused it merely runs later.
void run_ahead_of_the_workload() {
  const sched_param lowest_real_time{.sched_priority = 1};
  pthread_setschedparam(pthread_self(), SCHED_FIFO, &lowest_real_time);
}

}  // namespace

OverloadGuard::OverloadGuard(std::function<double()> backlog, Freezer& freezer)
    : backlog_(std::move(backlog)), freezer_(freezer), thread_([this] { watch(); }) {}

void OverloadGuard::stop() {
  {
    const std::lock_guard lock(mutex_);
    is_stopping_ = true;
  }
  stopping_.notify_one();
  if (thread_.joinable()) thread_.join();
}

Pauses OverloadGuard::take_pauses() {
  const std::lock_guard lock(mutex_);
  return std::exchange(pauses_, {});
}

void OverloadGuard::watch() {
  run_ahead_of_the_workload();
  bool is_paused = false;
  std::chrono::steady_clock::time_point paused_at;
  for (std::unique_lock lock(mutex_); !is_stopping_ || is_paused;) {
    stopping_.wait_for(lock, kCheckInterval, [this] { return is_stopping_; });
    const double backlog = is_stopping_ ? 0 : backlog_();
    if (!is_paused && backlog >= kFreezeAtBacklog) {
      paused_at = std::chrono::steady_clock::now();
      is_paused = freezer_.hold(FreezeReason::kOverload).has_value();
    } else if (is_paused && backlog <= kThawAtBacklog &&
               (freezer_.release(FreezeReason::kOverload) || is_stopping_)) {
      is_paused = false;
      ++pauses_.count;
      pauses_.duration += std::chrono::steady_clock::now() - paused_at;
    }
  }
}

}  // namespace saker

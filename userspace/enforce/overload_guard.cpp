#include "enforce/overload_guard.h"

#include <poll.h>
#include <pthread.h>
#include <sys/eventfd.h>

#include <array>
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

OverloadGuard::OverloadGuard()
    : bell_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)), thread_([this] { watch(); }) {
  has_started_.wait(false);  // or a flood could keep it from ever taking its priority
}

void OverloadGuard::add(Freezer& freezer, std::function<double()> backlog,
                        std::function<void(bool)> on_change) {
  const std::lock_guard lock(mutex_);
  Guarded& guarded = guarded_[&freezer];
  guarded.backlog = std::move(backlog);
  guarded.on_change = std::move(on_change);
}

void OverloadGuard::remove(Freezer& freezer) {
  const std::lock_guard lock(mutex_);
  auto removed = guarded_.extract(&freezer);
  if (!removed) return;
  adjust(freezer, removed.mapped(), 0);
  if (removed.mapped().is_paused) --paused_;  // its cgroup is gone
}

void OverloadGuard::stop() {
  {
    const std::lock_guard lock(mutex_);
    is_stopping_ = true;
  }
  rouse();
  stopping_.notify_one();
  if (thread_.joinable()) thread_.join();
}

Pauses OverloadGuard::take_pauses(Freezer& freezer) {
  const auto found = guarded_.find(&freezer);
  if (found == guarded_.end() || found->second.ended_pauses == 0) return {};
  return {.count = found->second.ended_pauses.exchange(0),
          .duration = std::chrono::nanoseconds(found->second.paused_ns.exchange(0))};
}

bool OverloadGuard::has_pauses(Freezer& freezer) const {
  const auto found = guarded_.find(&freezer);
  return found != guarded_.end() && (found->second.is_paused || found->second.ended_pauses > 0);
}

void OverloadGuard::rouse() {
  wake_fd_ = -1;
  eventfd_write(bell_.get(), 1);
}

void OverloadGuard::sleep_while_dozing() {
  eventfd_t rings = 0;
  eventfd_read(bell_.get(), &rings);
  std::array<pollfd, 2> inputs = {
      {{.fd = wake_fd_, .events = POLLIN}, {.fd = bell_.get(), .events = POLLIN}}};
  if (inputs[0].fd < 0) return;
  poll(inputs.data(), inputs.size(), -1);
  if (inputs[0].revents != 0) wake_fd_ = -1;  // the reader may be stuck
}

void OverloadGuard::watch() {
  run_ahead_of_the_workload();
  has_started_ = true;
  has_started_.notify_one();
  std::unique_lock lock(mutex_);
  while (!stopping_.wait_for(lock, kCheckInterval, [this] { return is_stopping_; })) {
    if (wake_fd_ >= 0 && paused_ == 0 && bell_) {
      lock.unlock();
      sleep_while_dozing();
      lock.lock();
      continue;
    }
    for (auto& [freezer, guarded] : guarded_) adjust(*freezer, guarded, guarded.backlog());
  }
  for (auto& [freezer, guarded] : guarded_) adjust(*freezer, guarded, 0);
}

void OverloadGuard::adjust(Freezer& freezer, Guarded& guarded, double backlog) {
  if (!guarded.is_paused && backlog >= kFreezeAtBacklog) {
    const auto now = std::chrono::steady_clock::now();
    if (guarded.on_change) guarded.on_change(true);
    if (!freezer.hold(FreezeReason::kOverload)) return;
    guarded.paused_at = now;
    guarded.is_paused = true;
    ++paused_;
  } else if (guarded.is_paused && backlog <= kThawAtBacklog &&
             freezer.release(FreezeReason::kOverload)) {
    // In this order, so that the reader misses neither the pause nor its length.
    guarded.paused_ns +=
        std::chrono::nanoseconds(std::chrono::steady_clock::now() - guarded.paused_at).count();
    ++guarded.ended_pauses;
    guarded.is_paused = false;
    --paused_;
    if (guarded.on_change) guarded.on_change(false);
  }
}

}  // namespace saker

#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <functional>
#include <map>
#include <mutex>
#include <thread>

#include "enforce/freezer.h"
#include "sys/handles.h"

namespace saker {

struct Pauses {
  uint64_t count = 0;
  std::chrono::nanoseconds duration{};
};

// `overload: pause`. Freezes a session that outruns its reader, until the ring has drained. It has
// a thread of its own because the reader is the one that may be stuck. Only the reader calls it,
// and what it calls in each turn takes no lock, so it may be stuck anywhere in there.
class OverloadGuard {
 public:
  OverloadGuard();
  OverloadGuard(const OverloadGuard&) = delete;
  OverloadGuard& operator=(const OverloadGuard&) = delete;
  ~OverloadGuard() { stop(); }

  // `backlog` is as KernelSource::backlog. `on_change` hears of a pause before it begins and after
  // it ends. Both are called from the guard's thread. The freezer stands for the session.
  void add(Freezer& freezer, std::function<double()> backlog,
           std::function<void(bool is_paused)> on_change = {});
  void remove(Freezer& freezer);  // and ends its pause

  // Ends the watch, and any pause.
  void stop();

  // Those that have ended since the last call.
  Pauses take_pauses(Freezer& freezer);
  bool has_pauses(Freezer& freezer) const;  // those, or one that has not ended

  // Lets the guard sleep while the reader does. From `doze` until `rouse` the reader must not read,
  // and any record must make `wake_fd` readable.
  void doze(int wake_fd) { wake_fd_ = wake_fd; }
  void rouse();

 private:
  struct Guarded {
    std::function<double()> backlog;
    std::function<void(bool)> on_change;
    std::chrono::steady_clock::time_point paused_at;
    std::atomic<bool> is_paused = false;
    std::atomic<uint64_t> ended_pauses = 0;
    std::atomic<int64_t> paused_ns = 0;
  };

  void watch();
  void sleep_while_dozing();
  void adjust(Freezer& freezer, Guarded& guarded, double backlog);

  std::mutex mutex_;
  std::condition_variable stopping_;
  bool is_stopping_ = false;
  std::map<Freezer*, Guarded> guarded_;  // the reader changes it under the lock
  size_t paused_ = 0;
  std::atomic<int> wake_fd_ = -1;  // while it may doze
  UniqueFd bell_;
  std::atomic<bool> has_started_ = false;
  std::thread thread_;
};

}  // namespace saker

#pragma once

#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <functional>
#include <mutex>
#include <thread>

#include "enforce/freezer.h"

namespace saker {

struct Pauses {
  uint64_t count = 0;
  std::chrono::nanoseconds duration{};
};

// `overload: pause`. Freezes a session that outruns its reader, until the ring has drained. It has
// a thread of its own because the reader is the one that may be stuck.
class OverloadGuard {
 public:
  // `backlog` is as KernelSource::backlog, and is called from that thread.
  OverloadGuard(std::function<double()> backlog, Freezer& freezer);
  OverloadGuard(const OverloadGuard&) = delete;
  OverloadGuard& operator=(const OverloadGuard&) = delete;
  ~OverloadGuard() { stop(); }

  // Ends the watch, and any pause.
  void stop();

  // Those that have ended since the last call.
  Pauses take_pauses();

 private:
  void watch();

  std::function<double()> backlog_;
  Freezer& freezer_;
  std::mutex mutex_;
  std::condition_variable stopping_;
  bool is_stopping_ = false;
  Pauses pauses_;
  std::thread thread_;
};

}  // namespace saker

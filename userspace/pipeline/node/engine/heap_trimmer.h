#pragma once

#include <malloc.h>

#include <chrono>

namespace saker {

// Gives the system back what a busy spell has freed, which malloc would keep for ever. That walks
// the whole heap, so it waits for a lull if one comes in time.
class HeapTrimmer {
 public:
  // Left alone, these limits rise with each large block that is freed, and `malloc_trim` does not
  // reach the top of a thread's arena.
  HeapTrimmer() {
    mallopt(M_MMAP_THRESHOLD, kLargeBytes);
    mallopt(M_TRIM_THRESHOLD, kLargeBytes);
  }

  void tick(std::chrono::steady_clock::time_point now, bool is_quiet) {
    was_busy_ = was_busy_ || !is_quiet;
    if (!was_busy_ || now - trimmed_at_ < (is_quiet ? kQuietInterval : kBusyInterval)) return;
    malloc_trim(0);
    trimmed_at_ = now;
    was_busy_ = !is_quiet;
  }

 private:
  static constexpr int kLargeBytes = 1 << 20;
  static constexpr std::chrono::seconds kQuietInterval{2};
  static constexpr std::chrono::seconds kBusyInterval{60};

  std::chrono::steady_clock::time_point trimmed_at_;
  bool was_busy_ = true;  // with its start
};

}  // namespace saker

#include "sys/time_slice.h"

#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cstdint>

namespace saker {
namespace {

// The kernel's sched_attr, whose header clashes with the C library's.
struct SchedulingAttributes {
  uint32_t size;
  uint32_t policy;
  uint64_t flags;
  int32_t nice;
  uint32_t priority;
  uint64_t slice_ns;
  std::array<uint64_t, 2> deadline_and_period;
};

// It must be below the default, which is 700 microseconds with one CPU and grows with more.
constexpr uint64_t kShortSliceNs = 500'000;

}  // namespace

void ask_for_short_time_slices() {
  SchedulingAttributes attributes{};
  if (syscall(SYS_sched_getattr, 0, &attributes, sizeof(attributes), 0) != 0) return;
  if (attributes.policy != SCHED_OTHER) return;
  attributes.slice_ns = kShortSliceNs;
  syscall(SYS_sched_setattr, 0, &attributes, 0);
}

}  // namespace saker

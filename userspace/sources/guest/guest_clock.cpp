#include "sources/guest/guest_clock.h"

#include <algorithm>

#include "sys/clock.h"

namespace saker::guest {
namespace {

// So that no sum overflows.
int64_t bounded(int64_t guest_ns) { return std::clamp<int64_t>(guest_ns, 0, INT64_MAX / 4); }

}  // namespace

int64_t thread_cpu_ns() { return read_clock_ns(CLOCK_THREAD_CPUTIME_ID); }

HostTime HostTime::now() {
  return {.boot_ns = read_clock_ns(CLOCK_BOOTTIME), .wall_ns = read_clock_ns(CLOCK_REALTIME)};
}

void GuestClock::note(int64_t guest_ns, HostTime arrival) {
  offsets_ns_[readings_++ % kReadings] = arrival.boot_ns - bounded(guest_ns);
  offset_ns_ =
      *std::min_element(offsets_ns_.begin(), offsets_ns_.begin() + std::min(readings_, kReadings));
}

int64_t GuestClock::wall_ns(int64_t guest_ns, HostTime now) const {
  const int64_t boot_ns = std::clamp<int64_t>(bounded(guest_ns) + offset_ns_, 0, now.boot_ns);
  return now.wall_ns - now.boot_ns + boot_ns;
}

}  // namespace saker::guest

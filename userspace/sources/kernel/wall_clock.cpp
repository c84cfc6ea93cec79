#include "sources/kernel/wall_clock.h"

#include <algorithm>
#include <cstdlib>

#include "event/time_text.h"
#include "sys/clock.h"

namespace saker {
namespace {

// NTP slews all of these clocks alike, so their differences move only at a step.
constexpr int64_t kToleranceNs = 1'000'000;

bool is_near(int64_t a, int64_t b) { return std::abs(a - b) <= kToleranceNs; }

}  // namespace

ClockSample sample_clocks() {
  while (true) {
    const int64_t boot = read_clock_ns(CLOCK_BOOTTIME);
    const int64_t wall = read_clock_ns(CLOCK_REALTIME);
    const int64_t tai = read_clock_ns(CLOCK_TAI);
    const int64_t awake = read_clock_ns(CLOCK_MONOTONIC);
    // Being preempted between the reads would look like a step.
    if (read_clock_ns(CLOCK_BOOTTIME) - boot > kToleranceNs / 2) continue;
    return {boot, wall - boot, tai - wall, boot - awake};
  }
}

WallClock::WallClock(std::function<ClockSample()> sample)
    : sample_(std::move(sample)),
      latest_(sample_()),
      boot_ns_(latest_.boot_ns),
      offset_ns_(latest_.wall_minus_boot_ns),
      slept_ns_(latest_.slept_ns),
      last_awake_ns_(latest_.boot_ns) {}

void WallClock::look() {
  if (is_near(latest_.slept_ns, slept_ns_)) last_awake_ns_ = latest_.boot_ns;
  latest_ = sample_();
}

// A record's two clocks disagree with ours either because of a step, or because its CPU was taken
// away between the two reads. The system's clocks decide, unless they have been stepped again.
int64_t WallClock::offset_from_record(int64_t tai_minus_boot_ns) {
  if (is_near(tai_minus_boot_ns - latest_.tai_minus_wall_ns, offset_ns_)) return offset_ns_;
  look();
  const int64_t offset = tai_minus_boot_ns - latest_.tai_minus_wall_ns;
  if (is_near(offset, latest_.wall_minus_boot_ns)) return latest_.wall_minus_boot_ns;
  return std::abs(offset - offset_ns_) > 2 * kNanosPerSecond ? offset : offset_ns_;
}

std::optional<ClockChange> WallClock::change_to(int64_t offset_ns, bool has_woken) {
  ClockChange change;
  if (!is_near(offset_ns, offset_ns_)) change.step_ns = offset_ns - offset_ns_;
  if (has_woken && !is_near(latest_.slept_ns, slept_ns_)) {
    change.slept_ns = latest_.slept_ns - slept_ns_;
  }
  if (change.step_ns == 0 && change.slept_ns == 0) return {};
  offset_ns_ += change.step_ns;
  slept_ns_ += change.slept_ns;
  return change;
}

std::optional<ClockChange> WallClock::advance(int64_t boot_ns, int64_t tai_ns) {
  const int64_t offset = tai_ns == 0 ? offset_ns_ : offset_from_record(tai_ns - boot_ns);
  // Records from two CPUs can reach the ring a moment out of order.
  boot_ns_ = std::max(boot_ns_, boot_ns);
  return change_to(offset, boot_ns_ >= last_awake_ns_ + (latest_.slept_ns - slept_ns_));
}

std::optional<ClockChange> WallClock::catch_up() {
  if (latest_.boot_ns < boot_ns_) return {};  // a record has told us more since
  boot_ns_ = latest_.boot_ns;
  return change_to(latest_.wall_minus_boot_ns, true);
}

}  // namespace saker

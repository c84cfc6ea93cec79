#pragma once

#include <cstdint>
#include <functional>
#include <optional>

namespace saker {

// The system's clocks at one moment.
struct ClockSample {
  int64_t boot_ns = 0;
  int64_t wall_minus_boot_ns = 0;
  int64_t tai_minus_wall_ns = 0;
  int64_t slept_ns = 0;  // since boot
};

ClockSample sample_clocks();

struct ClockChange {
  int64_t step_ns = 0;
  int64_t slept_ns = 0;
};

// Turns the probes' boot-clock stamps into wall-clock times, and finds where in the stream the wall
// clock was stepped or the machine slept. Between changes its times never go back.
class WallClock {
 public:
  explicit WallClock(std::function<ClockSample()> sample = sample_clocks);

  // Call before reading a batch of records.
  void look();
  // Moves to a record's moment. `tai_ns` is 0 when it is not known.
  std::optional<ClockChange> advance(int64_t boot_ns, int64_t tai_ns);
  // Moves to the moment of the last `look`. Call once every record before it has been read.
  std::optional<ClockChange> catch_up();

  int64_t boot_ns() const { return boot_ns_; }
  int64_t boot_time_ns() const { return offset_ns_; }
  int64_t now_ns() const { return boot_ns_ + offset_ns_; }

 private:
  int64_t offset_from_record(int64_t tai_minus_boot_ns);
  std::optional<ClockChange> change_to(int64_t offset_ns, bool has_woken);

  std::function<ClockSample()> sample_;
  ClockSample latest_;
  int64_t boot_ns_;
  int64_t offset_ns_;
  int64_t slept_ns_;
  int64_t last_awake_ns_;  // a moment known to lie before any sleep not yet reported
};

}  // namespace saker

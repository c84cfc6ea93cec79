// These change the whole machine, so they run only in a guest.

#include <fcntl.h>
#include <sys/mman.h>

#include <ctime>

#include "sys/files.h"
#include "tests/kernel/sensor/harness/watch.h"
#include "tests/support/guest.h"

namespace saker::testing {
namespace {

constexpr int64_t kSecondNs = 1'000'000'000;

class Clock : public SensorTest {
 protected:
  void SetUp() override {
    if (!is_in_guest()) GTEST_SKIP() << "it changes the machine's clock; use ./dev test guest";
  }
};

int64_t now_ns(clockid_t clock = CLOCK_REALTIME) {
  timespec time{};
  clock_gettime(clock, &time);
  return time.tv_sec * kSecondNs + time.tv_nsec;
}

// Makes the change between two calls of a scenario, checks their times, and returns its event.
Fields clock_event_of(const std::function<void()>& change) {
  constexpr int64_t kToleranceNs = kSecondNs / 10;
  const int64_t start_ns = now_ns();
  Watch watched([] {
    mlockall(MCL_CURRENT);
    mark("before");
    wait_for_release();
    mark("after");
  });
  watched.read_until("openat fd.name=$dir/before");
  const int64_t before_change_ns = now_ns();
  change();
  const int64_t after_change_ns = now_ns();
  // The reader has not yet met the change when the next call is made.
  watched.release();
  watched.wait_for_exit();
  const int64_t end_ns = now_ns();

  const Transcript seen = watched.finish();
  seen.expect({"openat fd.name=$dir/before", "clock", "openat fd.name=$dir/after"});
  const int64_t before_ns = seen.one("openat fd.name=$dir/before").number("raw.time_ns");
  const int64_t after_ns = seen.one("openat fd.name=$dir/after").number("raw.time_ns");
  EXPECT_GE(before_ns, start_ns - kToleranceNs);
  EXPECT_LE(before_ns, before_change_ns + kToleranceNs);
  EXPECT_GE(after_ns, after_change_ns - kToleranceNs);
  EXPECT_LE(after_ns, end_ns + kToleranceNs);
  return seen.one("clock");
}

TEST_F(Clock, AStepInEitherDirectionIsRecorded) {
  for (const int64_t step_s : {3600, -7200}) {
    const Fields event = clock_event_of([&] {
      const timespec stepped = {.tv_sec = time(nullptr) + step_s};
      ASSERT_EQ(clock_settime(CLOCK_REALTIME, &stepped), 0);
    });
    EXPECT_NEAR(event.number("evt.arg.step_ns"), step_s * kSecondNs, 5 * kSecondNs);
    EXPECT_LT(event.number("evt.arg.slept_ns"), kSecondNs / 10);
  }
}

void write_setting(const std::string& path, std::string_view value) {
  const UniqueFd file(open(path.c_str(), O_WRONLY));
  value_of(write_all(file.get(), value, path));
}

// virtio-fs refuses to suspend, so the host's files go away: this test must be the program's last.
void suspend_briefly() {
  ASSERT_EQ(mlockall(MCL_CURRENT), 0);
  const std::filesystem::path driver = "/sys/bus/virtio/drivers/virtiofs";
  for (const auto& entry : std::filesystem::directory_iterator(driver)) {
    const std::string name = entry.path().filename();
    if (name.starts_with("virtio")) write_setting(driver / "unbind", name);
  }
  write_setting("/sys/class/rtc/rtc0/wakealarm", "+8");
  write_setting("/sys/power/state", "mem");
}

TEST_F(Clock, SleepIsRecorded) {
  const Fields event = clock_event_of(suspend_briefly);
  const int64_t slept_ns = now_ns(CLOCK_BOOTTIME) - now_ns(CLOCK_MONOTONIC);
  ASSERT_GT(slept_ns, kSecondNs);
  EXPECT_NEAR(event.number("evt.arg.slept_ns"), slept_ns, 0.5 * kSecondNs);
  EXPECT_NEAR(event.number("evt.arg.step_ns"), 0, 0.5 * kSecondNs);
}

}  // namespace
}  // namespace saker::testing

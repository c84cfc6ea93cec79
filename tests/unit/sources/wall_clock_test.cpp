#include "sources/kernel/wall_clock.h"

#include <gtest/gtest.h>

#include "event/time_text.h"

namespace saker::testing {
namespace {

constexpr int64_t kSecond = kNanosPerSecond;
constexpr int64_t kBootTime = 1000 * kSecond;
constexpr int64_t kTaiLead = 37 * kSecond;

class WallClockTest : public ::testing::Test {
 protected:
  // The step that a record shows, stamped at that second by a wall clock that was `shift` off.
  int64_t step_at(int64_t second, int64_t shift = 0) {
    const int64_t boot = second * kSecond;
    return clock.advance(boot, boot + kBootTime + kTaiLead + shift).value_or(ClockChange()).step_ns;
  }

  ClockSample system{kSecond, kBootTime, kTaiLead, 0};
  WallClock clock{[this] { return system; }};
};

TEST_F(WallClockTest, AStepFallsBetweenTheRecordsOnEitherSideOfIt) {
  system = {9 * kSecond, kBootTime - 60 * kSecond, kTaiLead, 0};
  clock.look();
  EXPECT_EQ(step_at(2), 0);
  EXPECT_EQ(clock.now_ns(), kBootTime + 2 * kSecond);
  EXPECT_EQ(step_at(3, -60 * kSecond), -60 * kSecond);
  EXPECT_EQ(clock.now_ns(), kBootTime - 57 * kSecond);
  EXPECT_FALSE(clock.catch_up());
}

TEST_F(WallClockTest, AStepThatWasUndoneBeforeTheReaderLookedStillShows) {
  EXPECT_EQ(step_at(2, 60 * kSecond), 60 * kSecond);
  EXPECT_EQ(step_at(3), -60 * kSecond);
}

TEST_F(WallClockTest, AStepWithNoRecordAfterItIsFoundWhenIdle) {
  system = {9 * kSecond, kBootTime + kSecond, kTaiLead, 0};
  clock.look();
  EXPECT_EQ(clock.catch_up().value_or(ClockChange()).step_ns, kSecond);
}

TEST_F(WallClockTest, NeitherAStolenCpuNorANewTaiOffsetIsAStep) {
  EXPECT_EQ(step_at(2, kSecond / 5), 0);
  system.tai_minus_wall_ns += 5 * kSecond;
  EXPECT_EQ(step_at(3, 5 * kSecond), 0);
}

TEST_F(WallClockTest, SleepIsReportedOnceBeforeTheFirstRecordAfterIt) {
  system = {104 * kSecond, kBootTime, kTaiLead, 100 * kSecond};
  clock.look();
  EXPECT_FALSE(clock.advance(2 * kSecond, 0));
  EXPECT_EQ(clock.advance(103 * kSecond, 0).value_or(ClockChange()).slept_ns, 100 * kSecond);
  EXPECT_EQ(clock.now_ns(), kBootTime + 103 * kSecond);
  EXPECT_FALSE(clock.catch_up());
}

TEST_F(WallClockTest, TimeNeverGoesBackWithoutAStep) {
  step_at(5);
  step_at(4);
  EXPECT_EQ(clock.now_ns(), kBootTime + 5 * kSecond);
}

}  // namespace
}  // namespace saker::testing

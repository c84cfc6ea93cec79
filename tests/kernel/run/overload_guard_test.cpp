#include "enforce/overload_guard.h"

#include <fmt/core.h>

#include <future>

#include "tests/support/checks.h"
#include "tests/support/running_program.h"

namespace saker::testing {
namespace {

// What the reader cannot wait for, it cannot hold either, so it may be stopped at any instruction.
TEST(OverloadGuardTest, TheReaderSharesNoLockWithAPause) {
  const std::string path =
      fmt::format("{}/guard-test-{}", own_cgroup_directory().value(), getpid());
  Cgroup cgroup = Cgroup::create(path).value();
  Freezer freezer(cgroup);
  std::atomic<double> backlog = 1;
  std::promise<void> resume;
  std::atomic<bool> is_waiting = false;
  OverloadGuard guard;
  guard.add(
      freezer, [&] { return backlog.load(); },
      [&](bool is_paused) {
        if (!is_paused) return;
        is_waiting = true;
        resume.get_future().wait();
      });
  EXPECT_TRUE(eventually([&] { return is_waiting.load(); }));
  EXPECT_FALSE(guard.has_pauses(freezer));
  EXPECT_EQ(guard.take_pauses(freezer).count, 0);
  resume.set_value();

  EXPECT_TRUE(eventually([&] { return is_frozen(path) && guard.has_pauses(freezer); }));
  backlog = 0;
  Pauses pauses;
  EXPECT_TRUE(eventually([&] { return (pauses = guard.take_pauses(freezer)).count == 1; }));
  EXPECT_GT(pauses.duration.count(), 0);
  EXPECT_FALSE(is_frozen(path));
  guard.stop();
  EXPECT_TRUE(cgroup.destroy(std::chrono::seconds(10)));
}

}  // namespace
}  // namespace saker::testing

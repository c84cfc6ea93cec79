// How a run ends, and what it leaves.

#include <csignal>

#include "sys/files.h"
#include "tests/kernel/run/run_fixture.h"

namespace saker::testing {
namespace {

using std::filesystem::is_directory;

constexpr const char* kSleepers = "setsid sleep 1000 & echo $! >daemon; echo $$ >pid; wait";

class Lifetime : public RunTest {};

pid_t guardian_of(pid_t saker, pid_t command) {
  std::istringstream children(*read_file(fmt::format("/proc/{0}/task/{0}/children", saker), 4096));
  pid_t child = 0;
  while (children >> child && child == command) {
  }
  return child;
}

TEST_F(Lifetime, ForwardsSignalsSentByKill) {
  RunningProgram saker = start_script(
      "trap 'echo usr1' USR1; trap 'exit 9' TERM; echo up; while :; do sleep 0.05; done");
  saker.await("up");
  kill(saker.pid(), SIGUSR1);
  saker.await("usr1");
  kill(saker.pid(), SIGTERM);
  EXPECT_EQ(saker.await_exit(), 9);
}

TEST_F(Lifetime, DescendantsMayFinishWhileItLingers) {
  const CommandResult result =
      run_script("(while kill -0 $$ 2>/dev/null; do sleep 0.05; done; cat alert) & exit 4",
                 {"--linger", "1h"});
  EXPECT_EQ(result.status, 4);
  EXPECT_EQ(result.out, "dummy\n");
  EXPECT_TRUE(has(content("alerts"), "Opened alert"));
  EXPECT_FALSE(has(result.err, "outlived"));
}

TEST_F(Lifetime, LeftoversAndTheirCgroupsAreRemoved) {
  RunningProgram saker = start_script(R"(
      echo $$ >pid; read -r cgroup; cd "$cgroup"; mkdir -p a/b/c a/d
      sleep 1000 & echo $! >a/b/cgroup.procs; echo $! >"$OLDPWD/nested"
      setsid sleep 1000 &)",
                                      {"--linger", "50ms"});
  const std::string cgroup = cgroup_of(await_pid("pid"));
  EXPECT_EQ(std::filesystem::path(cgroup).parent_path(), cgroup_of(getpid()));
  const pid_t guardian = guardian_of(saker.pid(), await_pid("pid"));
  saker.type(cgroup + "\n");
  EXPECT_EQ(saker.await_exit(), 0);
  EXPECT_TRUE(has(saker.output(), "killed 2 processes that outlived the command"));
  EXPECT_FALSE(is_alive(await_pid("nested")));
  EXPECT_FALSE(is_alive(guardian));
  EXPECT_FALSE(is_directory(cgroup));
}

TEST_F(Lifetime, ASignalCutsTheLingerShort) {
  RunningProgram saker = start_script("sleep 1000 & echo $$ >pid", {"--linger", "1h"});
  const std::string command = fmt::format("/proc/{}", await_pid("pid"));
  ASSERT_TRUE(eventually([&] { return !is_directory(command); }));
  kill(saker.pid(), SIGTERM);
  EXPECT_EQ(saker.await_exit(), 0);
}

TEST_F(Lifetime, TheGuardianEndsTheSessionOfAKilledSaker) {
  RunningProgram saker = start_script(kSleepers);
  const std::string cgroup = cgroup_of(await_pid("pid"));
  const std::string claim = "/run/saker" + cgroup.substr(cgroup.rfind('/')) + ".lock";
  EXPECT_TRUE(exists(claim));
  killpg(saker.pid(), SIGKILL);
  EXPECT_TRUE(eventually([&] { return !is_directory(cgroup) && !exists(claim); }));
  EXPECT_TRUE(eventually([&] { return !is_alive(await_pid("daemon")); }));
  EXPECT_EQ(this->saker({"verify", "last"}).status, 3) << "intact, but unsealed";
}

TEST_F(Lifetime, TheNextStartSweepsOnlyWhatTheDeadLeft) {
  // A /run of its own keeps other tests' starts from sweeping first.
  RunningProgram holder =
      start({"unshare", "-m", "sh", "-c", "mount -t tmpfs run /run; echo up; cat"});
  holder.await("up");
  const Words enter = {"nsenter", "-m", "-w", "-t", std::to_string(holder.pid())};
  RunningProgram live = start(enter + saker_run() + Words{"sh", "-c", "echo up; read -r _"});
  live.await("up");
  RunningProgram dead = start(enter + saker_run() + Words{"sh", "-c", kSleepers});
  const pid_t command = await_pid("pid");
  const std::string cgroup = cgroup_of(command);
  const pid_t guardian = guardian_of(dead.pid(), command);
  kill(guardian, SIGKILL);
  ASSERT_TRUE(eventually([&] { return !is_alive(guardian); }));
  kill(dead.pid(), SIGKILL);
  dead.await_exit();
  EXPECT_TRUE(eventually([&] { return !is_alive(command); }));
  EXPECT_TRUE(is_alive(await_pid("daemon")));

  EXPECT_EQ(run(enter + saker_run() + Words{"true"}).status, 0);
  EXPECT_FALSE(is_directory(cgroup));
  EXPECT_TRUE(eventually([&] { return !is_alive(await_pid("daemon")); }));
  live.type("\n");
  EXPECT_EQ(live.await_exit(), 0);
  EXPECT_EQ(run(enter + Words{"ls", "/run/saker"}).out, "");
}

}  // namespace
}  // namespace saker::testing

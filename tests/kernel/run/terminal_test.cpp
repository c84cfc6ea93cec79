// A run on a real terminal, under an interactive shell.

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <termios.h>

#include <csignal>
#include <fstream>

#include "sys/process_handle.h"
#include "tests/kernel/run/run_fixture.h"
#include "tests/support/guest.h"

namespace saker::testing {
namespace {

constexpr const char* kCtrlC = "\x03";
constexpr const char* kCtrlZ = "\x1a";
constexpr const char* kPrompt = "outer> ";
constexpr const char* kEchoOneLine = "echo $$ >pid; echo up; read -r line; echo got $line; exit 5";

enum class Via : uint8_t { kDirect, kSudo };

class OnTerminal : public RunTest, public ::testing::WithParamInterface<Via> {
 protected:
  void SetUp() override {
    RunTest::SetUp();
    if (IsSkipped()) return;
    if (GetParam() == Via::kSudo) prepare_sudo();
    if (IsSkipped()) return;
    shell_.emplace(Words{"env", "PS1=outer> ", "HISTFILE=", "bash", "--norc", "--noediting", "-i"},
                   work_.path(), Streams::kTerminal);
    shell_->await(kPrompt);
  }

  // Only in a guest may the test let another user use sudo; elsewhere root uses it in their name.
  void prepare_sudo() {
    if (run({"sudo", "-n", "true"}).status != 0) GTEST_SKIP() << "needs sudo";
    launcher_ = "sudo env SAKER_STATE_DIR=$SAKER_STATE_DIR ";
    if (is_in_guest()) {
      std::ofstream("/etc/sudoers.d/saker-test") << "nobody ALL=(ALL) NOPASSWD: ALL\n";
      launcher_ = "setpriv --reuid=65534 --regid=65534 --clear-groups " + launcher_;
    } else {
      launcher_ += "SUDO_UID=65534 ";
    }
  }

  std::string watched(const std::string& script) const {
    work_.write("script", script);
    return launcher_ + saker_run_line() + "sh script";
  }

  // Keys typed before sudo has given the terminal back would go to the job.
  void expect_status(int status) {
    shell_->await(kPrompt);
    shell_->type("echo status=$?\n");
    shell_->await(fmt::format("status={}\r\n", status));
    shell_->await(kPrompt);
  }

  void expect_stop() {
    shell_->await("Stopped");
    shell_->await(kPrompt);
  }

  void resume_in_foreground(const std::string& cgroup) {
    shell_->type("fg\n");
    ASSERT_TRUE(eventually([&] { return !is_frozen(cgroup); }));
  }

  void expect_one_line_echoed() {
    shell_->type("it\n");
    shell_->await("got it");
    expect_status(5);
  }

  std::optional<RunningProgram> shell_;
  std::string launcher_;
};

INSTANTIATE_TEST_SUITE_P(Run, OnTerminal, ::testing::Values(Via::kDirect, Via::kSudo),
                         [](const auto& via) {
                           return via.param == Via::kSudo ? "Sudo" : "Direct";
                         });

TEST_P(OnTerminal, TheCommandHasTheTerminalAndItsSize) {
  shell_->type(watched(R"sh(trap 'stty size; exit 6' WINCH; echo "uid $(id -u) size $(stty size)"
                          while :; do sleep 0.05; done)sh") +
               "\n");
  shell_->await(GetParam() == Via::kSudo ? "uid 65534 size 24 500" : "uid 0 size 24 500");
  const winsize larger{.ws_row = 50, .ws_col = 600};
  ioctl(shell_->fd(), TIOCSWINSZ, &larger);
  shell_->await("50 600");
  expect_status(6);
}

TEST_P(OnTerminal, CtrlCArrivesOnce) {
  // Saker's signals come in order, so by the USR1 any second SIGINT has been sent.
  shell_->type(watched(R"(trap 'echo caught' INT; trap 'exit 4' USR1; echo $PPID >saker; echo up
                          while :; do sleep 0.05; done)") +
               "\n");
  shell_->await("up\r");
  const pid_t saker = await_pid("saker");
  stall_reader(saker);  // or the two could merge into one
  shell_->type(kCtrlC);
  shell_->await("caught");
  release_reader(saker);
  kill(saker, SIGUSR1);
  expect_status(4);
  EXPECT_EQ(count_of(shell_->output(), "caught"), 1);
}

TEST_P(OnTerminal, CtrlCEndsACallingLoop) {
  work_.write("loop", "for i in 1 2; do " + watched("echo up; exec sleep 1000") + "; done");
  // sudo keeps Ctrl-C from a calling script, so there only the interactive shell can notice.
  shell_->type(GetParam() == Via::kSudo ? content("loop") + "\n" : "bash loop\n");
  shell_->await("up\r");
  shell_->type(kCtrlC);
  expect_status(130);
  EXPECT_EQ(trails().size(), 1);
  EXPECT_EQ(saker({"verify", "last"}).status, 0);
}

TEST_P(OnTerminal, CtrlZStopsTheJobAndNothingRunsUnwatched) {
  shell_->type(watched(std::string("setsid sleep 1000 & trap 'kill $!' EXIT; ") + kEchoOneLine) +
               "\n");
  shell_->await("up\r");
  const std::string cgroup = cgroup_of(await_pid("pid"));
  shell_->type(kCtrlZ);
  expect_stop();
  EXPECT_TRUE(is_frozen(cgroup));
  resume_in_foreground(cgroup);
  expect_one_line_echoed();
}

TEST_P(OnTerminal, ACommandThatStopsItselfGoesOnInTheBackground) {
  shell_->type(watched("kill -STOP $$; cat alert >copy; exit 5") + "\n");
  expect_stop();
  EXPECT_FALSE(exists("copy"));
  shell_->type("bg; wait %1\n");
  expect_status(5);
  EXPECT_TRUE(has(content("alerts"), "Opened alert"));
}

TEST_P(OnTerminal, ACommandWithItsOwnProcessGroupGetsKeys) {
  work_.write("inner", kEchoOneLine);
  shell_->type(watched("exec timeout 1000 sh -c 'echo up; exec sleep 1000'") + "\n");
  shell_->await("up\r");
  shell_->type(kCtrlC);
  expect_status(130);
  shell_->type(watched("exec perl -e 'setpgrp; exec qw(sh inner)'") + "\n");
  shell_->await("up\r");
  expect_one_line_echoed();
}

TEST_P(OnTerminal, AnInteractiveShellHasJobControl) {
  shell_->type(watched("echo $$ >pid; exec env PS1='inner> ' HISTFILE= bash --norc -i") + "\n");
  shell_->await("inner> ");
  const std::string cgroup = cgroup_of(await_pid("pid"));
  shell_->type("sh -c 'echo $$ >job; exec sleep 1000'\n");
  await_pid("job");
  shell_->type(kCtrlZ);
  shell_->await("Stopped");
  shell_->await("inner> ");
  shell_->type("kill -9 %1; suspend\n");
  shell_->await(kPrompt);
  resume_in_foreground(cgroup);
  shell_->await("inner> ");
  shell_->type("wait; exit 8\n");
  expect_status(8);
}

TEST_P(OnTerminal, FindingsStayReadableOnARawTerminal) {
  shell_->type(watched("stty raw -echo; exec cat kill - \"$(printf '\\033]0;x')\"") + "\n");
  shell_->await("\x1b[1;31mCritical\x1b[0m");
  EXPECT_EQ(shell_->await("cat opened kill (kill - \\x1b]0;x)\r\n").find("\r\r"),
            std::string::npos);
  expect_status(137);
  termios modes{};
  tcgetattr(shell_->fd(), &modes);
  EXPECT_EQ(modes.c_lflag & (ECHO | ICANON), ECHO | ICANON);
}

TEST_P(OnTerminal, CtrlCEndsAFrozenSessionThatMadeTheTerminalRaw) {
  shell_->type(watched("trap '' INT; stty raw; exec sleep 1000 <freeze") + "\n");
  shell_->await("is frozen");
  shell_->type(kCtrlC);
  expect_status(137);
}

TEST_P(OnTerminal, CtrlZLeavesAFrozenSessionAndFgResumesIt) {
  shell_->type(watched(std::string("echo $$ >pid; : <freeze; ") + kEchoOneLine) + "\n");
  shell_->await("is frozen");
  const std::string cgroup = cgroup_of(await_pid("pid"));
  shell_->type(kCtrlZ);
  expect_stop();
  EXPECT_TRUE(is_frozen(cgroup));
  resume_in_foreground(cgroup);
  expect_one_line_echoed();
}

class AsSessionLeader : public RunTest {};

TEST_F(AsSessionLeader, AHangUpReachesTheCommand) {
  RunningProgram saker =
      start(saker_run() + Words{"sh", "-c", "echo up; exec sleep 1000"}, Streams::kTerminal);
  saker.await("up");
  saker.hang_up();
  EXPECT_EQ(saker.await_exit(), 128 + SIGHUP);
  EXPECT_EQ(this->saker({"verify", "last"}).status, 0);
}

TEST_F(AsSessionLeader, CtrlCGives130AndNoColorIsRespected) {
  RunningProgram saker =
      start(Words{"env", "NO_COLOR=1"} + saker_run() + Words{"sh", "-c", "exec sleep 1000 <alert"},
            Streams::kTerminal);
  saker.await("Warning Opened alert");
  saker.type(kCtrlC);
  EXPECT_EQ(saker.await_exit(), 130);
  EXPECT_FALSE(has(saker.output(), "\x1b"));
}

}  // namespace
}  // namespace saker::testing

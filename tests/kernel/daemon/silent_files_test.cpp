#include <fcntl.h>
#include <sys/mount.h>

#include <csignal>

#include "tests/kernel/daemon/daemon_fixture.h"

namespace saker::testing {
namespace {

// Whatever looks into `share` after `silence_share` waits until the test ends.
class SilentFiles : public DaemonTest {
 protected:
  void SetUp() override {
    if (!device_) GTEST_SKIP() << "this machine has no /dev/fuse";
    setenv("LSAN_OPTIONS", "detect_leaks=0", 1);  // it would wait for the thread that is stuck
    DaemonTest::SetUp();
  }

  void silence_share() const {
    const std::string options =
        fmt::format("fd={},rootmode=40000,user_id=0,group_id=0", device_.get());
    ASSERT_EQ(mount("silent", (work() / "share").c_str(), "fuse", 0, options.c_str()), 0);
  }

 private:
  UniqueFd device_{open("/dev/fuse", O_RDWR | O_CLOEXEC)};
};

TEST_F(SilentFiles, APathThatIsJudgedHoldsUpNoOtherSession) {
  work().write("vault/key", "dummy");
  work().write("share/file", "dummy");
  std::filesystem::create_symlink("vault", work() / "door");
  const auto stuck = shell_in("stuck");
  const auto other = shell_in("other");
  start({"--policy", work().write("policy.yaml", "version: 1\nname: all\nfiles: {deny: [" +
                                                     work() / "vault" + "]}\n")});
  const std::string stuck_id = id_of(*stuck);

  stall_reader(engine_thread());
  stuck->type("mkdir share/a share/a/b share/a/b/c; echo made\n");
  stuck->await("made");
  silence_share();
  release_reader(engine_thread());

  daemon->await_alert({"Paths not resolved", stuck_id});
  provoke(*stuck);
  other->type("rm door/key\n");
  daemon->await_alert({R"("kind":"policy")", "vault/key"});
  EXPECT_EQ(daemon->alerts({"Paths not resolved", stuck_id}).size(), 1);
  EXPECT_EQ(daemon->stop(), 0);
}

TEST_F(SilentFiles, APolicysOwnPathRefusesOnlyItsSession) {
  work().write("share/file", "dummy");
  start({"--policy",
         work().write("policy.yaml",
                      "version: 1\nname: some\nmatch: {session.name: stuck}\nfiles: {deny: [" +
                          work() / "share/a/b" + "]}\n")});
  const auto other = shell_in("other");
  silence_share();
  EXPECT_EQ(daemon->start_in("stuck", "exec sleep 1000")->await_exit(), -SIGKILL);
  daemon->await_alert({"Session refused by policy", "does not answer"});
  provoke(*other);
  EXPECT_EQ(daemon->stop(), 0);
}

}  // namespace
}  // namespace saker::testing

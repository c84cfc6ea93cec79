#include <fcntl.h>
#include <gtest/gtest.h>
#include <liburing.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/ptrace.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <sys/xattr.h>

#include <array>
#include <thread>

#include "sys/files.h"
#include "tests/guest/policy/harness/file_cases.h"

namespace saker::testing {
namespace {

namespace fs = std::filesystem;

long through_uring(const std::function<void(io_uring_sqe*)>& prepare) {
  io_uring ring{};
  io_uring_cqe* done = nullptr;
  if (io_uring_queue_init(1, &ring, 0) != 0) abort();
  io_uring_sqe* const request = io_uring_get_sqe(&ring);
  prepare(request);
  request->flags |= IOSQE_ASYNC;
  if (io_uring_submit(&ring) != 1 || io_uring_wait_cqe(&ring, &done) != 0) abort();
  errno = -done->res;
  return done->res;
}

long send_datagram(const char* path) {
  sockaddr_un address{.sun_family = AF_UNIX};
  std::string_view(path).copy(address.sun_path, sizeof(address.sun_path) - 1);
  return sendto(socket(AF_UNIX, SOCK_DGRAM, 0), "x", 1, 0, reinterpret_cast<sockaddr*>(&address),
                sizeof(address));
}

#define EXPECT_CALL_GIVES(expression, expected) \
  EXPECT_EQ(session->outcome([&]() -> long { return expression; }), expected)

// Loading is slow under emulation, so these share one session.
class LsmTest : public ::testing::Test {
 protected:
  static void SetUpTestSuite() {
    scene.emplace();
    session.emplace([] { return make_lsm_backend(scene->confinement()); });
  }

  static void TearDownTestSuite() {
    if (session) {
      EXPECT_TRUE(session->backend().release());
      EXPECT_FALSE(fs::exists(pin_directory_of(session->cgroup())));
    }
    session.reset();
    scene.reset();
  }

  static inline std::optional<Scene> scene;
  static inline std::optional<ConfinedSession> session;
};

TEST_F(LsmTest, RefusesWhatIsForbiddenAndNothingElse) {
  expect_common_cases(*scene, *session, EACCES);
  EXPECT_CALL_GIVES(mkdir("work/sub/../fixed/made", 0755), EACCES);
  EXPECT_CALL_GIVES(send_datagram("system/other.dgram"), EACCES);
  EXPECT_CALL_GIVES(removexattr("work/fixed/file", "system.posix_acl_access"), EACCES);
  EXPECT_CALL_GIVES(unlink((pin_directory_of(session->cgroup()) + "/link0").c_str()), EACCES);
}

TEST_F(LsmTest, ADeniedProgramCannotBeMapped) {
  const auto map = [](const UniqueFd& file) {
    return mmap(nullptr, 1, PROT_EXEC, MAP_PRIVATE, file.get(), 0) == MAP_FAILED ? -1 : 0;
  };
  const UniqueFd denied(open("work/tool", O_RDONLY | O_CLOEXEC));
  const UniqueFd permitted(open("work/bin/true", O_RDONLY | O_CLOEXEC));
  EXPECT_CALL_GIVES(map(denied), EACCES);
  EXPECT_CALL_GIVES(map(permitted), 0);
}

TEST_F(LsmTest, ADirectoryStaysUnderItsPatterns) {
  fs::create_directories("work/project");
  fs::create_directories("spool");
  fs::copy_file("work/file", "work/project/.env");
  fs::copy_file("work/file", "spool/file");
  EXPECT_CALL_GIVES(rename("work/project", "spool/project"), EXDEV);
  EXPECT_CALL_GIVES(renameat2(AT_FDCWD, "spool/file", AT_FDCWD, "work/project", RENAME_EXCHANGE),
                    EXDEV);
  EXPECT_CALL_GIVES(rename("spool/file", "work/arrived"), 0);
  EXPECT_CALL_GIVES(rename("work/project", "work/renamed"), 0);
  EXPECT_CALL_GIVES(open_file("work/renamed/.env", O_RDONLY), EACCES);
}

TEST_F(LsmTest, MountsCannotRelabelAFile) {
  EXPECT_CALL_GIVES(mount("work/secret", "work/sub", "", MS_BIND, nullptr), EPERM);
  EXPECT_CALL_GIVES(openat(open_tree(AT_FDCWD, ".", OPEN_TREE_CLONE), "work/file", O_RDONLY),
                    EACCES);
}

TEST_F(LsmTest, HoldsOnAnOverlay) {
  for (const char* name : {"lower/inner", "upper", "scratch", "work/merged"}) {
    fs::create_directories(name);
  }
  for (const char* name : {"lower/inner/.env", "lower/inner/file", "lower/noted"}) {
    fs::copy_file("system/file", name);
  }
  ASSERT_EQ(mount("", "work/merged", "overlay", 0, "lowerdir=lower,upperdir=upper,workdir=scratch"),
            0);
  EXPECT_CALL_GIVES(open_file("work/merged/inner/.env", O_RDONLY), EACCES);
  EXPECT_CALL_GIVES(unlink("work/merged/inner/.env"), EACCES);
  EXPECT_CALL_GIVES(setxattr("work/merged/inner/.env", "trusted.note", "x", 1, 0), EACCES);
  EXPECT_CALL_GIVES(open_file("work/merged/inner", O_RDONLY), 0);
  EXPECT_CALL_GIVES(open_file("work/merged/inner/file", O_RDWR), 0);
  EXPECT_CALL_GIVES(setxattr("work/merged/noted", "trusted.note", "x", 1, 0), 0);
  EXPECT_CALL_GIVES(utimensat(AT_FDCWD, "work/merged/noted", nullptr, 0), 0);
  EXPECT_CALL_GIVES(unlink("work/merged/inner/file"), 0);
  EXPECT_EQ(umount2("work/merged", MNT_DETACH), 0);
}

TEST_F(LsmTest, HoldsThroughIoUring) {
  for (const auto& [path, expected] : {std::pair("work/secret/key", EACCES), {"work/file", 0}}) {
    EXPECT_CALL_GIVES(through_uring([&](io_uring_sqe* request) {
                        io_uring_prep_openat(request, AT_FDCWD, path, O_RDONLY, 0);
                      }),
                      expected);
    EXPECT_CALL_GIVES(through_uring([&](io_uring_sqe* request) {
                        io_uring_prep_setxattr(request, "trusted.note", "x", path, 0, 1);
                      }),
                      expected);
    EXPECT_CALL_GIVES(through_uring([&](io_uring_sqe* request) {
                        io_uring_prep_linkat(request, AT_FDCWD, path, AT_FDCWD, "work/ringed", 0);
                      }),
                      expected);
  }
}

TEST_F(LsmTest, SignalsAndTracingStayInside) {
  const auto sleeper = [] {
    const pid_t pid = fork();
    while (pid == 0) pause();
    return pid;
  };
  EXPECT_CALL_GIVES(kill(getppid(), 0), EPERM);
  EXPECT_CALL_GIVES(ptrace(PTRACE_SEIZE, getppid(), 0, 0), EPERM);
  EXPECT_CALL_GIVES(kill(sleeper(), SIGKILL), 0);
  EXPECT_CALL_GIVES(ptrace(PTRACE_SEIZE, sleeper(), 0, PTRACE_O_EXITKILL), 0);
}

TEST_F(LsmTest, RewritingThePathNeverWins) { EXPECT_CALL_GIVES(race_for_secret(100'000), 0); }

// Forks a stand-in for Saker, which confines a cgroup and is then killed. Returns the cgroup.
Cgroup crash(const Scene& scene, bool guardian_dies) {
  const std::string id = new_session_id();
  const pid_t owner = fork();
  if (owner == 0) {
    const auto guarded = GuardedCgroup::create(id);
    const auto backend = guardian_dies ? make_lsm_backend(scene.confinement())
                                       : make_terminate_backend(scene.confinement());
    if (!guarded || !backend || !(*backend)->bind((*guarded)->cgroup())) _exit(1);
    if (guardian_dies) {
      const std::string children = fmt::format("/proc/self/task/{}/children", getpid());
      kill(std::stoi(read_file(children, PATH_MAX).value()), SIGKILL);
      wait(nullptr);
    }
    raise(SIGSTOP);
  }
  int status = 0;
  waitpid(owner, &status, WUNTRACED);
  Cgroup cgroup = Cgroup::open(own_cgroup_directory().value() + "/saker-" + id).value();
  EXPECT_TRUE(WIFSTOPPED(status) && fs::exists(pin_directory_of(cgroup)));
  kill(owner, SIGKILL);
  waitpid(owner, nullptr, 0);
  return cgroup;
}

TEST(CrashTest, DenialsHoldUntilTheNextStartSweeps) {
  const Scene scene;
  const Cgroup cgroup = crash(scene, true);
  start_enforcing(cgroup);
  EXPECT_EQ(outcome_in(cgroup, [] { return open_file("work/secret/key", O_RDONLY); }), EACCES);
  EXPECT_EQ(outcome_in(cgroup, [] { return open_file("work/file", O_RDONLY); }), 0);
  EXPECT_TRUE(GuardedCgroup::create(new_session_id()));
  EXPECT_FALSE(fs::exists(pin_directory_of(cgroup)));
}

TEST(CrashTest, TheGuardianRemovesThePins) {
  const Scene scene;
  const std::string pins = pin_directory_of(crash(scene, false));
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::minutes(2);
  while (fs::exists(pins) && std::chrono::steady_clock::now() < deadline) {
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  }
  EXPECT_FALSE(fs::exists(pins));
}

TEST(TerminateTest, HoldsOnThisKernelToo) {
  const Scene scene;
  const ConfinedSession session([&] { return make_terminate_backend(scene.confinement()); });
  expect_common_cases(scene, session, kKilled);
}

// Run in a guest of its own, whose `lsm=` leaves out bpf.
TEST(InactiveLsmTest, DISABLED_IsFoundAtCreation) {
  const Policy policy;
  const auto backend = make_lsm_backend({.policy = policy, .session_id = new_session_id()});
  ASSERT_FALSE(backend);
  EXPECT_EQ(backend.error().code, kNeverCalled);
  EXPECT_EQ(backend.error().message,
            "BPF LSM cannot be used: its programs attach, but did not stop a forbidden open");
}

}  // namespace
}  // namespace saker::testing


#include <random>

#include "sessions/domain_table.h"
#include "sessions/interpreters.h"
#include "sessions/process_tree.h"
#include "sessions/written_files.h"
#include "tests/support/heap.h"
#include "tests/unit/sessions/expect_fields.h"

namespace saker::testing {
namespace {

using enum EventType;

constexpr size_t kMebibyte = size_t{1} << 20;

size_t living(const Scene& scene) {
  size_t count = 0;
  scene.tracker.for_each_process({}, [&](const Process& /*process*/) { ++count; });
  return count;
}

TEST(Ancestry, IsAsItWasAtCreation) {
  Scene scene;
  scene.spawn(kAgentPid, 101, "/bin/sh", {"sh"});
  expect_fields(scene.fork(101, 102), {{"proc.cmdline", "sh"}, {"proc.exepath", "/bin/sh"}});
  expect_fields(scene.exit(101), {{"proc.name", "sh"}});
  scene.spawn(kAgentPid, 101, "/bin/other", {"other"});
  expect_fields(scene.look_at(102), {{"proc.aname", "sh agent"}, {"proc.ppid", "101"}});
  EXPECT_EQ(living(scene), 3U);
}

TEST(Ancestry, ShowsTheParentsCurrentName) {
  Scene scene;
  scene.fork(kAgentPid, 101);
  scene.exec(kAgentPid, "/bin/next", {"next"});
  expect_fields(scene.look_at(101), {{"proc.pname", "next"}, {"proc.exepath", "/opt/agent"}});
}

TEST(Ancestry, AReusedPidInheritsNothingEvenIfTheExitWasLost) {
  Scene scene;
  scene.spawn(kAgentPid, 101, "/bin/old", {"old"});
  scene.spawn(kAgentPid, 102, "/bin/mid", {"mid"});
  expect_fields(scene.fork(102, 101), {{"proc.exepath", "/bin/mid"}, {"session.step", "2"}});

  const ProcessInfo stranger{.start_boot_ns = 999, .parent_pid = 101};
  const ThreadInfo thread{.name = "new"};
  expect_fields(
      scene.play({.type = kProcInfo, .pid = 101, .process = &stranger, .thread = &thread}),
      {{"proc.name", "new"}, {"proc.exepath", kMissing}, {"proc.pname", kMissing}});
}

TEST(Ancestry, AYoungerProcessIsNoParent) {
  Scene scene;
  scene.spawn(kAgentPid, 101, "/bin/young", {"young"});
  const ProcessInfo elder{.start_boot_ns = 1, .parent_pid = 101};
  expect_fields(scene.play({.type = kProcInfo, .pid = 102, .process = &elder}),
                {{"proc.pname", kMissing}});
}

TEST(Steps, AreTheAgentsChildrenWithTheirDescendants) {
  Scene scene;
  expect_fields(scene.look_at(kAgentPid), {{"session.step", "0"}});
  expect_fields(scene.spawn(kAgentPid, 101, "/bin/sh", {"sh"}), {{"session.step", "1"}});
  expect_fields(scene.fork(kAgentPid, 102), {{"session.step", "2"}});
  expect_fields(scene.fork(101, 103), {{"session.step", "1"}});
}

TEST(Threads, HaveTheirOwnStateUntilTheyEndOrTheProcessExecs) {
  Scene scene;
  ThreadInfo worker = scene.thread_of(kAgentPid);
  worker.name = "worker";
  worker.credentials.euid = 0;
  for (const uint32_t tid : {7, 8}) {
    scene.play({.type = kProcInfo, .pid = kAgentPid, .tid = tid, .thread = &worker});
  }
  expect_fields(scene.look_at(kAgentPid, 7),
                {{"proc.name", "worker"}, {"user.uid", "0"}, {"thread.ismain", "false"}});
  expect_fields(scene.look_at(kAgentPid), {{"proc.name", "agent"}, {"user.uid", "1000"}});
  scene.play({.type = kThreadExit, .pid = kAgentPid, .tid = 7});
  expect_fields(scene.look_at(kAgentPid, 7), {{"proc.name", "agent"}, {"thread.vtid", "7"}});
  scene.exec(kAgentPid, "/bin/next", {"next"});
  expect_fields(scene.look_at(kAgentPid, 8), {{"proc.name", "next"}});
}

TEST(Strangers, GiveEventsWithoutState) {
  Scene scene;
  expect_fields(scene.look_at(555),
                {{"proc.name", "<NA>"}, {"proc.pid", "555"}, {"user.name", kMissing}});
  scene.exit(555);
  expect_fields(scene.call({.type = kClose, .session = SessionKey{9}}),
                {{"session.id", kMissing}, {"proc.name", "<NA>"}});
  expect_fields(scene.play({.type = kSessionEnd}), {{"session.id", "s1"}});
  expect_fields(scene.look_at(kAgentPid), {{"session.id", kMissing}});
  EXPECT_EQ(living(scene), 0U);
}

TEST(SteadyTime, IgnoresClockStepsButNotSleep) {
  Scene scene;
  const int64_t before_ns = scene.look_at(kAgentPid).steady_ns;
  constexpr int64_t kHourNs = 3'600'000'000'000;
  scene.now_ns -= kHourNs;
  EXPECT_EQ(scene.play({.type = kClock, .args = {-kHourNs}}).steady_ns, before_ns + kSceneTickNs);
  scene.now_ns += kHourNs;
  EXPECT_EQ(scene.play({.type = kClock, .args = {0, kHourNs}}).steady_ns,
            before_ns + kHourNs + 2 * kSceneTickNs);
}

IpAddress nth_address(size_t n) {
  return IpAddress::from_v4(std::array<uint8_t, 4>{10, 0, uint8_t(n >> 8), uint8_t(n)});
}

TEST(Domains, KeepTheLatestWithinTheirCaps) {
  DomainTable table;
  for (size_t i = 0; i < 100; ++i) table.add(nth_address(0), std::to_string(i));
  table.add(nth_address(0), "90");
  const std::span<const std::string> names = table.names_of(nth_address(0));
  ASSERT_EQ(names.size(), DomainTable::kMaxNamesPerAddress);
  EXPECT_EQ(names[0] + " " + names[1] + " " + names.back(), "90 99 84");

  for (size_t i = 1; i <= DomainTable::kMaxAddresses; ++i) table.add(nth_address(i), "x");
  EXPECT_EQ(table.names_of(nth_address(0)).size(), DomainTable::kMaxNamesPerAddress);
  for (size_t i = 1; i <= 2 * DomainTable::kMaxAddresses; ++i) table.add(nth_address(i), "x");
  EXPECT_TRUE(table.names_of(nth_address(0)).empty());
}

TEST(Budget, IsSharedAndOnlyTheGreedyForget) {
  constexpr uint32_t kSessions = 50;
  SessionTracker tracker(4 * kMebibyte);
  const std::string long_name(1000, 'x');
  const auto look_up = [&](uint32_t session, size_t nth) {
    const IpAddress address = nth_address(nth);
    tracker.observe({.type = kDns,
                     .session = SessionKey{session},
                     .texts = {TextArgument{.text = long_name}},
                     .addresses = {&address, 1}});
  };
  const size_t before = heap_bytes();
  for (uint32_t session = 0; session < kSessions; ++session) {
    tracker.observe({.type = kSessionStart, .session = SessionKey{session}});
    for (size_t nth = 0; nth < (session == 0 ? 1 : 1000); ++nth) look_up(session, nth);
  }
  EXPECT_LT(heap_bytes(), before + 8 * kMebibyte);
  EXPECT_GT(tracker.sheddings(), 0U);
  EXPECT_EQ(tracker.find_session(SessionKey{0})->domains_of(nth_address(0)).size(), 1U);
}

class CodeWritten : public ::testing::Test {
 protected:
  void write(std::string_view path) { scene.open(kAgentPid, path, path, O_WRONLY, 42); }
  void move(EventType type, std::string_view from, std::string_view to, int64_t flags = 0) {
    scene.call({.type = type,
                .args = {AT_FDCWD, 0, AT_FDCWD, 0, flags},
                .texts = {path_argument(from), path_argument(to)}});
  }
  bool runs_written(std::string_view path, const std::vector<std::string>& argv,
                    const ImageInfo& image = {}, std::string_view spelled = {}) {
    return scene.exec(kAgentPid, path, argv, image, spelled).process->image->code_written;
  }
  bool is_written_script(const std::string& path) { return runs_written("/bin/sh", {"sh", path}); }

  Scene scene;
};

TEST_F(CodeWritten, AnExecutableIsKnownByItsInode) {
  scene.open(kAgentPid, "read", "/work/read", O_RDONLY, 41);
  write("/work/a.out");
  EXPECT_FALSE(runs_written("/work/read", {"x"}, {.file = {.device = 0x801, .inode = 41}}));
  EXPECT_FALSE(runs_written("/mnt/other", {"x"}, {.file = {.device = 0x802, .inode = 42}}));
  EXPECT_TRUE(runs_written("/any/name", {"x"}, {.file = {.device = 0x801, .inode = 42}}));
  expect_fields(scene.fork(kAgentPid, 101), {{"proc.code_written", "true"}});
  EXPECT_FALSE(runs_written("/bin/ls", {"ls"}));
  EXPECT_TRUE(runs_written("memfd:x", {"x"}, {.file = {.is_memfd = true}}));
}

TEST_F(CodeWritten, AScriptRunDirectlyOrByAnInterpreter) {
  write("/work/x.py");
  EXPECT_TRUE(
      runs_written("/usr/bin/env", {"env", "python3", "./x.py"}, {.is_script = true}, "./x.py"));
  EXPECT_TRUE(runs_written("/usr/bin/python3.11", {"python3", "-W", "ignore", "x.py"}));
  EXPECT_FALSE(runs_written("/usr/bin/python3.11", {"python3", "/usr/bin/lint", "x.py"}));
  EXPECT_FALSE(runs_written("/usr/bin/cat", {"cat", "x.py"}));
}

TEST_F(CodeWritten, FollowsRenamesAndLinks) {
  write("/work/d/a");
  move(kRename, "d/a", "d/b");
  move(kRename, "d", "/tmp/e");
  EXPECT_FALSE(is_written_script("d/a") || is_written_script("d/b"));
  EXPECT_TRUE(is_written_script("/tmp/e/b"));
  move(kSymlink, "../tmp/e", "soft");
  EXPECT_TRUE(is_written_script("soft/b"));
  move(kLink, "/tmp/e/b", "hard");
  move(kUnlink, "/tmp/e/b", "");
  EXPECT_FALSE(is_written_script("/tmp/e/b"));
  EXPECT_TRUE(is_written_script("hard"));
  move(kRenameat2, "clean", "hard", 2);
  EXPECT_TRUE(is_written_script("clean"));
  EXPECT_FALSE(is_written_script("hard"));
  move(kRename, "/opt/trusted", "clean");
  EXPECT_FALSE(is_written_script("clean"));
}

TEST_F(CodeWritten, AFailedCallChangesNothing) {
  scene.call(
      {.type = kOpen, .result = -EACCES, .args = {0, O_WRONLY}, .texts = {path_argument("a")}});
  EXPECT_FALSE(is_written_script("a"));
}

TEST_F(CodeWritten, AFloodOfWritesHidesNoExecutable) {
  for (size_t inode = 1; inode <= WrittenFiles::kMaxEntries + 1; ++inode) {
    scene.open(kAgentPid, "/a", "/a", O_WRONLY, inode);
  }
  EXPECT_TRUE(runs_written("/new", {"x"}, {.file = {.ctime_ns = scene.now_ns}}));
  EXPECT_FALSE(runs_written("/old", {"x"}, {.file = {.ctime_ns = 1}}));
}

TEST(Interpreters, NameTheirScript) {
  for (const auto& [line, script] : FieldValues{{"bash -eu -o pipefail a b", "a"},
                                                {"bash -ec a", ""},
                                                {"bash --rcfile r -- -a", "-a"},
                                                {"python3.11 -m a", ""},
                                                {"python3 -Xcolor a", "a"},
                                                {"python3 - a", ""},
                                                {"perl5.36.0 -Ilib a", "a"},
                                                {"node --require r a", "a"},
                                                {"deno run --allow-net a", "a"},
                                                {"busybox sh a", "a"},
                                                {"busybox cat a", ""},
                                                {"ld-linux-x86-64.so.2 ./a", "./a"},
                                                {"shred a", ""}}) {
    std::string arguments(line);
    std::ranges::replace(arguments, ' ', '\0');
    EXPECT_EQ(script_argument(line.substr(0, line.find(' ')), arguments), script) << line;
  }
}

TEST(HostileWorkloads, AForkAndExitChainKeepsItsOriginInLittleMemory) {
  Scene scene;
  scene.spawn(kAgentPid, 101, "/usr/sbin/nginx", {"nginx"});
  scene.spawn(101, 102, "/bin/x", {"x"});
  const size_t before = heap_bytes();
  uint32_t pid = 102;
  for (; pid < 100'000; ++pid) {
    scene.fork(pid, pid + 1);
    scene.exit(pid);
  }
  EXPECT_TRUE(shown(scene.look_at(pid), "proc.aname").ends_with("x nginx agent"));
  EXPECT_LT(heap_bytes(), before + kMebibyte);
}

TEST(HostileWorkloads, ALongChainIsFreedWithoutRecursion) {
  auto leaf = std::make_shared<Process>();
  const std::weak_ptr<Process> root = leaf;
  for (int i = 0; i < 300'000; ++i) {
    auto child = std::make_shared<Process>();
    child->parent = std::move(leaf);
    leaf = std::move(child);
  }
  leaf.reset();
  EXPECT_TRUE(root.expired());
}

TEST(HostileWorkloads, LostExitsFillNoTable) {
  Scene scene;
  for (uint32_t pid = 101; pid < 101 + ProcessTree::kMaxProcesses + 10; ++pid) {
    scene.fork(kAgentPid, pid);
    if (pid % 1000 == 0) scene.look_at(kAgentPid);
  }
  EXPECT_LE(living(scene), ProcessTree::kMaxProcesses);
  expect_fields(scene.look_at(kAgentPid), {{"proc.name", "agent"}});
  expect_fields(scene.look_at(101), {{"proc.name", "<NA>"}});
}

TEST(HostileWorkloads, HugeCommandLinesStayWithinTheBudget) {
  Scene scene;
  const std::string huge(128 << 10, 'x');
  const size_t before = heap_bytes();
  for (uint32_t pid = 101; pid < 2300; ++pid) {
    const Observation& seen = scene.spawn(pid - 1, pid, "/bin/x", {"x", huge});
    ASSERT_EQ(seen.process->image->arguments.size(), huge.size() + 3);
    ASSERT_TRUE(pid % 100 != 0 || heap_bytes() < before + ProcessTree::kMaxBytes * 8 / 5);
  }
  expect_fields(scene.look_at(101), {{"proc.exe", "x"}, {"proc.argv_bytes", "131075"}});
}

TEST(HostileWorkloads, TablesReturnToTheirSize) {
  Scene scene;
  const SessionHeader header{.id = "other"};
  const size_t before = heap_bytes();
  for (const EventType type : {kSessionStart, kSessionEnd}) {
    for (uint32_t key = 1; key <= 10'000; ++key) {
      scene.play({.type = type, .session = SessionKey{key}, .header = &header});
    }
  }
  for (uint32_t pid = 101; pid < 20'000; ++pid) scene.fork(kAgentPid, pid);
  for (uint32_t pid = 101; pid < 20'000; ++pid) scene.exit(pid);
  expect_fields(scene.look_at(kAgentPid), {{"session.id", "s1"}});
  EXPECT_EQ(living(scene), 1U);
  EXPECT_LT(heap_bytes(), before + kMebibyte / 8);
}

TEST(HostileWorkloads, NoOrderOfEventsMakesACycle) {
  Scene scene;
  std::mt19937 random(1);
  const auto pid = [&] { return static_cast<uint32_t>(1 + random() % 8); };
  for (int i = 0; i < 20'000; ++i) {
    constexpr EventType kTypes[] = {kClone, kExecve, kProcInfo, kProcExit, kThreadExit};
    const ProcessInfo info{
        .start_boot_ns = random() % 3, .parent_pid = pid(), .creator_pid = pid()};
    const ThreadInfo thread{.name = "x"};
    const Observation& seen = scene.play({.type = kTypes[random() % std::size(kTypes)],
                                          .pid = pid(),
                                          .tid = pid(),
                                          .process = random() % 2 == 0 ? &info : nullptr,
                                          .thread = random() % 2 == 0 ? &thread : nullptr});
    ASSERT_EQ(seen.process == nullptr, seen.thread == nullptr);
    int depth = 0;
    for (const Process* up = seen.process; up != nullptr; up = up->parent.get()) {
      ASSERT_LE(++depth, i + 1);
    }
  }
}

}  // namespace
}  // namespace saker::testing

#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include <algorithm>
#include <deque>
#include <map>

#include "event/session_header.h"
#include "tests/kernel/endurance/endurance_fixture.h"
#include "tests/kernel/endurance/harness/storm_board.h"
#include "tests/support/locations.h"

namespace saker::testing {
namespace {

using namespace std::chrono_literals;

constexpr uint32_t kProducers = 16;
constexpr uint64_t kSmallRingBytes = uint64_t{4} << 20;
constexpr uint64_t kOpensBeyondSmallRing = kSmallRingBytes / 64;

constexpr const char* kNeedleRules = R"yaml(
- rule: Hidden exec
  desc: A stand-in.
  condition: evt.type = execve and proc.args = needle
  output: "%proc.pid"
  priority: WARNING
- rule: Hidden connect
  desc: A stand-in.
  condition: evt.type = connect and fd.sip = 127.0.0.1 and evt.res = SUCCESS
  output: "%proc.pid"
  priority: WARNING
)yaml";

// One session's share of the storm. Its producers open the file of its board.
class Front {
 public:
  Front(const TempDirectory& directory, std::string session, uint32_t producers)
      : name(std::move(session)), path(directory.write(name, std::string(sizeof(StormBoard), 0))) {
    const UniqueFd file(open(path.c_str(), O_RDWR | O_CLOEXEC));
    board_ = static_cast<StormBoard*>(
        mmap(nullptr, sizeof(StormBoard), PROT_READ | PROT_WRITE, MAP_SHARED, file.get(), 0));
    board_->producers = producers;
  }
  Front(const Front&) = delete;
  Front& operator=(const Front&) = delete;
  ~Front() {
    board_->phase = StormBoard::Phase::kOver;
    munmap(board_, sizeof(StormBoard));
  }

  StormBoard* operator->() const { return board_; }
  std::vector<std::string> command() const { return {endurance_workload(), "storm", path}; }
  std::string cgroup() const {
    return cgroup_directories(text_of("/proc/self/mountinfo"),
                              text_of(fmt::format("/proc/{}/cgroup", board_->pid.load())))
        .at(0);
  }

  const std::string name;
  const std::string path;

 private:
  StormBoard* board_;
};

struct Recorded {
  uint64_t opens = 0;
  uint64_t lost = 0;
  uint64_t pauses = 0;
  uint64_t execs = 0;
  uint64_t connects = 0;

  void add(const Event& event) {
    using enum EventType;
    if (event.type == kLoss) lost += event.args[0];
    if (event.type == kOverload) pauses += event.args[0];
    if (!event.has_result || event.result < 0) return;
    if (is_open(event.type) && (event.args[2] & O_ACCMODE) == O_RDONLY) ++opens;
    if (event.type == kExecve && count_of(std::string(event.image->arguments), "needle")) ++execs;
    if (event.type == kConnect) ++connects;
  }
};

// The parameter is `overload`. The reader is stopped at first, so that it is outrun on any machine.
class Storm : public EnduranceTest, public ::testing::WithParamInterface<std::string> {
 protected:
  static bool drops() { return GetParam() == "drop"; }
  std::string needle_rules() const { return work().write("needles.yaml", kNeedleRules); }

  void await_all(const std::function<bool(const Front&)>& condition) const {
    ASSERT_TRUE(eventually([&] { return std::ranges::all_of(fronts, condition); }));
  }

  void await_producers() const {
    await_all([](const Front& front) { return front->pid != 0; });
  }

  void hide_needles() const {
    for (const Front& front : fronts) ++front->needles_wanted;
    await_all([](const Front& front) { return front->needles == front->needles_wanted; });
  }

  void rage(pid_t reader) const {
    stall_reader(reader);
    for (const Front& front : fronts) front->phase = StormBoard::Phase::kRaging;
    if (drops()) {
      await_all([](const Front& front) { return front->opens() > kOpensBeyondSmallRing; });
      hide_needles();
    } else {
      await_all([](const Front& front) { return is_frozen(front.cgroup()); });
    }
    release_reader(reader);
    const auto end = std::chrono::steady_clock::now() + (is_long_run() ? 60s : 1s);
    for (; std::chrono::steady_clock::now() < end && !HasFailure(); poll(nullptr, 0, 200)) {
      hide_needles();
    }
    for (const Front& front : fronts) front->phase = StormBoard::Phase::kOver;
  }

  static std::map<std::string, Recorded> read_sessions(const std::string& trail) {
    std::map<std::string, Recorded> by_name;
    std::map<SessionKey, Recorded*> by_key;
    read_events(trail, [&](const Event& event) {
      if (event.header != nullptr) by_key[event.session] = &by_name[event.header->name];
      by_key.at(event.session)->add(event);
    });
    return by_name;
  }

  void expect_accounted_for(const std::string& trail) const {
    const std::map<std::string, Recorded> sessions = read_sessions(trail);
    uint64_t needles = 0;
    for (const Front& front : fronts) {
      const Recorded& recorded = sessions.at(front.name);
      fmt::print("{}: {} opens, {} recorded, {} counted as lost; {} pauses; {} needles\n",
                 front.name, front->opens(), recorded.opens, recorded.lost, recorded.pauses,
                 front->needles.load());
      EXPECT_EQ(recorded.opens + recorded.lost, front->opens());
      EXPECT_EQ(recorded.lost > 0, drops());
      EXPECT_EQ(recorded.pauses > 0, !drops());
      EXPECT_EQ(recorded.execs, front->needles);
      EXPECT_EQ(recorded.connects, front->needles);
      needles += front->needles;
    }
    EXPECT_GT(needles, 0);
    EXPECT_EQ(daemon->alerts({"Hidden exec"}).size(), needles);
    EXPECT_EQ(daemon->alerts({"Hidden connect"}).size(), needles);
    EXPECT_EQ(!daemon->alerts({"Events lost"}).empty(), drops());
    expect_verified(trail, !drops());
  }

  std::deque<Front> fronts;
};

TEST_P(Storm, InOneRun) {
  const Front& front = fronts.emplace_back(work(), "storm", kProducers);
  Words command = {"env", "-u", "SUDO_UID", "SAKER_STATE_DIR=" + work() / "state"};
  for (const Words& more :
       {Words{saker_program(), "run", "--quiet", "--name", front.name, "--overload", GetParam()},
        drops() ? Words{"--ring-size", std::to_string(kSmallRingBytes)} : Words{},
        all_rules_flags(),
        Words{"-r", needle_rules(), "--alerts", "alerts", "--trail", "trail", "--"},
        front.command()}) {
    command.insert(command.end(), more.begin(), more.end());
  }
  RunningProgram saker(command, work().path(), Streams::kSocket);
  ASSERT_NO_FATAL_FAILURE(await_producers());
  rage(saker.pid());
  ASSERT_EQ(saker.await_exit(), 0) << saker.output();
  expect_accounted_for(work() / "trail");
}

TEST_P(Storm, InFourSessionsOfTheDaemon) {
  constexpr uint32_t kSessions = 4;
  // Beyond its quota a session's opens are only counted, whatever `overload` says.
  Words flags = {"-r", needle_rules(),
                 "-o", "overload=" + GetParam(),
                 "-o", "trail.retention.session_quota=1024GiB"};
  if (drops()) flags.insert(flags.end(), {"-o", fmt::format("ring_size={}", kSmallRingBytes)});
  daemon->start_full(flags);
  for (uint32_t i = 0; i < kSessions; ++i) {
    const Front& front =
        fronts.emplace_back(work(), fmt::format("storm{}", i), kProducers / kSessions);
    daemon->launch(front.name, front.command());
  }
  ASSERT_NO_FATAL_FAILURE(await_producers());
  daemon->await_rest(kSessions, kSessions);  // so that the storm meets a daemon that is asleep
  rage(engine_thread_of(daemon->pid()));
  for (const Front& front : fronts) {
    int status = -1;
    waitpid(front->pid, &status, 0);
    EXPECT_EQ(status, 0);
  }
  daemon->await_sessions(kSessions, 0);
  EXPECT_EQ(daemon->stop(), 0);
  expect_accounted_for(daemon->trail());
}

INSTANTIATE_TEST_SUITE_P(Overload, Storm, ::testing::Values("pause", "drop"),
                         [](const auto& test) { return test.param; });

}  // namespace
}  // namespace saker::testing

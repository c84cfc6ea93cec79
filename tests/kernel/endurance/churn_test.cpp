#include <algorithm>
#include <csignal>
#include <map>
#include <set>

#include "tests/kernel/endurance/endurance_fixture.h"

namespace saker::testing {
namespace {

constexpr const char* kAlertRule = R"yaml(
- rule: Opened alert
  desc: A stand-in for something forbidden.
  condition: evt.type in (open, openat) and fd.filename = alert
  output: "%fd.filename by %proc.name in %session.name"
  priority: WARNING
)yaml";

// What first use leaves for good: the stacks of threads, their arenas, zstd, the rules' plans.
constexpr size_t kWarmingKib = 8192;

// What the daemon holds that can be counted exactly, by name.
using Holdings = std::map<std::string, size_t>;

size_t entries_in(const std::string& directory) {
  std::error_code absent;
  return std::ranges::distance(std::filesystem::directory_iterator(directory, absent));
}

// gRPC keeps as many as it likes, up to its quota.
size_t own_threads(pid_t pid) {
  return std::ranges::count_if(
      std::filesystem::directory_iterator(fmt::format("/proc/{}/task", pid)),
      [](const auto& task) { return !text_of(task.path() / "comm").starts_with("grpc"); });
}

void show(const std::string& name, size_t first, size_t last) {
  fmt::print("{:>8} at first, {:>8} at last: {}\n", first, last, name);
}

class Churn : public EnduranceTest {
 protected:
  void start(Words flags) {
    for (const char* file : {"alert", "plain"}) work().write(file, "dummy");
    flags.insert(flags.end(), {"-r", work().write("alert.yaml", kAlertRule)});
    flags.insert(flags.end(), {"-o", "overload=pause", "-o", "ring_size=64MiB"});
    daemon->start_full(flags);
  }

  // A session named `held`, which its policy keeps from `plain`.
  void come_and_be_denied() const {
    const auto held = daemon->start_in("held", "exec sh");
    ASSERT_TRUE(in_time([&] {
      return has(daemon->saker({"session", "list", "--json", "--socket", daemon->socket()}).out,
                 "\"only\"");
    }));
    for (const char* map : {"cgroup_slots", "rulebooks"}) {
      EXPECT_EQ(map_entries(daemon->pid(), map), 1) << map;
    }
    held->type("exec cat plain\n");
    EXPECT_NE(held->await_exit(), 0);
    rmdir(daemon->child("held").c_str());
  }

  Holdings holdings() const {
    const pid_t pid = daemon->pid();
    Holdings all = {{"descriptors", entries_in(fmt::format("/proc/{}/fd", pid))},
                    {"threads", own_threads(pid)},
                    {"session files", entries_in(daemon->runtime_directory() + "/sessions")},
                    {"binding files", entries_in(daemon->runtime_directory() + "/bindings")}};
    for (const BpfMap& map : maps_of(pid)) {
      if (map.entries) all["entries of " + map.name] += *map.entries;
    }
    return all;
  }

  size_t heap_kib() const { return memory_kib(daemon->pid(), "RssAnon"); }

  // It is given back soon after the daemon comes to rest.
  void expect_heap_to_return(size_t first_kib) const {
    if (kIsSanitized) return;
    EXPECT_TRUE(in_time([&] { return heap_kib() < first_kib + kWarmingKib; }));
    show("KiB of heap", first_kib, heap_kib());
  }
};

TEST_F(Churn, SessionsAndProcessesLeaveNothingBehind) {
  constexpr size_t kRound = 400;  // fewer than the daemon has room for, however slow it is
  const size_t rounds = is_long_run() ? 25 : 5;
  const size_t brood = is_long_run() ? 100 : 5;
  const std::string policy = work().write(
      "policy.yaml", "version: 1\nname: only\nmatch: {session.name: held}\nfiles: {deny: [" +
                         work() / "plain" + "]}\n");
  start({"--policy", policy, "-o", "scope.max_sessions=512"});
  Holdings first = holdings();
  first["entries of rulebooks"] = 1;  // one stays until another needs its place
  const size_t first_kib = heap_kib();

  for (size_t round = 1; round <= rounds; ++round) {
    // The next session takes the place that this one leaves.
    ASSERT_NO_FATAL_FAILURE(come_and_be_denied());
    for (size_t i = 0; i < kRound; ++i) {
      daemon->come_and_go(fmt::format("s{}-{}", round, i),
                          {endurance_workload(), "brood", std::to_string(brood), work() / "alert"});
    }
    daemon->await_sessions(round * (kRound + 1), 0);
  }

  daemon->await_rest(rounds * (kRound + 1), 0);
  // Some threads of the start have ended since.
  const auto is_back = [&](const auto& held) { return held.second <= first[held.first]; };
  EXPECT_TRUE(in_time([&] { return std::ranges::all_of(holdings(), is_back); }));
  for (const auto& [name, count] : holdings()) show(name, first[name], count);
  expect_heap_to_return(first_kib);
  EXPECT_EQ(metric("saker_denials_total"), rounds);
  EXPECT_EQ(daemon->stop(), 0);

  std::set<std::string> ids;
  std::set<std::string> names;
  const Words alerts = daemon->alerts({"Opened alert"});
  for (const std::string& alert : alerts) {
    ids.insert(json_member(alert, "session"));
    names.insert(json_member(alert, "session.name"));
  }
  for (const size_t count : {alerts.size(), ids.size(), names.size()}) {
    EXPECT_EQ(count, rounds * kRound);
  }
  size_t exits = 0;
  read_events(daemon->trail(),
              [&](const Event& event) { exits += event.type == EventType::kProcExit ? 1 : 0; });
  fmt::print("{} sessions, {} processes\n", rounds * (kRound + 1), exits);
  EXPECT_EQ(exits, rounds * (kRound * brood + 1));
  EXPECT_LT(count_of(daemon->log(), "\n"), alerts.size() / 2);
  EXPECT_TRUE(has(daemon->saker({"verify", daemon->trail(), "--json"}).out,
                  R"("intact":true,"sealed":true)"));
}

TEST_F(Churn, MatchesAreAllCountedAndLeaveNothingBehind) {
  constexpr int kOpens = 100'000;
  const int rounds = is_long_run() ? 10 : 2;
  start({"-o", "alerts_file="});
  const size_t first_kib = heap_kib();
  const auto loop = daemon->start_in("loop", "exec sh");
  const std::string hits =
      R"(saker_findings_total{rule="Opened alert",kind="rule",priority="Warning",action="alert"})";
  for (int round = 1; round <= rounds; ++round) {
    loop->type(fmt::format("n=0; while [ $((n += 1)) -le {} ]; do exec 3<alert; done\n", kOpens));
    ASSERT_TRUE(in_time([&] { return metric(hits) == round * kOpens; })) << http("/metrics");
  }
  daemon->await_rest(1, 1);
  expect_heap_to_return(first_kib);
  // More than all the trail's buffers.
  if (!kIsSanitized) EXPECT_LT(peak_kib_without_rings(daemon->pid()), 128 * 1024);
  EXPECT_EQ(daemon->stop(), 0);
  EXPECT_TRUE(has(daemon->log(), " findings in session "));
  EXPECT_LT(count_of(daemon->log(), "\n"), 300);
  expect_verified(daemon->trail(), true);
}

// Housekeeping leaves a quiet session alone after a second or two.
TEST_F(Churn, AQuietSessionStillMeetsItsTimeLimit) {
  start({"--policy", work().write("brief.yaml",
                                  "version: 1\nname: brief\nmatch: {session.name: quiet}\n"
                                  "limits: {time: 4s}\n")});
  const auto unlimited = daemon->start_in("unlimited", "exec sleep 1000");
  const auto quiet = daemon->start_in("quiet", "exec sleep 1000");
  daemon->await_alert({"Time limit reached"});
  EXPECT_EQ(quiet->await_exit(), -SIGKILL);
  EXPECT_TRUE(is_alive(unlimited->pid()));
}

}  // namespace
}  // namespace saker::testing

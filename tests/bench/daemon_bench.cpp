// What the daemon costs at rest: its CPU, and its memory with a thousand live sessions.

#include <sys/wait.h>

#include <chrono>
#include <thread>

#include "tests/bench/comparison.h"
#include "tests/bench/everything_on.h"
#include "tests/kernel/endurance/harness/full_daemon.h"

namespace saker::bench {
namespace {

using namespace std::chrono_literals;
using testing::FullDaemon;
using Words = FullDaemon::Words;

constexpr size_t kLiveSessions = 1000;
constexpr size_t kLearntSessions = 30;
constexpr std::chrono::seconds kWindow = 5s;
constexpr auto kLastCountsDelay = 10s;  // the probes' counts of calls are collected this often

// It reads 100 files, writes 10, runs 3 programs, and leaves a shell and its child.
constexpr const char* kWork = R"(cd "$HOME"; mkdir "out/$HOSTNAME"; cat in/* >"out/$HOSTNAME/all"
for n in 1 2 3 4 5 6 7 8 9; do echo $n >"out/$HOSTNAME/$n"; done; sleep $0; :)";

struct Setting {
  const char* name;
  Words flags;
  bool has_baselines = false;
};

double megabytes(size_t kib) { return static_cast<double>(kib) * 1024 / 1e6; }

void print_row(const std::string& name, size_t sessions, pid_t daemon) {
  const double before = testing::cpu_seconds_of(daemon);
  std::this_thread::sleep_for(kWindow);
  const double share = (testing::cpu_seconds_of(daemon) - before) / kWindow.count();
  const size_t ring_kib = testing::ring_kib(daemon);
  size_t map_bytes = 0;
  for (const testing::BpfMap& map : testing::maps_of(daemon)) {
    if (!map.is_ring && !map.is_mapped) map_bytes += map.bytes;
  }
  const double resident = megabytes(testing::memory_kib(daemon, "VmRSS") - ring_kib);
  fmt::print(
      "  {:<22}{:>9}{:>9.3f}%{:>9.1f} MB{:>9.1f} MB{:>9.1f} MB{:>9.1f} MB{:>9.1f} MB{:>13}{:>9}\n",
      name, sessions, 100 * share, resident, megabytes(testing::memory_kib(daemon, "RssAnon")),
      megabytes(testing::peak_kib_without_rings(daemon)), megabytes(ring_kib),
      megabytes(map_bytes / 1024), verdict(share < 0.001),
      verdict(resident + megabytes(map_bytes / 1024) <= 64));
  std::fflush(stdout);
}

// One baseline then alerts for every session, while its successor is learnt.
Result<> teach_and_promote(const FullDaemon& daemon) {
  for (size_t i = 0; i < kLearntSessions; ++i) {
    daemon.come_and_go(fmt::format("learnt{}", i), {"/bin/sh", "-c", kWork, "0"});
  }
  daemon.await_rest(kLearntSessions, 0);
  const testing::CommandResult promoted =
      daemon.saker({"baseline", "promote", "none", "--force", "--socket", daemon.socket()});
  return promoted.status == 0 ? Result<>() : fail("{}", promoted.err);
}

Result<> measure(const Setting& setting) {
  FullDaemon daemon;
  for (int i = 0; i < 100; ++i) daemon.work().write(fmt::format("in/{}.h", i), "dummy\n");
  daemon.work().write("out/.keep", "");
  Words flags = setting.flags;
  flags.insert(flags.end(), {"-o", "runtimes.runc_roots[]=" + daemon.work() / "runc", "-o",
                             "policies.variables.WORKSPACE=" + daemon.work().path().string()});
  daemon.start_full(flags);
  const size_t earlier = setting.has_baselines ? kLearntSessions : 0;
  if (setting.has_baselines) SAKER_TRY(teach_and_promote(daemon));
  daemon.await_rest(earlier, 0);
  print_row(setting.name, 0, daemon.pid());

  for (size_t i = 0; i < kLiveSessions; ++i) {
    daemon.launch(fmt::format("s{}", i), {"/bin/sh", "-c", kWork, "1000"});
    const std::string last_file = daemon.work() / fmt::format("out/s{}/9", i);
    if (i % 4 == 0) testing::eventually([&] { return access(last_file.c_str(), F_OK) == 0; });
  }
  std::this_thread::sleep_for(kLastCountsDelay);
  daemon.await_rest(earlier + kLiveSessions, kLiveSessions);
  if (testing::metric("saker_lost_events_total") != 0) return fail("the daemon lost events");
  print_row("", kLiveSessions, daemon.pid());
  daemon.stop();
  return {};
}

Result<> run() {
  print_rules_in_use();
  fmt::print("\n{:<24}{:>9}{:>10}{:>12}{:>12}{:>12}{:>12}{:>12}{:>13}{:>9}\n", "the daemon at rest",
             "sessions", "of a core", "resident", "its heap", "peak", "rings", "other maps",
             "under 0.1%", "64 MB");
  const std::vector<Setting> settings = {
      {"rules and trail", {}},
      {"with baselines",
       {"-o", "baselines.learn=true", "-o", "baselines.by=[session.isolation]"},
       true},
      {"with overload: pause", {"-o", "overload=pause"}}};
  for (const Setting& setting : settings) {
    SAKER_TRY(measure(setting));
    while (wait(nullptr) > 0) {
    }
  }
  return {};
}

}  // namespace
}  // namespace saker::bench

int main() { return saker::bench::exit_status(saker::bench::run()); }

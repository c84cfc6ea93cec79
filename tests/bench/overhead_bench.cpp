// What being watched costs a workload: under Saker, beside nothing, the floor and strace.

#include <sched.h>

#include <cstdlib>
#include <filesystem>

#include "tests/bench/everything_on.h"
#include "tests/bench/monitors.h"
#include "tests/support/locations.h"
#include "trail/trail_reader.h"

namespace saker::bench {
namespace {

using testing::TempDirectory;

constexpr size_t kNoProbe = 0;
constexpr size_t kEmptyProbe = 1;
constexpr double kMostOverFloor = 1.05;
constexpr int kSlowMonitorRounds = 2;
constexpr int kSlowMonitorDivisor = 10;

struct Loop {
  std::string key;  // in SAKER_BENCH_LOOPS
  std::string operation;
  std::string path = "-";
  int count = 0;
  int rounds = 0;
  size_t target_baseline = kNoProbe;  // of the row `saker run`
  double target = 0;
};

Words workload_command(const Loop& loop) {
  return {testing::build_directory() / "tests/bench/bench_workload", loop.operation,
          std::to_string(loop.count), loop.path};
}

// Time is that of the loop alone. CPU is that of the whole command, with the monitor's start-up.
Result<Cost> cost_per_operation(Loop loop, const Monitor& monitor) {
  if (monitor.is_slow) loop.count = std::max(1, loop.count / kSlowMonitorDivisor);
  const TempDirectory place;
  SAKER_LET(run, monitor.watch(workload_command(loop), place));
  if (monitor.loss && loop.operation == "open+close") {
    SAKER_LET(loss, monitor.loss({loop.path, loop.count}, place));
    if (loss != 0) return fail("{} lost {:.3g}% of the opens", monitor.name, loss * 100);
  }
  return Cost{.wall_ns = std::stod(run.out) / loop.count, .cpu_ns = run.cost.cpu_ns / loop.count};
}

Result<> compare_monitors(const Loop& loop, const std::vector<Monitor>& monitors) {
  const char* chosen_rounds = std::getenv("SAKER_BENCH_ROUNDS");
  const int rounds = chosen_rounds != nullptr ? std::max(1, std::stoi(chosen_rounds)) : loop.rounds;
  const bool is_build = loop.key == "build";
  std::vector<Contender> contenders;
  std::vector<Target> targets;
  for (const Monitor& monitor : monitors) {
    // A build is slow, and its time goes to the pair that the target is about.
    if (is_build && monitor.key == "outside") continue;
    const bool is_aside = monitor.is_slow || (is_build && monitor.key == "empty");
    if (monitor.key == "outside") {
      targets.push_back({contenders.size(), kEmptyProbe, kMostOverFloor});
    } else if (monitor.key == "saker") {
      targets.push_back({contenders.size(), loop.target_baseline, loop.target});
    }
    contenders.push_back({.name = monitor.name,
                          .measure = [&] { return cost_per_operation(loop, monitor); },
                          .rounds = is_aside ? std::min(rounds, kSlowMonitorRounds) : rounds,
                          .is_baseline = contenders.size() <= kEmptyProbe});
  }
  return compare_closely(fmt::format("{}, {} a round", loop.key, loop.count), contenders, targets);
}

int usable_cores() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

// A C++ project of like files, enough to keep every core busy until the link. Returns a program
// that builds all of it again.
std::string write_project(const TempDirectory& directory) {
  constexpr int kFilesPerCore = 5;
  constexpr std::string_view kSource = R"(#include <algorithm>
#include <map>
#include <string>
#include <vector>

std::vector<std::string> repeated_words{0}(const std::vector<std::string>& words) {{
  std::map<std::string, int> counts;
  for (const std::string& word : words) ++counts[word];
  std::vector<std::string> repeated;
  for (const auto& [word, count] : counts) {{
    if (count > {0}) repeated.push_back(word);
  }}
  std::reverse(repeated.begin(), repeated.end());
  return repeated;
}}
)";
  for (int file = 0; file < kFilesPerCore * usable_cores(); ++file) {
    directory.write(fmt::format("build/part{}.cpp", file), fmt::format(kSource, file));
  }
  // The compiler is named by its path, since PATH may lead to ccache.
  directory.write("build/Makefile",
                  "libparts.so: $(patsubst %.cpp,%.o,$(wildcard *.cpp))\n"
                  "\t/usr/bin/g++ -shared $^ -o $@\n"
                  "%.o: %.cpp\n"
                  "\t/usr/bin/g++ -std=c++17 -O2 -fPIC -c $< -o $@\n");
  const std::string program = directory.write(
      "build/all",
      fmt::format("#!/bin/sh\nexec make --silent --always-make -j {} -C \"${{0%/*}}\"\n",
                  usable_cores()));
  std::filesystem::permissions(program, std::filesystem::perms::owner_all);
  return program;
}

struct Tally : EventSink {
  void on_event(const Event& event) override {
    ++events;
    if (event.type == EventType::kLoss) lost += event.args[0];
  }
  int64_t events = 0;
  int64_t lost = 0;
};

Result<> print_trail_size(const Loop& loop) {
  const TempDirectory directory;
  SAKER_TRY(time_command(run_with_everything_on(directory / "trail") + workload_command(loop)));
  Tally tally;
  SAKER_TRY(read_trail(directory / "trail", tally));
  uintmax_t bytes = 0;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(directory / "trail")) {
    if (entry.is_regular_file()) bytes += entry.file_size();
  }
  fmt::print("  its trail: {} events, {} lost, {:.1f} bytes an event\n", tally.events, tally.lost,
             static_cast<double>(bytes) / static_cast<double>(tally.events));
  return {};
}

Result<> run() {
  const TempDirectory directory;
  setenv("SAKER_STATE_DIR", (directory / "state").c_str(), 1);
  unsetenv("SUDO_UID");  // every contender runs the workload as root
  const std::string file = directory.write("project/src/lib/file.txt", "");
  // The opens are many times what the ring holds, so that a slow reader shows as pauses.
  std::vector<Loop> loops = {
      {"open+close", "open+close", file, 300'000, 11, kNoProbe, 1.35},
      {"getppid", "getppid", "-", 300'000, 25, kEmptyProbe, kMostOverFloor},
      {"fork+exec", "fork+exec", "/usr/bin/true", 400, 21, kNoProbe, 1.10},
      {"build", "fork+exec", write_project(directory), 1, 15, kNoProbe, 1.03}};
  std::erase_if(loops, [](const Loop& loop) { return !is_chosen("SAKER_BENCH_LOOPS", loop.key); });
  if (loops.empty()) {
    return fail("SAKER_BENCH_LOOPS names none of open+close, getppid, fork+exec and build");
  }
  print_rules_in_use();
  SAKER_LET(monitors, local_monitors());
  for (const Loop& loop : loops) {
    SAKER_TRY(time_command(workload_command(loop)));  // fills the caches
    SAKER_TRY(compare_monitors(loop, monitors));
    if (loop.operation != "getppid") SAKER_TRY(print_trail_size(loop));
  }
  return {};
}

}  // namespace
}  // namespace saker::bench

int main() try {
  return saker::bench::exit_status(saker::bench::run());
} catch (const std::exception& error) {
  return saker::bench::exit_status(saker::fail("{}", error.what()));
}

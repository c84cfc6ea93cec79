// What being watched costs a workload: under Saker, beside nothing, the floor and strace.

#include <cstdlib>
#include <filesystem>

#include "sources/kernel/kernel_source.h"
#include "tests/bench/comparison.h"
#include "tests/bench/empty_probe.h"
#include "tests/support/locations.h"
#include "tests/support/temp_directory.h"
#include "trail/trail_reader.h"

namespace saker::bench {
namespace {

using Words = std::vector<std::string>;
using testing::TempDirectory;

struct Loop {
  std::string operation;
  int count = 0;
  std::string path;
};

Words operator+(Words wrapper, const Words& command) {
  wrapper.insert(wrapper.end(), command.begin(), command.end());
  return wrapper;
}

Words saker_run(const std::string& trail) {
  return {testing::saker_program(), "run", "--quiet", "--trail", trail, "--"};
}

Words workload_command(const Loop& loop) {
  return {testing::build_directory() / "tests/bench/bench_workload", loop.operation,
          std::to_string(loop.count), loop.path};
}

// Time is that of the loop alone. CPU is that of the whole command, with the monitor's start-up.
Result<Cost> cost_per_operation(const Loop& loop, const Words& wrapper = {}) {
  SAKER_LET(run, time_command(wrapper + workload_command(loop)));
  return Cost{.wall_ns = std::stod(run.out) / loop.count, .cpu_ns = run.cost.cpu_ns / loop.count};
}

Result<Cost> under_empty_probe(const Loop& loop) {
  return attach_empty_probe().and_then([&](const UniqueFd&) { return cost_per_operation(loop); });
}

Result<Cost> outside_any_session(const Loop& loop) {
  return KernelSource::start({}).and_then([&](const auto&) { return cost_per_operation(loop); });
}

Result<Cost> under_saker(const Loop& loop) {
  const TempDirectory directory;
  return cost_per_operation(loop, saker_run(directory / "trail"));
}

Result<Cost> under_strace(const Loop& loop) {
  const TempDirectory directory;
  return cost_per_operation(loop, {"strace", "-f", "--seccomp-bpf", "-e",
                                   "trace=%file,%network,%process", "-o", directory / "log"});
}

Result<> compare_monitors(const Loop& loop) {
  return compare(
      fmt::format("{}, each of {}", loop.operation, loop.count),
      {{.name = "no probe",
        .measure = [&] { return cost_per_operation(loop); },
        .is_baseline = true},
       {.name = "empty probe",
        .measure = [&] { return under_empty_probe(loop); },
        .is_baseline = true},
       {.name = "saker, outside a session", .measure = [&] { return outside_any_session(loop); }},
       {.name = "saker run", .measure = [&] { return under_saker(loop); }},
       {.name = "strace -f --seccomp-bpf",
        .measure = [&] { return under_strace(loop); },
        .rounds = 2}});
}

Result<Cost> cost_of_true(const Words& wrapper) {
  return time_command(wrapper + Words{"true"}).map([](const CommandCost& run) { return run.cost; });
}

Result<> compare_start_up() {
  const auto under_saker = [] {
    const TempDirectory directory;
    return cost_of_true(saker_run(directory / "trail"));
  };
  const auto under_strace = [] { return cost_of_true({"strace", "-f", "-o", "/dev/null"}); };
  return compare(
      "true, start to end",
      {{.name = "alone", .measure = [] { return cost_of_true({}); }, .is_baseline = true},
       {.name = "saker run", .measure = under_saker},
       {.name = "strace -f", .measure = under_strace}});
}

struct Tally : EventSink {
  void on_event(const Event& event) override {
    ++events;
    if (event.type == EventType::kLoss) lost += event.args[0];
  }
  int64_t events = 0;
  int64_t lost = 0;
};

Result<> print_trail_size(std::string_view name, const Words& workload) {
  const TempDirectory directory;
  SAKER_TRY(time_command(saker_run(directory / "trail") + workload));
  Tally tally;
  SAKER_TRY(read_trail(directory / "trail", tally));
  uintmax_t bytes = 0;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(directory / "trail")) {
    if (entry.is_regular_file()) bytes += entry.file_size();
  }
  fmt::print("  {:<34}{:>10}{:>8}{:>16.1f}\n", name, tally.events, tally.lost,
             static_cast<double>(bytes) / static_cast<double>(tally.events));
  return {};
}

// A loop over one file compresses far better than real work, so both are shown.
Result<> print_trail_sizes(const Loop& opens) {
  fmt::print("\n{:<36}{:>10}{:>8}{:>16}\n", "trail", "events", "lost", "bytes/event");
  SAKER_TRY(print_trail_size(opens.operation, workload_command(opens)));
  const TempDirectory directory;
  const std::string source = directory.write("a.cpp", "#include <iostream>\nint main() {}\n");
  return print_trail_size("g++, one file", {"g++", source, "-o", directory / "a.out"});
}

Result<> run() {
  const TempDirectory directory;
  setenv("SAKER_STATE_DIR", (directory / "state").c_str(), 1);
  unsetenv("SUDO_UID");  // every contender runs the workload as root
  const Loop opens = {"open+close", 300'000, directory.write("project/src/lib/file.txt", "")};
  SAKER_TRY(compare_monitors(opens));
  SAKER_TRY(compare_monitors({"getppid", 1'000'000}));
  SAKER_TRY(compare_monitors({"fork+exec", 1'000, "/usr/bin/true"}));
  SAKER_TRY(compare_start_up());
  return print_trail_sizes(opens);
}

}  // namespace
}  // namespace saker::bench

int main() { return saker::bench::exit_status(saker::bench::run()); }

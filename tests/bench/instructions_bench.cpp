// What being watched costs, in instructions. It boots a guest whose clocks count them, and runs
// itself there.

#include <unistd.h>

#include <climits>
#include <cmath>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <optional>
#include <sstream>

#include "sys/text_style.h"
#include "tests/bench/everything_on.h"
#include "tests/bench/monitors.h"
#include "tests/support/guest.h"
#include "tests/support/locations.h"
#include "tests/support/packages.h"

namespace saker::bench {
namespace {

namespace fs = std::filesystem;
using testing::TempDirectory;

constexpr int kSlowMonitorDivisor = 8;
constexpr double kMostAddedToCaller = 2'600;
constexpr double kMostAddedInAll = 6'400;
constexpr double kMostOverFloor = 1.05;

struct Loop {
  std::string key;  // in SAKER_BENCH_LOOPS
  std::string title;
  std::string operation;
  int count = 0;
  std::string path = "-";

  bool opens() const { return operation == "open+close"; }
};

// Of one repeat.
struct Count {
  double caller = 0;
  double all = 0;
  std::optional<double> loss;
};

Result<std::vector<Count>> count_loops(const Monitor& monitor, const std::vector<Loop>& loops) {
  Words command = {testing::build_directory() / "tests/bench/bench_counted_workload"};
  for (const Loop& loop : loops) {
    const int count = monitor.is_slow ? loop.count / kSlowMonitorDivisor : loop.count;
    command.insert(command.end(), {loop.operation, std::to_string(count), loop.path});
  }
  const TempDirectory place;
  SAKER_LET(run, monitor.watch(command, place));
  std::istringstream lines(run.out);
  std::vector<Count> counts;
  for (const Loop& loop : loops) {
    Count& count = counts.emplace_back();
    int64_t repeats = 0;
    if (!(lines >> count.caller >> count.all >> repeats)) {
      return fail("under {}, the workload printed '{}'", monitor.name, run.out);
    }
    if (!monitor.loss || !loop.opens()) continue;
    SAKER_LET(loss, monitor.loss({loop.path, repeats}, place));
    count.loss = loss;
  }
  return counts;
}

Result<> check_clocks(const Monitor& no_probe) {
  SAKER_LET(counts, count_loops(no_probe, {{.operation = "million", .count = 10}}));
  if (std::abs(counts[0].all / 1e6 - 1) < 0.01) return {};
  return fail("the guest's clocks gave {:.0f} for a million instructions", counts[0].all);
}

std::string whole(double number) {
  return (number <= -0.5 ? "-" : "") + with_commas(std::llround(std::abs(number)));
}

std::string targets(const Loop& loop, const Monitor& monitor, const Count& count, const Count& bare,
                    const Count& floor) {
  if (monitor.key == "saker" && loop.opens()) {
    return fmt::format("added to caller at most {}: {}; to all at most {}: {}",
                       whole(kMostAddedToCaller),
                       verdict(count.caller - bare.caller <= kMostAddedToCaller),
                       whole(kMostAddedInAll), verdict(count.all - bare.all <= kMostAddedInAll));
  }
  if (monitor.key == "outside" || (monitor.key == "saker" && loop.key == "getppid")) {
    return fmt::format("/ empty at most {}: {}", kMostOverFloor,
                       verdict(count.all / floor.all <= kMostOverFloor));
  }
  return "";
}

void print_table(const Loop& loop, const std::vector<Monitor>& monitors,
                 const std::vector<Count>& counts) {
  constexpr std::string_view kRow = "{:<28}{:>11}{:>11}{:>11}{:>11}{:>8}{:>9}{:>8}  {}\n";
  const Count& bare = counts[0];
  const Count& floor = counts[1];
  fmt::print("\ninstructions for each {}\n", loop.title);
  fmt::print(kRow, "", "caller", "added", "all", "added", "/ none", "/ empty", "lost", "target");
  for (size_t i = 0; i < monitors.size(); ++i) {
    const Count& count = counts[i];
    fmt::print(kRow, "  " + monitors[i].name, whole(count.caller),
               whole(count.caller - bare.caller), whole(count.all), whole(count.all - bare.all),
               fmt::format("{:.2f}", count.all / bare.all),
               fmt::format("{:.2f}", count.all / floor.all),
               count.loss ? fmt::format("{:.3g}%", *count.loss * 100) : "",
               targets(loop, monitors[i], count, bare, floor));
  }
}

std::vector<Loop> chosen_loops(const TempDirectory& directory) {
  std::ofstream("/tmp/f").close();
  std::vector<Loop> loops = {{"open+close", "open+close, by a path of six components", "open+close",
                              16'000, directory.write("project/src/lib/file.txt", "")},
                             {"short-open", "open+close of /tmp/f", "open+close", 16'000, "/tmp/f"},
                             {"getppid", "getppid", "getppid", 100'000},
                             {"fork+exec", "fork+exec", "fork+exec", 80, "/usr/bin/true"}};
  std::erase_if(loops, [](const Loop& loop) { return !is_chosen("SAKER_BENCH_LOOPS", loop.key); });
  return loops;
}

// `packages` are auditd's and its library's, if it is to run.
Result<> count_in_guest(const Words& packages) {
  const TempDirectory directory;
  setenv("SAKER_STATE_DIR", (directory / "state").c_str(), 1);
  const std::vector<Loop> loops = chosen_loops(directory);
  if (loops.empty()) {
    return fail("SAKER_BENCH_LOOPS names none of open+close, short-open, getppid and fork+exec");
  }
  SAKER_LET(monitors, local_monitors());
  if (const char* falco = std::getenv("FALCO")) monitors.push_back(falco_monitor(falco));
  if (packages.size() == 2) {
    SAKER_LET(auditd, auditd_monitor(packages[0], packages[1]));
    monitors.push_back(std::move(auditd));
  }
  // Every 10 s it would copy parts of some heap, which is millions of instructions and no loop's.
  std::ofstream("/sys/kernel/mm/transparent_hugepage/khugepaged/scan_sleep_millisecs") << INT_MAX;
  // Into the page cache: the clocks race ahead while a page is on its way from the host.
  SAKER_TRY(time_command({"dd", "if=" + measured_saker(), "of=/dev/null", "bs=1M"}));
  SAKER_TRY(check_clocks(monitors[0]));
  std::vector<std::vector<Count>> tables(loops.size());
  for (const Monitor& monitor : monitors) {
    SAKER_LET(counts, count_loops(monitor, loops));
    for (size_t i = 0; i < loops.size(); ++i) tables[i].push_back(counts[i]);
  }
  for (size_t i = 0; i < loops.size(); ++i) print_table(loops[i], monitors, tables[i]);
  return {};
}

// Empty if Falco is left out.
Result<fs::path> find_falco() {
  if (!is_chosen("SAKER_BENCH_MONITORS", "falco")) return {};
  const char* name = std::getenv("FALCO");
  if (name == nullptr || *name == '\0') {
    fmt::print("Falco is left out: FALCO does not name an installed one\n");
    return {};
  }
  if (access(name, X_OK) != 0) return fail("FALCO is '{}', which is not a program's path", name);
  return fs::canonical(name);
}

Result<> boot_guest() {
  print_rules_in_use();
  const TempDirectory copies;  // another saker may lie in a directory that would hide the checkout
  Words guest = {testing::source_directory() / "tests/guest/run", "--count-instructions",
                 "--memory", "1024"};
  Words settings = {"env"};
  Words self = {fs::read_symlink("/proc/self/exe")};
  const auto share = [&](const fs::path& directory) {
    guest.insert(guest.end(), {"--share", directory});
  };
  share(testing::build_directory());
  for (const char* name : {"SAKER_BENCH_LOOPS", "SAKER_BENCH_MONITORS"}) {
    if (const char* value = std::getenv(name))
      settings.push_back(fmt::format("{}={}", name, value));
  }
  if (measured_saker() != testing::saker_program()) {
    fs::copy_file(measured_saker(), copies / "saker");
    share(copies.path());
    settings.push_back("SAKER_BENCH_PROGRAM=" + copies / "saker");
  }
  SAKER_LET(falco, find_falco());
  if (!falco.empty()) {
    if (!falco.native().starts_with("/usr/")) share(falco.parent_path());
    settings.push_back("FALCO=" + falco.native());
  }
  if (is_chosen("SAKER_BENCH_MONITORS", "auditd")) {
    for (const char* package : {"auditd", "libauparse0"}) {
      share(self.emplace_back(testing::unpacked_package(package)));
    }
  }
  SAKER_LET(run, time_command(guest + Words{"6.1"} + settings + self));
  fmt::print("{}", run.out);
  return {};
}

}  // namespace
}  // namespace saker::bench

int main(int argc, char** argv) try {
  namespace bench = saker::bench;
  return bench::exit_status(saker::testing::is_in_guest()
                                ? bench::count_in_guest(bench::Words(argv + 1, argv + argc))
                                : bench::boot_guest());
} catch (const std::exception& error) {
  return saker::bench::exit_status(saker::fail("{}", error.what()));
}

// bench_counted_workload [OPERATION COUNT PATH]...: for a guest whose clocks count instructions.
// Prints a line for each loop: the CPU time of one repeat in the caller, the same in the whole
// machine, and how many repeats it made in all.

#include <sys/resource.h>

#include <algorithm>
#include <ctime>
#include <fstream>
#include <sstream>
#include <string>

#include "tests/bench/operations.h"

namespace saker::bench {
namespace {

// With the children that were waited for.
double caller_ns() {
  timespec own{};
  clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &own);
  rusage children{};
  getrusage(RUSAGE_CHILDREN, &children);
  return static_cast<double>(own.tv_sec + children.ru_utime.tv_sec + children.ru_stime.tv_sec) *
             1e9 +
         static_cast<double>(children.ru_utime.tv_usec + children.ru_stime.tv_usec) * 1e3 +
         static_cast<double>(own.tv_nsec);
}

// All the time that the one CPU was not idle, so with interrupts and the kernel's own threads. Only
// this file has the idle time to the nanosecond.
double machine_ns() {
  std::stringstream file;
  file << std::ifstream("/proc/timer_list").rdbuf();
  const std::string text = file.str();
  const auto number_after = [&](const char* label) {
    return std::stod(text.substr(text.find_first_of("0123456789", text.find(label))));
  };
  return number_after("now at") - number_after(".idle_sleeptime") -
         number_after(".iowait_sleeptime");
}

// Lets the monitor finish: its backlog, and what it puts off, such as a checkpoint.
double machine_ns_once_quiet() {
  constexpr unsigned kPauseSeconds = 2;
  constexpr double kQuietNs = kPauseSeconds * 0.5e9;
  for (double before_ns = machine_ns();;) {
    sleep(kPauseSeconds);
    const double after_ns = machine_ns();
    if (after_ns - before_ns < kQuietNs) return after_ns;
    before_ns = after_ns;
  }
}

struct Spent {
  double caller_ns = 0;
  double machine_ns = 0;
};

Spent spend(Operation operation, long count, const char* path) {
  const Spent before = {.caller_ns = caller_ns(), .machine_ns = machine_ns()};
  repeat_or_exit(operation, count, path);
  const double machine_after_ns = machine_ns_once_quiet();
  return {caller_ns() - before.caller_ns, machine_after_ns - before.machine_ns};
}

// The difference between two lengths leaves out the pauses and the reading of the clocks.
void print_cost(Operation operation, long count, const char* path) {
  constexpr int kShortLoops = 4;
  const long few = count / 50;
  // The first fill the caches, and take what is left of the monitor's start.
  Spent shorter = spend(operation, few, path);
  for (int loop = 1; loop < kShortLoops; ++loop) {
    shorter = std::ranges::min(shorter, spend(operation, few, path), {}, &Spent::machine_ns);
  }
  const Spent longer = spend(operation, few + count, path);
  std::printf("%.1f %.1f %ld\n",
              (longer.caller_ns - shorter.caller_ns) / static_cast<double>(count),
              (longer.machine_ns - shorter.machine_ns) / static_cast<double>(count),
              (kShortLoops + 1) * few + count);
}

// A million instructions, and the few of the call, by which the clocks can be checked.
bool run_a_million_instructions(const char* /*path*/) {
#if defined(__x86_64__)
  int left = 500'000;
  asm volatile("1: dec %0; jnz 1b" : "+r"(left) : : "cc");
#endif
  return true;
}

}  // namespace
}  // namespace saker::bench

int main(int argc, char** argv) {
  namespace bench = saker::bench;
  for (int i = 1; i + 2 < argc; i += 3) {
    const std::string_view name = argv[i];
    const bench::Operation operation =
        name == "million" ? bench::run_a_million_instructions : bench::find_operation(name);
    if (operation == nullptr) {
      std::fprintf(stderr, "bench_counted_workload: no operation '%s'\n", argv[i]);
      return 2;
    }
    bench::print_cost(operation, std::strtol(argv[i + 1], nullptr, 10), argv[i + 2]);
  }
}

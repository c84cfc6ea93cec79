// bench_counted_workload [OPERATION COUNT PATH]...: for a guest whose clocks count instructions.
// Prints a line for each loop: the CPU time of one repeat in the caller, the same in the whole
// machine, and how many repeats it made in all.

#include <dirent.h>
#include <sys/resource.h>

#include <ctime>

#include "tests/bench/operations.h"

namespace saker::bench {
namespace {

double read_ns(clockid_t clock) {
  timespec time{};
  clock_gettime(clock, &time);
  return static_cast<double>(time.tv_sec) * 1e9 + static_cast<double>(time.tv_nsec);
}

double children_ns() {
  rusage usage{};
  getrusage(RUSAGE_CHILDREN, &usage);
  return static_cast<double>(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * 1e9 +
         static_cast<double>(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) * 1e3;
}

double caller_ns() { return read_ns(CLOCK_PROCESS_CPUTIME_ID) + children_ns(); }

// Every process with all its threads, the kernel's own among them. /proc/stat only samples.
double machine_ns() {
  double total_ns = children_ns();
  DIR* processes = opendir("/proc");
  if (processes == nullptr) std::exit(1);
  while (const dirent* entry = readdir(processes)) {
    const auto pid = static_cast<pid_t>(std::strtol(entry->d_name, nullptr, 10));
    clockid_t clock = 0;
    if (pid > 0 && clock_getcpuclockid(pid, &clock) == 0) total_ns += read_ns(clock);
  }
  closedir(processes);
  return total_ns;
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
  const long few = count / 20;
  spend(operation, few, path);  // fills the caches
  const Spent shorter = spend(operation, few, path);
  const Spent longer = spend(operation, few + count, path);
  std::printf(
      "%.1f %.1f %ld\n", (longer.caller_ns - shorter.caller_ns) / static_cast<double>(count),
      (longer.machine_ns - shorter.machine_ns) / static_cast<double>(count), 3 * few + count);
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
  using namespace saker::bench;
  for (int i = 1; i + 2 < argc; i += 3) {
    const std::string_view name = argv[i];
    const Operation operation =
        name == "million" ? run_a_million_instructions : find_operation(name);
    if (operation == nullptr) {
      std::fprintf(stderr, "bench_counted_workload: no operation '%s'\n", argv[i]);
      return 2;
    }
    print_cost(operation, std::strtol(argv[i + 1], nullptr, 10), argv[i + 2]);
  }
}

// bench_workload OPERATION COUNT [PATH]: repeats the operation, and prints the nanoseconds that
// the whole loop took.

#include <chrono>

#include "tests/bench/operations.h"

int main(int argc, char** argv) {
  namespace bench = saker::bench;
  const bench::Operation operation = argc >= 3 ? bench::find_operation(argv[1]) : nullptr;
  if (operation == nullptr) {
    std::fputs("usage: bench_workload open+close|getppid|fork+exec COUNT [PATH]\n", stderr);
    return 2;
  }
  const auto start = std::chrono::steady_clock::now();
  bench::repeat_or_exit(operation, std::strtol(argv[2], nullptr, 10), argv[3]);
  const std::chrono::nanoseconds elapsed = std::chrono::steady_clock::now() - start;
  std::printf("%ld\n", elapsed.count());
}

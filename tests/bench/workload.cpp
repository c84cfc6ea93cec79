// bench_workload OPERATION COUNT [PATH]: repeats the operation, and prints the nanoseconds that
// the whole loop took.

#include <fcntl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <string_view>

namespace {

using Operation = bool (*)(const char* path);

bool open_and_close(const char* path) { return close(open(path, O_RDONLY)) == 0; }

bool get_parent(const char* /*path*/) { return syscall(SYS_getppid) >= 0; }

bool fork_and_exec(const char* path) {
  const pid_t child = fork();
  if (child == 0) {
    execl(path, path, nullptr);
    _exit(127);
  }
  int status = -1;
  return waitpid(child, &status, 0) == child && status == 0;
}

Operation find_operation(std::string_view name) {
  if (name == "open+close") return open_and_close;
  if (name == "getppid") return get_parent;
  if (name == "fork+exec") return fork_and_exec;
  return nullptr;
}

}  // namespace

int main(int argc, char** argv) {
  const Operation operation = argc >= 3 ? find_operation(argv[1]) : nullptr;
  if (operation == nullptr) {
    std::fputs("usage: bench_workload open+close|getppid|fork+exec COUNT [PATH]\n", stderr);
    return 2;
  }
  const auto start = std::chrono::steady_clock::now();
  for (long left = std::strtol(argv[2], nullptr, 10); left > 0; --left) {
    if (!operation(argv[3])) {
      std::perror(argv[1]);
      return 1;
    }
  }
  const std::chrono::nanoseconds elapsed = std::chrono::steady_clock::now() - start;
  std::printf("%ld\n", elapsed.count());
}

#include "tests/bench/scaling/usage.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <cstdio>

#include "tests/support/locations.h"

namespace saker::bench {
namespace {

double seconds_in(timeval time) {
  return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_usec) / 1e6;
}

}  // namespace

Result<Usage> in_child(std::string_view what, const std::function<int()>& body) {
  static_cast<void>(std::fflush(stdout));
  const auto start = std::chrono::steady_clock::now();
  const pid_t pid = fork();
  if (pid == 0) _exit(body());
  int status = 0;
  rusage usage{};
  if (pid < 0 || wait4(pid, &status, 0, &usage) < 0 || status != 0) return fail("{} failed", what);
  const std::chrono::duration<double> wall = std::chrono::steady_clock::now() - start;
  return Usage{wall.count(), seconds_in(usage.ru_utime) + seconds_in(usage.ru_stime),
               static_cast<double>(usage.ru_maxrss) * 1024 / 1e6};
}

Result<Usage> usage_of_saker(std::vector<std::string> arguments) {
  std::string program = testing::saker_program();
  std::vector<char*> argv = {program.data()};
  for (std::string& word : arguments) argv.push_back(word.data());
  argv.push_back(nullptr);
  return in_child(arguments[0], [&] {
    dup2(open("/dev/null", O_WRONLY | O_CLOEXEC), STDOUT_FILENO);
    return execv(argv[0], argv.data());
  });
}

}  // namespace saker::bench

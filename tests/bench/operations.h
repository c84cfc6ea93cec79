#pragma once

#include <fcntl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <string_view>

// What the workloads repeat. They link nothing of Saker's, so that they start as cheaply as any
// small program.
namespace saker::bench {

using Operation = bool (*)(const char* path);

inline bool open_and_close(const char* path) { return close(open(path, O_RDONLY)) == 0; }

inline bool get_parent(const char* /*path*/) { return syscall(SYS_getppid) >= 0; }

inline bool fork_and_exec(const char* path) {
  const pid_t child = fork();
  if (child == 0) {
    execl(path, path, nullptr);
    _exit(127);
  }
  int status = -1;
  return waitpid(child, &status, 0) == child && status == 0;
}

inline Operation find_operation(std::string_view name) {
  if (name == "open+close") return open_and_close;
  if (name == "getppid") return get_parent;
  if (name == "fork+exec") return fork_and_exec;
  return nullptr;
}

inline void repeat_or_exit(Operation operation, long count, const char* path) {
  for (; count > 0; --count) {
    if (operation(path)) continue;
    std::perror(path);
    std::exit(1);
  }
}

}  // namespace saker::bench

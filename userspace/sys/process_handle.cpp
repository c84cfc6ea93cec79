#include "sys/process_handle.h"

#include <poll.h>
#include <sys/syscall.h>

#include "sys/files.h"

namespace saker {

std::optional<ProcessHandle> ProcessHandle::of_living(pid_t pid) {
  ProcessHandle process(UniqueFd(static_cast<int>(syscall(SYS_pidfd_open, pid, 0))));
  if (!process.pidfd_ || process.has_exited()) return {};
  return process;
}

bool ProcessHandle::has_exited() const {
  pollfd exited{.fd = fd(), .events = POLLIN};
  return poll(&exited, 1, 0) > 0;
}

bool ProcessHandle::send(int signal) const {
  return syscall(SYS_pidfd_send_signal, fd(), signal, nullptr, 0) == 0;
}

bool is_runnable(pid_t pid) {
  const std::string status = read_file(fmt::format("/proc/{}/stat", pid), 4096).value_or("");
  const size_t name_end = status.rfind(") ");  // the name may hold anything
  return name_end != std::string::npos &&
         std::string_view("TtZX").find(status[name_end + 2]) == std::string_view::npos;
}

}  // namespace saker

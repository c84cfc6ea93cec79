#include "sys/inheritance.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <string>

#include "sys/directory_entries.h"
#include "sys/handles.h"

namespace saker {
namespace {

std::vector<int> inherited_descriptors() {
  const UniqueFd table(open("/proc/self/fd", O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  std::vector<int> descriptors;
  for (const std::string& name : entry_names(table.get())) {
    const int fd = std::stoi(name);
    if (fcntl(fd, F_GETFD) == 0) descriptors.push_back(fd);
  }
  std::ranges::sort(descriptors);
  return descriptors;
}

}  // namespace

Inheritance Inheritance::capture() {
  Inheritance given;
  given.descriptors_ = inherited_descriptors();
  for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; ++stream) {
    if (fcntl(stream, F_GETFD) < 0) open("/dev/null", O_RDWR | O_CLOEXEC);
  }
  for (int resource = 0; resource < RLIM_NLIMITS; ++resource) {
    getrlimit(resource, &given.limits_[resource]);
  }
  given.umask_ = umask(0);
  umask(given.umask_);
  sigprocmask(SIG_BLOCK, nullptr, &given.blocked_signals_);
  sigemptyset(&given.ignored_signals_);
  for (int signal = 1; signal < NSIG; ++signal) {
    struct sigaction action{};
    if (sigaction(signal, nullptr, &action) == 0 && action.sa_handler == SIG_IGN) {
      sigaddset(&given.ignored_signals_, signal);
    }
  }
  return given;
}

bool Inheritance::has_descriptor(int fd) const {
  return std::ranges::binary_search(descriptors_, fd);
}

void Inheritance::restore_resources() const {
  // A library may have opened something without O_CLOEXEC.
  int first_of_ours = 0;
  for (const int fd : descriptors_) {
    if (fd > first_of_ours) close_range(first_of_ours, fd - 1, CLOSE_RANGE_CLOEXEC);
    first_of_ours = fd + 1;
  }
  close_range(first_of_ours, UINT_MAX, CLOSE_RANGE_CLOEXEC);
  for (int resource = 0; resource < RLIM_NLIMITS; ++resource) {
    setrlimit(resource, &limits_[resource]);
  }
  umask(umask_);
}

void Inheritance::restore_signals() const {
  // Setting a disposition can discard a pending signal, so those that are right are left alone.
  for (int signal = 1; signal < NSIG; ++signal) {
    struct sigaction action{};
    const sighandler_t wanted = ignores(signal) ? SIG_IGN : SIG_DFL;
    if (sigaction(signal, nullptr, &action) == 0 && action.sa_handler != wanted) {
      std::signal(signal, wanted);
    }
  }
  sigprocmask(SIG_SETMASK, &blocked_signals_, nullptr);
}

}  // namespace saker

#include "sys/own_namespaces.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <climits>

#include "sys/handles.h"

namespace saker {

Result<> join_cgroup_namespace_of_init() {
  const UniqueFd wanted(open("/proc/1/ns/cgroup", O_RDONLY | O_CLOEXEC));
  struct stat init{};
  struct stat own{};
  const bool differs = fstat(wanted.get(), &init) == 0 && stat("/proc/self/ns/cgroup", &own) == 0 &&
                       init.st_ino != own.st_ino;
  if (!differs || setns(wanted.get(), CLONE_NEWCGROUP) == 0) return {};
  const int code = errno;
  return fail_system(code, "cannot enter the host's cgroup namespace",
                     "give the container CAP_SYS_ADMIN");
}

Result<> use_hostname(std::string_view name) {
  const size_t size = std::min<size_t>(name.size(), HOST_NAME_MAX);
  if (unshare(CLONE_NEWUTS) == 0 && sethostname(name.data(), size) == 0) return {};
  const int code = errno;
  return fail_system(code, fmt::format("cannot take the hostname {}", name),
                     "that needs CAP_SYS_ADMIN, and leave to make a UTS namespace");
}

}  // namespace saker

// What a daemon in a container changes about its own view. A namespace belongs to a thread, so both
// must be called before the process has a second one.
#pragma once

#include <string_view>

#include "sys/result.h"

namespace saker {

// In a cgroup namespace of its own, which Kubernetes gives to any pod that is not privileged, the
// process would take its own cgroup for the host's root.
Result<> join_cgroup_namespace_of_init();

// Makes `uname` give this name, to this process alone. What passes the kernel's 64 bytes is cut.
Result<> use_hostname(std::string_view name);

}  // namespace saker

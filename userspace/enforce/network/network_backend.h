#pragma once

#include "enforce/backend.h"

namespace saker {

// Holds the IP clauses of network.allow and network.listen by hooks on the session's cgroup, and
// domains through a DNS proxy. Null for a policy that has neither list. It must be bound before the
// sensor opens the session, so that the sensor sees each packet after it.
Result<std::unique_ptr<Backend>> make_network_backend(const Confinement& confinement);

}  // namespace saker

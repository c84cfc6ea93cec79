#pragma once

#include <string>
#include <vector>

namespace saker {

// The resolved paths of the Unix sockets that exist now: those bound in this network namespace, and
// any others near the top of /run, where a container is given its host's.
std::vector<std::string> existing_socket_paths();

}  // namespace saker

#include "enforce/sandbox/outside_sockets.h"

#include <array>
#include <climits>
#include <cstdlib>
#include <sstream>

#include "enforce/sandbox/paths.h"
#include "sys/files.h"

namespace saker {
namespace {

constexpr size_t kMaxTableBytes = size_t{64} << 20;
constexpr int kLevelsBelowRun = 3;  // as far as /run/user/1000/bus

void add_sockets(const std::string& path, int levels, PathSet& sockets) {
  const auto status = status_of(path);
  if (status && S_ISSOCK(status->st_mode)) sockets.add(path);
  if (!status || !S_ISDIR(status->st_mode) || levels == 0) return;
  for (const std::string& name : names_in(path)) {
    add_sockets(path_in(path, name), levels - 1, sockets);
  }
}

}  // namespace

std::vector<std::string> existing_socket_paths() {
  PathSet sockets;
  add_sockets("/run", kLevelsBelowRun, sockets);
  std::istringstream lines(read_file("/proc/net/unix", kMaxTableBytes).value_or(""));
  std::array<char, PATH_MAX> resolved{};
  for (std::string line; std::getline(lines, line);) {
    const size_t gap = line.find(" /");
    if (gap != std::string::npos && realpath(line.c_str() + gap + 1, resolved.data()) != nullptr) {
      add_sockets(resolved.data(), 0, sockets);
    }
  }
  return sockets.roots();
}

}  // namespace saker

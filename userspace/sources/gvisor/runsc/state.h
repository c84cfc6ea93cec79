#pragma once

#include <sys/types.h>

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sources/sandbox/sandbox_source.h"
#include "sys/process_handle.h"

// What runsc itself, outside any sandbox, says of its containers. These read files, so they can
// wait.
namespace saker::gvisor {

struct SandboxName {
  std::string root;  // runsc's --root, without links
  std::string id;    // that of its first container
  auto operator<=>(const SandboxName&) const = default;
};

// The runsc that opens a connection hands it to one sandbox.
struct Caller {
  SandboxName sandbox;
  bool is_attaching = false;  // to a sandbox that already runs
};

// Of a process that waits for the answer to its handshake.
std::optional<Caller> identify_caller(pid_t pid);

struct ContainerState {
  SandboxOpening opening;
  uint32_t gofer_pid = 0;  // its root directory is the container's
  bool is_running = false;
  bool is_paused = false;
};

// Nothing unless runsc has that container in that sandbox. Any id is safe.
std::optional<ContainerState> read_container(const SandboxName& sandbox, const std::string& id);
// What is known without that file.
SandboxOpening bare_opening(const std::string& id);

std::vector<std::string> container_ids(const SandboxName& sandbox);

// Nothing if the pid is no longer that sandbox's.
std::optional<ProcessHandle> find_sentry(const SandboxName& sandbox, uint32_t pid);

// Running or not.
std::vector<SandboxName> sandboxes_in(const std::string& root);

}  // namespace saker::gvisor

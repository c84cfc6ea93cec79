#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sys/cgroup.h"
#include "sys/handles.h"
#include "tests/kernel/daemon/harness/test_daemon.h"

namespace saker::testing {

// The machine of someone who has just installed Saker: the user `dev` on the host `devbox`, with
// sudo, an empty home and one shell. It is the calling thread in namespaces of its own, which have
// only loopback and keep all changes to /etc, /home, /run and Saker's directories. Needs root.
class ReadersMachine {
 public:
  ReadersMachine();
  ReadersMachine(const ReadersMachine&) = delete;
  ReadersMachine& operator=(const ReadersMachine&) = delete;
  ~ReadersMachine();

  // Types the command into the shell, which keeps its directory, variables and `$?`.
  // `sudo saker daemon` instead starts a TestDaemon, and gives its log up to `ready`.
  CommandResult type(const std::string& command);
  // A relative path starts at the shell's directory. An absolute one is written as root.
  CommandResult write(const std::string& path, const std::string& text);

 private:
  // Takes the thread back to the namespaces in which it was made.
  struct WayBack {
    WayBack();
    ~WayBack();
    std::vector<UniqueFd> namespaces;
  };

  WayBack way_back_;
  TestDaemon daemon_;
  Cgroup shell_cgroup_;
  std::optional<RunningProgram> shell_;
};

}  // namespace saker::testing

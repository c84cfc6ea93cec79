#pragma once

#include <sys/resource.h>
#include <sys/types.h>

#include <array>
#include <csignal>
#include <vector>

namespace saker {

// What this process was given by its parent, to be handed on unchanged to a child.
class Inheritance {
 public:
  // Call it before anything is opened or changed. A closed standard stream is then filled with
  // /dev/null, so that no file of ours takes its number; a child still finds it closed.
  static Inheritance capture();

  bool ignores(int signal) const { return sigismember(&ignored_signals_, signal) == 1; }
  bool has_descriptor(int fd) const;

  // For a child between fork and exec: both make only async-signal-safe calls.
  void restore_resources() const;
  void restore_signals() const;

 private:
  std::vector<int> descriptors_;  // sorted
  std::array<rlimit, RLIM_NLIMITS> limits_{};
  mode_t umask_ = 0;
  sigset_t blocked_signals_{};
  sigset_t ignored_signals_{};
};

}  // namespace saker

#pragma once

#include <sys/types.h>
#include <termios.h>

#include <optional>

#include "sys/handles.h"

namespace saker {

// This process's controlling terminal. Without one, each method does nothing. SIGTTOU must be
// blocked, or a change made from the background stops the process.
class Terminal {
 public:
  Terminal();

  bool exists() const { return static_cast<bool>(device_); }
  pid_t foreground_group() const;  // -1 without a terminal
  bool is_ours() const { return foreground_group() == getpgrp(); }
  void give_to(pid_t group) const;

  std::optional<termios> modes() const;
  void set_modes(const std::optional<termios>& modes) const;

 private:
  UniqueFd device_;
};

}  // namespace saker

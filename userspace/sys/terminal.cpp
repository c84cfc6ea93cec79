#include "sys/terminal.h"

#include <fcntl.h>

namespace saker {

Terminal::Terminal() : device_(open("/dev/tty", O_RDWR | O_NONBLOCK | O_CLOEXEC)) {}

pid_t Terminal::foreground_group() const { return tcgetpgrp(device_.get()); }

void Terminal::give_to(pid_t group) const { tcsetpgrp(device_.get(), group); }

std::optional<termios> Terminal::modes() const {
  termios current{};
  if (tcgetattr(device_.get(), &current) != 0) return {};
  return current;
}

void Terminal::set_modes(const std::optional<termios>& modes) const {
  // Waiting for output to drain could wait for ever.
  if (modes) tcsetattr(device_.get(), TCSANOW, &*modes);
}

}  // namespace saker

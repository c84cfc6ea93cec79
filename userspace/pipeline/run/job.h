#pragma once

#include <sys/types.h>

#include <optional>
#include <span>

#include "sys/signal_queue.h"
#include "sys/terminal.h"

namespace saker {

// Makes Saker and the command one job in the eyes of the calling shell. They start in one process
// group, but a command such as an interactive shell or `timeout` makes a group of its own.
class Job {
 public:
  // Notes the terminal's state, so make it before the command starts.
  Job();

  // The command is our child, so its pid is safe to use until it has been waited for.
  void adopt(pid_t command) { command_ = command; }

  bool has_terminal() const { return terminal_.exists(); }

  // Sends on a signal that we received, unless the terminal has given it to the command as well.
  void pass_on(const Signal& signal) const;

  // For a command stopped for using the terminal from its own group: if the job is in the
  // foreground, gives it the terminal and continues it.
  bool lend_terminal() const;

  // Whether any of these is in the command's group and has yet to stop.
  bool is_still_stopping(std::span<const pid_t> processes) const;

  // Stops this process as the command was stopped, and returns whether it did and was continued.
  // It does not stop when no shell could continue it.
  bool stop_like(int signal);
  void continue_command() const;

  // Makes Ctrl-C reach us while the session is frozen, whoever in it had the terminal and however
  // it was set.
  void borrow_terminal(std::span<const pid_t> processes);
  void return_terminal();

  // Tidies up after processes that died while they had the terminal.
  void reclaim_terminal() const;
  void restore_terminal_modes() const;

 private:
  struct Loan {
    pid_t group = 0;
    std::optional<termios> modes;
  };

  bool command_leads_a_group() const { return getpgid(command_) == command_; }

  Terminal terminal_;
  bool is_in_foreground_;  // when the shell last started or continued us
  std::optional<termios> shell_modes_;
  std::optional<Loan> loan_;
  pid_t command_ = 0;
};

}  // namespace saker

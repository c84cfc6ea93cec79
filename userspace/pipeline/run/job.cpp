#include "pipeline/run/job.h"

#include <algorithm>
#include <csignal>

#include "sys/process_handle.h"

namespace saker {

Job::Job() : is_in_foreground_(terminal_.is_ours()) {
  if (is_in_foreground_) shell_modes_ = terminal_.modes();
}

void Job::pass_on(const Signal& signal) const {
  if (signal.code != SI_KERNEL) {
    kill(command_, signal.number);
    return;
  }
  // The kernel tells only the session's leader of a hang-up.
  const bool is_hang_up =
      (signal.number == SIGHUP || signal.number == SIGCONT) && getsid(0) == getpid();
  const bool is_for_the_foreground = signal.number == SIGINT || signal.number == SIGQUIT ||
                                     signal.number == SIGTSTP || signal.number == SIGWINCH ||
                                     signal.number == SIGHUP;
  if (command_leads_a_group()) {
    if (is_hang_up || is_for_the_foreground) killpg(command_, signal.number);
  } else if (is_hang_up) {
    kill(command_, signal.number);
  }
}

bool Job::lend_terminal() const {
  if (!command_leads_a_group() || !terminal_.is_ours()) return false;
  terminal_.give_to(command_);
  continue_command();
  return true;
}

bool Job::is_still_stopping(std::span<const pid_t> processes) const {
  const pid_t group = getpgid(command_);
  return std::ranges::any_of(
      processes, [group](pid_t pid) { return getpgid(pid) == group && is_runnable(pid); });
}

bool Job::stop_like(int signal) {
  const bool command_had_terminal = terminal_.foreground_group() == command_;
  // The kernel discards SIGTSTP in an orphaned group, where SIGSTOP would stop us for ever.
  suffer(signal == SIGSTOP ? SIGTSTP : signal);
  if (!take_pending(SIGCONT)) return false;
  is_in_foreground_ = terminal_.is_ours();
  if (is_in_foreground_ && command_had_terminal) terminal_.give_to(command_);
  return true;
}

void Job::continue_command() const {
  // A parent such as sudo may have continued only us, and the terminal stopped the whole group.
  killpg(getpgid(command_), SIGCONT);
  take_pending(SIGCONT);
}

void Job::borrow_terminal(std::span<const pid_t> processes) {
  const pid_t group = terminal_.foreground_group();
  const auto is_in_group = [group](pid_t pid) { return getpgid(pid) == group; };
  if (!has_terminal() || !(terminal_.is_ours() || std::ranges::any_of(processes, is_in_group))) {
    return;
  }
  loan_ = Loan{.group = group, .modes = terminal_.modes()};
  std::optional<termios> modes = shell_modes_ ? shell_modes_ : loan_->modes;
  if (modes) modes->c_lflag |= ISIG;
  terminal_.give_to(getpgrp());
  terminal_.set_modes(modes);
}

void Job::return_terminal() {
  if (loan_ && terminal_.is_ours()) {
    terminal_.set_modes(loan_->modes);
    terminal_.give_to(loan_->group);
  }
  loan_.reset();
}

void Job::reclaim_terminal() const {
  if (is_in_foreground_ && !terminal_.is_ours() &&
      !ProcessHandle::of_living(terminal_.foreground_group())) {
    terminal_.give_to(getpgrp());
  }
}

void Job::restore_terminal_modes() const {
  if (terminal_.is_ours()) terminal_.set_modes(shell_modes_);
}

}  // namespace saker

#include "pipeline/run/supervisor.h"

#include <poll.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <utility>

#include "sys/files.h"
#include "sys/spawn.h"
#include "sys/time_slice.h"

namespace saker {
namespace {

using std::chrono::milliseconds;

constexpr milliseconds kHousekeepingInterval{100};
constexpr milliseconds kShortWait{5};  // between looks at something that gives no notice
constexpr milliseconds kLingerWait{20};
constexpr milliseconds kDrainPatience{2000};
constexpr milliseconds kKillPatience{10000};
// For the command's children to tidy the terminal and stop, before they are frozen.
constexpr milliseconds kStopGrace{500};

bool asks_to_end(int signal) {
  return signal == SIGINT || signal == SIGTERM || signal == SIGHUP || signal == SIGQUIT;
}

bool was_sent_by_a_process(const Signal& signal) {
  return signal.code == SI_USER || signal.code == SI_QUEUE || signal.code == SI_TKILL;
}

bool is_sudo(pid_t pid) { return read_file(fmt::format("/proc/{}/comm", pid), 64) == "sudo\n"; }

}  // namespace

Supervisor::Supervisor(const Parts& parts)
    : parts_(parts), control_(parts.session, parts.cgroup, parts.source, parts.engine.tracker()) {
  if (parts.options.mode == Mode::kEnforce) parts.engine.set_responder(this);
  if (parts.options.overload == Overload::kPause) {
    overload_guard_.emplace().add(control_.freezer(),
                                  [this] { return parts_.source.backlog(parts_.session); });
  }
}

Supervisor::~Supervisor() { parts_.engine.set_responder(nullptr); }

RunSummary Supervisor::watch(pid_t command) {
  const Clock::time_point start = Clock::now();
  command_ = command;
  job_.adopt(command);
  ask_for_short_time_slices();  // not sooner, or the command would have them too
  while (!has_exited_) {
    take_turn(stop_signal_ != 0 && !is_held() ? kShortWait : kHousekeepingInterval);
    follow_command_stop();
  }
  summary_.duration = Clock::now() - start;
  linger();
  summary_.session_was_killed = control_.was_killed();
  kill_leftovers();
  summary_.processes_killed = control_.processes_killed();
  if (overload_guard_) overload_guard_->stop();
  record_pauses();
  report_cgroup_limits();
  record_output_findings();

  job_.reclaim_terminal();
  // A shell does this for a job that dies of a signal, but it will see us exit.
  if (control_.was_killed() || summary_.processes_killed > 0 || summary_.freezes > 0 ||
      (summary_.fatal_signal != 0 && isatty(STDOUT_FILENO) != 0)) {
    job_.restore_terminal_modes();
  }
  return summary_;
}

bool Supervisor::carry_out(Action action, const Observation& cause) {
  switch (action) {
    case Action::kAlert:
      return true;
    case Action::kDeny:
      return false;  // the call has already returned
    case Action::kKill:
      return cause.process != nullptr && control_.kill(*cause.process);
    case Action::kKillSession:
      return control_.kill_session();
    case Action::kFreeze:
      return hold();
  }
  return false;
}

void Supervisor::take_turn(milliseconds longest_wait) {
  const milliseconds wait = std::min(parts_.source.drain(parts_.intake), longest_wait);
  announce_hold();
  if (Clock::now() >= next_housekeeping_) keep_house();
  std::array<pollfd, 2> inputs = {{{.fd = parts_.signals.fd(), .events = POLLIN},
                                   {.fd = parts_.source.wake_fd(), .events = POLLIN}}};
  if (poll(inputs.data(), inputs.size(), static_cast<int>(wait.count())) <= 0) return;
  // A bounded number, so that a storm of signals cannot keep us from the ring.
  for (int taken = 0; inputs[0].revents != 0 && taken < NSIG; ++taken) {
    const std::optional<Signal> signal = parts_.signals.next();
    if (!signal) break;
    on_signal(*signal);
  }
}

void Supervisor::keep_house() {
  next_housekeeping_ = Clock::now() + kHousekeepingInterval;
  record_pauses();
  report_cgroup_limits();
  record_output_findings();
  if (std::optional<Finding> overdue = parts_.limits.check_time()) {
    parts_.engine.report(parts_.session, std::move(*overdue));
  }
  if (is_held()) control_.stop_strays();
  if (const Result<> written = parts_.engine.tick(); !written && !trail_has_failed_) {
    trail_has_failed_ = true;
    parts_.reporter.insist(written.error().message + "; the rules still apply");
  }
}

void Supervisor::record_pauses() {
  const Pauses pauses =
      overload_guard_ ? overload_guard_->take_pauses(control_.freezer()) : Pauses{};
  if (pauses.count == 0) return;
  parts_.source.inject({.type = EventType::kOverload,
                        .session = parts_.session,
                        .args = {static_cast<int64_t>(pauses.count), pauses.duration.count()}},
                       parts_.engine);
}

void Supervisor::report_cgroup_limits() {
  for (Finding& finding : parts_.limits.check_cgroup()) {
    parts_.engine.report(parts_.session, std::move(finding));
  }
}

void Supervisor::record_output_findings() {
  for (const Finding& finding : parts_.outputs.take_findings()) {
    parts_.engine.record(parts_.session, finding);
  }
}

void Supervisor::drain_all() {
  const Clock::time_point deadline = Clock::now() + kDrainPatience;
  while (parts_.source.drain(parts_.intake).count() == 0 && Clock::now() < deadline) {
  }
}

// Any child, because as a container's first process we inherit the orphans.
void Supervisor::reap() {
  int status = 0;
  for (pid_t pid = 0; (pid = waitpid(-1, &status, WNOHANG | WUNTRACED | WCONTINUED)) > 0;) {
    if (pid != command_ || has_exited_) continue;
    stop_signal_ = WIFSTOPPED(status) ? WSTOPSIG(status) : 0;
    stopped_at_ = Clock::now();
    if (WIFSTOPPED(status) || WIFCONTINUED(status)) continue;
    has_exited_ = true;
    summary_.fatal_signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    summary_.exit_status = shell_status(status);
  }
}

void Supervisor::on_signal(const Signal& signal) {
  const int number = signal.number;
  if (number == SIGCHLD) return reap();
  if (number == SIGCONT && is_held()) return resume_if_allowed(signal);
  // The kernel sends SIGPIPE and SIGXFSZ in our own name.
  if (signal.code != SI_KERNEL && (!was_sent_by_a_process(signal) || signal.sender == getpid() ||
                                   is_from_the_workload(signal))) {
    return;
  }
  if (number == SIGINT && signal.code == SI_KERNEL) saw_ctrl_c_ = true;
  if (asks_to_end(number) && !parts_.inheritance.ignores(number)) {
    if (is_held()) return end_session();
    if (has_exited_) was_asked_to_end_ = true;
  }
  if (number == SIGTSTP && is_held()) {
    has_stopped_while_held_ = true;
    return suffer(SIGTSTP);
  }
  if (number == SIGTSTP || number == SIGCONT) was_asked_to_stop_ = number == SIGTSTP;
  if (!has_exited_) job_.pass_on(signal);
}

bool Supervisor::is_from_the_workload(const Signal& signal) const {
  const std::optional<ProcessHandle> sender = ProcessHandle::of_living(signal.sender);
  return sender && control_.is_member(*sender);
}

bool Supervisor::hold() {
  if (is_held()) return true;
  if (!control_.freeze(FreezeReason::kRule)) return false;
  // Any process of the login session may send us SIGCONT, so one from before the workload stood
  // still proves nothing.
  take_pending(SIGCONT);
  ++summary_.freezes;
  hold_is_announced_ = has_stopped_while_held_ = has_refused_to_resume_ = false;
  return true;
}

void Supervisor::announce_hold() {
  if (hold_is_announced_ || !is_held()) return;
  hold_is_announced_ = true;
  job_.borrow_terminal(control_.living_processes());
  parts_.reporter.insist(
      fmt::format("the session is frozen; resume it with `sudo kill -CONT {0}`, or end it with "
                  "Ctrl-C or `sudo kill {0}`",
                  getpid()));
}

bool Supervisor::is_from_the_operator(const Signal& signal) const {
  if (signal.code != SI_USER) return false;
  // The workload can send sudo a SIGCONT to relay, and that may reach us after the freeze.
  if (!has_stopped_while_held_ && is_sudo(signal.sender)) return false;
  const std::optional<ProcessHandle> sender = ProcessHandle::of_living(signal.sender);
  if (sender) return !control_.is_member(*sender);
  // A sender such as /bin/kill is gone before it can be checked. The freezer vouches for it, unless
  // the session has strays, which can slip out of their stop.
  return signal.sender_uid == 0 || !control_.has_stopped_strays();
}

void Supervisor::resume_if_allowed(const Signal& signal) {
  if (!is_from_the_operator(signal)) {
    if (!std::exchange(has_refused_to_resume_, true)) {
      parts_.reporter.note("ignored a SIGCONT that the workload could have caused");
    }
    return;
  }
  job_.return_terminal();
  control_.thaw(FreezeReason::kRule);
  parts_.reporter.note("the session is running again");
}

void Supervisor::end_session() {
  control_.kill_session();
  control_.thaw(FreezeReason::kRule);
}

void Supervisor::follow_command_stop() {
  if (stop_signal_ == 0 || is_held()) return;
  const bool wants_terminal = stop_signal_ == SIGTTIN || stop_signal_ == SIGTTOU;
  // Without a terminal there is no shell to tell, and whoever stopped it will continue it.
  if ((!job_.has_terminal() && !was_asked_to_stop_) || (wants_terminal && job_.lend_terminal())) {
    stop_signal_ = 0;
  } else if (Clock::now() > stopped_at_ + kStopGrace ||
             !job_.is_still_stopping(control_.living_processes())) {
    stop_with_command();
  }
}

// Nobody reads the ring while we are stopped, so the rest of the session is frozen meanwhile.
void Supervisor::stop_with_command() {
  control_.freeze(FreezeReason::kJobStopped);
  drain_all();
  keep_house();
  parts_.reporter.flush(kHousekeepingInterval);
  reap();
  if (stop_signal_ != 0 && !is_held()) {
    const int signal = stop_signal_;
    const bool was_continued = job_.stop_like(signal);
    reap();
    if (stop_signal_ != 0 && (was_continued || signal == SIGTSTP)) job_.continue_command();
    stop_signal_ = 0;
    was_asked_to_stop_ = false;
  }
  control_.thaw(FreezeReason::kJobStopped);
}

// Unread events may tell of a stray.
bool Supervisor::session_is_over() {
  if (!control_.is_empty()) return false;
  drain_all();
  return control_.is_empty();
}

void Supervisor::linger() {
  const Clock::time_point start = Clock::now();
  while (!control_.was_killed() && !was_asked_to_end_ && !session_is_over() &&
         Clock::now() - start < parts_.options.linger) {
    take_turn(Clock::now() - start < kLingerWait ? milliseconds(1) : kLingerWait);
  }
}

void Supervisor::kill_leftovers() {
  if (session_is_over()) return;
  if (!control_.was_killed()) summary_.leftovers_killed = control_.living_processes().size();
  const Clock::time_point deadline = Clock::now() + kKillPatience;
  do {
    end_session();
    take_turn(kShortWait);
  } while (!session_is_over() && Clock::now() < deadline);
}

}  // namespace saker

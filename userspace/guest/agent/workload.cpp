#include "guest/agent/workload.h"

#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <algorithm>

#include "enforce/sandbox/syscall_filter.h"
#include "sys/log.h"

namespace saker::guest {
namespace {

constexpr const char* kInitPath =
    "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

std::vector<std::string> command_environment(const std::optional<Account>& account) {
  std::vector<std::string> environment = current_environment();
  std::erase_if(environment, [](const std::string& entry) {
    return entry.starts_with("NOTIFY_SOCKET=") || entry.starts_with("WATCHDOG_");
  });
  if (std::ranges::none_of(environment,
                           [](const auto& each) { return each.starts_with("PATH="); })) {
    environment.emplace_back(kInitPath);
  }
  return account ? environment_for(*account, std::move(environment)) : environment;
}

}  // namespace

Workload::Workload(const Settings& settings, std::optional<Account> account,
                   Inheritance inheritance)
    : settings_(settings), account_(std::move(account)), inheritance_(std::move(inheritance)) {}

Result<pid_t> Workload::start(const Cgroup& cgroup, const std::optional<Policy>& filtered_calls) {
  std::optional<SyscallFilter> filter;
  if (filtered_calls) {
    const Confinement confinement{.policy = *filtered_calls, .uid = account_ ? account_->uid : 0};
    SAKER_LET(compiled, SyscallFilter::compile(confinement, DeniedSyscalls::kRefuse));
    filter = std::move(compiled);
  }
  const Launch launch{.command = settings_.command,
                      .environment = command_environment(account_),
                      .account = account_,
                      .prepare_as_root =
                          [&filter, takes_console = getpid() == 1] {
                            if (takes_console && setsid() > 0) ioctl(STDIN_FILENO, TIOCSCTTY, 0);
                            return filter ? filter->enter() : ChildFailure();
                          },
                      .prepare_as_user =
                          [] {
                            prctl(PR_SET_PDEATHSIG, 0);
                            return ChildFailure();
                          }};
  SAKER_LET(child, Child::spawn(launch, cgroup, inheritance_));
  const pid_t pid = child.pid();
  child_ = std::move(child);
  process_ = ProcessHandle::of_living(pid);
  return pid;
}

void Workload::adopt(pid_t pid, const Cgroup& cgroup) {
  is_adopted_ = true;
  process_ = ProcessHandle::of_living(pid);
  if (!std::ranges::binary_search(cgroup.processes(), pid)) process_.reset();
}

void Workload::send(int signal) const {
  if (process_) process_->send(signal);
}

bool Workload::reap() {
  int status = 0;
  for (pid_t pid = 0; (pid = waitpid(-1, &status, WNOHANG)) > 0;) {
    if (!child_ || pid != child_->pid() || exit_status_) continue;
    exit_status_ = shell_status(status);
    process_.reset();
    if (const std::optional<Error> failure = child_->start_failure()) {
      log::error("{}", failure->message);
    }
  }
  if (!is_adopted_) return exit_status_.has_value();
  if (process_ && process_->has_exited()) process_.reset();
  return !process_;
}

}  // namespace saker::guest

#include "sys/signal_queue.h"

#include <sys/signalfd.h>

#include <csignal>

namespace saker {
namespace {

sigset_t only(int signal) {
  sigset_t set;
  sigemptyset(&set);
  sigaddset(&set, signal);
  return set;
}

}  // namespace

Result<SignalQueue> SignalQueue::open() {
  sigset_t queued;
  sigfillset(&queued);
  for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL}) sigdelset(&queued, fault);
  UniqueFd queue(signalfd(-1, &queued, SFD_CLOEXEC | SFD_NONBLOCK));
  if (!queue) return fail_system(errno, "cannot create a signalfd");
  pthread_sigmask(SIG_BLOCK, &queued, nullptr);
  std::signal(SIGCHLD, SIG_DFL);  // while it is ignored, exit statuses are thrown away
  return SignalQueue(std::move(queue));
}

std::optional<Signal> SignalQueue::next() {
  signalfd_siginfo info{};
  if (read(fd(), &info, sizeof info) != sizeof info) return {};
  return Signal{.number = static_cast<int>(info.ssi_signo),
                .code = info.ssi_code,
                .sender = static_cast<pid_t>(info.ssi_pid),
                .sender_uid = info.ssi_uid};
}

bool take_pending(int signal) {
  const sigset_t set = only(signal);
  const timespec no_wait{};
  return sigtimedwait(&set, nullptr, &no_wait) == signal;
}

void suffer(int signal) {
  const sigset_t set = only(signal);
  std::signal(signal, SIG_DFL);
  raise(signal);
  pthread_sigmask(SIG_UNBLOCK, &set, nullptr);
  pthread_sigmask(SIG_BLOCK, &set, nullptr);
}

}  // namespace saker

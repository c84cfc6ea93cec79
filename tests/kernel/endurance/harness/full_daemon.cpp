#include "tests/kernel/endurance/harness/full_daemon.h"

#include <fcntl.h>
#include <linux/sched.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>
#include <stdexcept>

#include "tests/bench/everything_on.h"

namespace saker::testing {
namespace {

using Words = TestDaemon::Words;

std::vector<char*> pointers_to(const Words& words) {
  std::vector<char*> pointers(words.size() + 1);
  for (size_t i = 0; i < words.size(); ++i) pointers[i] = const_cast<char*>(words[i].c_str());
  return pointers;
}

// About a kilobyte.
Words container_environment(const std::string& name, const std::string& home) {
  Words variables = {"PATH=/usr/local/bin:/usr/bin:/bin", "HOSTNAME=" + name, "HOME=" + home};
  for (int i = 0; i < 20; ++i) {
    variables.push_back(fmt::format("SERVICE_{0}_PORT_443_TCP=tcp://192.0.2.{0}:443", 100 + i));
  }
  return variables;
}

void await_metrics(const Words& lines) {
  std::string page;
  const auto is_shown = [&](const std::string& line) { return has(page, '\n' + line + '\n'); };
  const auto are_all_shown = [&] {
    page = http("/metrics");
    return std::ranges::all_of(lines, is_shown);
  };
  if (in_time(are_all_shown)) return;
  throw std::runtime_error(
      fmt::format("never saw {} in:\n{}", *std::ranges::find_if_not(lines, is_shown), page));
}

std::string table_line(const char* table, size_t entries) {
  return fmt::format("saker_table_entries{{table=\"{}\"}} {}", table, entries);
}

}  // namespace

std::string endurance_workload() { return ENDURANCE_WORKLOAD; }

Words all_rules_flags() { return bench::rule_flags(bench::all_rules()); }

void FullDaemon::start_full(const Words& flags) {
  Words all = all_rules_flags();
  all.insert(all.end(), {"-o", std::string("metrics.address=") + kMetricsAddress});
  all.insert(all.end(), flags.begin(), flags.end());
  start(all);
}

pid_t FullDaemon::launch(const std::string& name, const Words& argv) const {
  const UniqueFd directory(open(child(name).c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  const Words environment = container_environment(name, work().path());
  const std::vector<char*> words = pointers_to(argv);
  const std::vector<char*> variables = pointers_to(environment);
  clone_args arguments{.flags = CLONE_INTO_CGROUP | CLONE_VFORK,
                       .exit_signal = SIGCHLD,
                       .cgroup = static_cast<uint64_t>(directory.get())};
  const auto pid = static_cast<pid_t>(syscall(SYS_clone3, &arguments, sizeof(arguments)));
  if (pid < 0) throw std::system_error(errno, std::generic_category(), "cannot start " + name);
  if (pid != 0) return pid;
  execve(words[0], words.data(), variables.data());
  _exit(127);
}

void FullDaemon::come_and_go(const std::string& name, const Words& argv) const {
  int status = -1;
  waitpid(launch(name, argv), &status, 0);
  rmdir(child(name).c_str());
  if (status != 0) throw std::runtime_error(fmt::format("{} ended with {:#x}", name, status));
}

void FullDaemon::await_sessions(size_t sessions, size_t live) const {
  await_metrics({fmt::format("saker_sessions_total {}", sessions), table_line("sessions", live),
                 table_line("admissions", live), table_line("process_trees", live)});
}

void FullDaemon::await_rest(size_t sessions, size_t live) const {
  await_sessions(sessions, live);
  await_metrics({table_line("agenda", 0), "saker_trail_lag_seconds 0"});
}

}  // namespace saker::testing

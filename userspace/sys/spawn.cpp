#include "sys/spawn.h"

#include <fcntl.h>
#include <linux/sched.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <string_view>

namespace saker {
namespace {

constexpr std::string_view kDefaultPath = "/usr/local/bin:/usr/bin:/bin";
constexpr const char* kShell = "/bin/sh";

enum class Step : int { kJoinCgroup, kPrepare, kBecomeUser, kFind, kFindInterpreter, kExecute };

struct Report {
  Step step{};
  int code = 0;
  const char* what = nullptr;  // for kPrepare: a literal, so the parent has it at the same address
};

std::vector<std::string> candidate_files(const Launch& launch) {
  const std::string& program = launch.command.front();
  if (program.empty()) return {};
  if (program.find('/') != std::string::npos) return {program};
  const auto variable = std::ranges::find_if(
      launch.environment, [](const std::string& entry) { return entry.starts_with("PATH="); });
  const std::string_view path =
      variable == launch.environment.end() ? kDefaultPath : std::string_view(*variable).substr(5);
  std::vector<std::string> files;
  for (size_t start = 0; start <= path.size();) {
    const std::string_view directory = path.substr(start, path.find(':', start) - start);
    files.push_back(fmt::format("{}/{}", directory.empty() ? "." : directory, program));
    start += directory.size() + 1;
  }
  return files;
}

std::vector<char*> pointers_to(const std::vector<std::string>& words) {
  std::vector<char*> pointers;
  pointers.reserve(words.size() + 1);
  for (const std::string& word : words) pointers.push_back(const_cast<char*>(word.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

// The C library's wrappers would signal the parent's other threads, which the child does not have.
bool become(const Account& account) {
  return syscall(SYS_setgroups, account.groups.size(), account.groups.data()) == 0 &&
         syscall(SYS_setresgid, account.gid, account.gid, account.gid) == 0 &&
         syscall(SYS_setresuid, account.uid, account.uid, account.uid) == 0;
}

bool starts_as_text(const char* file) {
  std::array<char, 128> start;
  const UniqueFd input(open(file, O_RDONLY | O_CLOEXEC));
  const ssize_t count = read(input.get(), start.data(), start.size());
  if (count < 0) return false;
  const std::string_view text(start.data(), count);
  return text.substr(0, text.find('\n')).find('\0') == std::string_view::npos;
}

// All that the child needs, built beforehand: it is a copy of one thread and must not allocate.
class ExecPlan {
 public:
  explicit ExecPlan(const Launch& launch)
      : is_search_(launch.command.front().find('/') == std::string::npos),
        files_(candidate_files(launch)),
        arguments_(pointers_to(launch.command)),
        shell_arguments_(arguments_),
        environment_(pointers_to(launch.environment)) {
    shell_arguments_.insert(shell_arguments_.begin(), const_cast<char*>(kShell));
  }

  // Unlike execvp, and like a shell, it takes an unreadable PATH directory for an empty one, and
  // does not hand a foreign binary to /bin/sh.
  Report execute() {
    Report failure{.step = Step::kFind, .code = ENOENT};
    for (std::string& file : files_) {
      struct stat status{};
      const bool exists = stat(file.c_str(), &status) == 0;
      if (is_search_ && (!exists || S_ISDIR(status.st_mode))) continue;
      if (S_ISDIR(status.st_mode)) return {.step = Step::kExecute, .code = EISDIR};
      execve(file.c_str(), arguments_.data(), environment_.data());
      failure = {.step = Step::kExecute, .code = errno};
      if (failure.code == ENOENT) failure.step = exists ? Step::kFindInterpreter : Step::kFind;
      if (failure.code == ENOEXEC && starts_as_text(file.c_str())) {
        shell_arguments_[1] = file.data();
        execve(kShell, shell_arguments_.data(), environment_.data());
      }
      if (failure.code != EACCES) break;
    }
    return failure;
  }

 private:
  bool is_search_;
  std::vector<std::string> files_;
  std::vector<char*> arguments_;
  std::vector<char*> shell_arguments_;
  std::vector<char*> environment_;
};

[[noreturn]] void give_up(int report_fd, Report report) {
  [[maybe_unused]] const ssize_t written = write(report_fd, &report, sizeof report);
  if (report.step == Step::kFind || report.step == Step::kFindInterpreter) _exit(kExitNotFound);
  _exit(report.step == Step::kExecute ? kExitCannotExecute : kExitOwnFailure);
}

void prepare(const std::function<ChildFailure()>& step, int report_fd) {
  const ChildFailure failure = step ? step() : ChildFailure();
  if (failure.what == nullptr) return;
  give_up(report_fd, {.step = Step::kPrepare, .code = failure.code, .what = failure.what});
}

pid_t fork_into(const Cgroup& cgroup, int report_fd) {
  clone_args arguments{.flags = CLONE_INTO_CGROUP,
                       .exit_signal = SIGCHLD,
                       .cgroup = static_cast<uint64_t>(cgroup.fd())};
  auto pid = static_cast<pid_t>(syscall(SYS_clone3, &arguments, sizeof arguments));
  if (pid >= 0 || errno != ENOSYS) return pid;
  // Container runtimes refuse clone3. Joining afterwards is slower: it waits for RCU.
  pid = fork();
  if (pid == 0 && write(openat(cgroup.fd(), "cgroup.procs", O_WRONLY | O_CLOEXEC), "0", 1) < 0) {
    give_up(report_fd, {.step = Step::kJoinCgroup, .code = errno});
  }
  return pid;
}

}  // namespace

int shell_status(int wait_status) {
  return WIFSIGNALED(wait_status) ? kExitSignalBase + WTERMSIG(wait_status)
                                  : WEXITSTATUS(wait_status);
}

Result<Child> Child::spawn(const Launch& launch, const Cgroup& cgroup,
                           const Inheritance& inheritance) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC | O_NONBLOCK) != 0) {
    return fail_system(errno, "cannot create a pipe");
  }
  UniqueFd report_reader(ends[0]);
  const UniqueFd report_writer(ends[1]);
  ExecPlan plan(launch);
  const pid_t parent = getpid();
  const pid_t pid = fork_into(cgroup, report_writer.get());
  if (pid < 0) {
    const int code = errno;
    return fail_system(code, "cannot start a process in " + cgroup.path());
  }
  if (pid > 0) return Child(pid, launch.command.front(), std::move(report_reader));

  prepare(launch.prepare_as_root, report_writer.get());
  inheritance.restore_resources();
  if (launch.account && !become(*launch.account)) {
    give_up(report_writer.get(), {.step = Step::kBecomeUser, .code = errno});
  }
  prctl(PR_SET_PDEATHSIG, SIGKILL);  // a change of user would clear it
  if (getppid() != parent) _exit(kExitOwnFailure);
  prepare(launch.prepare_as_user, report_writer.get());
  inheritance.restore_signals();
  give_up(report_writer.get(), plan.execute());
}

std::optional<Error> Child::start_failure() const {
  Report report;
  if (read(report_.get(), &report, sizeof report) != sizeof report) return {};
  switch (report.step) {
    case Step::kJoinCgroup:
      return fail_system(report.code, "cannot join the session's cgroup").value();
    case Step::kPrepare:
      return fail_system(report.code, report.what, "see `saker policy explain`").value();
    case Step::kBecomeUser:
      return fail_system(report.code, "cannot become the command's user",
                         "Saker needs CAP_SETUID and CAP_SETGID")
          .value();
    case Step::kFind:
      return fail("{}: command not found; check its name, or give its full path (sudo resets PATH)",
                  program_)
          .value();
    case Step::kFindInterpreter:
      return fail("cannot run {}: its interpreter does not exist; check its #! line", program_)
          .value();
    case Step::kExecute:
      break;
  }
  return fail_system(report.code, "cannot run " + program_,
                     "check that it is a program that the command's user may execute")
      .value();
}

}  // namespace saker

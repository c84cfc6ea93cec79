#include "enforce/guarded_cgroup.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <climits>
#include <csignal>
#include <sstream>
#include <thread>

#include "enforce/bpf/pins.h"
#include "sys/directory_entries.h"
#include "sys/files.h"

namespace saker {
namespace {

constexpr std::string_view kNamePrefix = "saker-";
constexpr std::string_view kClaimSuffix = ".lock";
// A killed process lingers only while it is in an uninterruptible call.
constexpr std::chrono::seconds kOwnerPatience{10};
constexpr std::chrono::seconds kGuardianPatience{600};
constexpr std::chrono::seconds kSweepPatience{2};

constexpr size_t kMaxClaimBytes = size_t{4} * PATH_MAX;

// A process leaves its v1 cgroups a moment after the v2 one has become empty.
Result<> remove_if_v1_cgroup(const std::string& path, std::chrono::seconds patience) {
  struct statfs file_system{};
  if (statfs(path.c_str(), &file_system) != 0 || file_system.f_type != CGROUP_SUPER_MAGIC)
    return {};
  const auto deadline = std::chrono::steady_clock::now() + patience;
  while (rmdir(path.c_str()) != 0 && errno != ENOENT) {
    const int code = errno;
    if (code != EBUSY || std::chrono::steady_clock::now() > deadline) {
      return fail_system(code, "cannot remove the cgroup " + path, "the next run will try again");
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
  return {};
}

// A claim NAME.lock holds the paths of cgroups called NAME, one on each line. Anything else in it
// condemns nothing.
Result<> settle_claim(const std::string& claim_path, std::chrono::seconds patience) {
  std::string_view slash_name = std::string_view(claim_path).substr(claim_path.rfind('/'));
  slash_name.remove_suffix(kClaimSuffix.size());
  std::istringstream paths(read_file(claim_path, kMaxClaimBytes).value_or(""));
  for (std::string path; std::getline(paths, path);) {
    if (!path.ends_with(slash_name)) continue;
    const Result<Cgroup> cgroup = Cgroup::open(path);
    SAKER_TRY(cgroup ? cgroup->destroy(patience) : remove_if_v1_cgroup(path, patience));
    SAKER_TRY(remove_pins(path));
  }
  unlink(claim_path.c_str());
  return {};
}

// Its claims say what to kill, so nobody but root may be able to write one.
Result<UniqueFd> open_runtime_directory() {
  const bool exists = mkdir(kRuntimeDirectory, 0755) == 0 || errno == EEXIST;
  UniqueFd directory(exists ? open(kRuntimeDirectory, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1);
  struct stat status{};
  if (!directory || fstat(directory.get(), &status) != 0) {
    const int code = errno;
    return fail_system(code, fmt::format("cannot create {}", kRuntimeDirectory),
                       "Saker needs a writable /run");
  }
  if (status.st_uid != 0 || (status.st_mode & (S_IWGRP | S_IWOTH)) != 0) {
    return fail("others than root can write to {}; remove it", kRuntimeDirectory);
  }
  return directory;
}

bool is_linked(const UniqueFd& file) {
  struct stat status{};
  return fstat(file.get(), &status) == 0 && status.st_nlink > 0;
}

void sweep_abandoned_claims(int directory) {
  for (const std::string& name : entry_names(directory)) {
    if (!name.starts_with(kNamePrefix) || !name.ends_with(kClaimSuffix)) continue;
    const UniqueFd claim(openat(directory, name.c_str(), O_RDONLY | O_NOFOLLOW | O_CLOEXEC));
    if (flock(claim.get(), LOCK_EX | LOCK_NB) != 0 || !is_linked(claim)) continue;
    // One that resists stays for the next start, and is no reason to refuse this one.
    (void)settle_claim(fmt::format("{}/{}", kRuntimeDirectory, name), kSweepPatience);
  }
}

Result<UniqueFd> create_claim(const std::string& path) {
  while (true) {
    UniqueFd claim(open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
    if (!claim || flock(claim.get(), LOCK_EX) != 0) {
      const int code = errno;
      return fail_system(code, "cannot create " + path, "Saker needs a writable /run");
    }
    if (is_linked(claim)) return claim;  // or else another start swept it before it was locked
  }
}

void close_all_but(int one, int other) {
  const auto [low, high] = std::minmax(one, other);
  if (low > 0) close_range(0, low - 1, 0);
  if (high > low + 1) close_range(low + 1, high - 1, 0);
  close_range(high + 1, UINT_MAX, 0);
}

[[noreturn]] void guard(const std::string& claim_path, int claim, int lifeline) {
  sigset_t all;
  sigfillset(&all);
  sigprocmask(SIG_SETMASK, &all, nullptr);
  setsid();
  prctl(PR_SET_NAME, "saker-guardian");
  close_all_but(claim, lifeline);
  char byte = 0;
  if (chdir("/") == 0 && write(lifeline, &byte, 1) == 1) {
    while (read(lifeline, &byte, 1) < 0 && errno == EINTR) {
    }
  }
  _exit(settle_claim(claim_path, kGuardianPatience) ? 0 : 1);
}

}  // namespace

Result<std::unique_ptr<GuardedCgroup>> GuardedCgroup::create(const std::string& id,
                                                             const std::string& parent) {
  SAKER_LET(own, own_cgroup_directory());
  SAKER_LET(directory, open_runtime_directory());
  sweep_abandoned_claims(directory.get());

  std::unique_ptr<GuardedCgroup> guarded(new GuardedCgroup);
  const std::string cgroup_path =
      fmt::format("{}/{}{}", parent.empty() ? own : parent, kNamePrefix, id);
  guarded->claim_path_ = fmt::format("{}/{}{}{}", kRuntimeDirectory, kNamePrefix, id, kClaimSuffix);
  SAKER_LET(claim, create_claim(guarded->claim_path_));
  guarded->claim_ = std::move(claim);
  SAKER_TRY(write_all(guarded->claim_.get(), cgroup_path, guarded->claim_path_));
  SAKER_TRY(guarded->start_guardian());
  SAKER_LET(cgroup, Cgroup::create(cgroup_path));
  guarded->cgroup_ = std::move(cgroup);
  return guarded;
}

Result<std::string> GuardedCgroup::create_v1_companion(const Cgroup& owner,
                                                       const std::string& parent) {
  const std::string slash_name = owner.path().substr(owner.path().rfind('/'));
  const std::string claim_path = fmt::format("{}{}{}", kRuntimeDirectory, slash_name, kClaimSuffix);
  const UniqueFd claim(open(claim_path.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC));
  std::string path = parent + slash_name;
  SAKER_TRY(write_all(claim.get(), "\n" + path, claim_path));
  // Controllers can share a hierarchy.
  if (mkdir(path.c_str(), 0755) == 0 || errno == EEXIST) return path;
  const int code = errno;
  return fail_system(code, "cannot create the cgroup " + path, "`limits` needs it to be writable");
}

GuardedCgroup::~GuardedCgroup() { (void)remove(); }

Result<> GuardedCgroup::remove() {
  if (!claim_) return {};
  Result<> removed = cgroup_ ? cgroup_->destroy(kOwnerPatience) : Result<>();
  if (removed) removed = settle_claim(claim_path_, kOwnerPatience);
  if (guardian_ && guardian_->send(SIGKILL)) {
    siginfo_t ended{};
    waitid(P_PIDFD, guardian_->fd(), &ended, WEXITED);
  }
  claim_.reset();
  return removed;
}

Result<> GuardedCgroup::start_guardian() {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    return fail_system(errno, "cannot create a socket pair");
  }
  lifeline_.reset(ends[0]);
  UniqueFd guardian_end(ends[1]);
  const pid_t pid = fork();
  if (pid < 0) return fail_system(errno, "cannot start the guardian process");
  if (pid == 0) guard(claim_path_, claim_.get(), guardian_end.get());
  guardian_end.reset();
  guardian_ = ProcessHandle::of_living(pid);
  // Until it answers, a signal to our process group would take it too.
  char ready = 0;
  if (read(lifeline_.get(), &ready, 1) != 1) return fail("the guardian process died; try again");
  return {};
}

}  // namespace saker

#include <linux/capability.h>
#include <linux/securebits.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include <algorithm>
#include <array>
#include <climits>

#include "enforce/sandbox/backends.h"
#include "enforce/sandbox/landlock.h"
#include "enforce/sandbox/mount_script.h"
#include "enforce/sandbox/paths.h"
#include "enforce/sandbox/private_directories.h"
#include "enforce/sandbox/syscall_filter.h"
#include "sys/mount_table.h"

namespace saker {
namespace {

// File systems that steer the kernel, and that check little but the owner of each file.
constexpr std::string_view kControlFileSystems[] = {
    "cgroup",  "cgroup2",    "bpf",      "sysfs",    "tracefs",
    "debugfs", "securityfs", "configfs", "efivarfs", "binfmt_misc"};

// It leaves the current ones, which the remaining steps as root need.
ChildFailure forbid_regaining_capabilities() {
  constexpr unsigned kRootIsOrdinary = SECBIT_NOROOT | SECBIT_NOROOT_LOCKED |
                                       SECBIT_NO_CAP_AMBIENT_RAISE |
                                       SECBIT_NO_CAP_AMBIENT_RAISE_LOCKED;
  bool is_done = prctl(PR_SET_SECUREBITS, prctl(PR_GET_SECUREBITS) | kRootIsOrdinary) == 0;
  for (int capability = 0; is_done && prctl(PR_CAPBSET_READ, capability) >= 0; ++capability) {
    is_done = prctl(PR_CAPBSET_DROP, capability) == 0;
  }
  if (is_done) return {};
  return {.what = "cannot drop capabilities", .code = errno};
}

bool drop_privileges() {
  __user_cap_header_struct header{.version = _LINUX_CAPABILITY_VERSION_3};
  std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3> none{};
  return syscall(SYS_capset, &header, none.data()) == 0 &&
         prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0;
}

// Paths from such a descriptor would start outside the session's mounts.
Result<> refuse_directories_as_streams() {
  for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; ++stream) {
    struct stat status{};
    if (fstat(stream, &status) == 0 && S_ISDIR(status.st_mode)) {
      return fail("descriptor {} is a directory, which would bypass the policy; redirect it",
                  stream);
    }
  }
  return {};
}

class HardeningBackend : public Backend {
 public:
  HardeningBackend(Confinement confinement, DeniedSyscalls denied, SyscallFilter filter)
      : confinement_(std::move(confinement)), denied_(denied), filter_(std::move(filter)) {
    if (abi_ < landlock::kAbiWithRefer) return;
    layer_.emplace(0, abi_ >= landlock::kAbiWithScopes ? landlock::kScopeSignals : 0);
  }

  std::vector<Coverage> coverage() const override {
    std::vector<Coverage> rows;
    if (denied_ == DeniedSyscalls::kLeaveToAnother) return rows;
    for (const SyscallClause& clause : confinement_.policy.syscalls_deny) {
      rows.push_back({.key = clause.key,
                      .entry = clause.entry,
                      .mechanism = "seccomp",
                      .strength = Strength::kPrevent});
    }
    return rows;
  }

  std::vector<std::string> warnings() const override {
    std::vector<std::string> lines;
    if (!layer_) {
      lines.emplace_back(
          "without Landlock, the command can trace its user's other processes and act through "
          "them; add landlock to the kernel's lsm= list");
    }
    if (abi_ < landlock::kAbiWithScopes && confinement_.uid == 0) {
      lines.emplace_back(
          "on this kernel a command that runs as root can signal Saker; use --user, or Linux 6.12 "
          "with Landlock");
    }
    return lines;
  }

  Result<> bind(const Cgroup& /*cgroup*/) override {
    SAKER_TRY(refuse_directories_as_streams());
    SAKER_LET(replacements, replace_private_directories(confinement_.policy, mounts_));
    private_directories_ = std::move(replacements);
    SAKER_TRY(protect_kernel_controls());
    protect_own_files();
    if (confinement_.uid == 0) mask_disks("/dev");
    if (layer_) SAKER_TRY(layer_->create());
    return mounts_.prepare();
  }

  ChildFailure enter_as_root() const override {
    ChildFailure failure = mounts_.run();
    if (failure.what == nullptr && layer_) failure = layer_->add_rules();
    return failure.what != nullptr ? failure : forbid_regaining_capabilities();
  }

  ChildFailure enter_as_user() const override {
    if (!drop_privileges()) return {.what = "cannot drop privileges", .code = errno};
    if (close_range(STDERR_FILENO + 1, UINT_MAX, CLOSE_RANGE_CLOEXEC) != 0) {
      return {.what = "cannot close inherited descriptors", .code = errno};
    }
    const ChildFailure failure = layer_ ? layer_->enter() : ChildFailure();
    return failure.what != nullptr ? failure : filter_.enter();
  }

 private:
  Result<> protect_kernel_controls() {
    SAKER_LET(mounts, visible_mounts());
    for (const Mount& mount : mounts) {
      if (std::ranges::count(kControlFileSystems, mount.type) > 0) {
        mounts_.make_read_only(mount.path);
      } else if (mount.type == "proc") {
        // Root also owns sysrq-trigger, and the oom_score_adj of Saker.
        mounts_.make_read_only(confinement_.uid == 0 ? mount.path : path_in(mount.path, "sys"));
      }
    }
    return {};
  }

  void protect_own_files() {
    for (const std::string& path : confinement_.protected_paths) {
      mounts_.make_read_only(path);
      mounts_.pin_ancestors(path);
    }
    for (const std::string& path : confinement_.secret_paths) {
      mounts_.mask(path);
      mounts_.pin_ancestors(path);
    }
  }

  // Root needs no capability to open a disk, and every file is on one.
  void mask_disks(const std::string& directory) {
    const auto top = status_of(directory);
    for (const std::string& name : names_in(directory)) {
      const std::string path = path_in(directory, name);
      const auto status = status_of(path);
      if (!top || !status) continue;
      if (S_ISBLK(status->st_mode)) mounts_.mask(path);
      if (S_ISDIR(status->st_mode) && status->st_dev == top->st_dev) mask_disks(path);
    }
  }

  Confinement confinement_;
  DeniedSyscalls denied_;
  SyscallFilter filter_;
  int abi_ = landlock::abi();
  std::optional<landlock::Layer> layer_;
  MountScript mounts_;
  std::vector<UniqueFd> private_directories_;
};

}  // namespace

Result<std::unique_ptr<Backend>> make_hardening_backend(const Confinement& confinement,
                                                        DeniedSyscalls denied_syscalls) {
  SAKER_LET(filter, SyscallFilter::compile(confinement, denied_syscalls));
  return std::make_unique<HardeningBackend>(confinement, denied_syscalls, std::move(filter));
}

}  // namespace saker

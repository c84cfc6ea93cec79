#include "baseline/generate/seccomp_profile.h"

#include <seccomp.h>

#include <algorithm>
#include <cerrno>

#include "event/abi_call_names.h"
#include "event/arena_text.h"

namespace saker::baseline::generate {
namespace {

using Text = std::string_view;
using Names = std::set<std::string, std::less<>>;

// Between loading the filter and execve: runc 1.1 to 1.5, in standard_init_linux.go and
// setns_init_linux.go. Without no_new_privs it loads the filter before it changes user, directory
// and capabilities. Newer releases try fsopen and open_tree for a private /proc, and do without.
constexpr Text kRuntimeCalls =
    "capget capset chdir close close_range execve faccessat faccessat2 fchown fcntl fstat fstatfs "
    "getcwd getdents64 geteuid getegid getgid getpid getppid gettid getuid lseek newfstatat openat "
    "openat2 prctl read readlinkat setgid setgroups setuid statx uname write "
    // Go's scheduler, poller and allocator, whose threads share the filter.
    "clone epoll_create1 epoll_ctl epoll_pwait eventfd2 pipe2 rt_sigaction sigaltstack tgkill "
    "set_robust_list rseq setrlimit prlimit";

// Whether a program makes these depends on timing, signals, memory and the vDSO, or on whether its
// output is a terminal.
constexpr Text kIncidentalCalls =
    "brk clock_getres clock_gettime clock_nanosleep exit exit_group futex getcpu getrandom "
    "gettimeofday ioctl madvise membarrier mmap mprotect mremap munmap nanosleep poll ppoll "
    "restart_syscall rt_sigprocmask rt_sigreturn rt_sigsuspend sched_getaffinity sched_yield time "
    "writev";

// They ask about the caller or its files, wait, or act on what it already has: its timers, its open
// files, and the processes that its container lets it signal.
constexpr Text kHarmlessCalls =
    "alarm copy_file_range dup epoll_wait fadvise64 fgetxattr flistxattr flock fsync ftruncate "
    "get_mempolicy getgroups getitimer getpeername getpgid getpgrp getpriority getresgid "
    "getresuid getrlimit getrusage getsid getsockname getsockopt getxattr kill lgetxattr "
    "listxattr llistxattr msync pause rt_sigpending rt_sigtimedwait sched_getparam "
    "sched_getscheduler select sendfile setitimer setpgid setsid shutdown socketpair statfs "
    "sysinfo timer_create timer_delete timer_gettime timer_settime times tkill umask wait4";

// Whoever makes directories does the rest of ordinary work on files too, if only now and then.
constexpr Text kFileWork = "chmod link rename symlink unlink utime";

// Each gives no more than the others of its row, and libraries choose among them.
constexpr Text kAlike[] = {
    "accept accept4",
    "access faccessat faccessat2",
    "chdir fchdir",
    "chmod fchmod fchmodat fchmodat2",
    "clone clone3 fork vfork",
    "dup dup2 dup3",
    "epoll_wait epoll_pwait epoll_pwait2",
    "fsync fdatasync",
    "link linkat",
    "mkdir mkdirat",
    "open openat creat",
    "pipe pipe2",
    "read readv pread",
    "readlink readlinkat",
    "recvfrom recvmsg recvmmsg",
    "rename renameat renameat2",
    "select pselect6",
    "sendto sendmsg sendmmsg",
    "stat lstat fstat newfstatat statx",
    "statfs fstatfs",
    "symlink symlinkat",
    "truncate ftruncate",
    "unlink unlinkat rmdir",
    "utime utimes futimesat utimensat",
    "wait4 waitid",
    "write writev pwrite",
};

// Like dangerous_calls(), but only counted, so a failure cannot be told from a success.
constexpr Text kRiskyCountedCalls =
    "acct add_key clock_adjtime fanotify_init ioperm iopl kcmp modify_ldt name_to_handle_at "
    "personality process_madvise quotactl request_key setdomainname sethostname swapoff syslog "
    "vhangup";

// A filter sees neither the flags of clone3 nor what a ring does. Libraries fall back from ENOSYS.
constexpr Text kUnfilterable = "clone3 io_uring_enter io_uring_register io_uring_setup";

// They have no 64-bit call to be counted as.
constexpr Text kOnlyOn32Bits = "get_thread_area set_thread_area sigreturn set_tls cacheflush";

struct Architecture {
  Text machine;
  uint32_t token;
  Text name;
  Text narrow_name;
};
constexpr Architecture kArchitectures[] = {
    {"x86_64", SCMP_ARCH_X86_64, "SCMP_ARCH_X86_64", "SCMP_ARCH_X86"},
    {"aarch64", SCMP_ARCH_AARCH64, "SCMP_ARCH_AARCH64", "SCMP_ARCH_ARM"}};

Names words_of(Text text) {
  Names words;
  while (!text.empty()) words.emplace(take_until(text, ' '));
  return words;
}

class Profile {
 public:
  Profile(const Evidence& evidence, std::vector<std::string>& warnings)
      : evidence_(evidence), warnings_(warnings) {}

  Result<std::string> text() {
    for (const std::string& machine : evidence_.architectures) {
      const auto* const known = std::ranges::find(kArchitectures, machine, &Architecture::machine);
      if (known == std::end(kArchitectures)) {
        return fail(
            "a session's architecture is not x86_64 or aarch64; give trails that Saker recorded");
      }
      architectures_.push_back(*known);
    }
    choose_calls();
    std::string rules = rule(allowed_, R"("SCMP_ACT_ALLOW")");
    if (!allowed_.contains("clone")) {
      rules +=
          ",\n" +
          rule(
              {"clone"},
              fmt::format(
                  R"("SCMP_ACT_ALLOW", "args": [{{"index": 0, "value": {}, "valueTwo": 0, "op": "SCMP_CMP_MASKED_EQ"}}])",
                  kNamespaceFlags));
    }
    rules += ",\n" + rule(refused_, fmt::format(R"("SCMP_ACT_ERRNO", "errnoRet": {})", EPERM));
    return fmt::format(
        "{{\n  \"defaultAction\": \"SCMP_ACT_ERRNO\",\n  \"defaultErrnoRet\": {},\n"
        "  \"architectures\": [{}],\n  \"syscalls\": [\n{}\n  ]\n}}\n",
        ENOSYS, architecture_names(), rules);
  }

 private:
  void choose_calls() {
    allowed_ = words_of(kRuntimeCalls);
    allowed_.merge(words_of(kIncidentalCalls));
    allowed_.merge(words_of(kHarmlessCalls));
    for (const auto& [type, sessions] : evidence_.sessions_by_call) consider(type, sessions);
    if (allowed_.contains("mkdir") || allowed_.contains("mkdirat")) {
      allowed_.merge(words_of(kFileWork));
    }
    for (const Text row : kAlike) {
      Names alike = words_of(row);
      if (std::ranges::any_of(alike, [&](Text name) { return allowed_.contains(name); })) {
        allowed_.merge(alike);
      }
    }
    for (const std::string& name : words_of(kUnfilterable)) allowed_.erase(name);
    const Tally& cloners = evidence_.tally_of(Use::kCall, kNamespaceClone);
    if (!evidence_.is_shared(cloners)) allowed_.erase("clone");
    if (!evidence_.is_shared(cloners) && !cloners.sessions.empty()) warn_of(kNamespaceClone);
    refused_ = words_of(kRiskyCountedCalls);
    for (const EventTypeInfo& info : all_event_types()) {
      if (!dangerous_family_of(info.type).empty()) refused_.emplace(info.name);
    }
    std::erase_if(refused_, [&](const std::string& name) { return allowed_.contains(name); });
    if (evidence_.has_32_bit_calls) allowed_.merge(words_of(kOnlyOn32Bits));
  }

  void consider(EventType type, size_t sessions) {
    static const Names kRisky = words_of(kRiskyCountedCalls);
    const Text name = describe(type).name;
    const Text family = dangerous_family_of(type);
    if (type == EventType::kUnknownSyscall || name.empty()) {
      warnings_.emplace_back("the profile refuses a call that this release has no name for");
    } else if (!family.empty() ? evidence_.is_shared(evidence_.tally_of(Use::kCall, family))
                               : !kRisky.contains(name) || sessions >= evidence_.min_sessions) {
      allowed_.emplace(name);
    } else {
      warn_of(name);
    }
  }

  void warn_of(Text name) {
    warnings_.push_back(
        fmt::format("the profile refuses {}: it is risky, and failed or was too rare", name));
  }

  // Runtimes skip a name that they do not know, so one that is newer than libseccomp can stay.
  Names spellings_of(const Names& calls) const {
    Names known;
    for (const std::string& call : calls) {
      bool has_name = false;
      for (const std::string& name : names_on_any_abi(call)) {
        if (seccomp_syscall_resolve_name(name.c_str()) == __NR_SCMP_ERROR) continue;
        has_name = true;
        const auto is_native = [&](const Architecture& architecture) {
          return seccomp_syscall_resolve_name_arch(architecture.token, name.c_str()) >= 0;
        };
        if (evidence_.has_32_bit_calls || std::ranges::any_of(architectures_, is_native))
          known.insert(name);
      }
      if (!has_name) known.insert(call);
    }
    return known;
  }

  std::string rule(const Names& calls, Text action) const {
    std::string names;
    for (const std::string& name : spellings_of(calls)) {
      names += fmt::format("{}\n        \"{}\"", names.empty() ? "" : ",", name);
    }
    return fmt::format("    {{\n      \"names\": [{}\n      ],\n      \"action\": {}\n    }}",
                       names, action);
  }

  std::string architecture_names() const {
    std::string names;
    for (const Architecture& architecture : architectures_) {
      names += fmt::format("{}\"{}\"", names.empty() ? "" : ", ", architecture.name);
      if (evidence_.has_32_bit_calls) names += fmt::format(", \"{}\"", architecture.narrow_name);
    }
    return names;
  }

  const Evidence& evidence_;
  std::vector<std::string>& warnings_;
  std::vector<Architecture> architectures_;
  Names allowed_;
  Names refused_;
};

}  // namespace

Result<std::string> seccomp_profile(const Evidence& evidence, std::vector<std::string>& warnings) {
  return Profile(evidence, warnings).text();
}

}  // namespace saker::baseline::generate

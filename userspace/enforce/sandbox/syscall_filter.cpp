#include "enforce/sandbox/syscall_filter.h"

#include <linux/netlink.h>
#include <linux/seccomp.h>
#include <seccomp.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include <algorithm>
#include <map>

#include "event/abi_call_names.h"
#include "event/syscall_names.h"

namespace saker {
namespace {

#ifdef __x86_64__
constexpr uint32_t kCompatArchitecture = SCMP_ARCH_X86;
#else
constexpr uint32_t kCompatArchitecture = SCMP_ARCH_ARM;
#endif

constexpr uint32_t kOpenTreeAttr = 467;
constexpr uint64_t kLow32Bits = UINT32_MAX;

// In a user namespace these would give the workload a writable mount of its own cgroup.
constexpr const char* kOlderMountCalls[] = {"mount", "umount2", "pivot_root"};
constexpr uint32_t kNewerMountCalls[] = {SYS_open_tree, SYS_move_mount,    SYS_fsopen,
                                         SYS_fspick,    SYS_mount_setattr, kOpenTreeAttr};

// Calls whose number is the same on every ABI. libseccomp refuses those newer than itself.
std::vector<sock_filter> program_for(const std::map<uint32_t, int>& error_by_number) {
  std::vector<sock_filter> program = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr))};
  for (const auto& [number, error] : error_by_number) {
    program.push_back(BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, 0, 1));
    program.push_back(BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | error));
  }
  program.push_back(BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW));
  return program;
}

class NamedRules {
 public:
  NamedRules() : context_(seccomp_init(SCMP_ACT_ALLOW)) {
    note(seccomp_attr_set(context_.get(), SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_ERRNO(ENOSYS)));
    note(seccomp_arch_add(context_.get(), kCompatArchitecture));
  }

  // Under each of its names. Returns whether any ABI has such a call.
  bool refuse(std::string_view name) {
    bool is_known = false;
    for (const std::string& other : names_on_any_abi(name)) is_known |= refuse_if(other, {});
    return is_known;
  }

  bool refuse_if(const std::string& name, std::initializer_list<scmp_arg_cmp> conditions) {
    const int number = seccomp_syscall_resolve_name(name.c_str());
    if (number == __NR_SCMP_ERROR) return false;
    note(seccomp_rule_add_array(context_.get(), SCMP_ACT_ERRNO(EPERM), number,
                                static_cast<unsigned>(conditions.size()), conditions.begin()));
    return true;
  }

  Result<std::vector<sock_filter>> program() {
    const UniqueFd file(memfd_create("seccomp", MFD_CLOEXEC));
    note(file ? seccomp_export_bpf(context_.get(), file.get()) : -errno);
    if (error_ != 0) return fail_system(error_, "cannot build the seccomp filter");
    const off_t bytes = lseek(file.get(), 0, SEEK_END);
    std::vector<sock_filter> program(bytes / sizeof(sock_filter));
    if (pread(file.get(), program.data(), bytes, 0) != bytes) {
      return fail_system(errno, "cannot read the seccomp filter back");
    }
    return program;
  }

 private:
  void note(int result) {
    if (result < 0 && error_ == 0) error_ = -result;
  }

  Handle<void, seccomp_release> context_;
  int error_ = 0;
};

// All but those that the IP and Unix hooks govern, and the netlink that libc lists addresses with.
void refuse_other_socket_families(NamedRules& rules) {
  for (const char* call : {"socket", "socketpair"}) {
    for (uint64_t family = AF_INET + 1; family < AF_NETLINK; ++family) {
      if (family != AF_INET6) rules.refuse_if(call, {{0, SCMP_CMP_EQ, family, 0}});
    }
    rules.refuse_if(call, {{0, SCMP_CMP_GT, AF_NETLINK, 0}});
    rules.refuse_if(call, {{0, SCMP_CMP_EQ, AF_NETLINK, 0}, {2, SCMP_CMP_NE, NETLINK_ROUTE, 0}});
  }
}

bool install(const std::vector<sock_filter>& program) {
  const sock_fprog header{.len = static_cast<uint16_t>(program.size()),
                          .filter = const_cast<sock_filter*>(program.data())};
  return syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &header) == 0;
}

}  // namespace

Result<SyscallFilter> SyscallFilter::compile(const Confinement& confinement,
                                             DeniedSyscalls denied) {
  const Policy& policy = confinement.policy;
  NamedRules rules;
  // clone3 can start a child in another cgroup. ENOSYS makes a library fall back.
  std::map<uint32_t, int> error_by_number = {{SYS_clone3, ENOSYS}};
  if (std::ranges::none_of(policy.syscalls_allow, [](const SyscallClause& clause) {
        return index_of(clause.type) == SYS_io_uring_setup;
      })) {
    error_by_number.emplace(SYS_io_uring_setup, ENOSYS);
  }
  for (const uint32_t number : kNewerMountCalls) error_by_number.emplace(number, EPERM);
  for (const char* name : kOlderMountCalls) rules.refuse(name);

  for (const SyscallClause& clause : policy.syscalls_deny) {
    if (denied == DeniedSyscalls::kLeaveToAnother) break;
    const size_t number = index_of(clause.type);
    if (number >= kFirstSharedSyscall && clause.type != EventType::kUmount) {
      error_by_number.emplace(number, EPERM);
    } else if (!rules.refuse(describe(clause.type).name)) {
      return fail("{}:{}: libseccomp does not know the call '{}'; remove it from syscalls.deny",
                  clause.file, clause.line, clause.entry);
    }
  }

  // Both can type into the terminal, for the shell that started us to read.
  for (const uint64_t request : {TIOCSTI, TIOCLINUX}) {
    rules.refuse_if("ioctl", {{1, SCMP_CMP_MASKED_EQ, kLow32Bits, request}});
  }
  // Saker has the same user, which is all that lowering its limits takes.
  if (confinement.uid == 0) {
    rules.refuse_if("prlimit64", {{0, SCMP_CMP_NE, 0, 0}, {2, SCMP_CMP_NE, 0, 0}});
  }
  if (policy.network_allow) refuse_other_socket_families(rules);

  SyscallFilter filter;
  SAKER_LET(by_name, rules.program());
  filter.by_name_ = std::move(by_name);
  filter.by_number_ = program_for(error_by_number);
  return filter;
}

ChildFailure SyscallFilter::enter() const {
  if (install(by_number_) && install(by_name_)) return {};
  return {.what = "cannot apply the seccomp filter", .code = errno};
}

}  // namespace saker

#include "sources/kernel/plans.h"

#include <seccomp.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include "event/syscall_names.h"
#include "sys/handles.h"

namespace saker {
namespace {

using enum EventType;

static_assert(WIRE_SYSCALL_TYPES == kSyscallTypeLimit);

constexpr bool same_number(wire_type wire, EventType type) { return wire == index_of(type); }
static_assert(same_number(WIRE_SOCKET, kSocket) && same_number(WIRE_CONNECT, kConnect) &&
              same_number(WIRE_SENDTO, kSendto) && same_number(WIRE_BIND, kBind) &&
              same_number(WIRE_LISTEN, kListen) && same_number(WIRE_CLONE, kClone) &&
              same_number(WIRE_EXECVE, kExecve) && same_number(WIRE_EXIT, kExit) &&
              same_number(WIRE_FTRUNCATE, kFtruncate) && same_number(WIRE_EXIT_GROUP, kExitGroup) &&
              same_number(WIRE_OPENAT, kOpenat) && same_number(WIRE_MKDIRAT, kMkdirat) &&
              same_number(WIRE_UNLINKAT, kUnlinkat) && same_number(WIRE_LINKAT, kLinkat) &&
              same_number(WIRE_SYMLINKAT, kSymlinkat) && same_number(WIRE_ACCEPT4, kAccept4) &&
              same_number(WIRE_RENAMEAT2, kRenameat2) && same_number(WIRE_OPENAT2, kOpenat2) &&
              same_number(WIRE_IO_URING_ENTER, kIoUringEnter) &&
              same_number(WIRE_ACCEPT, kAccept) && same_number(WIRE_CHROOT, kChroot) &&
              same_number(WIRE_PROC_EXIT, kProcExit) &&
              same_number(WIRE_THREAD_EXIT, kThreadExit) &&
              same_number(WIRE_PROC_INFO, kProcInfo) && same_number(WIRE_CGROUP_MOVE, kCgroupMove));

#if defined(__x86_64__)
constexpr uint32_t kNarrowArchitecture = SCMP_ARCH_X86;
constexpr uint8_t kSplitLengthRegister = 1;
#else
constexpr uint32_t kNarrowArchitecture = SCMP_ARCH_ARM;
constexpr uint8_t kSplitLengthRegister = 2;  // a 64-bit value starts at an even register
#endif

// x32 has calls of its own from this number on, for those that take structures.
constexpr int kFirstX32Syscall = 512;
constexpr int kX32Bit = 0x40000000;

// Other ABIs' names for calls, beyond a plain "32", "64" or "_time64" at the end.
constexpr std::array<std::pair<std::string_view, std::string_view>, 11> kAliases = {{
    {"fstatat64", "newfstatat"},
    {"mmap2", "mmap"},
    {"_llseek", "lseek"},
    {"_newselect", "select"},
    {"waitpid", "wait4"},
    {"ugetrlimit", "getrlimit"},
    {"sigreturn", "rt_sigreturn"},
    {"sigaction", "rt_sigaction"},
    {"sigprocmask", "rt_sigprocmask"},
    {"send", "sendto"},
    {"recv", "recvfrom"},
}};

struct Socketcall {
  std::string_view name;
  uint8_t arguments;
};

// By the number that socketcall takes first.
constexpr std::array<Socketcall, PLAN_SOCKETCALLS> kSocketcalls = {{
    {"", 0},           {"socket", 3},      {"bind", 3},        {"connect", 3},    {"listen", 2},
    {"accept", 3},     {"getsockname", 3}, {"getpeername", 3}, {"socketpair", 4}, {"send", 4},
    {"recv", 4},       {"sendto", 6},      {"recvfrom", 6},    {"shutdown", 2},   {"setsockopt", 5},
    {"getsockopt", 5}, {"sendmsg", 3},     {"recvmsg", 3},     {"accept4", 4},    {"recvmmsg", 5},
    {"sendmmsg", 4},
}};

EventType type_named(std::string_view name) {
  if (const auto type = find_event_type(name); type && is_syscall(*type)) return *type;
  for (const auto& [alias, usual] : kAliases) {
    if (name == alias) return type_named(usual);
  }
  for (const std::string_view suffix : {"_time64", "64", "32"}) {
    if (name.ends_with(suffix)) return type_named(name.substr(0, name.size() - suffix.size()));
  }
  return kUnknownSyscall;
}

plan_action action_for(EventType type, bool is_named) {
  if (is_fork(type)) return PLAN_FORK;
  switch (type) {
    case kExecve:
    case kExecveat:
      return PLAN_EXEC;
    case kDup:
    case kDup2:
    case kDup3:
      return is_named ? PLAN_RECORD : PLAN_STD_STREAM;
    case kFcntl:
      return is_named ? PLAN_RECORD : PLAN_FCNTL;
    case kAccept:
    case kAccept4:
      return PLAN_ACCEPT;
    case kSendto:
    case kSendmsg:
    case kSendmmsg:
      return PLAN_SEND;
    case kRecvfrom:
    case kRecvmsg:
    case kRecvmmsg:
      return PLAN_RECEIVE;
    default:
      return is_named || describe(type).recording == Recording::kAlways ? PLAN_RECORD : PLAN_COUNT;
  }
}

unsigned flags_for(EventType type) {
  const EventCategory category = describe(type).category;
  const bool is_rare = describe(type).recording == Recording::kAlways &&
                       category != EventCategory::kFile && category != EventCategory::kIo;
  unsigned flags = is_rare ? PLAN_RESERVED : 0;
  if (type == kConnect) flags |= PLAN_WAKES;
  if (type == kConnect || type == kBind) flags |= PLAN_TAKES_ADDRESS;
  if (type == kOpenat2) flags |= PLAN_OPEN_HOW;
  if (type == kClone3) flags |= PLAN_CLONE_ARGS;
  if (type == kSendmmsg || type == kRecvmmsg) flags |= PLAN_MANY_MESSAGES;
  if (type == kBind || type == kListen || type == kAccept || type == kAccept4) flags |= PLAN_SERVER;
  return flags;
}

void add_param(syscall_plan& plan, const Param& param) {
  const ParamKind kind = param.kind;
  if (kind == ParamKind::kResultFd) plan.flags |= PLAN_RETURNS_FD;
  if (kind == ParamKind::kSubjectFd) plan.subject_register = param.reg;
  if (kind == ParamKind::kData) plan.data_form = DATA_BYTES;
  if (kind == ParamKind::kVector) plan.data_form = DATA_VECTOR;
  if (kind == ParamKind::kMessage) plan.data_form = DATA_MESSAGE;
  if (kind == ParamKind::kPath || kind == ParamKind::kText) {
    plan.text_register[param.slot] = param.reg;
  }
  if (kind == ParamKind::kPath) {
    plan.base_register[param.slot] =
        param.dir_reg == kNoRegister ? uint8_t{REGISTER_CWD} : param.dir_reg;
  }
}

syscall_plan plan_for(EventType type, const EventTypeSet& named_types) {
  syscall_plan plan{
      .type = static_cast<uint16_t>(type),
      .action = static_cast<uint8_t>(action_for(type, named_types[index_of(type)])),
      .flags = static_cast<uint8_t>(flags_for(type)),
      .subject_register = REGISTER_NONE,
      .text_register = {REGISTER_NONE, REGISTER_NONE, REGISTER_NONE},
      .base_register = {REGISTER_NONE, REGISTER_NONE, REGISTER_NONE},
      .split_register = REGISTER_NONE,
  };
  for (const Param& param : describe(type).params) add_param(plan, param);
  return plan;
}

// libseccomp knows each architecture's numbers.
syscall_plan plan_for(uint32_t architecture, int number, const EventTypeSet& named_types) {
  const Handle<char, free> owner(seccomp_syscall_resolve_num_arch(architecture, number));
  const std::string_view name = owner ? owner.get() : "";
  syscall_plan plan = plan_for(type_named(name), named_types);
  if (name == "socketcall") plan.action = PLAN_SOCKETCALL;
  if (name.ends_with("truncate64")) plan.split_register = kSplitLengthRegister;
  return plan;
}

void fill_abi(std::span<syscall_plan> plans, uint32_t architecture,
              const EventTypeSet& named_types) {
  const bool has_x32 = architecture == SCMP_ARCH_X86_64;
  for (int number = 0; number < WIRE_SYSCALL_TYPES; ++number) {
    if (static_cast<size_t>(number) < kFirstSharedSyscall) {
      plans[number] = plan_for(architecture, number, named_types);
    } else if (number < kFirstX32Syscall) {
      plans[number] = plan_for(type_named(syscall_name(number)), named_types);
    } else if (has_x32) {
      plans[number] = plan_for(SCMP_ARCH_X32, number | kX32Bit, named_types);
    } else {
      plans[number] = plan_for(kUnknownSyscall, named_types);
    }
  }
}

}  // namespace

EventTypeSet recorded_types(const EventTypeSet& named_types) {
  EventTypeSet recorded = named_types;
  for (const EventTypeInfo& info : all_event_types()) {
    if (info.recording == Recording::kAlways) recorded.set(index_of(info.type));
  }
  return recorded;
}

void fill_plans(std::span<syscall_plan, PLAN_TOTAL> plans, const EventTypeSet& named_types) {
  fill_abi(plans.subspan(PLANS_NATIVE), seccomp_arch_native(), named_types);
  fill_abi(plans.subspan(PLANS_32_BIT), kNarrowArchitecture, named_types);
  for (size_t call = 0; call < kSocketcalls.size(); ++call) {
    syscall_plan& plan = plans[PLANS_SOCKETCALL + call];
    plan = plan_for(type_named(kSocketcalls[call].name), named_types);
    plan.argument_count = kSocketcalls[call].arguments;
  }
  plans[PLAN_NO_NUMBER] = plan_for(kRtSigreturn, named_types);
  plans[PLAN_BAD_NUMBER] = plan_for(kUnknownSyscall, named_types);
}

}  // namespace saker

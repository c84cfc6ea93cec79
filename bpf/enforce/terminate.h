// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Kills a process as its forbidden call returns, for kernels that refuse LSM programs.
#pragma once

#include "../registers.h"
#include "spelling.h"

enum { REMEMBERED_NAMES = 4096 };

struct call_rule call_rules[WIRE_SYSCALL_TYPES];

struct socket_name {
  __u64 address;
  __u64 dentry;
};

// The names that the session has bound, for a server whose first process has since exited.
struct {
  __uint(type, BPF_MAP_TYPE_LRU_HASH);
  __uint(max_entries, REMEMBERED_NAMES);
  __type(key, struct socket_name);
  __type(value, __u8);
} bound_names SEC(".maps");

struct finished_call {
  __u64 args[6];
  __s64 result;
  struct call_rule rule;
};

INLINE __u64 argument(const struct finished_call* call, __u64 reg) {
  CLAMP(reg, 5);
  return call->args[reg];
}

INLINE bool lacks_right(__u64 file, int right) {
  return file && !(verdict_on_path(path_of(file)) & right);
}

INLINE bool opened_forbidden(const struct finished_call* call) {
  const __u64 file = file_numbered(call->result);
  const __u32 mode = FIELD(file, file, f_mode);
  if (mode & FMODE_PATH) return false;
  const __u8 reg = call->rule.flags_register;
  const bool truncates = reg != REGISTER_NONE && argument(call, reg) & O_TRUNC;
  return lacks_right(file,
                     truncates || mode & (FMODE_WRITE | FMODE_CREATED) ? MAY_WRITE : MAY_READ);
}

INLINE bool changed_forbidden(const struct finished_call* call, int slot) {
  const struct call_rule* rule = &call->rule;
  if (rule->path_register[slot] == REGISTER_NONE) return false;
  const __u8 base = rule->base_register[slot];
  return is_spelling_forbidden(argument(call, rule->path_register[slot]),
                               base == REGISTER_CWD ? AT_FDCWD : (int)argument(call, base),
                               rule->rights,
                               slot == 0 && rule->follows_link ? SPELLING_FOLLOWS_LINK : 0);
}

// The Unix socket with that descriptor, or 0.
INLINE __u64 unix_socket_numbered(__u32 number) {
  const __u64 file = file_numbered(number);
  if (FIELD(file, file, f_inode, i_sb, s_magic) != SOCKFS_MAGIC) return 0;
  const void* socket = FIELD(file, file, private_data);
  const __u64 sock = (__u64)FIELD(socket, socket, sk);
  return FIELD(sock, sock, __sk_common.skc_family) == AF_UNIX ? sock : 0;
}

INLINE struct socket_name name_of(__u64 sock) {
  return (struct socket_name){(__u64)FIELD(unix_sock, sock, addr),
                              (__u64)FIELD(unix_sock, sock, path.dentry)};
}

SUBPROGRAM int bound_forbidden(__u32 number) {
  const __u64 sock = unix_socket_numbered(number);
  if (!sock) return false;
  const struct socket_name name = name_of(sock);
  const __u8 present = 1;
  bpf_map_update_elem(&bound_names, &name, &present, BPF_ANY);
  return name.dentry && !(verdict_on_path(sock + OFFSET(unix_sock, path)) & MAY_WRITE);
}

// A stream's peer is made by the connect itself: it has the listener's name but not its cgroup.
INLINE bool is_peer_inside(__u64 sock, __u64 peer) {
  const __u16 type = FIELD(sock, sock, sk_type);
  if (type != SOCK_STREAM && type != SOCK_SEQPACKET) return session_made_socket(peer);
  const void* listener = FIELD(sock___more, sock, sk_peer_pid);
  const __u64 link = (__u64)FIELD(pid___more, listener, tasks[0].first);
  if (link) return session_holds_task(link - OFFSET(task_struct___links, pid_links));
  const struct socket_name name = name_of(peer);
  return bpf_map_lookup_elem(&bound_names, &name) != NULL;
}

SUBPROGRAM int connected_forbidden(__u32 number) {
  const __u64 sock = unix_socket_numbered(number);
  const __u64 peer = sock ? (__u64)FIELD(unix_sock, sock, peer) : 0;
  return peer && !is_peer_inside(sock, peer) && !(verdict_on_socket(peer) & MAY_CONNECT);
}

// Inline, since Linux 6.1 allows only eight frames.
INLINE bool was_forbidden(const struct finished_call* call) {
  switch (call->rule.check) {
    case CHECK_FORBIDDEN:
      return true;
    case CHECK_OPEN:
      return opened_forbidden(call);
    case CHECK_DESCRIPTOR:
      return lacks_right(file_numbered(call->args[0]), MAY_WRITE);
    case CHECK_PATHS:
      return changed_forbidden(call, 0) || changed_forbidden(call, 1);
    case CHECK_BIND:
      return bound_forbidden(call->args[0]);
    case CHECK_CONNECT:
      return connected_forbidden(call->args[0]);
    case CHECK_MOUNTS:
      scope.distrusts_other_namespaces = true;
      return false;
    default:
      return false;
  }
}

INLINE struct call_rule rule_for(const struct syscall_plan* plan) {
  __u64 type = plan->type;
  CLAMP(type, WIRE_SYSCALL_TYPES - 1);
  return call_rules[type];
}

SEC("tp_btf/sys_exit")
int after_call(__u64* context) {
  if (!is_confined()) return 0;
  struct finished_call call = {.result = context[1]};
  if (call.result < 0 && call.result >= -MAX_ERRNO) return 0;
  struct task_struct* task = bpf_get_current_task_btf();
  struct pt_regs* regs = (struct pt_regs*)context[0];
  const struct syscall_plan* plan = plan_for(task, regs);
  call.rule = rule_for(plan);
  if (call.rule.check == CHECK_NOTHING && plan->action != PLAN_SOCKETCALL) return 0;

  const bool is_32_bit = uses_32_bit_numbers(task);
  read_arguments(call.args, regs, is_32_bit);
  if (is_32_bit) {
    for (int i = 0; i < 6; ++i) call.args[i] = (__u32)call.args[i];
  }
  if (plan->action == PLAN_SOCKETCALL) {
    call.rule = rule_for(plan_for_socketcall(call.args[0]));
    bpf_probe_read_user(&call.args[0], sizeof(__u32), (const void*)call.args[1]);
  }
  if (was_forbidden(&call)) bpf_send_signal(SIGKILL);
  return 0;
}

// By now the file is the interpreter, if the program was a script.
SEC("tp_btf/sched_process_exec")
int after_exec(__u64* context) {
  if (!is_in_session()) return 0;
  start_confining();
  const __u64 program = arg(context, 2);
  const char* spelled = FIELD(linux_binprm, program, filename);
  if (lacks_right((__u64)FIELD(linux_binprm___more, program, file), MAY_EXECUTE) ||
      (spelled != FIELD(linux_binprm, program, interp) &&
       is_spelling_forbidden((__u64)spelled, AT_FDCWD, MAY_EXECUTE,
                             SPELLED_BY_KERNEL | SPELLING_FOLLOWS_LINK))) {
    bpf_send_signal(SIGKILL);
  }
  return 0;
}

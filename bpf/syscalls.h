// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Counts every system call of a session as it ends, and records those that have a plan.
#pragma once

#include "messages.h"
#include "registers.h"
#include "tasks.h"

enum { MAX_MESSAGES = 1024 };

INLINE __u64 argument(const struct call* call, __u64 reg) {
  CLAMP(reg, 5);
  return call->args[reg];
}

SUBPROGRAM int append_text_argument(struct record* record, __u64 slot) {
  if (!record) return 0;
  const struct call* call = &record->call;
  CLAMP(slot, 2);
  const __u64 address = argument(call, call->plan.text_register[slot]);
  if (!append_string(record, slot, address, USER_MEMORY)) return 0;
  const __u8 base = call->plan.base_register[slot];
  if (base == REGISTER_NONE) return 0;
  return append_base(record, slot, base == REGISTER_CWD ? AT_FDCWD : (int)argument(call, base));
}

INLINE void append_arguments(struct record* record) {
  const struct call* call = &record->call;
  struct wire_header* header = &record->header;
  __builtin_memcpy(header->args, call->args, sizeof(header->args));
  if (call->plan.flags & PLAN_OPEN_HOW) {
    bpf_probe_read_user(&header->args[2], 3 * sizeof(__u64), (const void*)call->args[2]);
  }
  if (call->plan.flags & PLAN_CLONE_ARGS) {
    bpf_probe_read_user(&header->args[0], sizeof(__u64), (const void*)call->args[0]);
  }
  for (int slot = 0; slot < 3 && call->plan.text_register[slot] != REGISTER_NONE; ++slot) {
    append_text_argument(record, slot);
  }
  if (call->address) append_user_bytes(record, SECTION_ADDRESS, call->address, call->address_size);
  if (call->data) append_user_bytes(record, SECTION_DATA, call->data, call->data_size);
}

INLINE bool seeks_strays(void) { return has_strays && !settings.watches_trees; }

SUBPROGRAM int adopt_stray(void) {
  struct session_state* session;
  join_by_cgroup(bpf_get_current_task_btf(), &session);
  return 0;
}

// Makes the current task the last caller, if it is a member.
SUBPROGRAM int look_up_caller(struct last_caller* last) {
  if (!last) return false;
  struct task_struct* task = bpf_get_current_task_btf();
  last->task = 0;
  // Atomic, so that the member cannot be read as it was before those changes.
  if (last->changes != member_changes.count) {
    last->changes = __sync_fetch_and_add(&member_changes.count, 0);
  }
  struct session_state* session;
  const struct member* member = find_member(task, &session);
  if (!member) return seeks_strays() ? adopt_stray() & 0 : false;
  last->task = (__u64)task;
  last->start_boot_ns = task->start_boottime;
  last->member = *member;
  return true;
}

// Null for a task in no open session. Any other is then the last caller.
INLINE struct session_state* session_of_caller(struct last_caller* last, struct task_struct* task) {
  if (last->task == (__u64)task && last->changes == member_changes.count &&
      last->start_boot_ns == task->start_boottime) {
    struct session_state* session = find_session(last->member.session);
    if (session) return session;
  }
  return look_up_caller(last) ? find_session(last->member.session) : NULL;
}

SUBPROGRAM int send_call(struct record* record, struct session_state* session) {
  if (!record || !session) return false;
  const struct call* call = &record->call;
  struct task_struct* task = current_task();
  struct fs_struct* fs = task->fs;
  struct member* copy = &record->last_caller.member;
  record->walk.root_mount = (__u64)fs->root.mnt;
  if (!is_described(copy, task, fs)) {
    struct member* member = bpf_task_storage_get(&members, bpf_get_current_task_btf(), NULL, 0);
    if (!member || !describe_anew(record, member, call->plan.flags)) return false;
    copy->marks = member->marks;  // for the call's other messages
    copy->needs_introduction = false;
  }
  record->walk.root = copy->marks.root;
  begin_header(record, copy, call->plan.type);
  record->header.flags = call->flags;
  record->header.result = call->result;
  // From the root that it has just made, the path of every `chroot .` would be a bare slash.
  if (call->plan.type == WIRE_CHROOT && call->result == 0) record->walk.root = 0;
  append_arguments(record);
  const bool gave_descriptor = call->plan.flags & PLAN_RETURNS_FD && call->result >= 0;
  if (gave_descriptor || call->plan.subject_register != REGISTER_NONE) {
    const int number = gave_descriptor ? call->result : argument(call, call->plan.subject_register);
    if (settings.has_rdonly_cast || !append_from_first_table(record, number)) {
      append_descriptor(record, file_of(record, number), number);
    }
  }
  if (!settings.has_rdonly_cast && record->size <= SHORT_RECORD_BYTES) {
    return send_short_record(record, session, call->plan.flags);
  }
  return send_record(record, call->plan.flags);
}

INLINE bool record_call(struct record* record, struct session_state* session) {
  if (send_call(record, session)) return true;
  count_lost(session);
  return false;
}

struct message_context {
  struct record* record;
  struct session_state* session;
};

static long record_message(__u32 index, struct message_context* context) {
  struct record* record = context->record;
  locate_message(record, index);
  if (message_is_news(record, record->last_caller.member.session) &&
      record_call(record, context->session) && record->call.flags & WIRE_NEW_PEER) {
    remember_call_peer(&record->call);
  }
  return LOOP_ON;
}

// Replaces a socketcall with the call that it stands for.
INLINE void unpack_socketcall(struct call* call) {
  call->plan = *plan_for_socketcall(call->args[0]);
  __u32 words[6] = {0};
  __u64 size = call->plan.argument_count * sizeof(__u32);
  CLAMP(size, sizeof(words));
  bpf_probe_read_user(words, size, (const void*)call->args[1]);
  for (int i = 0; i < 6; ++i) call->args[i] = words[i];
}

SUBPROGRAM int narrow_call(struct call* call) {
  if (!call) return 0;
  call->flags |= WIRE_32_BIT;
  for (int i = 0; i < 6; ++i) call->args[i] = (__u32)call->args[i];
  if (call->plan.action == PLAN_SOCKETCALL) unpack_socketcall(call);
  const __u8 low = call->plan.split_register;
  if (low != REGISTER_NONE) call->args[1] = argument(call, low) | argument(call, low + 1) << 32;
  return 0;
}

// Takes the call's plan, and fills in the rest from the registers.
INLINE void read_call(struct call* call, struct pt_regs* regs, bool is_32_bit, bool is_narrow) {
  read_arguments(call->args, regs, is_32_bit);
  call->flags = WIRE_HAS_RESULT;
  if (is_narrow) narrow_call(call);
  if (call->plan.flags & PLAN_SERVER) call->flags |= WIRE_SERVER;
  call->data = 0;
  call->address = call->plan.flags & PLAN_TAKES_ADDRESS ? call->args[1] : 0;
  call->address_size = call->args[2];
}

INLINE bool is_wanted(const struct call* call) {
  const bool gave_std_stream = (__u64)call->result <= 2;
  const __u32 command = call->args[1];
  switch (call->plan.action) {
    case PLAN_COUNT:
      return false;
    case PLAN_EXEC:
      return call->result < 0;
    case PLAN_STD_STREAM:
      return gave_std_stream;
    case PLAN_FCNTL:
      return gave_std_stream && (command == F_DUPFD || command == F_DUPFD_CLOEXEC);
    case PLAN_ACCEPT:
      return call->result != -EAGAIN;
    default:
      return true;
  }
}

SUBPROGRAM int record_messages(struct record* record, struct session_state* session) {
  if (!record || !session) return 0;
  struct call* call = &record->call;
  call->file = file_of(record, call->args[0]);
  const bool has_many = call->plan.flags & PLAN_MANY_MESSAGES && call->result > 0;
  struct message_context context = {record, session};
  bpf_loop(has_many && call->result <= MAX_MESSAGES ? call->result : 1, record_message, &context,
           0);
  return 0;
}

INLINE void handle_call(struct record* record, struct session_state* session) {
  const struct call* call = &record->call;
  count_call(session, &call->plan);
  if (call->plan.action == PLAN_SEND || call->plan.action == PLAN_RECEIVE) {
    record_messages(record, session);
  } else if (call->plan.action == PLAN_RECORD || is_wanted(call)) {
    if (call->plan.data_form != DATA_NONE) locate_message(record, 0);
    record_call(record, session);
  }
}

SEC("tp_btf/sys_exit")
int on_syscall(__u64* context) {
  struct task_struct* task = bpf_get_current_task_btf();
  if (!task->bpf_storage && !seeks_strays()) return 0;  // it is in no map of tasks at all
  struct record* record = record_for(FOR_SYSCALL);
  if (!record) return 0;
  struct session_state* session = session_of_caller(&record->last_caller, task);
  if (!session) return 0;
  if (session->is_doomed) bpf_send_signal(SIGKILL);

  struct pt_regs* regs = (struct pt_regs*)context[0];
  const struct syscall_plan* plan = plan_for(task, regs);
  if (plan->action == PLAN_COUNT) {
    count_call(session, plan);
    return 0;
  }
  const __s64 result = context[1];
  // Neither is a call's end: the child did not make the call, and the kernel will make it again.
  if (result == -ERESTARTNOINTR || (result == 0 && plan->action == PLAN_FORK)) return 0;
  // Before any store, so that the loads of plan_for serve again.
  const bool is_32_bit = uses_32_bit_numbers(task);
  const bool is_narrow = is_32_bit || is_x32(regs);
  record->call.plan = *plan;
  record->call.result = result;
  read_call(&record->call, regs, is_32_bit, is_narrow);
  handle_call(record, session);
  return 0;
}

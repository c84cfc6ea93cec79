// SPDX-License-Identifier: MIT OR GPL-2.0-only
// The life of a process: its creation, execs, moves between cgroups, and end.
#pragma once

#include "moves.h"
#include "registers.h"

// Unlike sched_process_fork, this also sees the threads that io_uring starts.
SEC("tp_btf/task_newtask")
int on_new_task(__u64* context) {
  struct task_struct* task = bpf_get_current_task_btf();
  struct session_state* session;
  struct member* creator = find_member(task, &session);
  struct task_struct* child = (struct task_struct*)context[0];
  if (!creator) {
    // While a tree is adopted, the creator may be one that has yet to be reached.
    if (settings.watches_trees && (tree_news.adopted_tree || cgroup_of(child) != cgroup_of(task))) {
      admit_entrant(child, cgroup_of(child));
    }
    return 0;
  }
  const __u64 clone_flags = context[1];
  struct member* member = add_member(child, session);
  struct record* record = record_for(FOR_NEW_TASK);
  if (!member || !record) return 0;
  member->cgroup_id = creator->cgroup_id;
  if (clone_flags & CLONE_THREAD) {
    // Its marks are zero, so it is described before its first event.
    member->needs_introduction = creator->needs_introduction;
    return 0;
  }

  const bool creator_is_known = refresh_thread(record, creator, LIFECYCLE);
  const struct syscall_plan* plan = current_plan(task);
  const __u64 address = as_scalar(record, child);
  child = untrusted(child);
  update_marks(&member->marks, child);
  begin_record(record, member, child, plan->action == PLAN_FORK ? plan->type : WIRE_CLONE);
  record->header.flags = WIRE_HAS_RESULT | (uses_32_bit_numbers(task) ? WIRE_32_BIT : 0);
  record->header.args[0] = clone_flags;
  append_process(record, child, creator->pid);
  append_thread(record, child);
  member->needs_introduction = !creator_is_known || !send_record(record, LIFECYCLE);
  if (member->needs_introduction) count_lost(session);

  const __u64 cgroup = cgroup_of(child);
  if (cgroup != cgroup_of(task)) move_member(record, member, address, cgroup, MOVE_PLAIN);
  return 0;
}

// The new image is in place and has no second thread yet, so its argv is what it will see.
SEC("tp_btf/sched_process_exec")
int on_exec(__u64* context) {
  struct task_struct* task = bpf_get_current_task_btf();
  struct session_state* session;
  struct member* member = find_member(task, &session);
  struct record* record = record_for(FOR_EXEC);
  if (!record) return 0;
  if (settings.watches_trees) {
    if (member) {
      move_member(record, member, bpf_get_current_task(), cgroup_of(task), MOVE_AFTER_SET_UP);
    } else {
      admit_entrant(task, cgroup_of(task));
    }
    member = find_member(task, &session);
  } else if (!member) {
    member = join_by_cgroup(task, &session);
  }
  if (!member || !session) return 0;
  struct linux_binprm* program = (struct linux_binprm*)context[2];
  const __u64 filename = (__u64)BPF_CORE_READ(program, filename);

  member->tid = member->pid;  // a thread that execs takes its leader's place
  task = untrusted(task);
  update_marks(&member->marks, task);
  begin_record(record, member, task, WIRE_EXECVE);
  record->header.flags = WIRE_HAS_RESULT;
  if (append_string(record, 0, filename, KERNEL_MEMORY)) {
    append_typed_path(record, SECTION_BASE, &task->fs->pwd);
  }
  append_process(record, task, 0);
  append_thread(record, task);
  append_image(record, task, (__u64)BPF_CORE_READ(program, interp) != filename);
  member->needs_introduction = !send_with_arguments(record, LIFECYCLE | PLAN_WAKES);
  note_member_change();
  if (member->needs_introduction) count_lost(session);
  return 0;
}

SEC("tp_btf/sched_process_exit")
int on_exit(__u64* context) {
  struct task_struct* task = bpf_get_current_task_btf();
  struct session_state* session;
  struct member* member = find_member(task, &session);
  if (!member) return 0;
  struct record* record = record_for(FOR_EXIT);
  if (!record) return 0;
  // These calls never return, so the probe on sys_exit cannot count them.
  const struct syscall_plan* plan = current_plan(task);
  if (plan->type == WIRE_EXIT || plan->type == WIRE_EXIT_GROUP) count_call(session, plan);

  // Two threads that end together can both find none alive. The reader drops the repeat.
  if (task->signal->live.counter == 0) {
    begin_record(record, member, task, WIRE_PROC_EXIT);
    record->header.args[0] = task->signal->group_exit_code;
    record->header.args[1] = member->start_boot_ns;
    if (!send_record(record, LIFECYCLE)) count_lost(session);
  } else if (member->was_described && member->tid != member->pid) {
    begin_record(record, member, task, WIRE_THREAD_EXIT);
    send_record(record, LIFECYCLE);
  }
  if (settings.watches_trees) replace_hold(member, 0);
  return 0;
}

SEC("tp_btf/cgroup_attach_task")
int on_cgroup_move(__u64* context) {
  struct task_struct* task = (struct task_struct*)context[2];
  struct cgroup* destination = (struct cgroup*)context[0];
  struct record* record = record_for(FOR_CGROUP);
  if (!record || destination->root->hierarchy_id != 0) return 0;  // not cgroup v2
  // A thread moves alone only within its process's subtree.
  if (settings.watches_trees && task->pid != task->tgid) return 0;
  const __u64 cgroup = as_scalar(record, destination);
  struct session_state* session;
  struct member* member = find_member(task, &session);
  if (member) {
    move_member(record, member, as_scalar(record, task), cgroup, MOVE_PLAIN);
  } else if (settings.watches_trees && admit_entrant(task, cgroup) &&
             task->signal->live.counter > 1) {
    tree_news.has_unmarked_threads = true;
  }
  return 0;
}

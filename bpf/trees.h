// SPDX-License-Identifier: MIT OR GPL-2.0-only
// The programs that only a watch on trees needs.
#pragma once

#include "moves.h"

// In the ring, so that the reader can tell a cgroup's processes from those that fill it again. If
// there is no room, the reader finds out by looking.
SEC("tp_btf/cgroup_notify_populated")
int on_cgroup_empty(__u64* context) {
  struct cgroup* cgroup = (struct cgroup*)context[0];
  if ((int)context[2] != 0 || cgroup->root->hierarchy_id != 0) return 0;
  const __u64 address = address_of(cgroup);
  const __u64 used = bpf_ringbuf_query(&ring, BPF_RB_AVAIL_DATA);
  if (used > settings.ring_bytes / 8 * 7 || !tree_of(address)) return 0;
  struct wire_header header = {
      .type = WIRE_CGROUP_EMPTY, .size = sizeof(header), .args = {id_of(address)}};
  stamp(&header);
  bpf_ringbuf_output(&ring, &header, sizeof(header), wake_flag(0));
  return 0;
}

INLINE void mark_thread(struct task_struct* task) {
  struct session_state* place;
  const struct member* leader = find_member(task->group_leader, &place);
  struct member* member = leader ? add_member(task, place) : NULL;
  if (!leader || !member) return;
  member->cgroup_id = leader->cgroup_id;
  member->needs_introduction = leader->needs_introduction;
}

// The reader runs this over all tasks. It gets an introduction of each process in the tree that is
// being adopted, without the arguments, which only a task's own context can read.
SEC("iter/task")
int adopt_task(struct bpf_iter__task* context) {
  struct task_struct* task = context->task;
  struct record* record = record_for(FOR_ADOPTION);
  if (!task || !record) return 0;
  if (!reader_tgid) {
    struct task_struct* reader = (struct task_struct*)bpf_get_current_task();
    learn_reader_level(reader);
    reader_root = (__u64)BPF_CORE_READ(reader, fs, root.dentry);
    reader_tgid = BPF_CORE_READ(reader, tgid);
  }
  if (task->flags & PF_EXITING) return 0;
  struct session_state* place;
  const bool is_leader = task->pid == task->tgid;
  if (!is_leader && !find_member(task, &place)) mark_thread(task);
  const __u64 cgroup = cgroup_of(task);
  if (!tree_news.adopted_tree || (__u32)tree_of(cgroup) != tree_news.adopted_tree) return 0;
  struct member* member = find_member(task, &place);
  if (!member) member = place_task(task, cgroup);
  if (!member || !is_leader) return 0;

  task = untrusted(task);
  begin_record(record, member, task, WIRE_PROC_INFO);
  append_process(record, task, 0);
  append_thread(record, task);
  append_image(record, task, false);
  __u64 size = record->size;
  record->header.size = size;
  CLAMP(size, RECORD_BYTES);
  // When the buffer is full, the kernel comes back to this task.
  if (bpf_seq_write(context->meta->seq, record->bytes, size) == 0) {
    member->needs_introduction = false;
  }
  return 0;
}

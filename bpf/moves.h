// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Processes that enter a watched tree, and members that go to another cgroup.
#pragma once

#include "places.h"
#include "tasks.h"

enum { LIFECYCLE = PLAN_RESERVED, LINEAGE_LEVELS = 64 };

static long walk_cgroup(__u32 step, struct loop_context* context) {
  struct record* record = context->record;
  struct cgroup* cgroup = (struct cgroup*)record->walk.dentry;
  const __u64 parent = (__u64)BPF_CORE_READ(cgroup, self.parent);
  if (!parent) return end_walk(&record->walk, 0);
  const char* name = BPF_CORE_READ(cgroup, kn, name);
  const long with_nul = bpf_probe_read_kernel_str(record->scratch, NAME_BYTES + 1, name);
  record->walk.dentry = parent;
  return append_name(record, name, with_nul - 1) ? LOOP_ON : LOOP_STOP;
}

static long append_ancestor(__u32 step, struct loop_context* context) {
  struct record* record = context->record;
  __u64* ids = section_body(record);
  __u64 level = step;
  CLAMP(level, LINEAGE_LEVELS - 1);
  ids[level] = id_of(ancestor_at(record->walk.dentry, level));
  return LOOP_ON;
}

INLINE void append_cgroup(struct record* record, __u64 cgroup) {
  struct loop_context context = {record};
  record->walk = (struct walk){.dentry = cgroup, .flags = SECTION_CUT};
  bpf_loop(WALK_STEPS, walk_cgroup, &context, 0);
  end_section(record, SECTION_CGROUP, record->walk.size, record->walk.flags);
  if (!settings.watches_trees) return;
  __u64 levels = level_of(cgroup) + 1;
  CLAMP(levels, LINEAGE_LEVELS);
  record->walk.dentry = cgroup;
  bpf_loop(levels, append_ancestor, &context, 0);
  end_section(record, SECTION_LINEAGE, levels * sizeof(__u64), 0);
}

SUBPROGRAM int send_move(struct record* record, const struct member* member, __u64 cgroup,
                         __u32 new_key, __u32 move) {
  if (!record || !member) return 0;
  record->header = (struct wire_header){.type = WIRE_CGROUP_MOVE,
                                        .session = member->session,
                                        .pid = member->pid,
                                        .tid = member->tid,
                                        .args = {new_key, move}};
  record->size = sizeof(struct wire_header);
  append_cgroup(record, cgroup);
  struct session_state* session = find_session(member->session);
  if (session && !send_record(record, LIFECYCLE | PLAN_WAKES)) count_lost(session);
  return 0;
}

// Whether the task runs a container runtime, or the copy that one makes of itself in memory. A name
// can be faked, which only keeps a process in the session that it is in.
SUBPROGRAM int runs_runtime(__u64 task) {
  char name[16] = {0};
  bpf_probe_read_kernel_str(
      name, sizeof(name),
      BPF_CORE_READ((struct task_struct*)task, mm, exe_file, f_path.dentry, d_name.name));
#define HAS_FOUR(at, text)                                                                \
  (name[at] == (text)[0] && name[(at) + 1] == (text)[1] && name[(at) + 2] == (text)[2] && \
   name[(at) + 3] == (text)[3])
  if (HAS_FOUR(0, "memf") && name[5] == ':') return HAS_FOUR(6, "runc") || HAS_FOUR(6, "crun");
  return (HAS_FOUR(0, "runc") || HAS_FOUR(0, "crun")) && name[4] < 'A';  // runc.amd64, not runcon
#undef HAS_FOUR
}

// For a member that is now in `cgroup`. In a tree the reader judges the move; otherwise only one
// that leaves the session's cgroups is reported.
SUBPROGRAM int move_member(struct record* record, struct member* member, __u64 task, __u64 cgroup,
                           __u32 move) {
  if (!record || !member) return 0;
  const __u32 old = member->session;
  if (!settings.watches_trees) {
    return (__u32)session_of_cgroup(cgroup) == old ? 0 : send_move(record, member, cgroup, 0, 0);
  }
  const struct session_state* place = find_session(old);
  if (!place || member->cgroup_id == id_of(cgroup)) return 0;
  if (runs_runtime(task)) {
    return move == MOVE_PLAIN ? send_move(record, member, cgroup, old, MOVE_FOR_SET_UP) : 0;
  }
  const __u32 key = place->is_full ? KEY_NO_ROOM
                                   : enter_place(cgroup, place->is_porous ? 0 : old,
                                                 move == MOVE_AFTER_SET_UP, member->pid);
  send_move(record, member, cgroup, key == KEY_NO_ROOM ? old : key, move);
  member->cgroup_id = id_of(cgroup);
  return key == KEY_NO_ROOM ? 0 : enrol(member, task, key);
}

// Makes a member of a task that is none, if the cgroup is in a tree. `task` must be typed.
INLINE struct member* place_task(struct task_struct* task, __u64 cgroup) {
  if (is_reader(task) || !task->mm) return NULL;
  const __u32 key = enter_place(cgroup, 0, false, pid_of(task));
  struct session_state* place = find_session(key);
  if (!place) return NULL;
  struct member* member = add_member(task, place);
  if (member) member->cgroup_id = id_of(cgroup);
  drop_hold(key);
  return member;
}

// A runtime from outside is watched from its exec of the workload.
INLINE struct member* admit_entrant(struct task_struct* task, __u64 cgroup) {
  return runs_runtime(address_of(task)) ? NULL : place_task(task, cgroup);
}

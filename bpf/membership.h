// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Which session a task belongs to. A task joins when it execs inside a session's cgroups, or by
// being created by a member, and never leaves. In a watched tree, places.h has more to say.
#pragma once

#include "ring.h"

enum { MAX_PID_LEVEL = 32, MAX_CGROUP_DEPTH = 1024 };

// No session has these keys.
enum { KEY_LEFT = 1, KEY_NO_ROOM = 2 };

// The reader's own process, where trees are watched.
__u32 reader_tgid;
__u64 reader_root;

// Rises after a change to a member that may be running, which voids every last_caller. It has a
// cache line of its own, or each fork would slow the calls of the whole host.
static struct __attribute__((aligned(64))) {
  __u64 count;
} member_changes;

// The result is used so that clang keeps the fetching form. On arm64 the other is no barrier, and a
// CPU could copy the member as it was, under the new count.
INLINE void note_member_change(void) {
  const __u64 before = __sync_fetch_and_add(&member_changes.count, 1);
  asm volatile("" : : "r"(before));
}

// The verifier lets a typed pointer become a number only by way of a helper.
INLINE __u64 address_of(const void* pointer) { return read_word((__u64)&pointer); }

INLINE struct upid* upid_at(struct pid* pid, __u32 level) {
  return (struct upid*)((__u64)pid + bpf_core_field_offset(struct pid, numbers) +
                        (__u64)level * bpf_core_type_size(struct upid));
}

// A struct pid's number in the pid namespace at that depth, or 0 when it has none there.
SUBPROGRAM int number_at(__u64 address, __u32 level) {
  struct pid* pid = (struct pid*)address;
  if (!pid || BPF_CORE_READ(pid, level) < level) return 0;
  struct upid* upid = upid_at(pid, level);
  return BPF_CORE_READ(upid, nr);
}

INLINE __u32 tid_of(struct task_struct* task) {
  return number_at((__u64)BPF_CORE_READ(task, thread_pid), reader_pid_level);
}

INLINE __u32 pid_of(struct task_struct* task) { return tid_of(BPF_CORE_READ(task, group_leader)); }

struct scope_search {
  struct cgroup_subsys_state* level;
  __u32 session;
};

static long search_scopes(__u32 step, struct scope_search* search) {
  struct cgroup_subsys_state* level = search->level;
  if (!level) return 1;
  // `self` is a cgroup's first field.
  const __u64 id = BPF_CORE_READ((struct cgroup*)level, kn, id);
  const __u32* session = bpf_map_lookup_elem(&scopes, &id);
  if (session) search->session = *session;
  search->level = BPF_CORE_READ(level, parent);
  return session != NULL;
}

// The key of the session whose subtree holds the cgroup, or 0.
SUBPROGRAM int session_of_cgroup(__u64 cgroup) {
  struct scope_search search = {.level = (struct cgroup_subsys_state*)cgroup};
  bpf_loop(MAX_CGROUP_DEPTH, search_scopes, &search, 0);
  return search.session;
}

INLINE __u64 cgroup_of(struct task_struct* task) {
  return (__u64)BPF_CORE_READ(task, cgroups, dfl_cgrp);
}

static long find_reader_level(__u32 level, struct pid** address) {
  struct pid* pid = *address;
  if (level > BPF_CORE_READ(pid, level)) return 1;
  struct upid* upid = upid_at(pid, level);
  if (BPF_CORE_READ(upid, ns, ns.inum) != settings.pid_namespace) return 0;
  reader_pid_level = level;
  return 1;
}

INLINE void learn_reader_level(struct task_struct* task) {
  struct pid* pid = BPF_CORE_READ(task, thread_pid);
  bpf_loop(MAX_PID_LEVEL + 1, find_reader_level, &pid, 0);
}

INLINE bool is_reader(struct task_struct* task) {
  return (__u32)BPF_CORE_READ(task, tgid) == reader_tgid;
}

// Fails when the place has closed.
INLINE bool take_hold(struct session_state* place) {
  return !(__sync_fetch_and_add(&place->holders, 1) & PLACE_CLOSED);
}

SUBPROGRAM int drop_hold(__u32 key) {
  struct session_state* place = find_session(key);
  if (place && __sync_fetch_and_add(&place->holders, -1) == 1 &&
      __sync_val_compare_and_swap(&place->holders, 0, PLACE_CLOSED) == 0) {
    mark_slot(&changed_slots, key);
  }
  return 0;
}

// An exchange, because a task can exit on one CPU while it is moved or adopted on another.
INLINE void replace_hold(struct member* member, __u32 key) {
  drop_hold(__sync_lock_test_and_set(&member->held, key));
}

// In a tree, the member takes over a hold that the caller has on the place.
SUBPROGRAM int enrol(struct member* member, __u64 address, __u32 key) {
  if (!member) return 0;
  struct task_struct* task = (struct task_struct*)address;
  member->pid = pid_of(task);
  member->tid = tid_of(task);
  member->start_boot_ns = BPF_CORE_READ(task, group_leader, start_boottime);
  member->needs_introduction = true;
  member->was_described = false;
  member->marks.credentials = 0;
  member->session = key;
  note_member_change();
  if (!settings.watches_trees) return 0;
  replace_hold(member, key);
  if (BPF_CORE_READ(task, flags) & PF_EXITING) replace_hold(member, 0);
  return 0;
}

// A move names only the leader of a process. Its other threads follow as they are next seen.
SUBPROGRAM int follow_leader(struct member* member, const struct member* leader) {
  if (!member || !leader) return 0;
  const __u32 key = leader->session;
  struct session_state* place = find_session(key);
  if (key != KEY_LEFT && !(place && take_hold(place))) return 0;
  member->session = key;
  member->cgroup_id = leader->cgroup_id;
  member->needs_introduction = leader->needs_introduction;
  member->marks.credentials = 0;
  note_member_change();
  replace_hold(member, key);
  return 0;
}

// `task` must be a typed pointer, here and below. Returns null for a task in no open session.
INLINE struct member* find_member(struct task_struct* task, struct session_state** session) {
  *session = NULL;
  struct member* member = bpf_task_storage_get(&members, task, NULL, 0);
  if (!member) return NULL;
  if (settings.watches_trees && member->tid != member->pid) {
    const struct member* leader = bpf_task_storage_get(&members, task->group_leader, NULL, 0);
    if (leader && leader->session != member->session) follow_leader(member, leader);
  }
  *session = find_session(member->session);
  return *session ? member : NULL;
}

// Fails only when the kernel is out of memory, which is counted as a loss.
INLINE struct member* add_member(struct task_struct* task, struct session_state* session) {
  struct member* member =
      bpf_task_storage_get(&members, task, NULL, BPF_LOCAL_STORAGE_GET_F_CREATE);
  if (!member) {
    has_strays = 1;
    count_lost(session);
    return NULL;
  }
  if (settings.watches_trees) take_hold(session);
  enrol(member, address_of(task), session->key);
  return member;
}

// Makes the current task a member of the session whose cgroups it is in, if there is one.
INLINE struct member* join_by_cgroup(struct task_struct* task, struct session_state** session) {
  const __u32 key = session_of_cgroup(cgroup_of(task));
  *session = key ? find_session(key) : NULL;
  if (!*session) return NULL;
  learn_reader_level(task);
  return add_member(task, *session);
}

// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Which session a task belongs to. A task joins when it execs inside a session's cgroups, or by
// being created by a member, and never leaves.
#pragma once

#include "common.h"

enum { MAX_PID_LEVEL = 32, MAX_CGROUP_DEPTH = 1024 };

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

// `task` must be a typed pointer, here and below. Returns null for a task in no open session.
INLINE struct member* find_member(struct task_struct* task, struct session_state** session) {
  struct member* member = bpf_task_storage_get(&members, task, NULL, 0);
  if (!member) return NULL;
  *session = find_session(member->session);
  return *session ? member : NULL;
}

// Fails only when the kernel is out of memory, which is counted as a loss.
INLINE struct member* add_member(struct task_struct* task, struct session_state* session) {
  struct member* member =
      bpf_task_storage_get(&members, task, NULL, BPF_LOCAL_STORAGE_GET_F_CREATE);
  if (!member) {
    has_strays = 1;
    __sync_fetch_and_add(&session->lost_events, 1);
    return NULL;
  }
  *member = (struct member){.session = session->key,
                            .pid = pid_of(task),
                            .tid = tid_of(task),
                            .needs_introduction = true,
                            .start_boot_ns = task->group_leader->start_boottime};
  return member;
}

// Makes the current task a member of the session whose cgroups it is in, if there is one.
INLINE struct member* join_by_cgroup(struct task_struct* task, struct session_state** session) {
  const __u32 key = session_of_cgroup(cgroup_of(task));
  *session = key ? find_session(key) : NULL;
  if (!*session) return NULL;
  struct pid* pid = BPF_CORE_READ(task, thread_pid);
  bpf_loop(MAX_PID_LEVEL + 1, find_reader_level, &pid, 0);
  return add_member(task, *session);
}

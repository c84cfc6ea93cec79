// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Which tasks and sockets belong to the one session that these programs confine.
#pragma once

#include "control.h"
#include "kernel_types.h"

enum { MAX_CGROUP_DEPTH = 1 << 16 };

struct session_scope scope;

struct {
  __uint(type, BPF_MAP_TYPE_CGROUP_ARRAY);
  __uint(max_entries, 1);
  __type(key, __u32);
  __type(value, __u32);
} session_cgroup SEC(".maps");

INLINE bool is_in_session(void) { return bpf_current_task_under_cgroup(&session_cgroup, 0) == 1; }

INLINE void start_confining(void) {
  if (scope.session_namespace != 0) return;
  scope.session_namespace =
      (__u64)FIELD(task_struct___more, bpf_get_current_task(), nsproxy, mnt_ns);
}

// Before its first exec the session's only process is Saker's, setting up mounts.
INLINE bool is_confined(void) {
  if (!is_in_session()) return false;
  if (scope.is_trial) start_confining();
  return scope.session_namespace != 0;
}

static long climb_to_session(__u32 step, __u64* address) {
  const __u64 cgroup = *address;
  if (!cgroup || FIELD(cgroup, cgroup, kn, id) == scope.cgroup_id) return LOOP_STOP;
  *address = (__u64)FIELD(cgroup, cgroup, self.parent);  // `self` is a cgroup's first field
  return LOOP_ON;
}

SUBPROGRAM int session_holds_cgroup(__u64 cgroup) {
  bpf_loop(MAX_CGROUP_DEPTH, climb_to_session, &cgroup, 0);
  return cgroup && FIELD(cgroup, cgroup, kn, id) == scope.cgroup_id;
}

INLINE bool session_holds_task(__u64 task) {
  return session_holds_cgroup((__u64)FIELD(task_struct, task, cgroups, dfl_cgrp));
}

INLINE bool session_made_socket(__u64 sock) {
  return session_holds_cgroup((__u64)FIELD(sock___more, sock, sk_cgrp_data.cgroup));
}

// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Who may put how much into the ring, and when the reader is woken.
#pragma once

#include "common.h"

// A session may fill half of the ring with ordinary records and seven eighths with reserved ones.
// All sessions together leave a quarter for reserved records.
INLINE bool has_room(const struct session_state* session, __u64 size, __u32 plan_flags) {
  const __u64 eighth = settings.ring_bytes / 8;
  // Signed: the reader can count a record before its writer has.
  const __s64 unread = (__s64)(session->written_bytes - session->read_bytes + size);
  if (plan_flags & PLAN_RESERVED) return unread <= (__s64)(7 * eighth);
  if (unread > (__s64)(4 * eighth)) return false;
  return !settings.many_sessions || bpf_ringbuf_query(&ring, BPF_RB_AVAIL_DATA) <= 6 * eighth;
}

INLINE __u64 wake_flag(__u32 plan_flags) {
  if (reader_is_asleep) {
    reader_is_asleep = 0;
    return BPF_RB_FORCE_WAKEUP;
  }
  return plan_flags & PLAN_WAKES ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP;
}

INLINE void stamp(struct wire_header* header) {
  header->boot_ns = bpf_ktime_get_boot_ns();
  header->tai_ns = bpf_ktime_get_tai_ns();
}

// The 8 is the ring's own header on each record.
INLINE void count_written(struct session_state* session, __u64 size) {
  __sync_fetch_and_add(&session->written_bytes, size + 8);
}

INLINE void count_lost(struct session_state* session) {
  __sync_fetch_and_add(&session->lost_events, 1);
}

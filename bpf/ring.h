// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Who may put how much into the ring, and when the reader is woken.
#pragma once

#include "common.h"

struct slot_set changed_slots;  // with a loss, or a place that was claimed or closed
struct slot_set counting_slots;

INLINE void mark_slot(struct slot_set* set, __u32 key) {
  __u64 word = (key & SESSION_SLOT_MASK) / 64;
  CLAMP(word, SLOT_WORDS - 1);
  __sync_fetch_and_or(&set->words[word], 1ULL << key % 64);
  __sync_lock_test_and_set(&set->is_marked, 1);
}

// A session may fill half of the ring with ordinary records and seven eighths with reserved ones.
// Among many, the busy ones stop sooner, however many they are, and leave the rest to the quiet.
INLINE bool has_room(const struct session_state* session, __u64 size, __u32 plan_flags) {
  const __u64 eighth = settings.ring_bytes / 8;
  const bool is_reserved = plan_flags & PLAN_RESERVED;
  // Signed: the reader can count a record before its writer has.
  const __s64 unread = (__s64)(session->written_bytes - session->read_bytes + size);
  if (unread > (__s64)((is_reserved ? 7 : 4) * eighth)) return false;
  if (!settings.many_sessions) return true;
  const __u64 used = bpf_ringbuf_query(&ring, BPF_RB_AVAIL_DATA);
  if (used <= (is_reserved ? RESERVED_EIGHTHS : ORDINARY_EIGHTHS) * eighth) return true;
  return (unread - (__s64)size) * QUIET_SHARE <= (__s64)(settings.ring_bytes - used);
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

SUBPROGRAM int count_lost(struct session_state* session) {
  if (session && __sync_fetch_and_add(&session->lost_events, 1) == 0) {
    mark_slot(&changed_slots, session->key);
  }
  return 0;
}

SUBPROGRAM int note_first_count(struct session_state* session) {
  if (!session) return 0;
  session->has_counts = true;
  mark_slot(&counting_slots, session->key);
  return 0;
}

INLINE void count_call(struct session_state* session, const struct syscall_plan* plan) {
  __u64 type = plan->type;
  CLAMP(type, WIRE_SYSCALL_TYPES - 1);
  __sync_fetch_and_add(&session->counts[type], 1);
  if (!session->has_counts) note_first_count(session);
}

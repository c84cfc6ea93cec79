// SPDX-License-Identifier: MIT OR GPL-2.0-only
// What the reader tells the probes, and the state that they share. Both compile this file.
#pragma once

#include "events.h"

// Fixed before the programs load, so the verifier drops the branches that they rule out.
struct probe_settings {
  __u64 ring_bytes;
  __u32 pid_namespace;   // inode of the reader's, in which ids are reported
  __u8 has_rdonly_cast;  // Linux 6.2 and later
  __u8 many_sessions;
  __u8 watches_trees;  // the probes claim places themselves, as places.h tells
  __u8 padding;
};

enum plan_action {
  PLAN_COUNT,
  PLAN_RECORD,
  PLAN_FORK,        // the child's return is left to the new-task probe
  PLAN_EXEC,        // success is left to the exec probe
  PLAN_STD_STREAM,  // only when it returns descriptor 0, 1 or 2
  PLAN_FCNTL,       // only when it duplicates onto one of those
  PLAN_ACCEPT,      // not when nothing was waiting
  PLAN_SEND,        // once for each socket and datagram peer
  PLAN_RECEIVE,
  PLAN_SOCKETCALL,  // the real call and its arguments are in memory
};

enum plan_flag {
  PLAN_RETURNS_FD = 1 << 0,
  PLAN_TAKES_ADDRESS = 1 << 1,  // a sockaddr in registers 1 and 2
  PLAN_OPEN_HOW = 1 << 2,       // register 2 points at the values for 2, 3 and 4
  PLAN_CLONE_ARGS = 1 << 3,     // register 0 points at the flags
  PLAN_MANY_MESSAGES = 1 << 4,
  PLAN_SERVER = 1 << 5,
  PLAN_RESERVED = 1 << 6,  // may use the part of the ring that floods cannot fill
  PLAN_WAKES = 1 << 7,     // wakes the reader at once
};

enum plan_data { DATA_NONE, DATA_BYTES, DATA_VECTOR, DATA_MESSAGE };

enum plan_register { REGISTER_CWD = 6, REGISTER_NONE = 0xFF };

// What to gather when one system call ends.
struct __attribute__((aligned(8))) syscall_plan {  // so that it is copied as two words
  __u16 type;
  __u8 action;
  __u8 flags;
  __u8 subject_register;
  __u8 data_form;  // of register 1
  __u8 text_register[3];
  __u8 base_register[3];  // a directory descriptor's, REGISTER_CWD, or REGISTER_NONE for no path
  __u8 argument_count;    // for socketcall
  __u8 split_register;    // a 32-bit call has the halves of argument 1 here and in the next
  __u16 padding;
};
static_assert(sizeof(struct syscall_plan) == 16, "");

// The table of plans has a run of WIRE_SYSCALL_TYPES for each of the first two.
enum plan_index {
  PLANS_NATIVE = 0,
  PLANS_32_BIT = WIRE_SYSCALL_TYPES,
  PLANS_SOCKETCALL = 2 * WIRE_SYSCALL_TYPES,
  PLAN_SOCKETCALLS = 21,
  PLAN_NO_NUMBER = PLANS_SOCKETCALL + PLAN_SOCKETCALLS,  // a return from a signal handler
  PLAN_BAD_NUMBER,
  PLAN_TOTAL,
};

// A session's key is its slot in the low half and the slot's generation in the high half. Where
// trees are watched, what the probes call a session is a place, and a session has one or more.
enum { SESSION_SLOT_MASK = 0xFFFF, SLOT_WORDS = (SESSION_SLOT_MASK + 1) / 64 };

// Set in `holders` once the last has gone.
#define PLACE_CLOSED (1ULL << 62)

// The last of the ring is kept for sessions whose unread bytes are few beside its free room.
enum { QUIET_SHARE = 16, ORDINARY_EIGHTHS = 5, RESERVED_EIGHTHS = 6 };

struct session_state {
  __u32 key;  // 0 while the slot is free
  __u32 is_doomed;
  __u64 read_bytes;  // the reader's; apart from what the probes write, so they share no cache line
  __u32 is_porous;   // a process that moves belongs to the cgroup that it moves to
  __u32 is_full;     // its session may claim no more places
  __u64 padding[5];
  __u64 written_bytes;
  __u64 lost_events;
  __u64 holders;  // threads, and claims from here that the reader has yet to judge
  __u64 has_counts;
  __u64 more_padding[4];
  __u32 counts[WIRE_SYSCALL_TYPES];
};

// Slots that the reader should look at, so that it need not look at all.
struct slot_set {
  __u64 is_marked;
  __u64 words[SLOT_WORDS];
};

struct place_key {
  __u64 cgroup_id;
  __u32 origin;      // the place that the process came from, unless that is porous
  __u32 by_runtime;  // a container runtime made the move
};

enum { MAX_TREES = 64, MAX_TREE_LEVEL = 32, CLAIM_LEVELS = 24, CLAIM_PATH_BYTES = 1024 };

// What the reader needs to judge a place. It is not in the ring, so no flood can lose it.
struct place_claim {
  struct place_key key;
  __u32 tree;  // from 1; 0 outside them all
  __u32 first_pid;
  __u32 levels;
  __u32 path_bytes;
  __u64 ids[CLAIM_LEVELS];      // of the cgroups in `path`
  char path[CLAIM_PATH_BYTES];  // below the tree's top, as /a/b; an ancestor's if it is too long
};

// What the probes and the reader tell each other of trees.
struct tree_state {
  __u32 adopted_tree;          // whose running processes are being adopted, or 0
  __u32 has_unmarked_threads;  // a process came in with several
  __u64 unplaced;              // times that no place was free
};

// Compared before each record, to notice a change without a probe on every way to make one.
struct thread_marks {
  __u64 name[2];
  __u64 credentials;
  __u64 cwd;
  __u64 cwd_mount;
  __u64 root;
  __u64 process_group;
  __u64 terminal;
  __u64 loginuid;
};

// Kept with each thread of a session, and inherited by those that it creates.
struct member {
  __u32 session;
  __u32 pid;
  __u32 tid;
  __u16 needs_introduction;  // the record of its process's start or exec was lost
  __u16 was_described;       // the reader holds state for this thread
  __u64 start_boot_ns;       // of its process
  __u64 cgroup_id;           // for which its place was chosen
  __u64 held;                // the key of the place that counts it, or 0
  struct thread_marks marks;
};

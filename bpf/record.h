// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Builds one record in per-CPU memory and copies it to the ring.
#pragma once

#include "peers.h"
#include "ring.h"

enum {
  // Three strings, two base directories and a descriptor's path, each at its limit, fit below this.
  RECORD_LAST_SECTION = 6 * (WIRE_PATH_BYTES + 32),
  RECORD_BYTES = RECORD_LAST_SECTION + WIRE_PATH_BYTES + 512,
};

// The state of a walk from a file towards the root.
struct walk {
  __u64 dentry;
  __u64 mount;  // the vfsmount inside it
  __u64 mount_root;
  __u64 root;
  __u64 root_mount;
  __u32 size;
  __u32 flags;
};

// The call being recorded. It lives here because the stack is 512 bytes for all frames together.
struct call {
  struct syscall_plan plan;
  __u64 args[8];  // six; eight lets a mask prove an index safe
  __s64 result;
  __u64 file;
  __u64 address;  // user memory
  __u64 data;     // user memory
  __u32 address_size;
  __u32 data_size;
  __u32 flags;  // wire_flag
  __u32 padding;
  struct peer_key peer;
};

// A copy of the member that last ended a call on this CPU, which spares the rest of a run of calls
// the helper that finds it.
struct last_caller {
  __u64 task;
  __u64 start_boot_ns;  // tells it from a later task at that address
  __u64 changes;        // member_changes before the copy was made
  struct member member;
};

struct record {
  struct last_caller last_caller;
  struct call call;
  struct walk walk;
  __u64 scalar;
  __u32 size;
  __u32 padding;
  union {
    struct wire_header header;
    __u8 bytes[RECORD_BYTES];
  };
  __u64 scratch[64];  // last, so that the verifier refuses a copy that is too large for it
};

// The kernel never runs one tracing program twice at once on a CPU, but another can preempt it.
enum record_owner {
  FOR_SYSCALL,
  FOR_NEW_TASK,
  FOR_EXEC,
  FOR_EXIT,
  FOR_CGROUP,
  FOR_URING_SUBMIT,
  FOR_URING_COMPLETE,
  FOR_ADOPTION,
  RECORD_OWNERS,
};

struct {
  __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
  __uint(max_entries, RECORD_OWNERS);
  __type(key, __u32);
  __type(value, struct record);
} records SEC(".maps");

INLINE struct record* record_for(__u32 owner) { return bpf_map_lookup_elem(&records, &owner); }

// The verifier lets a typed kernel pointer become a number only by way of memory.
INLINE __u64 as_scalar(struct record* record, const void* pointer) {
  *(volatile __u64*)&record->scalar = (__u64)pointer;
  return *(volatile __u64*)&record->scalar;
}

INLINE void begin_header(struct record* record, const struct member* member, __u32 type) {
  // As a structure, the compiler would clear it four bytes at a time.
  volatile __u64* words = (__u64*)&record->header;
  for (__u32 i = 0; i < sizeof(record->header) / 8; ++i) words[i] = 0;
  record->header.type = type;
  record->header.session = member->session;
  record->header.pid = member->pid;
  record->header.tid = member->tid;
  record->size = sizeof(struct wire_header);
}

// `task` must be a typed pointer. Paths in the record are resolved from its root.
INLINE void begin_record(struct record* record, const struct member* member,
                         struct task_struct* task, __u32 type) {
  begin_header(record, member, type);
  const struct fs_struct* fs = untrusted(task)->fs;
  record->walk.root = (__u64)fs->root.dentry;
  record->walk.root_mount = (__u64)fs->root.mnt;
}

INLINE struct wire_section* next_section(struct record* record) {
  __u64 offset = record->size;
  CLAMP(offset, RECORD_LAST_SECTION);
  return (struct wire_section*)&record->bytes[offset];
}

// Where the next section's bytes go. There is room for a little more than WIRE_PATH_BYTES.
INLINE void* section_body(struct record* record) { return next_section(record) + 1; }

INLINE __u32 padded(__u32 size) { return (size + 7) & ~7U; }

INLINE void end_section(struct record* record, __u32 kind, __u32 size, __u32 flags) {
  *next_section(record) = (struct wire_section){.kind = kind, .flags = flags, .size = size};
  record->size += sizeof(struct wire_section) + padded(size);
}

// Returns whether the record reached the ring. The caller counts a loss.
SUBPROGRAM int send_record(struct record* record, __u32 plan_flags) {
  if (!record) return false;
  struct session_state* session = find_session(record->header.session);
  __u64 size = record->size;
  if (!session || !has_room(session, size, plan_flags)) return false;
  record->header.size = size;
  stamp(&record->header);
  const __u64 wake = wake_flag(plan_flags);
  CLAMP(size, RECORD_BYTES);
  if (bpf_ringbuf_output(&ring, record->bytes, size, wake) != 0) return false;
  count_written(session, size);
  return true;
}

enum { BLOCK_WORDS = 8, BLOCK_BYTES = 8 * BLOCK_WORDS, SHORT_RECORD_BYTES = 8 * BLOCK_BYTES };

// As send_record, for a record of up to SHORT_RECORD_BYTES on Linux 6.1. It copies by words, in
// a third of the steps of the helper's string copy. Room in the ring can be reserved only in a size
// that the verifier knows, so it takes whole blocks.
SUBPROGRAM int send_short_record(struct record* record, struct session_state* session,
                                 __u32 plan_flags) {
  if (!record || !session || settings.has_rdonly_cast) return false;
  const __u64 size = record->size;
  if (!has_room(session, size, plan_flags)) return false;
  record->header.size = size;
  stamp(&record->header);
  __u64 room = 3 * BLOCK_BYTES;
#pragma nounroll
  while (room < size && room < SHORT_RECORD_BYTES) {
    room += BLOCK_BYTES;
    barrier_var(room);
  }
  __u64* slot = bpf_ringbuf_reserve(&ring, room, 0);
  if (!slot) return false;
  const __u64* from = (const __u64*)record->bytes;
#pragma nounroll
  for (__u64 done = 0; done < room; done += BLOCK_BYTES) {
    __builtin_memcpy(&slot[done / 8], &from[done / 8], BLOCK_BYTES);
  }
  count_written(session, room);
  bpf_ringbuf_submit(slot, wake_flag(plan_flags));
  return true;
}

enum string_memory { USER_MEMORY, KERNEL_MEMORY };

// Returns whether it appended a string that does not start with a slash.
INLINE bool append_string(struct record* record, __u32 slot, __u64 address,
                          const enum string_memory memory) {
  if (!address) return false;
  char* body = section_body(record);
  // Two over the limit: one for the NUL, and one to tell a string that is too long.
  const long with_nul =
      memory == USER_MEMORY
          ? bpf_probe_read_user_str(body, WIRE_PATH_BYTES + 2, (const void*)address)
          : bpf_probe_read_kernel_str(body, WIRE_PATH_BYTES + 2, (const void*)address);
  if (with_nul <= 0) return false;
  const bool is_cut = with_nul - 1 > WIRE_PATH_BYTES;
  end_section(record, SECTION_TEXT + slot, is_cut ? WIRE_PATH_BYTES : with_nul - 1,
              is_cut ? SECTION_CUT : 0);
  return body[0] != '/';
}

// Appends up to WIRE_ADDRESS_BYTES of user memory, or nothing if they cannot be read.
SUBPROGRAM int append_user_bytes(struct record* record, __u32 kind, __u64 address, __u64 size) {
  if (!record || !address || !size) return 0;
  void* body = section_body(record);
  CLAMP(size, WIRE_ADDRESS_BYTES);
  if (bpf_probe_read_user(body, size, (const void*)address) == 0) {
    end_section(record, kind, size, 0);
  }
  return 0;
}

// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Settings, maps and kernel reads that all probes share.
#pragma once

// clang-format off
#include <linux/bpf.h>
#include "kernel_types.h"
#include <bpf/bpf_helpers.h>
// clang-format on
#include <bpf/bpf_core_read.h>
#include <bpf/bpf_endian.h>

#include "addresses.h"
#include "control.h"

// The verifier checks a global function once, but an inline or static one at every call. It then
// knows nothing of the arguments: pointers need a null check, and kernel addresses pass as __u64.
#define SUBPROGRAM __attribute__((noinline))
// For one that takes a typed pointer: one whose kernel type the verifier knows, so that its fields
// can be loaded without a helper call.
#define TYPED_SUBPROGRAM static __attribute__((noinline))
#define INLINE static __always_inline

const volatile struct probe_settings settings;

struct syscall_plan plans[PLAN_TOTAL];
__u32 reader_is_asleep;  // the next record wakes it, whatever its kind
__u32 reader_pid_level;  // depth of its pid namespace, learnt from the first member
__u32 has_strays;        // a new task could not be marked, so unmarked ones need a second look
__u32 records_stream_data;

struct {
  __uint(type, BPF_MAP_TYPE_RINGBUF);
} ring SEC(".maps");

struct {
  __uint(type, BPF_MAP_TYPE_ARRAY);
  __uint(map_flags, BPF_F_MMAPABLE);
  __type(key, __u32);
  __type(value, struct session_state);
} sessions SEC(".maps");

// From the id of a subtree's top cgroup to its session's key; in a tree, from a cgroup to the place
// that is given its packets.
struct {
  __uint(type, BPF_MAP_TYPE_HASH);
  __type(key, __u64);
  __type(value, __u32);
} scopes SEC(".maps");

struct {
  __uint(type, BPF_MAP_TYPE_TASK_STORAGE);
  __uint(map_flags, BPF_F_NO_PREALLOC);
  __type(key, int);
  __type(value, struct member);
} members SEC(".maps");

extern void* bpf_rdonly_cast(const void* object, __u32 btf_id) __ksym __weak;

// Makes a typed pointer of an address. Only for where settings.has_rdonly_cast is set.
#define CAST(type, address) \
  ((struct type*)bpf_rdonly_cast((const void*)(address), bpf_core_type_id_kernel(struct type)))

// The same typed pointer, cheaper to verify: each time that it sees a pointer loaded from a trusted
// one, Linux 6.12 searches all of its types by name, several times over.
INLINE struct task_struct* untrusted(struct task_struct* task) {
  return settings.has_rdonly_cast ? CAST(task_struct, task) : task;
}

INLINE struct task_struct* current_task(void) { return untrusted(bpf_get_current_task_btf()); }

// Keeps a value at or below `limit` in a way that the verifier can follow. Left to itself, the
// compiler tests one register and uses another.
#define CLAMP(value, limit) asm volatile("if %0 <= %1 goto +1; %0 = %1" : "+r"(value) : "i"(limit))

INLINE __u64 read_word(__u64 kernel_address) {
  __u64 word;
  bpf_probe_read_kernel(&word, sizeof(word), (const void*)kernel_address);
  return word;
}

// As read_word, for a hot path. Any structure that starts with a plain word would do.
INLINE __u64 load_word(__u64 kernel_address) {
  return settings.has_rdonly_cast ? CAST(open_how, kernel_address)->flags
                                  : read_word(kernel_address);
}

// Neither `pointer` nor the result is typed.
#define LOAD_POINTER(pointer, field) \
  ((typeof((pointer)->field))load_word((__u64) & (pointer)->field))

INLINE struct session_state* find_session(__u32 key) {
  __u32 slot = key & SESSION_SLOT_MASK;
  struct session_state* session = bpf_map_lookup_elem(&sessions, &slot);
  return session && key && session->key == key ? session : NULL;
}

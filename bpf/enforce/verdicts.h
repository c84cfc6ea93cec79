// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Finds a file's path and runs the automaton over it. The path is taken from the top of the mount
// namespace, not from the task's root, so a chroot changes nothing.
#pragma once

#include "scope.h"

enum {
  PATH_BYTES = 4096,  // with a last slash where PATH_MAX counts a NUL
  NAME_BYTES = 255,
  WALK_STEPS = 2 * PATH_BYTES,
};

enum walk_end { WALK_LOST, WALK_REACHED_TOP };

// A resolved path grows down from the middle of `text`, and a spelled one lies above it.
struct scratch {
  __u32 is_taken;
  __u32 walk_end;
  __u64 dentry;
  __u64 mount;
  __u64 start;
  __u64 end;
  __u32 state;
  __u32 is_spelled;
  char text[2 * PATH_BYTES + NAME_BYTES + 1];
};

struct path_rules rules;
__u32 scratch_slots;

struct {
  __uint(type, BPF_MAP_TYPE_ARRAY);
  __type(key, __u32);
  __type(value, struct automaton_page);
} automaton SEC(".maps");

// An LSM program can be preempted by another on its CPU, so each run claims a slot of its own.
struct {
  __uint(type, BPF_MAP_TYPE_ARRAY);
  __type(key, __u32);
  __type(value, struct scratch);
} scratches SEC(".maps");

// bpf_loop wants its context on the stack.
struct scratch_context {
  struct scratch* scratch;
};

static long try_slot(__u32 step, __u32* claimed) {
  const __u32 slot = (bpf_get_smp_processor_id() * SLOTS_PER_CPU + step) % scratch_slots;
  struct scratch* scratch = bpf_map_lookup_elem(&scratches, &slot);
  if (!scratch || __sync_val_compare_and_swap(&scratch->is_taken, 0, 1) != 0) return LOOP_ON;
  *claimed = slot;
  return LOOP_STOP;
}

SUBPROGRAM int claim_slot(void) {
  __u32 slot = -1;
  bpf_loop(SLOTS_TRIED, try_slot, &slot, 0);
  return slot;
}

INLINE struct scratch* claim_scratch(void) {
  const __u32 slot = claim_slot();
  return bpf_map_lookup_elem(&scratches, &slot);
}

INLINE void release_scratch(struct scratch* scratch) {
  __sync_lock_test_and_set(&scratch->is_taken, 0);
}

INLINE char* text_at(struct scratch* scratch, __u64 index) {
  CLAMP(index, 2 * PATH_BYTES);
  return &scratch->text[index];
}

static long prepend_step(__u32 step, struct scratch_context* context) {
  struct scratch* scratch = context->scratch;
  const __u64 dentry = scratch->dentry;
  const __u64 mount = scratch->mount;
  if (dentry == root_of(mount)) {
    scratch->mount = (__u64)FIELD(mount, mount, mnt_parent);
    scratch->dentry = (__u64)FIELD(mount, mount, mnt_mountpoint);
    if (scratch->mount != mount) return LOOP_ON;
    scratch->walk_end = WALK_REACHED_TOP;
    return LOOP_STOP;
  }
  scratch->dentry = (__u64)FIELD(dentry, dentry, d_parent);
  __u64 length = FIELD(dentry, dentry, d_name.len);
  // The top of a file system that is not the top of the mount: the file was moved out from under
  // a bind mount.
  if (scratch->dentry == dentry || length > NAME_BYTES || length >= scratch->start) {
    return LOOP_STOP;
  }
  const void* name = FIELD(dentry, dentry, d_name.name);
  scratch->start -= length + 1;
  char* text = text_at(scratch, scratch->start);
  text[0] = '/';
  CLAMP(length, NAME_BYTES);
  bpf_probe_read_kernel(text + 1, length, name);
  return LOOP_ON;
}

// Leaves the path, with a last slash, in the lower half of the text.
SUBPROGRAM int resolve(struct scratch* scratch, __u64 mount, __u64 dentry) {
  if (!scratch) return false;
  scratch->mount = mount;
  scratch->dentry = dentry;
  scratch->walk_end = WALK_LOST;
  scratch->is_spelled = false;
  scratch->start = PATH_BYTES - 1;
  scratch->end = PATH_BYTES;
  scratch->text[PATH_BYTES - 1] = '/';
  struct scratch_context context = {scratch};
  bpf_loop(WALK_STEPS, prepend_step, &context, 0);
  return scratch->walk_end == WALK_REACHED_TOP;
}

INLINE __u32 cell_at(__u32 index) {
  const __u32 number = index / PAGE_CELLS;
  const struct automaton_page* page = bpf_map_lookup_elem(&automaton, &number);
  __u64 offset = index % PAGE_CELLS;
  CLAMP(offset, PAGE_CELLS - 1);
  return page ? page->cells[offset] : 0;
}

static long match_step(__u32 step, struct scratch_context* context) {
  struct scratch* scratch = context->scratch;
  const __u64 index = scratch->start + step;
  const __u8 byte = *text_at(scratch, index);
  if (scratch->is_spelled && index >= PATH_BYTES) {
    const bool starts_name = *text_at(scratch, index - 1) == '/';
    if (starts_name && byte == '/') return LOOP_ON;
    if (starts_name && byte == '.' && *text_at(scratch, index + 1) == '/') {
      *text_at(scratch, index) = '/';
      return LOOP_ON;
    }
  }
  scratch->state = cell_at(scratch->state + rules.column_of_byte[byte]);
  return LOOP_ON;
}

// The verdict on the text. In a spelled part, "." components are blanked and skipped.
SUBPROGRAM int match(struct scratch* scratch) {
  if (!scratch) return 0;
  scratch->state = 0;
  struct scratch_context context = {scratch};
  if (bpf_loop(scratch->end - scratch->start, match_step, &context, 0) < 0) return 0;
  return cell_at(scratch->state + COLUMN_VERDICT);
}

// With no scratch memory to be had, the file counts as unresolved.
SUBPROGRAM int verdict_by_path(__u64 mount, __u64 dentry, __u32 if_unresolved) {
  struct scratch* scratch = claim_scratch();
  if (!scratch) return if_unresolved;
  const int verdict = resolve(scratch, mount, dentry) ? match(scratch) : if_unresolved;
  release_scratch(scratch);
  return verdict;
}

// Elsewhere, as in a detached copy of a tree, the workload may have chosen the path.
INLINE bool has_true_paths(__u64 mount) {
  const __u64 namespace = (__u64)FIELD(mount___more, mount, mnt_ns);
  return namespace == scope.session_namespace || namespace == scope.own_namespace ||
         (namespace && !scope.distrusts_other_namespaces);
}

SUBPROGRAM int verdict_on(__u64 mount, __u64 dentry) {
  if ((long)FIELD(mount___more, mount, mnt_ns) == MNT_NS_INTERNAL) {
    // What has a parent is a layer of an overlay, whose own file has been judged already.
    const bool is_pathless = (__u64)FIELD(dentry, dentry, d_parent) == dentry;
    return is_pathless ? rules.pathless_rights : ALL_RIGHTS;
  }
  if (!has_true_paths(mount)) return rules.unresolved_rights;
  return verdict_by_path(mount, dentry, rules.unresolved_rights);
}

INLINE int verdict_on_path(__u64 path) { return verdict_on(mount_of(path), dentry_of(path)); }

// `sock` is bound outside the session, so the workload did not choose its mount namespace.
SUBPROGRAM int verdict_on_socket(__u64 sock) {
  const __u64 path = sock + OFFSET(unix_sock, path);
  if (dentry_of(path)) {
    return verdict_by_path(mount_of(path), dentry_of(path), rules.unresolved_rights);
  }
  const __u64 address = (__u64)FIELD(unix_sock, sock, addr);
  // A socket with no name can be reached only by one who was given its other end.
  if (!address) return ALL_RIGHTS;
  __u64 length = FIELD(unix_address, address, len) - sizeof(__u16);
  const __u64 name = address + OFFSET(unix_address, name) + sizeof(__u16);
  struct scratch* scratch = claim_scratch();
  if (!scratch) return rules.unresolved_rights;
  CLAMP(length, UNIX_PATH_MAX);
  bpf_probe_read_kernel(scratch->text, length, (const void*)name);
  scratch->text[0] = '@';
  scratch->start = 0;
  scratch->end = length;
  scratch->is_spelled = false;
  const int verdict = match(scratch);
  release_scratch(scratch);
  return verdict;
}

// Both ends of a list of mounts are in the parent; this is the mount that has an entry.
INLINE __u64 mount_at(__u64 entry) { return entry - OFFSET(mount___more, mnt_child); }
INLINE __u64 children_of(__u64 mount) { return mount + OFFSET(mount___more, mnt_mounts); }

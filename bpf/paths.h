// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Resolves a file's path from the task's root. The names go out leaf first, as they are found, and
// the reader puts them in order.
#pragma once

#include "record.h"

enum {
  NAME_BYTES = 255,
  WALK_STEPS = WIRE_PATH_BYTES,  // twice the names that fit, which leaves as many for mounts
};

enum loop_verdict { LOOP_ON, LOOP_STOP };

// bpf_loop wants its context on the stack.
struct loop_context {
  struct record* record;
};

// Returns false when the path is full.
INLINE bool append_name(struct record* record, const void* name, __u64 length) {
  struct walk* walk = &record->walk;
  __u64 used = walk->size;
  if (length > NAME_BYTES || used + length + 1 > WIRE_PATH_BYTES) return false;
  char* body = section_body(record);
  CLAMP(used, WIRE_PATH_BYTES);
  CLAMP(length, NAME_BYTES);
  bpf_probe_read_kernel(body + used, length, name);
  body[used + length] = '\0';
  walk->size = used + length + 1;
  return true;
}

INLINE long end_walk(struct walk* walk, __u32 flags) {
  walk->flags = flags;
  return LOOP_STOP;
}

INLINE long leave_mount(struct walk* walk) {
  const __u64 offset = bpf_core_field_offset(struct mount, mnt);
  struct mount* mount = (struct mount*)(walk->mount - offset);
  const __u64 parent = read_word((__u64)&mount->mnt_parent);
  if (parent == (__u64)mount) return end_walk(walk, SECTION_OUTSIDE_ROOT);
  walk->dentry = (__u64)FAST_READ(mount, mnt_mountpoint);
  walk->mount = parent + offset;
  walk->mount_root = (__u64)FAST_READ((struct vfsmount*)(parent + offset), mnt_root);
  return LOOP_ON;
}

static long walk_step(__u32 step, struct loop_context* context) {
  struct record* record = context->record;
  struct walk* walk = &record->walk;
  if (walk->dentry == walk->root && walk->mount == walk->root_mount) return end_walk(walk, 0);
  if (walk->dentry == walk->mount_root) return leave_mount(walk);

  struct dentry* dentry = (struct dentry*)walk->dentry;
  const __u64 parent = as_scalar(record, FAST_READ(dentry, d_parent));
  const bool is_top = parent == walk->dentry;
  // The top of a file system that is not the top of the mount: the file was moved out from under
  // a bind mount.
  if (is_top && step > 0) return end_walk(walk, SECTION_OUTSIDE_ROOT);
  if (!append_name(record, FAST_READ(dentry, d_name.name), FAST_READ(dentry, d_name.len))) {
    return LOOP_STOP;
  }
  if (is_top) return end_walk(walk, SECTION_UNMOUNTED);
  walk->dentry = parent;
  return LOOP_ON;
}

// `address` is that of a struct path.
SUBPROGRAM int append_path(struct record* record, __u32 kind, __u64 address) {
  if (!record) return 0;
  struct path* path = (struct path*)address;
  struct walk* walk = &record->walk;
  walk->dentry = as_scalar(record, FAST_READ(path, dentry));
  walk->mount = as_scalar(record, FAST_READ(path, mnt));
  if (!walk->dentry || !walk->mount) return 0;
  struct vfsmount* mount = (struct vfsmount*)walk->mount;
  walk->mount_root = (__u64)FAST_READ(mount, mnt_root);
  walk->size = 0;
  walk->flags = SECTION_CUT;  // until the walk finds an end
  struct loop_context context = {record};
  bpf_loop(WALK_STEPS, walk_step, &context, 0);
  end_section(record, kind, walk->size, walk->flags);
  return 0;
}

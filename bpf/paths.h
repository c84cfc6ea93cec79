// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Resolves a file's path from the task's root. The names go out leaf first, as they are found, and
// the reader puts them in order.
#pragma once

#include "record.h"

enum {
  NAME_BYTES = 255,
  CLIMB_STEPS = 16,
  SHORT_NAME_BYTES = 24,         // a name of up to this length lies in the dentry itself
  WALK_STEPS = WIRE_PATH_BYTES,  // twice the names that fit, which leaves as many for mounts
};

enum loop_verdict { LOOP_ON, LOOP_STOP };

// bpf_loop wants its context on the stack.
struct loop_context {
  struct record* record;
};

// Ends the next name, and returns where its bytes go; or null when the path is full.
INLINE char* claim_name(struct record* record, __u64 length) {
  __u64 used = record->walk.size;
  if (length > NAME_BYTES || used + length + 1 > WIRE_PATH_BYTES) return NULL;
  record->walk.size = used + length + 1;
  CLAMP(used, WIRE_PATH_BYTES);
  return (char*)section_body(record) + used;
}

// Returns false when the path is full.
INLINE bool append_name(struct record* record, const void* name, __u64 length) {
  char* out = claim_name(record, length);
  if (!out) return false;
  CLAMP(length, NAME_BYTES);
  bpf_probe_read_kernel(out, length, name);
  out[length] = '\0';
  return true;
}

INLINE __u64 short_name_offset(void) {
  return bpf_core_field_exists(struct dentry, d_iname)
             ? bpf_core_field_offset(struct dentry, d_iname)
             : bpf_core_field_offset(struct dentry___v6_14, d_shortname);
}

// It writes past the end of a shorter name.
INLINE void copy_short_name(char* out, const __u64* from) {
  for (int i = 0; i < SHORT_NAME_BYTES / 8; ++i) ((__u64*)out)[i] = from[i];
}

// `dentry` is a typed pointer or a copy.
INLINE bool append_own_name(struct record* record, const struct dentry* dentry) {
  __u64 length = dentry->d_name.len;
  char* out = claim_name(record, length);
  if (!out) return false;
  CLAMP(length, NAME_BYTES);
  if (length <= SHORT_NAME_BYTES) {
    copy_short_name(out, (const void*)dentry + short_name_offset());
  } else {
    bpf_probe_read_kernel(out, length, dentry->d_name.name);
  }
  out[length] = '\0';
  return true;
}

INLINE long end_walk(struct walk* walk, __u32 flags) {
  walk->flags = flags;
  return LOOP_STOP;
}

// Without a cast, one helper call for several fields costs far less than one for each. The copy
// holds the bytes from `start` to `end`, each at its own offset.
INLINE void* copy_fields(struct record* record, __u64 address, __u64 start, __u64 end) {
  bpf_probe_read_kernel((void*)record->scratch + start, end - start, (void*)(address + start));
  return record->scratch;
}

INLINE const struct dentry* view_dentry(struct record* record, __u64 address) {
  if (settings.has_rdonly_cast) return CAST(dentry, address);
  const __u64 parent = bpf_core_field_offset(struct dentry, d_parent);
  const __u64 name = bpf_core_field_offset(struct dentry, d_name);
  const __u64 text = short_name_offset();
  const bool is_usual = parent < name && name < text;  // a kernel can be built to shuffle them
  return is_usual ? copy_fields(record, address, parent, text + SHORT_NAME_BYTES)
                  : copy_fields(record, address, 0, bpf_core_type_size(struct dentry));
}

INLINE const struct mount* view_mount(struct record* record, __u64 address) {
  if (settings.has_rdonly_cast) return CAST(mount, address);
  const __u64 parent = bpf_core_field_offset(struct mount, mnt_parent);
  const __u64 point = bpf_core_field_offset(struct mount, mnt_mountpoint);
  return parent < point ? copy_fields(record, address, parent, point + 8)
                        : copy_fields(record, address, point, parent + 8);
}

INLINE __u64 root_of_mount(__u64 vfsmount) {
  if (!settings.has_rdonly_cast) {
    const struct vfsmount* own = bpf_get_current_task_btf()->fs->root.mnt;
    if ((__u64)own == vfsmount) return (__u64)own->mnt_root;
  }
  return load_word(vfsmount + bpf_core_field_offset(struct vfsmount, mnt_root));
}

INLINE bool is_at_root(const struct walk* walk) {
  return walk->dentry == walk->root && walk->mount == walk->root_mount;
}

INLINE long leave_mount(struct record* record) {
  struct walk* walk = &record->walk;
  const __u64 offset = bpf_core_field_offset(struct mount, mnt);
  const struct mount* mount = view_mount(record, walk->mount - offset);
  const __u64 parent = as_scalar(record, mount->mnt_parent) + offset;
  if (parent == walk->mount) return end_walk(walk, SECTION_OUTSIDE_ROOT);
  walk->dentry = (__u64)mount->mnt_mountpoint;
  walk->mount = parent;
  walk->mount_root = root_of_mount(parent);
  return is_at_root(walk) ? end_walk(walk, 0) : LOOP_ON;
}

static long walk_step(__u32 step, struct loop_context* context) {
  struct record* record = context->record;
  struct walk* walk = &record->walk;
  const bool is_mount_root = walk->dentry == walk->mount_root;
  if (is_mount_root) {
    if (leave_mount(record) == LOOP_STOP) return LOOP_STOP;
    if (walk->dentry == walk->mount_root) return LOOP_ON;
  }

  const struct dentry* dentry = view_dentry(record, walk->dentry);
  const __u64 parent = as_scalar(record, dentry->d_parent);
  const bool is_top = parent == walk->dentry;
  // The top of a file system that is not the top of the mount: the file was moved out from under
  // a bind mount.
  if (is_top && (step > 0 || is_mount_root || walk->size > 0))
    return end_walk(walk, SECTION_OUTSIDE_ROOT);
  if (!append_own_name(record, dentry)) return LOOP_STOP;
  if (is_top) return end_walk(walk, SECTION_UNMOUNTED);
  walk->dentry = parent;
  return is_at_root(walk) ? end_walk(walk, 0) : LOOP_ON;
}

// Appends the path of a walk that has been started.
SUBPROGRAM int finish_walk(struct record* record, __u32 kind) {
  if (!record) return 0;
  struct walk* walk = &record->walk;
  if (!walk->dentry || !walk->mount) return 0;
  walk->flags = 0;
  if (!is_at_root(walk)) {
    walk->flags = SECTION_CUT;  // until the walk finds an end
    struct loop_context context = {record};
    bpf_loop(WALK_STEPS, walk_step, &context, 0);
  }
  end_section(record, kind, walk->size, walk->flags);
  return 0;
}

// `path` must be a typed pointer, here and in the next. Returns its dentry.
INLINE const struct dentry* start_walk(struct record* record, const struct path* path) {
  const struct vfsmount* mount = path->mnt;
  const struct dentry* dentry = path->dentry;
  record->walk.dentry = (__u64)dentry;
  record->walk.mount = (__u64)mount;
  record->walk.mount_root = (__u64)mount->mnt_root;
  record->walk.size = 0;
  return dentry;
}

INLINE void append_typed_path(struct record* record, __u32 kind, const struct path* path) {
  start_walk(record, path);
  finish_walk(record, kind);
}

SUBPROGRAM int start_walk_at(struct record* record, __u64 address) {
  if (!record) return 0;
  struct walk* walk = &record->walk;
  walk->dentry = load_word(address + bpf_core_field_offset(struct path, dentry));
  walk->mount = load_word(address + bpf_core_field_offset(struct path, mnt));
  walk->mount_root = load_word(walk->mount + bpf_core_field_offset(struct vfsmount, mnt_root));
  walk->size = 0;
  return 0;
}

// `address` is that of a struct path. Inline, as calls may nest only eight deep.
INLINE int append_path(struct record* record, __u32 kind, __u64 address) {
  start_walk_at(record, address);
  return finish_walk(record, kind);
}

// Does the start of a walk without helper calls, on a kernel that has no cast. It leaves all that
// is unusual to walk_step, and stops at the top of the first mount, as no typed pointer leads
// further.
INLINE void climb_mount(struct record* record, const struct dentry* dentry) {
  struct walk* walk = &record->walk;
  const __u64 top = walk->mount_root;
  const __u64 root = walk->root;
  char* const body = section_body(record);
  char* out = body;
  __u64 text = short_name_offset();
  barrier_var(text);  // or it is worked out again in each round
  // Linux 6.1 would follow each side of a branch in this loop through the rest of it.
#pragma nounroll
  for (int step = 0; step < CLIMB_STEPS && (__u64)dentry != top && (__u64)dentry != root; ++step) {
    const struct dentry* parent = dentry->d_parent;
    __u64 length = dentry->d_name.len;
    barrier_var(length);
    if (length > SHORT_NAME_BYTES || parent == dentry) break;
    copy_short_name(out, (const void*)dentry + text);
    out += length;
    *out++ = '\0';
    dentry = parent;
  }
  walk->dentry = (__u64)dentry;
  walk->size = out - body;
}

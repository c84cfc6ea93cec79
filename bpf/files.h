// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Resolves descriptors, and the directories that relative paths start from.
#pragma once

#include "sockets.h"

// The address of the file behind one of the current task's descriptors, or 0.
INLINE __u64 file_of(struct record* record, __u32 number) {
  struct fdtable* table = current_task()->files->fdt;
  if (number >= table->max_fds) return 0;
  return load_word(as_scalar(record, table->fd) + number * sizeof(struct file*));
}

INLINE __u64 path_of(__u64 file) { return file + bpf_core_field_offset(struct file, f_path); }

INLINE void describe_file(struct record* record, struct wire_file* out, struct file* file,
                          const bool is_typed) {
#define READ(pointer, field) (is_typed ? (pointer)->field : BPF_CORE_READ(pointer, field))
  struct inode* inode = READ(file, f_inode);
  struct super_block* super = READ(inode, i_sb);
  out->inode = READ(inode, i_ino);
  out->mode = READ(inode, i_mode);
  out->device = READ(super, s_dev);
  out->magic = READ(super, s_magic);
  out->number = -1;
  out->flags = READ(file, f_mode) & FMODE_CREATED ? FILE_CREATED : 0;
  if (READ(inode, i_nlink) == 0) out->flags |= FILE_DELETED;
#undef READ
  if (out->magic == OVERLAYFS_SUPER_MAGIC) {
    // overlayfs may be a module without BTF. Its upper dentry directly follows the inode.
    const bool has_upper = load_word(as_scalar(record, inode) + bpf_core_type_size(struct inode));
    out->flags |= has_upper ? FILE_UPPER_LAYER : FILE_LOWER_LAYER;
  }
}

// Returns whether the file is a socket.
INLINE bool append_file_section(struct record* record, struct file* file, int number,
                                const bool is_typed) {
  struct wire_file* out = section_body(record);
  describe_file(record, out, file, is_typed);
  out->number = number;
  end_section(record, SECTION_FILE, sizeof(*out), 0);
  return out->magic == SOCKFS_MAGIC;
}

SUBPROGRAM int append_descriptor(struct record* record, __u64 address, int number) {
  if (!record || !address) return 0;
  if (!settings.has_rdonly_cast) {
    return append_file_section(record, (struct file*)address, number, false)
               ? append_socket(record, address)
               : append_path(record, SECTION_FILE_PATH, path_of(address));
  }
  struct file* file = CAST(file, address);
  if (append_file_section(record, file, number, true)) return append_socket(record, address);
  append_typed_path(record, SECTION_FILE_PATH, &file->f_path);
  return 0;
}

enum { FIRST_DESCRIPTORS = 64 };

// The verifier keeps a pointer typed only at a constant offset, so each bit of the index is a
// branch.
#define ADD_IF_SET(slot, number, bit)                                              \
  asm volatile("r0 = %1; r0 &= %2; if r0 == 0 goto +1; %0 += %3"                   \
               : "+r"(slot)                                                        \
               : "r"((__u64)(number)), "i"(bit), "i"((bit) * sizeof(struct file*)) \
               : "r0")

// Until a process outgrows its first table of descriptors, the table is an array in a typed
// structure. That is the only way to a typed file on a kernel that has no cast. Returns whether it
// took that way.
SUBPROGRAM int append_from_first_table(struct record* record, __u32 number) {
  if (!record || settings.has_rdonly_cast || number >= FIRST_DESCRIPTORS) return false;
  struct files_struct* files = bpf_get_current_task_btf()->files;
  if (files->fdt != &files->fdtab) return false;
  struct file** slot = files->fd_array;
#pragma unroll
  for (int bit = 1; bit < FIRST_DESCRIPTORS; bit *= 2) ADD_IF_SET(slot, number, bit);
  struct file* file = *slot;
  if (!file) return true;
  if (append_file_section(record, file, number, true)) {
    append_socket(record, as_scalar(record, file));
    return true;
  }
  climb_mount(record, start_walk(record, &file->f_path));
  finish_walk(record, SECTION_FILE_PATH);
  return true;
}

// The directory behind `dirfd`, for a spelled path that is relative.
SUBPROGRAM int append_base(struct record* record, __u32 slot, int dirfd) {
  if (!record) return 0;
  if (dirfd == AT_FDCWD) {
    start_walk(record, &current_task()->fs->pwd);
  } else {
    const __u64 directory = file_of(record, dirfd);
    if (!directory) return 0;
    start_walk_at(record, path_of(directory));
  }
  return finish_walk(record, SECTION_BASE + slot);
}

// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Resolves descriptors, and the directories that relative paths start from.
#pragma once

#include "sockets.h"

// The address of the file behind one of the current task's descriptors, or 0.
INLINE __u64 file_of(struct record* record, __u32 number) {
  struct fdtable* table = bpf_get_current_task_btf()->files->fdt;
  if (number >= table->max_fds) return 0;
  return read_word(as_scalar(record, table->fd) + number * sizeof(struct file*));
}

INLINE __u64 path_of(__u64 file) { return file + bpf_core_field_offset(struct file, f_path); }

SUBPROGRAM int describe_file(struct record* record, struct wire_file* out, __u64 address) {
  if (!record || !out) return 0;
  struct file* file = (struct file*)address;
  struct inode* inode = (struct inode*)as_scalar(record, FAST_READ(file, f_inode));
  struct super_block* super = (struct super_block*)as_scalar(record, FAST_READ(inode, i_sb));
  out->inode = FAST_READ(inode, i_ino);
  out->mode = FAST_READ(inode, i_mode);
  out->device = FAST_READ(super, s_dev);
  out->magic = FAST_READ(super, s_magic);
  out->number = -1;
  out->flags = FAST_READ(file, f_mode) & FMODE_CREATED ? FILE_CREATED : 0;
  if (FAST_READ(inode, i_nlink) == 0) out->flags |= FILE_DELETED;
  if (out->magic == OVERLAYFS_SUPER_MAGIC) {
    // overlayfs may be a module without BTF. Its upper dentry directly follows the inode.
    const bool has_upper = read_word((__u64)inode + bpf_core_type_size(struct inode));
    out->flags |= has_upper ? FILE_UPPER_LAYER : FILE_LOWER_LAYER;
  }
  return 0;
}

SUBPROGRAM int append_descriptor(struct record* record, __u64 file, int number) {
  if (!record || !file) return 0;
  struct wire_file* out = section_body(record);
  describe_file(record, out, file);
  out->number = number;
  end_section(record, SECTION_FILE, sizeof(*out), 0);
  if (out->magic == SOCKFS_MAGIC) return append_socket(record, file);
  return append_path(record, SECTION_FILE_PATH, path_of(file));
}

// Appends a path as spelled and, if it is relative, the directory behind `dirfd`.
INLINE void append_spelled_path(struct record* record, __u32 slot, __u64 address, __u32 memory,
                                int dirfd) {
  if (!append_string(record, slot, address, memory)) return;
  if (dirfd == AT_FDCWD) {
    const __u64 fs = as_scalar(record, bpf_get_current_task_btf()->fs);
    append_path(record, SECTION_BASE + slot, fs + bpf_core_field_offset(struct fs_struct, pwd));
    return;
  }
  const __u64 directory = file_of(record, dirfd);
  if (directory) append_path(record, SECTION_BASE + slot, path_of(directory));
}

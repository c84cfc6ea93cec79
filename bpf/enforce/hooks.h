// SPDX-License-Identifier: MIT OR GPL-2.0-only
// The LSM programs. Each is named after its hook, whose arguments it finds in `args`.
#pragma once

#include "attributes.h"

// Linux 6.12 wants to see that the result is an errno, which the compiler's own code can hide.
INLINE long refuse_with(__u64 code) {
  long result = -code;
  asm volatile("if %0 s> 0 goto +1; if %0 s>= %1 goto +1; %0 = %2"
               : "+r"(result)
               : "i"(-MAX_ERRNO), "i"(-EPERM));
  return result;
}

// Defines the program, and starts the function that gives its errno for a confined task.
#define HOOK(name)                              \
  INLINE __u64 judge_##name(const __u64* args); \
  SEC("lsm/" #name) long name(__u64* args) {    \
    if (!is_confined()) return 0;               \
    return refuse_with(judge_##name(args));     \
  }                                             \
  INLINE __u64 judge_##name(const __u64* args)

INLINE __u64 need(int verdict, int rights) { return (verdict & rights) == rights ? 0 : EACCES; }

INLINE int verdict_on_entry(__u64 directory, __u64 dentry) {
  return verdict_on(mount_of(directory), dentry);
}

INLINE __u64 change_entry(const __u64* args) {
  return need(verdict_on_entry(arg(args, 0), arg(args, 1)), MAY_WRITE);
}

INLINE __u64 change_file(const __u64* args) {
  return need(verdict_on_path(arg(args, 0)), MAY_WRITE);
}

INLINE __u64 change_attribute(const __u64* args) {
  if (is_overlay_attribute(arg(args, 2))) return 0;
  return is_writable_somewhere(arg(args, 1)) ? 0 : EACCES;
}

INLINE __u64 reach_socket(__u64 sock) {
  return session_made_socket(sock) ? 0 : need(verdict_on_socket(sock), MAY_CONNECT);
}

INLINE __u64 reach_task(const __u64* args) { return session_holds_task(arg(args, 0)) ? 0 : EPERM; }

SEC("lsm/file_open")
long file_open(__u64* args) {
  if (!is_in_session()) return 0;
  const __u64 file = arg(args, 0);
  const __u32 flags = FIELD(file___more, file, f_flags);
  if (flags & FMODE_EXEC) start_confining();
  if (!is_confined()) return 0;
  const bool writes = FIELD(file, file, f_mode) & FMODE_WRITE || flags & O_TRUNC;
  return refuse_with(need(verdict_on_path(path_of(file)), writes ? MAY_WRITE : MAY_READ));
}

// Called for a script and then for its interpreter.
HOOK(bprm_check_security) {
  const __u64 file = (__u64)FIELD(linux_binprm___more, arg(args, 0), file);
  return need(verdict_on_path(path_of(file)), MAY_EXECUTE);
}

// A denied program cannot be opened, but its descriptor could be handed in.
HOOK(mmap_file) {
  const __u64 file = arg(args, 0);
  if (!file || !(arg(args, 2) & PROT_EXEC)) return 0;
  return need(verdict_on_path(path_of(file)), MAY_READ);
}

HOOK(path_mknod) { return change_entry(args); }
HOOK(path_mkdir) { return change_entry(args); }
HOOK(path_unlink) { return change_entry(args); }
HOOK(path_rmdir) { return change_entry(args); }
HOOK(path_symlink) { return change_entry(args); }
HOOK(path_truncate) { return change_file(args); }
HOOK(path_chmod) { return change_file(args); }
HOOK(path_chown) { return change_file(args); }

HOOK(path_link) {
  const __u64 directory = arg(args, 1);  // both ends are on its mount
  return need(verdict_on_entry(directory, arg(args, 0)) & verdict_on_entry(directory, arg(args, 2)),
              MAY_RENAME);
}

// What a directory holds cannot be seen from here, so it may move only where the same patterns
// apply below it. On EXDEV, mv and its like copy instead, and each file is then judged.
HOOK(path_rename) {
  const int from = verdict_on_entry(arg(args, 0), arg(args, 1));
  const int to = verdict_on_entry(arg(args, 2), arg(args, 3));
  if (!(from & to & MAY_RENAME)) return EACCES;
  if (from >> PATTERNS_SHIFT == to >> PATTERNS_SHIFT) return 0;
  const bool is_exchange = arg(args, 4) & RENAME_EXCHANGE;
  const bool moves_directory =
      kind_of(arg(args, 1)) == S_IFDIR || (is_exchange && kind_of(arg(args, 3)) == S_IFDIR);
  return moves_directory ? EXDEV : 0;
}

HOOK(inode_setxattr) { return change_attribute(args); }
HOOK(inode_removexattr) { return change_attribute(args); }
HOOK(inode_set_acl) { return change_attribute(args); }
HOOK(inode_remove_acl) { return change_attribute(args); }

HOOK(inode_setattr) {
  // The release that added that hook also gave this one a new first argument.
  const int first = bpf_core_field_exists(union security_list_options, inode_post_setattr);
  const bool sets_times =
      FIELD(iattr, arg(args, first + 1), ia_valid) & (ATTR_TIMES_SET | ATTR_TOUCH);
  if (!sets_times || has_borrowed_credentials()) return 0;
  return is_writable_somewhere(arg(args, first)) ? 0 : EACCES;
}

HOOK(unix_stream_connect) { return reach_socket(arg(args, 1)); }
HOOK(unix_may_send) { return reach_socket((__u64)FIELD(socket, arg(args, 1), sk)); }

HOOK(task_kill) { return reach_task(args); }
HOOK(ptrace_access_check) { return reach_task(args); }
HOOK(ptrace_traceme) { return reach_task(args); }

HOOK(sb_mount) { return EPERM; }
HOOK(sb_umount) { return EPERM; }
HOOK(sb_pivotroot) { return EPERM; }
HOOK(move_mount) { return EPERM; }

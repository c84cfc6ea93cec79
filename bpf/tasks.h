// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Describes processes, threads and their images, and keeps the reader's copy of them current.
#pragma once

#include "files.h"
#include "membership.h"

enum { COPY_BYTES = 16384 };

INLINE __u32 number_of(struct record* record, struct pid* pid, __u32 level) {
  return number_at(as_scalar(record, pid), level);
}

TYPED_SUBPROGRAM void append_process(struct record* record, struct task_struct* task,
                                     __u32 creator_pid) {
  struct task_struct* leader = task->group_leader;
  struct pid* pid = leader->thread_pid;
  const __u32 level = pid->level;
  struct wire_process* out = section_body(record);
  *out = (struct wire_process){.start_boot_ns = leader->start_boottime, .creator_pid = creator_pid};
  out->vpid = number_of(record, pid, level);
  out->parent_pid =
      number_of(record, leader->real_parent->group_leader->thread_pid, reader_pid_level);
  if (settings.watches_trees) out->has_reader_root = (__u64)task->fs->root.dentry == reader_root;
  if (level > reader_pid_level) {
    struct upid* own = upid_at((struct pid*)as_scalar(record, pid), level);
    BPF_CORE_READ_INTO(&out->namespace_start_boot_ns, own, ns, child_reaper, start_boottime);
  }
  end_section(record, SECTION_PROCESS, sizeof(*out), 0);
}

// A plain load, at the offset where this kernel has the field.
#define WORD_AT(pointer, field, index) (((const __u64*)&(pointer)->field)[index])

INLINE void describe_credentials(struct wire_thread* out, struct task_struct* task) {
  const struct cred* cred = task->cred;
  out->uid = cred->uid.val;
  out->euid = cred->euid.val;
  out->gid = cred->gid.val;
  out->egid = cred->egid.val;
  out->cap_inheritable = WORD_AT(cred, cap_inheritable, 0);
  out->cap_permitted = WORD_AT(cred, cap_permitted, 0);
  out->cap_effective = WORD_AT(cred, cap_effective, 0);
  out->loginuid = bpf_core_field_exists(task->loginuid) ? task->loginuid.val : -1;
}

INLINE void describe_job(struct record* record, struct wire_thread* out, struct task_struct* task) {
  struct signal_struct* signal = task->signal;
  const __u32 level = task->thread_pid->level;
  out->vtid = number_of(record, task->thread_pid, level);
  __u64 pid = as_scalar(record, signal->pids[PIDTYPE_SID]);
  out->sid = number_at(pid, reader_pid_level);
  out->vsid = number_at(pid, level);
  pid = as_scalar(record, signal->pids[PIDTYPE_PGID]);
  out->pgid = number_at(pid, reader_pid_level);
  out->vpgid = number_at(pid, level);
  struct tty_struct* tty = signal->tty;
  out->tty = tty ? (tty->driver->major << 20) + tty->driver->minor_start + tty->index : 0;
}

TYPED_SUBPROGRAM void append_thread(struct record* record, struct task_struct* task) {
  struct wire_thread* out = section_body(record);
  ((__u64*)out->name)[0] = WORD_AT(task, comm, 0);
  ((__u64*)out->name)[1] = WORD_AT(task, comm, 1);
  describe_credentials(out, task);
  describe_job(record, out, task);
  end_section(record, SECTION_THREAD, sizeof(*out), 0);
  append_typed_path(record, SECTION_CWD, &task->fs->pwd);
}

// Since 6.13 the top bit of an inode's nanoseconds is a flag.
#define NANOS(seconds, nanos) ((seconds) * 1000000000LL + ((nanos) & 0x3FFFFFFF))

// The barriers keep the branches' relocated loads from being merged.
#define INODE_TIME(inode, name)                                            \
  ({                                                                       \
    struct inode___v6_6* middle = (void*)(inode);                          \
    struct inode___v6_1* old = (void*)(inode);                             \
    __s64 seconds, nanos;                                                  \
    if (bpf_core_field_exists((inode)->name##_sec)) {                      \
      seconds = (inode)->name##_sec, nanos = (inode)->name##_nsec;         \
    } else if (bpf_core_field_exists(middle->__##name)) {                  \
      seconds = middle->__##name.tv_sec, nanos = middle->__##name.tv_nsec; \
      asm volatile("");                                                    \
    } else {                                                               \
      seconds = old->name.tv_sec, nanos = old->name.tv_nsec;               \
    }                                                                      \
    NANOS(seconds, nanos);                                                 \
  })

TYPED_SUBPROGRAM void append_image(struct record* record, struct task_struct* task,
                                   __u32 is_script) {
  struct mm_struct* mm = task->mm;
  struct file* file = mm->exe_file;
  struct inode* inode = file->f_inode;
  struct wire_image* out = section_body(record);
  describe_file(record, &out->file, file, true);
  out->ctime_ns = INODE_TIME(inode, i_ctime);
  out->mtime_ns = INODE_TIME(inode, i_mtime);
  out->arguments_bytes = mm->arg_end - mm->arg_start;
  out->environment_bytes = mm->env_end - mm->env_start;
  out->owner = inode->i_uid.val;
  out->group = inode->i_gid.val;
  out->is_script = is_script;
  end_section(record, SECTION_IMAGE, sizeof(*out), 0);
  append_typed_path(record, SECTION_IMAGE_PATH, &file->f_path);
}

// Copies a section from user memory to the ring, through the record's bytes, and returns where it
// ends. What cannot be read stays zero and is flagged.
INLINE __u32 copy_section(struct bpf_dynptr* slot, __u32 offset, struct record* record, __u32 kind,
                          __u64 address, __u32 size, const __u32 limit) {
  struct wire_section section = {.kind = kind, .size = size};
  const __u32 body = offset + sizeof(section);
  for (__u32 done = 0; done < limit && done < size; done += COPY_BYTES) {
    __u64 chunk = size - done;
    CLAMP(chunk, COPY_BYTES);
    if (bpf_probe_read_user(record->bytes, chunk, (const void*)(address + done)) != 0) {
      section.flags = SECTION_CUT;
    }
    bpf_dynptr_write(slot, body + done, record->bytes, chunk, 0);
  }
  bpf_dynptr_write(slot, offset, &section, sizeof(section), 0);
  return body + padded(size);
}

// As send_record, with the current task's arguments and environment at the end. They can be larger
// than per-CPU memory may be.
SUBPROGRAM int send_with_arguments(struct record* record, __u32 plan_flags) {
  if (!record) return false;
  struct mm_struct* mm = current_task()->mm;
  __u64 arguments = mm->arg_end - mm->arg_start;
  __u64 environment = mm->env_end - mm->env_start;
  __u64 head = record->size;
  CLAMP(arguments, WIRE_ARGUMENT_BYTES);
  CLAMP(environment, WIRE_ENVIRONMENT_BYTES);
  const __u32 size =
      head + 2 * sizeof(struct wire_section) + padded(arguments) + padded(environment);
  struct session_state* session = find_session(record->header.session);
  if (!session || !has_room(session, size, plan_flags)) return false;
  record->header.size = size;
  stamp(&record->header);

  struct bpf_dynptr slot;
  if (bpf_ringbuf_reserve_dynptr(&ring, size, 0, &slot) != 0) {
    bpf_ringbuf_discard_dynptr(&slot, BPF_RB_NO_WAKEUP);
    return false;
  }
  CLAMP(head, RECORD_BYTES);
  bpf_dynptr_write(&slot, 0, record->bytes, head, 0);
  const __u32 next = copy_section(&slot, head, record, SECTION_ARGUMENTS, mm->arg_start, arguments,
                                  WIRE_ARGUMENT_BYTES);
  copy_section(&slot, next, record, SECTION_ENVIRONMENT, mm->env_start, environment,
               WIRE_ENVIRONMENT_BYTES);
  bpf_ringbuf_submit_dynptr(&slot, wake_flag(plan_flags));
  count_written(session, size);
  return true;
}

// Does `visit(field, value)` for each of a thread's marks.
#define VISIT_MARKS(visit, task, fs)                                                    \
  do {                                                                                  \
    struct signal_struct* signal = (task)->signal;                                      \
    visit(name[0], WORD_AT(task, comm, 0));                                             \
    visit(name[1], WORD_AT(task, comm, 1));                                             \
    visit(credentials, (task)->cred);                                                   \
    visit(cwd, (fs)->pwd.dentry);                                                       \
    visit(cwd_mount, (fs)->pwd.mnt);                                                    \
    visit(root, (fs)->root.dentry);                                                     \
    visit(process_group, signal->pids[PIDTYPE_PGID]);                                   \
    visit(terminal, signal->tty);                                                       \
    if (bpf_core_field_exists((task)->loginuid)) visit(loginuid, (task)->loginuid.val); \
  } while (0)

INLINE void update_marks(struct thread_marks* marks, struct task_struct* task) {
  struct fs_struct* fs = task->fs;
#define STORE(field, value) marks->field = (__u64)(value)
  VISIT_MARKS(STORE, task, fs);
#undef STORE
}

// Whether the reader's copy of the thread is up to date.
INLINE bool is_described(const struct member* member, struct task_struct* task,
                         struct fs_struct* fs) {
#define COMPARE(field, value) \
  if (member->marks.field != (__u64)(value)) return false
  VISIT_MARKS(COMPARE, task, fs);
#undef COMPARE
  return !member->needs_introduction;
}

// Sends what has changed about the current thread, or all of it after a loss. When this fails, the
// event that was to follow is lost too: it would be judged against stale state.
SUBPROGRAM int describe_anew(struct record* record, struct member* member, __u32 plan_flags) {
  if (!record || !member) return false;
  struct task_struct* task = current_task();
  update_marks(&member->marks, task);
  begin_record(record, member, task, WIRE_PROC_INFO);
  append_thread(record, task);
  plan_flags &= ~PLAN_WAKES;
  bool was_sent;
  if (member->needs_introduction) {
    append_process(record, task, 0);
    append_image(record, task, false);
    was_sent = send_with_arguments(record, plan_flags);
    member->needs_introduction = !was_sent;
  } else {
    was_sent = send_record(record, plan_flags);
  }
  if (was_sent) {
    member->was_described = true;
  } else {
    member->marks.credentials = 0;
  }
  note_member_change();
  return was_sent;
}

// Returns false when the event that was to follow must count as lost.
SUBPROGRAM int refresh_thread(struct record* record, struct member* member, __u32 plan_flags) {
  if (!member) return false;
  struct task_struct* task = current_task();
  return is_described(member, task, task->fs) || describe_anew(record, member, plan_flags);
}

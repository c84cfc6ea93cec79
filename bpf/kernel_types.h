// SPDX-License-Identifier: MIT OR GPL-2.0-only
// The parts of kernel types that the probes read. CO-RE finds each field by name when the programs
// load, so order does not matter. A ___suffix marks another kernel version's form of a type.
#pragma once

#include <linux/types.h>
#include <stdbool.h>

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

#if defined(__TARGET_ARCH_x86)
struct pt_regs {
  unsigned long bx, cx, dx, si, di, bp, r8, r9, r10, orig_ax;
};
struct thread_info {
  __u32 status;
};
#elif defined(__TARGET_ARCH_arm64)
struct pt_regs {
  __u64 regs[31];
  __u64 orig_x0;
  __s32 syscallno;
};
struct thread_info {
  unsigned long flags;
};
#else
#error "Saker supports x86-64 and arm64"
#endif

// clang-format off
typedef struct { __u32 val; } kuid_t;
typedef struct { __u32 val; } kgid_t;
typedef struct { int counter; } atomic_t;
typedef struct { __s64 counter; } atomic64_t;
typedef struct { __u64 val; } kernel_cap_t;  // two 32-bit halves before 6.3: read it whole

struct qstr { __u32 len; const unsigned char* name; };
struct dentry { struct dentry* d_parent; struct qstr d_name; unsigned char d_iname[32]; };
union shortname_store { unsigned char string[32]; };
struct dentry___v6_14 { union shortname_store d_shortname; };
struct vfsmount { struct dentry* mnt_root; };
struct mount { struct mount* mnt_parent; struct dentry* mnt_mountpoint; struct vfsmount mnt; };
struct path { struct vfsmount* mnt; struct dentry* dentry; };
struct super_block { __u32 s_dev; unsigned long s_magic; };
struct timespec64 { __s64 tv_sec; long tv_nsec; };
struct inode {
  __u16 i_mode; kuid_t i_uid; kgid_t i_gid; unsigned int i_nlink; unsigned long i_ino;
  struct super_block* i_sb;
  __s64 i_ctime_sec, i_mtime_sec; __u32 i_ctime_nsec, i_mtime_nsec;  // from 6.11
};
struct inode___v6_6 { struct timespec64 __i_ctime, __i_mtime; };
struct inode___v6_1 { struct timespec64 i_ctime, i_mtime; };
struct file { struct path f_path; struct inode* f_inode; unsigned int f_mode; void* private_data; };
struct fdtable { unsigned int max_fds; struct file** fd; };
struct files_struct { struct fdtable* fdt; struct fdtable fdtab; struct file* fd_array[64]; };
struct fs_struct { struct path root, pwd; };

struct ns_common { unsigned int inum; };
struct pid_namespace { struct task_struct* child_reaper; struct ns_common ns; };
struct upid { int nr; struct pid_namespace* ns; };
struct pid { unsigned int level; struct upid numbers[1]; };
struct tty_driver { int major, minor_start; };
struct tty_struct { struct tty_driver* driver; int index; };
struct signal_struct {
  atomic_t live; int group_exit_code; struct pid* pids[4]; struct tty_struct* tty;
};
struct cred {
  kuid_t uid, euid; kgid_t gid, egid; kernel_cap_t cap_inheritable, cap_permitted, cap_effective;
};
struct mm_struct { unsigned long arg_start, arg_end, env_start, env_end; struct file* exe_file; };
struct linux_binprm { const char* filename; const char* interp; };

struct kernfs_node { const char* name; __u64 id; };
struct cgroup_root { int hierarchy_id; };
struct cgroup_subsys_state { struct cgroup_subsys_state* parent; };
struct cgroup {
  struct cgroup_subsys_state self; struct kernfs_node* kn; struct cgroup_root* root;
  int level; struct cgroup* ancestors[0];
};
struct css_set { struct cgroup* dfl_cgrp; };

struct task_struct {
  struct thread_info thread_info; unsigned int flags; int pid, tgid; char comm[16];
  __u64 start_boottime; kuid_t loginuid;
  struct task_struct* real_parent; struct task_struct* group_leader; struct pid* thread_pid;
  const struct cred* cred; struct fs_struct* fs; struct files_struct* files;
  struct signal_struct* signal; struct mm_struct* mm; struct css_set* cgroups;
  struct bpf_local_storage* bpf_storage;
};

struct bpf_iter_meta { struct seq_file* seq; };
struct bpf_iter__task {  // NOLINT(readability-identifier-naming,bugprone-reserved-identifier)
  struct bpf_iter_meta* meta; struct task_struct* task;
};

struct in6_addr { __u32 words[4]; };
struct sock_common {
  __u32 skc_daddr, skc_rcv_saddr; __u16 skc_dport, skc_num, skc_family; __u8 skc_state;
  struct in6_addr skc_v6_daddr, skc_v6_rcv_saddr; atomic64_t skc_cookie;
};
struct sock {
  struct sock_common __sk_common; __u16 sk_type, sk_protocol; __u32 sk_max_ack_backlog;
  struct socket* sk_socket;
};
struct tcp_sock { struct tcp_fastopen_request* fastopen_req; __u32 total_retrans; };
struct socket { struct file* file; struct sock* sk; };
struct sockaddr_un { __u16 sun_family; };
struct unix_address { int len; struct sockaddr_un name[0]; };
struct unix_sock { struct unix_address* addr; struct path path; struct sock* peer; };

struct sk_buff { unsigned long _nfct; };  // NOLINT(readability-identifier-naming): the kernel's
union nf_inet_addr { __u32 ip; };
union nf_conntrack_man_proto { __u16 all; };
struct nf_conntrack_man { union nf_inet_addr u3; union nf_conntrack_man_proto u; };
struct nf_conntrack_tuple {
  struct nf_conntrack_man src; struct { union nf_inet_addr u3; union { __u16 all; } u; } dst;
};
struct nf_conntrack_tuple_hash { struct nf_conntrack_tuple tuple; };
struct nf_conn { struct nf_conntrack_tuple_hash tuplehash[2]; unsigned long status; };

// A request's own fields overlay the start of its io_kiocb.
struct io_cqe { __u64 user_data; int fd; };
struct io_kiocb {
  struct file* file; __u8 opcode; __u32 flags; struct io_cqe cqe; struct io_ring_ctx* ctx;
};
struct io_kiocb___v6_13 { struct io_uring_task* tctx; };
struct io_uring_cqe { __u64 user_data; __s32 res; };
struct open_how { __u64 flags, mode, resolve; };
struct io_open { int dfd; __u32 file_slot; struct filename* filename; struct open_how how; };
struct io_rename { int old_dfd, new_dfd, flags; struct filename *oldpath, *newpath; };
struct io_link { int old_dfd, new_dfd, flags; struct filename *oldpath, *newpath; };
struct io_unlink { int dfd, flags; struct filename* filename; };
struct io_mkdir { int dfd; __u16 mode; struct filename* filename; };
struct io_socket { int domain, type, protocol; __u32 file_slot; };
struct io_connect { struct sockaddr* addr; int addr_len; };
struct io_accept { int flags; __u32 file_slot; };
struct io_listen { int backlog; };  // from 6.11
struct io_ftrunc { __s64 len; };    // from 6.9
struct filename { const char* name; };

// Linux 7 wraps each of those names in a structure that holds only the pointer.
struct delayed_filename { struct filename* __incomplete_filename; };
struct io_open___v7 { struct delayed_filename filename; };
struct io_rename___v7 { struct delayed_filename oldpath, newpath; };
struct io_link___v7 { struct delayed_filename oldpath, newpath; };
struct io_unlink___v7 { struct delayed_filename filename; };
struct io_mkdir___v7 { struct delayed_filename filename; };
// clang-format on

#pragma clang attribute pop

enum kernel_constant {
  AF_UNIX = 1,
  AF_INET = 2,
  AF_INET6 = 10,
  SOCK_STREAM = 1,
  SOCK_RAW = 3,
  SOCK_SEQPACKET = 5,
  IPPROTO_TCP = 6,
  IPPROTO_UDP = 17,
  TCP_LISTEN = 10,
  AT_FDCWD = -100,
  F_DUPFD = 0,
  F_DUPFD_CLOEXEC = 1030,
  FMODE_CREATED = 0x100000,
  OVERLAYFS_SUPER_MAGIC = 0x794c7630,
  SOCKFS_MAGIC = 0x534F434B,
  CLONE_THREAD = 0x10000,
  PF_EXITING = 0x4,
  PF_IO_WORKER = 0x10,
  PIDTYPE_PGID = 2,
  PIDTYPE_SID = 3,
  SIGKILL = 9,
  EAGAIN = 11,
  ERESTARTNOINTR = 513,
};

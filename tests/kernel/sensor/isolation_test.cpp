#include <fcntl.h>
#include <linux/bpf.h>
#include <linux/filter.h>
#include <linux/keyctl.h>
#include <linux/seccomp.h>
#include <linux/userfaultfd.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "tests/kernel/sensor/harness/watch.h"

namespace saker::testing {
namespace {

using IsolationCalls = SensorTest;

pid_t start_idle_child() {
  const pid_t child = must(fork());
  if (child == 0) _exit(pause());
  note("child", child);
  return child;
}

TEST_F(IsolationCalls, ReachingIntoAnotherProcessIsSeen) {
  watch([] {
    static char byte = 0;
    const pid_t child = start_idle_child();
    must(ptrace(PTRACE_SEIZE, child, 0, 0));
    const iovec memory = {&byte, 1};
    must(process_vm_readv(child, &memory, 1, &memory, 1, 0));
    must(process_vm_writev(child, &memory, 1, &memory, 1, 0));
    must(syscall(SYS_pidfd_getfd, must(syscall(SYS_pidfd_open, child, 0)), STDIN_FILENO, 0));
    ptrace(PTRACE_ATTACH, getpid(), 0, 0);
    must(kill(child, SIGKILL));
    reap(child);
  })
      .expect({"ptrace evt.arg.request=PTRACE_SEIZE raw.arg1=$child evt.res=SUCCESS",
               "process_vm_readv raw.arg0=$child", "process_vm_writev raw.arg0=$child",
               "pidfd_getfd fd.type=pipe", "ptrace evt.arg.request=PTRACE_ATTACH evt.res=EPERM"});
}

TEST_F(IsolationCalls, EveryWayToSignalIsSeen) {
  watch([] {
    const pid_t child = start_idle_child();
    must(kill(child, SIGCONT));
    must(syscall(SYS_tkill, child, SIGWINCH));
    must(tgkill(child, child, SIGURG));
    must(sigqueue(child, SIGCHLD, {}));
    must(syscall(SYS_pidfd_send_signal, must(syscall(SYS_pidfd_open, child, 0)), SIGTERM, 0, 0));
    reap(child);
  })
      .expect({"kill raw.arg0=$child evt.arg.sig=SIGCONT", "tkill evt.arg.sig=SIGWINCH",
               "tgkill raw.arg1=$child evt.arg.sig=SIGURG", "rt_sigqueueinfo evt.arg.sig=SIGCHLD",
               "pidfd_send_signal evt.arg.sig=SIGTERM evt.res=SUCCESS"});
}

TEST_F(IsolationCalls, MountsAreSeenThroughBothInterfaces) {
  watch([] {
    must(mkdir("point", 0755));
    must(mount("scratch", "point", "tmpfs", MS_NOEXEC, nullptr));
    must(umount2("point", MNT_DETACH));
    mount("scratch", "missing", "tmpfs", 0, nullptr);
    const int context = must(fsopen("tmpfs", 0));
    must(fsconfig(context, FSCONFIG_SET_STRING, "size", "1m", 0));
    must(fsconfig(context, FSCONFIG_CMD_CREATE, nullptr, nullptr, 0));
    must(move_mount(must(fsmount(context, 0, 0)), "", AT_FDCWD, "point", MOVE_MOUNT_F_EMPTY_PATH));
    must(open_tree(AT_FDCWD, "point", OPEN_TREE_CLONE));
    mount_attr read_only = {.attr_set = MOUNT_ATTR_RDONLY};
    must(mount_setattr(AT_FDCWD, "point", 0, &read_only, sizeof read_only));
  })
      .expect({"mount evt.arg.dev=scratch evt.arg.dir=$dir/point evt.arg.type=tmpfs "
               "evt.arg.flags~NOEXEC evt.res=SUCCESS",
               "umount2 evt.arg.name=$dir/point evt.arg.flags~DETACH",
               "mount evt.arg.dir=$dir/missing evt.res=ENOENT", "fsopen evt.arg.type=tmpfs",
               "fsconfig evt.arg.key=size", "fsmount evt.res=SUCCESS",
               "move_mount evt.arg.newpath=$dir/point", "open_tree evt.arg.path=$dir/point",
               "mount_setattr evt.arg.path=$dir/point"});
}

TEST_F(IsolationCalls, PathsFollowAPivotedRoot) {
  watch([] {
    must(mkdir("old", 0755));
    must(syscall(SYS_pivot_root, ".", "old"));
    create_file("/a");
    must(open("/old/usr/bin/true", O_RDONLY));
  })
      .expect({"pivot_root evt.res=SUCCESS evt.arg.put_old~/old", "openat fd.realpath=/a",
               "openat fd.realpath=/old/usr/bin/true"});
}

TEST_F(IsolationCalls, NamespaceChangesAreSeen) {
  watch([] {
    const int own = must(open("/proc/self/ns/net", O_RDONLY));
    must(unshare(CLONE_NEWNET | CLONE_NEWIPC));
    must(setns(own, CLONE_NEWNET));
    must(setuid(65534));
    unshare(CLONE_NEWNS);
  })
      .expect({"unshare evt.arg.flags~CLONE_NEWNET evt.arg.flags~CLONE_NEWIPC",
               "setns evt.arg.nstype=CLONE_NEWNET evt.res=SUCCESS",
               "unshare evt.arg.flags=CLONE_NEWNS evt.res=EPERM"});
}

// Made without privilege and with empty arguments, so that none can take effect.
TEST_F(IsolationCalls, AttemptsOnTheKernelAreSeen) {
  watch([] {
    const int module = must(creat("empty.ko", 0644));
    must(setuid(65534));
    // The kernel refuses before it reads a text, so a literal's page might never be mapped.
    syscall(SYS_init_module, nullptr, 0, std::string("debug=1").c_str());
    syscall(SYS_finit_module, module, std::string("debug=2").c_str(), 0);
    syscall(SYS_delete_module, std::string("no_such_module").c_str(), 0);
    syscall(SYS_bpf, BPF_PROG_LOAD, nullptr, 0);
    syscall(SYS_perf_event_open, nullptr, 0, -1, -1, 0);
    syscall(SYS_userfaultfd, O_CLOEXEC | UFFD_USER_MODE_ONLY);
    syscall(SYS_keyctl, KEYCTL_DESCRIBE, 0, nullptr, 0);
    syscall(SYS_swapon, std::string("missing").c_str(), 0);
  })
      .expect({"init_module evt.arg.uargs=debug=1 evt.failed=true",
               "finit_module fd.name=$dir/empty.ko evt.arg.uargs=debug=2 evt.failed=true",
               "delete_module evt.arg.name=no_such_module evt.failed=true",
               "bpf evt.arg.cmd=BPF_PROG_LOAD evt.failed=true", "perf_event_open evt.failed=true",
               "userfaultfd evt.arg.flags~O_CLOEXEC", "keyctl evt.arg.operation=6",
               "swapon evt.arg.path=$dir/missing evt.failed=true"});
}

TEST_F(IsolationCalls, ACallThatSeccompRefusesIsSeenAsRefused) {
  watch([] {
    std::array<sock_filter, 4> filter = {{
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_mkdir, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EROFS),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    }};
    const sock_fprog program = {filter.size(), filter.data()};
    must(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
    must(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &program));
    mkdir("refused", 0755);
    create_file("allowed");
  })
      .expect({"prctl evt.arg.option=PR_SET_NO_NEW_PRIVS", "seccomp evt.arg.op=1 evt.res=SUCCESS",
               "mkdir evt.arg.path=$dir/refused evt.res=EROFS",
               "openat fd.filename=allowed evt.res=SUCCESS"});
}

}  // namespace
}  // namespace saker::testing

// The calls that have named parameters, and Saker's own event types. The probes, the trail and
// `evt.arg.*` all work from these rows.

#include <array>
#include <unordered_map>
#include <vector>

#include "event/event_type.h"
#include "event/syscall_names.h"

namespace saker {
namespace {

using enum EventCategory;
using enum ParamKind;
using enum Recording;

struct Row {
  std::string_view name;
  EventCategory category;
  Recording recording;
  std::vector<Param> params;
};

constexpr Param kRes = {"res", kResult};

// A parameter is {name, kind, register, text slot, register of its directory}.
// clang-format off
std::vector<Row> syscall_rows() {
  const std::vector<Param> fork_params = {kRes, {"exe", kProcessState}, {"args", kProcessState},
      {"tid", kProcessState}, {"pid", kProcessState}, {"ptid", kProcessState},
      {"cwd", kProcessState}, {"fdlimit", kProcessState}, {"pgft_maj", kProcessState},
      {"pgft_min", kProcessState}, {"vm_size", kProcessState}, {"vm_rss", kProcessState},
      {"vm_swap", kProcessState}, {"comm", kProcessState}, {"cgroups", kProcessState},
      {"flags", kCloneFlags, 0},
      {"uid", kProcessState}, {"gid", kProcessState}, {"vtid", kProcessState},
      {"vpid", kProcessState}};
  return {
    {"open", kFile, kAlways, {{"fd", kResultFd}, {"name", kPath, 0, 0}, {"flags", kOpenFlags, 1},
        {"mode", kOctal, 2}, {"dev", kDevice}, {"ino", kInode}}},
    {"openat", kFile, kAlways, {{"fd", kResultFd}, {"dirfd", kDirFd, 0}, {"name", kPath, 1, 0, 0},
        {"flags", kOpenFlags, 2}, {"mode", kOctal, 3}, {"dev", kDevice}, {"ino", kInode}}},
    {"openat2", kFile, kAlways, {{"fd", kResultFd}, {"dirfd", kDirFd, 0},
        {"name", kPath, 1, 0, 0}, {"flags", kOpenFlags, 2}, {"mode", kOctal, 3},
        {"resolve", kResolveFlags, 4}, {"dev", kDevice}, {"ino", kInode}}},
    {"creat", kFile, kAlways, {{"fd", kResultFd}, {"name", kPath, 0, 0}, {"mode", kOctal, 1},
        {"dev", kDevice}, {"ino", kInode}}},
    {"open_by_handle_at", kFile, kAlways, {{"fd", kResultFd}, {"mountfd", kFd, 0},
        {"flags", kOpenFlags, 2}, {"path", kProcessState}, {"dev", kDevice}, {"ino", kInode}}},
    {"mkdir", kFile, kAlways, {kRes, {"path", kPath, 0, 0}, {"mode", kOctal, 1}}},
    {"mkdirat", kFile, kAlways, {kRes, {"dirfd", kDirFd, 0}, {"path", kPath, 1, 0, 0},
        {"mode", kOctal, 2}}},
    {"rmdir", kFile, kAlways, {kRes, {"path", kPath, 0, 0}}},
    {"unlink", kFile, kAlways, {kRes, {"path", kPath, 0, 0}}},
    {"unlinkat", kFile, kAlways, {kRes, {"dirfd", kDirFd, 0}, {"name", kPath, 1, 0, 0},
        {"flags", kUnlinkFlags, 2}}},
    {"rename", kFile, kAlways, {kRes, {"oldpath", kPath, 0, 0}, {"newpath", kPath, 1, 1}}},
    {"renameat", kFile, kAlways, {kRes, {"olddirfd", kDirFd, 0}, {"oldpath", kPath, 1, 0, 0},
        {"newdirfd", kDirFd, 2}, {"newpath", kPath, 3, 1, 2}}},
    {"renameat2", kFile, kAlways, {kRes, {"olddirfd", kDirFd, 0}, {"oldpath", kPath, 1, 0, 0},
        {"newdirfd", kDirFd, 2}, {"newpath", kPath, 3, 1, 2}, {"flags", kRenameFlags, 4}}},
    {"link", kFile, kAlways, {kRes, {"oldpath", kPath, 0, 0}, {"newpath", kPath, 1, 1}}},
    {"linkat", kFile, kAlways, {kRes, {"olddir", kDirFd, 0}, {"oldpath", kPath, 1, 0, 0},
        {"newdir", kDirFd, 2}, {"newpath", kPath, 3, 1, 2}, {"flags", kAtFlags, 4}}},
    {"symlink", kFile, kAlways, {kRes, {"target", kText, 0, 0}, {"linkpath", kPath, 1, 1}}},
    {"symlinkat", kFile, kAlways, {kRes, {"target", kText, 0, 0}, {"linkdirfd", kDirFd, 1},
        {"linkpath", kPath, 2, 1, 1}}},
    {"chmod", kFile, kAlways, {kRes, {"filename", kPath, 0, 0}, {"mode", kMode, 1}}},
    {"fchmod", kFile, kAlways, {kRes, {"fd", kSubjectFd, 0}, {"mode", kMode, 1}}},
    {"fchmodat", kFile, kAlways, {kRes, {"dirfd", kDirFd, 0}, {"filename", kPath, 1, 0, 0},
        {"mode", kMode, 2}}},
    {"fchmodat2", kFile, kAlways, {kRes, {"dirfd", kDirFd, 0}, {"filename", kPath, 1, 0, 0},
        {"mode", kMode, 2}, {"flags", kAtFlags, 3}}},
    {"chown", kFile, kAlways, {kRes, {"path", kPath, 0, 0}, {"uid", kInt, 1}, {"gid", kInt, 2}}},
    {"lchown", kFile, kAlways, {kRes, {"path", kPath, 0, 0}, {"uid", kInt, 1}, {"gid", kInt, 2}}},
    {"fchown", kFile, kAlways, {kRes, {"fd", kSubjectFd, 0}, {"uid", kInt, 1}, {"gid", kInt, 2}}},
    {"fchownat", kFile, kAlways, {kRes, {"dirfd", kDirFd, 0}, {"pathname", kPath, 1, 0, 0},
        {"uid", kInt, 2}, {"gid", kInt, 3}, {"flags", kAtFlags, 4}}},
    {"truncate", kFile, kAlways, {kRes, {"path", kPath, 0, 0}, {"length", kLong, 1}}},
    {"ftruncate", kFile, kAlways, {kRes, {"fd", kSubjectFd, 0}, {"length", kLong, 1}}},
    {"mknod", kFile, kAlways, {kRes, {"path", kPath, 0, 0}, {"mode", kMode, 1}, {"dev", kInt, 2}}},
    {"mknodat", kFile, kAlways, {kRes, {"dirfd", kDirFd, 0}, {"path", kPath, 1, 0, 0},
        {"mode", kMode, 2}, {"dev", kInt, 3}}},
    {"setxattr", kFile, kAlways, {kRes, {"path", kPath, 0, 0}, {"name", kText, 1, 1}}},
    {"lsetxattr", kFile, kAlways, {kRes, {"path", kPath, 0, 0}, {"name", kText, 1, 1}}},
    {"fsetxattr", kFile, kAlways, {kRes, {"fd", kSubjectFd, 0}, {"name", kText, 1, 0}}},
    {"setxattrat", kFile, kAlways, {kRes, {"dirfd", kDirFd, 0}, {"path", kPath, 1, 0, 0},
        {"flags", kAtFlags, 2}, {"name", kText, 3, 1}}},
    {"removexattr", kFile, kOnDemand, {kRes, {"path", kPath, 0, 0}, {"name", kText, 1, 1}}},
    {"lremovexattr", kFile, kOnDemand, {kRes, {"path", kPath, 0, 0}, {"name", kText, 1, 1}}},
    {"fremovexattr", kFile, kOnDemand, {kRes, {"fd", kSubjectFd, 0}, {"name", kText, 1, 0}}},
    {"chdir", kFile, kAlways, {kRes, {"path", kPath, 0, 0}}},
    {"fchdir", kFile, kAlways, {kRes, {"fd", kSubjectFd, 0}}},
    {"stat", kFile, kOnDemand, {kRes, {"path", kPath, 0, 0}}},
    {"lstat", kFile, kOnDemand, {kRes, {"path", kPath, 0, 0}}},
    {"fstat", kFile, kOnDemand, {kRes, {"fd", kSubjectFd, 0}}},
    {"newfstatat", kFile, kOnDemand, {kRes, {"dirfd", kDirFd, 0}, {"path", kPath, 1, 0, 0},
        {"flags", kAtFlags, 3}}},
    {"statx", kFile, kOnDemand, {kRes, {"dirfd", kDirFd, 0}, {"path", kPath, 1, 0, 0},
        {"flags", kAtFlags, 2}}},
    {"access", kFile, kOnDemand, {kRes, {"name", kPath, 0, 0}, {"mode", kAccessMode, 1}}},
    {"faccessat", kFile, kOnDemand, {kRes, {"dirfd", kDirFd, 0}, {"name", kPath, 1, 0, 0},
        {"mode", kAccessMode, 2}}},
    {"faccessat2", kFile, kOnDemand, {kRes, {"dirfd", kDirFd, 0}, {"name", kPath, 1, 0, 0},
        {"mode", kAccessMode, 2}, {"flags", kAtFlags, 3}}},
    {"readlink", kFile, kOnDemand, {kRes, {"path", kPath, 0, 0}}},
    {"readlinkat", kFile, kOnDemand, {kRes, {"dirfd", kDirFd, 0}, {"path", kPath, 1, 0, 0}}},
    {"utimensat", kFile, kOnDemand, {kRes, {"dirfd", kDirFd, 0}, {"path", kPath, 1, 0, 0},
        {"flags", kAtFlags, 3}}},
    {"getdents", kFile, kOnDemand, {kRes, {"fd", kSubjectFd, 0}}},
    {"getdents64", kFile, kOnDemand, {kRes, {"fd", kSubjectFd, 0}}},
    {"flock", kFile, kOnDemand, {kRes, {"fd", kSubjectFd, 0}, {"operation", kInt, 1}}},
    {"fsync", kFile, kOnDemand, {kRes, {"fd", kSubjectFd, 0}}},
    {"fdatasync", kFile, kOnDemand, {kRes, {"fd", kSubjectFd, 0}}},
    {"fallocate", kFile, kOnDemand, {kRes, {"fd", kSubjectFd, 0}, {"mode", kInt, 1},
        {"offset", kLong, 2}, {"length", kLong, 3}}},
    {"lseek", kFile, kOnDemand, {kRes, {"fd", kSubjectFd, 0}, {"offset", kLong, 1},
        {"whence", kInt, 2}}},
    {"read", kIo, kOnDemand, {kRes, {"data", kData, 1}, {"fd", kSubjectFd, 0}, {"size", kLong, 2}}},
    {"write", kIo, kOnDemand, {kRes, {"data", kData, 1}, {"fd", kSubjectFd, 0},
        {"size", kLong, 2}}},
    {"pread", kIo, kOnDemand, {kRes, {"data", kData, 1}, {"fd", kSubjectFd, 0},
        {"size", kLong, 2}, {"pos", kLong, 3}}},
    {"pwrite", kIo, kOnDemand, {kRes, {"data", kData, 1}, {"fd", kSubjectFd, 0},
        {"size", kLong, 2}, {"pos", kLong, 3}}},
    {"readv", kIo, kOnDemand, {kRes, {"size", kResult}, {"data", kVector, 1},
        {"fd", kSubjectFd, 0}}},
    {"writev", kIo, kOnDemand, {kRes, {"data", kVector, 1}, {"fd", kSubjectFd, 0},
        {"size", kResult}}},
    {"preadv", kIo, kOnDemand, {kRes, {"size", kResult}, {"data", kVector, 1},
        {"fd", kSubjectFd, 0}, {"pos", kLong, 3}}},
    {"pwritev", kIo, kOnDemand, {kRes, {"data", kVector, 1}, {"fd", kSubjectFd, 0},
        {"size", kResult}, {"pos", kLong, 3}}},
    {"preadv2", kIo, kOnDemand, {kRes, {"size", kResult}, {"data", kVector, 1},
        {"fd", kSubjectFd, 0}, {"pos", kLong, 3}}},
    {"pwritev2", kIo, kOnDemand, {kRes, {"data", kVector, 1}, {"fd", kSubjectFd, 0},
        {"size", kResult}, {"pos", kLong, 3}}},
    {"sendfile", kIo, kOnDemand, {kRes, {"out_fd", kSubjectFd, 0}, {"in_fd", kFd, 1},
        {"size", kLong, 3}}},
    {"splice", kIo, kOnDemand, {kRes, {"fd_in", kSubjectFd, 0}, {"fd_out", kFd, 2},
        {"size", kLong, 4}, {"flags", kInt, 5}}},
    {"copy_file_range", kIo, kOnDemand, {kRes, {"fdout", kFd, 2}, {"fdin", kSubjectFd, 0},
        {"len", kLong, 4}}},
    {"close", kIo, kOnDemand, {kRes, {"fd", kFd, 0}}},
    {"ioctl", kIo, kOnDemand, {kRes, {"fd", kSubjectFd, 0}, {"request", kHex, 1},
        {"argument", kHex, 2}}},
    {"fcntl", kIo, kAlways, {kRes, {"fd", kSubjectFd, 0}, {"cmd", kFcntlCommand, 1}}},
    {"dup", kIo, kAlways, {{"res", kResultFd}, {"oldfd", kSubjectFd, 0}}},
    {"dup2", kIo, kAlways, {{"res", kResultFd}, {"oldfd", kSubjectFd, 0}, {"newfd", kFd, 1}}},
    {"dup3", kIo, kAlways, {{"res", kResultFd}, {"oldfd", kSubjectFd, 0}, {"newfd", kFd, 1},
        {"flags", kOpenFlags, 2}}},
    {"socket", kNetwork, kAlways, {{"fd", kResultFd}, {"domain", kSocketDomain, 0},
        {"type", kInt, 1}, {"proto", kInt, 2}}},
    {"socketpair", kNetwork, kOnDemand, {kRes, {"domain", kSocketDomain, 0}, {"type", kInt, 1},
        {"proto", kInt, 2}}},
    {"connect", kNetwork, kAlways, {kRes, {"tuple", kTuple}, {"fd", kSubjectFd, 0},
        {"addr", kAddress}}},
    {"bind", kNetwork, kAlways, {kRes, {"addr", kAddress}, {"fd", kSubjectFd, 0}}},
    {"listen", kNetwork, kAlways, {kRes, {"fd", kSubjectFd, 0}, {"backlog", kInt, 1}}},
    {"accept", kNetwork, kAlways, {{"fd", kResultFd}, {"tuple", kTuple},
        {"sockfd", kSubjectFd, 0}}},
    {"accept4", kNetwork, kAlways, {{"fd", kResultFd}, {"tuple", kTuple},
        {"sockfd", kSubjectFd, 0}, {"flags", kInt, 3}}},
    {"sendto", kNetwork, kAlways, {kRes, {"data", kData, 1}, {"fd", kSubjectFd, 0},
        {"size", kLong, 2}, {"tuple", kTuple}}},
    {"recvfrom", kNetwork, kAlways, {kRes, {"data", kData, 1}, {"tuple", kTuple},
        {"fd", kSubjectFd, 0}, {"size", kLong, 2}}},
    {"sendmsg", kNetwork, kAlways, {kRes, {"data", kMessage, 1}, {"fd", kSubjectFd, 0},
        {"size", kResult}, {"tuple", kTuple}}},
    {"recvmsg", kNetwork, kAlways, {kRes, {"size", kResult}, {"data", kMessage, 1},
        {"tuple", kTuple}, {"fd", kSubjectFd, 0}}},
    {"sendmmsg", kNetwork, kAlways, {kRes, {"fd", kSubjectFd, 0}, {"size", kResult},
        {"data", kMessage, 1}, {"tuple", kTuple}}},
    {"recvmmsg", kNetwork, kAlways, {kRes, {"fd", kSubjectFd, 0}, {"size", kResult},
        {"data", kMessage, 1}, {"tuple", kTuple}}},
    {"shutdown", kNetwork, kOnDemand, {kRes, {"fd", kSubjectFd, 0}, {"how", kInt, 1}}},
    {"setsockopt", kNetwork, kOnDemand, {kRes, {"fd", kSubjectFd, 0}, {"level", kInt, 1},
        {"optname", kInt, 2}, {"optlen", kInt, 4}}},
    {"getsockopt", kNetwork, kOnDemand, {kRes, {"fd", kSubjectFd, 0}, {"level", kInt, 1},
        {"optname", kInt, 2}}},
    {"getsockname", kNetwork, kOnDemand, {kRes, {"fd", kSubjectFd, 0}}},
    {"getpeername", kNetwork, kOnDemand, {kRes, {"fd", kSubjectFd, 0}}},
    {"execve", kProcess, kAlways, {kRes, {"exe", kProcessState}, {"args", kProcessState},
        {"tid", kProcessState}, {"pid", kProcessState}, {"ptid", kProcessState},
        {"cwd", kProcessState}, {"fdlimit", kProcessState}, {"pgft_maj", kProcessState},
        {"pgft_min", kProcessState}, {"vm_size", kProcessState}, {"vm_rss", kProcessState},
        {"vm_swap", kProcessState}, {"comm", kProcessState}, {"cgroups", kProcessState},
        {"env", kProcessState},
        {"tty", kProcessState}, {"vpgid", kProcessState}, {"loginuid", kProcessState},
        {"flags", kProcessState}, {"cap_inheritable", kProcessState},
        {"cap_permitted", kProcessState}, {"cap_effective", kProcessState},
        {"exe_ino", kProcessState}, {"exe_ino_ctime", kProcessState},
        {"exe_ino_mtime", kProcessState}, {"uid", kProcessState}, {"trusted_exepath", kProcessState},
        {"pgid", kProcessState}, {"gid", kProcessState}, {"filename", kPath, 0, 0}}},
    {"execveat", kProcess, kAlways, {kRes, {"exe", kProcessState}, {"args", kProcessState},
        {"tid", kProcessState}, {"pid", kProcessState}, {"ptid", kProcessState},
        {"cwd", kProcessState}, {"comm", kProcessState}, {"dirfd", kDirFd, 0},
        {"filename", kPath, 1, 0, 0}}},
    {"clone", kProcess, kAlways, fork_params},
    {"clone3", kProcess, kAlways, fork_params},
    {"fork", kProcess, kAlways, fork_params},
    {"vfork", kProcess, kAlways, fork_params},
    {"kill", kProcess, kAlways, {kRes, {"pid", kPid, 0}, {"sig", kSignal, 1}}},
    {"tkill", kProcess, kAlways, {kRes, {"tid", kPid, 0}, {"sig", kSignal, 1}}},
    {"tgkill", kProcess, kAlways, {kRes, {"pid", kPid, 0}, {"tid", kPid, 1}, {"sig", kSignal, 2}}},
    {"rt_sigqueueinfo", kProcess, kAlways, {kRes, {"pid", kPid, 0}, {"sig", kSignal, 1}}},
    {"rt_tgsigqueueinfo", kProcess, kAlways, {kRes, {"pid", kPid, 0}, {"tid", kPid, 1},
        {"sig", kSignal, 2}}},
    {"pidfd_send_signal", kProcess, kAlways, {kRes, {"pid_fd", kFd, 0}, {"sig", kSignal, 1}}},
    {"pidfd_open", kProcess, kOnDemand, {{"fd", kResultFd}, {"pid", kPid, 0}, {"flags", kInt, 1}}},
    {"setsid", kProcess, kAlways, {kRes}},
    {"setpgid", kProcess, kOnDemand, {kRes, {"pid", kPid, 0}, {"pgid", kPid, 1}}},
    {"prctl", kProcess, kAlways, {kRes, {"option", kPrctlOption, 0},
        {"arg2_str", kProcessState}, {"arg2_int", kLong, 1}}},
    {"getrlimit", kProcess, kOnDemand, {kRes, {"resource", kResource, 0}}},
    {"setrlimit", kProcess, kOnDemand, {kRes, {"resource", kResource, 0}}},
    {"prlimit", kProcess, kOnDemand, {kRes, {"pid", kPid, 0}, {"resource", kResource, 1}}},
    {"mmap", kOther, kOnDemand, {kRes, {"addr", kHex, 0}, {"length", kLong, 1},
        {"prot", kProtection, 2}, {"flags", kMapFlags, 3}, {"fd", kSubjectFd, 4},
        {"offset", kLong, 5}}},
    {"mprotect", kOther, kOnDemand, {kRes, {"addr", kHex, 0}, {"length", kLong, 1},
        {"prot", kProtection, 2}}},
    {"munmap", kOther, kOnDemand, {kRes, {"addr", kHex, 0}, {"length", kLong, 1}}},
    {"setuid", kUser, kAlways, {kRes, {"uid", kUid, 0}}},
    {"setgid", kUser, kAlways, {kRes, {"gid", kGid, 0}}},
    {"setreuid", kUser, kAlways, {kRes, {"ruid", kUid, 0}, {"euid", kUid, 1}}},
    {"setregid", kUser, kAlways, {kRes, {"rgid", kGid, 0}, {"egid", kGid, 1}}},
    {"setresuid", kUser, kAlways, {kRes, {"ruid", kUid, 0}, {"euid", kUid, 1}, {"suid", kUid, 2}}},
    {"setresgid", kUser, kAlways, {kRes, {"rgid", kGid, 0}, {"egid", kGid, 1}, {"sgid", kGid, 2}}},
    {"setfsuid", kUser, kAlways, {kRes, {"uid", kUid, 0}}},
    {"setfsgid", kUser, kAlways, {kRes, {"gid", kGid, 0}}},
    {"setgroups", kUser, kAlways, {kRes, {"size", kInt, 0}}},
    {"capset", kUser, kAlways, {kRes, {"cap_inheritable", kProcessState},
        {"cap_permitted", kProcessState}, {"cap_effective", kProcessState}}},
    {"ptrace", kIsolation, kAlways, {kRes, {"request", kPtraceRequest, 0}, {"pid", kPid, 1}}},
    {"process_vm_readv", kIsolation, kAlways, {kRes, {"pid", kPid, 0}}},
    {"process_vm_writev", kIsolation, kAlways, {kRes, {"pid", kPid, 0}}},
    {"pidfd_getfd", kIsolation, kAlways, {{"fd", kResultFd}, {"pid_fd", kFd, 0},
        {"target_fd", kFd, 1}, {"flags", kInt, 2}}},
    {"mount", kIsolation, kAlways, {kRes, {"dev", kText, 0, 0}, {"dir", kPath, 1, 1},
        {"type", kText, 2, 2}, {"flags", kMountFlags, 3}}},
    {"umount", kIsolation, kAlways, {kRes, {"name", kPath, 0, 0}}},
    {"umount2", kIsolation, kAlways, {kRes, {"name", kPath, 0, 0}, {"flags", kUmountFlags, 1}}},
    {"fsopen", kIsolation, kAlways, {{"fd", kResultFd}, {"type", kText, 0, 0}, {"flags", kInt, 1}}},
    {"fsconfig", kIsolation, kAlways, {kRes, {"fd", kFd, 0}, {"cmd", kInt, 1},
        {"key", kText, 2, 0}}},
    {"fsmount", kIsolation, kAlways, {{"fd", kResultFd}, {"fs_fd", kFd, 0}, {"flags", kInt, 1}}},
    {"fspick", kIsolation, kAlways, {{"fd", kResultFd}, {"dirfd", kDirFd, 0},
        {"path", kPath, 1, 0, 0}, {"flags", kInt, 2}}},
    {"open_tree", kIsolation, kAlways, {{"fd", kResultFd}, {"dirfd", kDirFd, 0},
        {"path", kPath, 1, 0, 0}, {"flags", kHex, 2}}},
    {"open_tree_attr", kIsolation, kAlways, {{"fd", kResultFd}, {"dirfd", kDirFd, 0},
        {"path", kPath, 1, 0, 0}, {"flags", kHex, 2}}},
    {"move_mount", kIsolation, kAlways, {kRes, {"olddirfd", kDirFd, 0},
        {"oldpath", kPath, 1, 0, 0}, {"newdirfd", kDirFd, 2}, {"newpath", kPath, 3, 1, 2},
        {"flags", kHex, 4}}},
    {"mount_setattr", kIsolation, kAlways, {kRes, {"dirfd", kDirFd, 0}, {"path", kPath, 1, 0, 0},
        {"flags", kAtFlags, 2}}},
    {"setns", kIsolation, kAlways, {kRes, {"fd", kSubjectFd, 0}, {"nstype", kCloneFlags, 1}}},
    {"unshare", kIsolation, kAlways, {kRes, {"flags", kCloneFlags, 0}}},
    {"chroot", kIsolation, kAlways, {kRes, {"path", kPath, 0, 0}}},
    {"pivot_root", kIsolation, kAlways, {kRes, {"new_root", kPath, 0, 0},
        {"put_old", kPath, 1, 1}}},
    {"bpf", kIsolation, kAlways, {{"fd", kResult}, {"cmd", kBpfCommand, 0}}},
    {"perf_event_open", kIsolation, kAlways, {{"fd", kResult}, {"pid", kPid, 1}, {"cpu", kInt, 2}}},
    {"init_module", kIsolation, kAlways, {kRes, {"length", kLong, 1}, {"uargs", kText, 2, 0}}},
    {"finit_module", kIsolation, kAlways, {kRes, {"fd", kSubjectFd, 0}, {"uargs", kText, 1, 0},
        {"flags", kModuleFlags, 2}}},
    {"delete_module", kIsolation, kAlways, {kRes, {"name", kText, 0, 0}, {"flags", kHex, 1}}},
    {"kexec_load", kIsolation, kAlways, {kRes, {"flags", kHex, 3}}},
    {"kexec_file_load", kIsolation, kAlways, {kRes, {"fd", kSubjectFd, 0}, {"flags", kHex, 4}}},
    {"reboot", kIsolation, kAlways, {kRes, {"cmd", kHex, 2}}},
    {"swapon", kIsolation, kAlways, {kRes, {"path", kPath, 0, 0}}},
    {"memfd_create", kIsolation, kAlways, {{"fd", kResultFd}, {"name", kText, 0, 0},
        {"flags", kMemfdFlags, 1}}},
    {"userfaultfd", kIsolation, kAlways, {kRes, {"flags", kOpenFlags, 0}}},
    {"seccomp", kIsolation, kAlways, {kRes, {"op", kInt, 0}, {"flags", kHex, 1}}},
    {"landlock_restrict_self", kIsolation, kAlways, {kRes, {"ruleset_fd", kFd, 0},
        {"flags", kHex, 1}}},
    {"keyctl", kIsolation, kAlways, {kRes, {"operation", kInt, 0}}},
    {"io_uring_setup", kIsolation, kAlways, {kRes, {"entries", kInt, 0}}},
    {"io_uring_enter", kIo, kOnDemand, {kRes, {"fd", kFd, 0}, {"to_submit", kInt, 1},
        {"min_complete", kInt, 2}, {"flags", kHex, 3}}},
    {"io_uring_register", kIo, kOnDemand, {kRes, {"fd", kFd, 0}, {"opcode", kInt, 1},
        {"nr_args", kInt, 3}}},
    {"clock_settime", kIsolation, kAlways, {kRes, {"clock", kInt, 0}}},
    {"settimeofday", kIsolation, kAlways, {kRes}},
  };
}

// In the order of their numbers, from kProcExit.
std::vector<Row> own_rows() {
  return {
    {"procexit", kProcess, kAlways, {{"status", kInt, 0}, {"ret", kInt, 1}, {"sig", kSignal, 2},
        {"core", kInt, 3}}},
    {"threadexit", kBookkeeping, kAlways, {}},
    {"procinfo", kBookkeeping, kAlways, {}},
    {"dns", kNetwork, kAlways, {{"name", kText, kNoRegister, 0}, {"type", kDnsType, 0},
        {"answer", kBool, 1}, {"rcode", kDnsResponseCode, 2}, {"ttl", kLong, 3}}},
    {"cgroup_move", kIsolation, kAlways, {{"cgroup", kText, kNoRegister, 0}}},
    {"loss", kHealth, kAlways, {{"count", kLong, 0}}},
    {"clock", kHealth, kAlways, {{"step_ns", kLong, 0}, {"slept_ns", kLong, 1}}},
    {"blind_spot", kHealth, kAlways, {{"what", kText, kNoRegister, 0},
        {"why", kText, kNoRegister, 1}}},
    {"userinfo", kBookkeeping, kAlways, {{"uid", kLong, 0}, {"name", kText, kNoRegister, 0},
        {"home", kText, kNoRegister, 1}, {"shell", kText, kNoRegister, 2}}},
    {"groupinfo", kBookkeeping, kAlways, {{"gid", kLong, 0}, {"name", kText, kNoRegister, 0}}},
    {"session_start", kHealth, kAlways, {}},
    {"session_end", kHealth, kAlways, {{"status", kInt, 0}, {"killed", kInt, 1}}},
    {"syscall_counts", kBookkeeping, kAlways, {}},
    {"overload", kHealth, kAlways, {{"times", kLong, 0}, {"duration_ns", kLong, 1}}},
    {"filehash", kBookkeeping, kAlways, {{"dev", kLong, 0}, {"ino", kLong, 1}, {"ctime", kLong, 2},
        {"sha256", kText, kNoRegister, 0}}},
    {"mark", kOther, kAlways, {{"text", kText, kNoRegister, 0}, {"tool", kText, kNoRegister, 1},
        {"reason", kText, kNoRegister, 2}}},
    {"gap", kHealth, kAlways, {{"since_ns", kLong, 0}, {"why", kText, kNoRegister, 0}}},
    {"session_update", kHealth, kAlways, {{"why", kText, kNoRegister, 0}}},
  };
}
// clang-format on

class Table {
 public:
  Table() {
    for (size_t number = 0; number < types_.size(); ++number) {
      types_[number] = {.type = static_cast<EventType>(number), .name = syscall_name(number)};
      add_name(types_[number]);
    }
    for (const Row& row : syscalls_) fill(index_of(find(row.name).value()), row);
    size_t number = index_of(EventType::kProcExit);
    for (const Row& row : own_) fill(number++, row);
  }

  std::span<const EventTypeInfo> types() const { return types_; }

  std::optional<EventType> find(std::string_view name) const {
    const auto found = by_name_.find(name);
    return found == by_name_.end() ? std::nullopt : std::optional(found->second);
  }

 private:
  void fill(size_t number, const Row& row) {
    types_[number] = {static_cast<EventType>(number), row.name, row.category, row.recording,
                      row.params};
    add_name(types_[number]);
  }

  void add_name(const EventTypeInfo& info) {
    if (!info.name.empty()) by_name_.emplace(info.name, info.type);
  }

  std::vector<Row> syscalls_ = syscall_rows();
  std::vector<Row> own_ = own_rows();
  std::array<EventTypeInfo, kEventTypeLimit> types_;
  std::unordered_map<std::string_view, EventType> by_name_;
};

const Table& table() {
  static const Table kTable;
  return kTable;
}

}  // namespace

const EventTypeInfo& describe(EventType type) {
  static constexpr EventTypeInfo kUnknown;
  return index_of(type) < kEventTypeLimit ? table().types()[index_of(type)] : kUnknown;
}

std::optional<EventType> find_event_type(std::string_view name) { return table().find(name); }

std::span<const EventTypeInfo> all_event_types() { return table().types(); }

}  // namespace saker

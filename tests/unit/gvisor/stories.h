#pragma once

#include <sched.h>

#include <cerrno>
#include <vector>

#include "tests/unit/gvisor/packets.h"

namespace saker::testing {

using enum gvisor::MessageType;
using std::string_literals::operator""s;
using Packets = std::vector<std::string>;

inline const Sender kFirst;
inline const Sender kChild{.pid = 2};

struct Story {
  const char* name;
  Packets packets;                    // after the container's start, and the fork of kChild
  std::vector<std::string> expected;  // a Recorder's patterns
  size_t losses = 0;
};

inline std::string attempt(const Sender& sender, const std::string& path) {
  return sender.named("sh")(kExecAttempt, {{3, SYS_execve}, {6, path}, {7, "tool"}, {7, "-x"}});
}

inline std::string on_socket(const Sender& sender, gvisor::MessageType type, int call,
                             const Wire& outcome, const std::string& address) {
  return sender(type, {outcome, {3, call}, {4, 3}, {5, "socket:[40]"}, {6, address}});
}

inline std::string tcp_socket(const Sender& sender) {
  return sender(kSocket, {gives(3), {3, SYS_socket}, {4, AF_INET}, {5, SOCK_STREAM | O_CLOEXEC}});
}

inline std::string dup_to_input(const Sender& sender, int fd, const std::string& fd_path) {
  return sender(kDup, {gives(0), {3, SYS_dup3}, {4, fd}, {6, fd_path}});
}

inline std::vector<Story> stories() {
  const Sender thread{.pid = 2, .tid = 3};
  const std::string exec_returns = kChild(kRawCall, {gives(0), {4, SYS_execve}});
  return {
      {"a process's life",
       {kChild.exit(3 << 8)},
       {"execve |proc.pid=1|proc.exepath=/bin/sh|proc.env[A]=first|user.uid=7",
        "clone |proc.pid=1|res=2", "clone |proc.pid=2|proc.pname=sh|proc.cwd=/work/",
        "procexit |proc.pid=2|ret=3"}},
      {"an exec as current releases tell it",
       {kChild.enter(SYS_execve), attempt(kChild, "./link"), exec_returns,
        kChild(kExec, {{2, "/usr/bin/tool"},
                       {3, "tool"},
                       {3, "-x"},
                       {4, "A=second"},
                       {8, std::string(32, '\x11')},
                       {9, 1},
                       {15, 1},
                       {99, "later"}})},
       {"execve |proc.name=link|proc.exepath=/usr/bin/tool|proc.cmdline=link -x|evt.res=SUCCESS|"
        "proc.env[A]=second|proc.is_exe_upper_layer=true|proc.exe_sha256=" +
        std::string(64, '1')}},
      {"an exec that fails",
       {kChild.enter(SYS_execve), attempt(kChild, "/none"),
        kChild(kRawCall, {fails(ENOENT), {4, SYS_execve}})},
       {"execve |evt.res=ENOENT|filename=/none|proc.name=sh"}},
      {"an exec whose failure is not told",
       {kChild.enter(SYS_execve), attempt(kChild, "/none"), exec_returns, kChild.exit(0)},
       {"execve |evt.res=(missing)|filename=/none|proc.name=sh", "procexit"}},
      {"an exec that is left out",
       {kChild.enter(SYS_execve), attempt(kChild, "/bin/tool"), exec_returns,
        kChild.named("tool").enter(SYS_set_tid_address)},
       {"execve |proc.cmdline=tool -x|proc.exepath=/bin/tool|evt.truncated=true"},
       1},
      {"an exec by a second thread",
       {kChild(kClone, {{3, 3}, {4, 2}, {6, CLONE_THREAD}}), thread.enter(SYS_execve),
        attempt(thread, "/dev/fd/3"), thread(kExec, {{2, "/memfd:x (deleted)"}}),
        kChild(kThreadExit, {}), kChild.open("/after")},
       {"execve |thread.tid=2|proc.is_exe_from_memfd=true", "fd.name=/after|proc.exepath=memfd:x"}},
      {"opens",
       {kChild.named("sh", "/a/b").enter(SYS_openat), kChild.open("../c"),
        kChild(kOpen, {fails(EACCES), {3, SYS_openat}, {4, 5}, {5, "/etc"}, {6, "shadow"}}),
        kChild.open("nameless")},
       {"openat |fd.name=/a/c|fd.realpath=(missing)|fd.num=3|fd.type=file",
        "openat |fd.name=/etc/shadow|evt.res=EACCES", "nameless|evt.truncated=true"}},
      {"an open that is left out",
       {kChild.named("sh").enter(SYS_openat), kChild(kThreadExit, {}), kChild.exit(0)},
       {"openat |fd.name=(missing)|evt.res=(missing)|evt.truncated=true", "procexit"},
       1},
      {"a reverse shell",
       {tcp_socket(kFirst),
        on_socket(kFirst, kConnect, SYS_connect, fails(EINPROGRESS), ipv4(0xC0000201, 443)),
        dup_to_input(kChild, 9, "socket:[40]")},
       {"socket |fd.type=ipv4", "connect |->192.0.2.1:443|fd.l4proto=tcp|evt.res=EINPROGRESS",
        "dup3 |proc.pid=2|fd.num=0|fd.type=ipv4|->192.0.2.1:443"}},
      {"a server that forks",
       {tcp_socket(kFirst), on_socket(kFirst, kBind, SYS_bind, gives(0), ipv4(0x7F000001, 80)),
        kFirst(kRawCall, {gives(0), {4, SYS_listen}, {5, 3}}),
        on_socket(kFirst, kAccept, SYS_accept4, gives(4), ipv4(0x7F000002, 999)), kFirst.fork(5),
        on_socket(kFirst, kAccept, SYS_accept4, gives(4), ipv4(0x7F000003, 888)),
        dup_to_input({.pid = 5}, 4, "socket:[41]")},
       {"bind |fd.name=127.0.0.1:80", "listen |fd.name=127.0.0.1:80",
        "accept4 |fd.num=4|fd.name=127.0.0.2:999->127.0.0.1:80",
        "dup3 |fd.name=127.0.0.2:999->127.0.0.1:80"}},
      {"a Unix socket that was made unseen",
       {on_socket(kChild, kConnect, SYS_connect, fails(ENOENT), "\1\0/run/x.sock\0junk"s)},
       {"connect |fd.type=unix|fd.name=/run/x.sock"}},
      {"calls without paths",
       {kChild(kRawCall, {gives(0), {4, SYS_unlinkat}, {5, AT_FDCWD}, {6, 0x7000}}),
        kChild(kRawCall, {fails(512), {4, SYS_kill}, {5, 0xFFFFFFFF}, {6, 9}})},
       {"unlinkat |fs.path.name=(missing)", "kill |pid=-1|SIGKILL|evt.res=EINTR"}},
  };
}

inline Packets whole(const Story& story) {
  Packets packets = {kFirst.start(), kFirst.fork(2)};
  packets.insert(packets.end(), story.packets.begin(), story.packets.end());
  return packets;
}

}  // namespace saker::testing

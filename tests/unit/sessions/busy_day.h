#pragma once

#include <cerrno>

#include "tests/unit/sessions/scene.h"

namespace saker::testing {

// Events of every shape, many of which trip Falco's rules and Saker's own.
inline void play_busy_day(Scene& scene) {
  using enum EventType;
  using namespace std::string_view_literals;
  scene.spawn(kAgentPid, 101, "/usr/sbin/nginx", {"nginx"});
  scene.spawn(101, 102, "/usr/bin/bash", {"bash", "-c", "cat /etc/shadow", ""},
              {.environment = "HOME=/home/alice\0GLIBC_TUNABLES=a b\0"sv,
               .environment_bytes = 36,
               .sha256 = "0123456789abcdef0123456789abcdef",
               .file = {.inode = 5, .ctime_ns = 6, .mtime_ns = 7, .is_writable = true}});
  scene.spawn(102, 103, "/usr/bin/cat", {"cat", std::string(5000, 'x'), "\xff\n"});
  scene.exit(102);
  scene.open(103, "../etc//shadow", "/etc/shadow", O_RDONLY | O_NOFOLLOW);
  scene.open(103, "link", "/home/alice/.ssh/id_ed25519");
  scene.open(103, "/usr/bin/new", "/usr/bin/new", O_WRONLY | O_CREAT | O_TRUNC);
  scene.open(103, "/etc", "/etc", O_DIRECTORY);
  scene.call({.type = kOpen, .result = -ENOENT, .texts = {path_argument("nothing")}});
  scene.call(
      {.type = kUnlinkat, .pid = 103, .args = {5}, .texts = {path_argument("new", "/usr/bin")}});
  scene.call({.type = kRenameat2,
              .args = {AT_FDCWD, 0, 6, 0, 1},
              .texts = {path_argument(".bash_history"), path_argument("../b", "/tmp/d")}});
  scene.call({.type = kSymlink, .texts = {{{"/etc/shadow", {}, true}, path_argument("l")}}});
  scene.call({.type = kChmod, .args = {0, 04755}, .texts = {path_argument("x")}});
  scene.call({.type = kPtrace, .pid = 103, .args = {0x4206, 101}});

  ThreadInfo worker = scene.thread_of(103);
  worker.name = "worker 1";
  worker.cwd = "/srv";
  worker.vtid = 104;
  worker.credentials = {.uid = 1000, .euid = 0, .gid = 50, .egid = 50, .cap_effective = 1 << 21};
  scene.play({.type = kProcInfo, .pid = 103, .tid = 104, .thread = &worker});
  scene.call({.type = kSetuid, .pid = 103, .tid = 104});
  scene.call({.type = kMkdir, .pid = 103, .tid = 104, .texts = {path_argument(".d", "/srv")}});

  scene.answer("files.example", "192.0.2.1");
  scene.call({.type = kConnect, .pid = 103, .args = {4}, .fd = tcp_client("192.0.2.1", 443)});
  Descriptor moved = tcp_client("192.0.2.1", 443);
  moved.number = 1;
  scene.call({.type = kDup2, .pid = 103, .result = 1, .args = {4, 1}, .fd = moved});
  Descriptor listener = tcp_client("0.0.0.0", 0);
  listener.socket.is_server = true;
  listener.socket.is_connected = listener.socket.has_remote = false;
  scene.call({.type = kListen, .args = {4, 16}, .fd = listener});
  scene.call({.type = kConnect,
              .args = {4},
              .fd = {.kind = FdKind::kSocket,
                     .number = 4,
                     .inode = 0xAB,
                     .path = "/run/docker.sock",
                     .socket = {.family = AF_UNIX,
                                .is_connected = true,
                                .unix_name = "/var/run/docker.sock",
                                .peer_inode = 0xCD}}});
  scene.call({.type = kSocket,
              .result = 7,
              .args = {AF_PACKET, SOCK_RAW, 768},
              .fd = {.kind = FdKind::kSocket, .number = 7, .socket = {.family = AF_PACKET}}});
  scene.spawn(103, 105, "memfd:x", {"x"}, {.file = {.is_memfd = true}});
  scene.call({.type = kClone, .pid = 103, .result = 105, .args = {0x1200011}});
  scene.play({.type = kProcExit, .pid = 105, .args = {9, 0, 9}});
  scene.now_ns -= 5 * kSceneTickNs;
  scene.play({.type = kClock, .args = {-5 * kSceneTickNs}});
  scene.play({.type = kLoss, .args = {12}});
  scene.call({.type = kExecve, .pid = 555, .result = -EACCES, .texts = {path_argument("/a")}});
}

}  // namespace saker::testing

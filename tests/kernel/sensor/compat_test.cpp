// 32-bit calls, made by `int 0x80` from this 64-bit program, as a workload that hopes to go unseen
// would make them.

#include <fcntl.h>
#include <linux/net.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <cstring>

#include "tests/kernel/sensor/harness/watch.h"

namespace saker::testing {
namespace {

using Calls32 = SensorTest;

enum I386Call : uint8_t {
  kFork = 2,
  kOpen = 5,
  kUnlink = 10,
  kExecve = 11,
  kGetpid = 20,
  kSetuid16 = 23,
  kMkdir = 39,
  kSocketcall = 102,
  kTruncate64 = 193,
  kChown32 = 212,
};
constexpr int kOpenat = 295;
constexpr int kSocket = 359;
constexpr int kConnect = 362;
constexpr int kSendmsg = 370;

// The kernel ignores the upper half of each register, so a sensor must too.
int call32(int number, uint32_t first = 0, uint32_t second = 0, uint32_t third = 0) {
  constexpr uint64_t kNoise = uint64_t{0xdeadbeef} << 32;
  int result = number;
  asm volatile("int $0x80"
               : "+a"(result)
               : "b"(kNoise | first), "c"(kNoise | second), "d"(kNoise | third), "S"(kNoise)
               : "memory", "r8", "r9", "r10", "r11");
  if (result < 0) errno = -result;
  return result;
}

// Copies the bytes to where a 32-bit pointer reaches.
uint32_t low(const void* bytes, size_t size) {
  void* page =
      mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_32BIT, -1, 0);
  return static_cast<uint32_t>(reinterpret_cast<uintptr_t>(std::memcpy(page, bytes, size)));
}
uint32_t low(const char* text) { return low(text, std::strlen(text) + 1); }
uint32_t low(SocketAddress address) { return low(address.get(), address.size()); }
uint32_t low(const std::vector<uint32_t>& words) { return low(words.data(), words.size() * 4); }

uint32_t socketcall(uint32_t call, const std::vector<uint32_t>& arguments) {
  return must(call32(kSocketcall, call, low(arguments)));
}

uint32_t low_message(const SocketAddress& peer) {
  return low({low(peer), peer.size(), low(std::vector{low("ping"), 4U}), 1, 0, 0, 0});
}

TEST_F(Calls32, FileCallsGiveTheSameEvents) {
  watch([] {
    must(call32(kMkdir, low("sub"), 0750));
    must(call32(kOpen, low("sub/a"), O_CREAT | O_WRONLY, 0600));
    must(call32(kOpenat, AT_FDCWD, low("sub/a"), O_RDONLY));
    call32(kOpen, low("missing"), O_RDONLY);
    must(call32(kChown32, low("sub/a"), 70000, 12));
    must(call32(kTruncate64, low("sub/a"), 7, 1));
    must(call32(kUnlink, low("sub/a")));
    mark("native");
  })
      .expect({
          "mkdir evt.arg.path=$dir/sub evt.arg.mode=0750 raw.is_32_bit=true",
          "open fd.name=$dir/sub/a fd.realpath=$dir/sub/a evt.is_open_write=true",
          "openat fd.name=$dir/sub/a fd.realpath=$dir/sub/a raw.arg0=-100 raw.is_32_bit=true",
          "open fd.name=$dir/missing evt.res=ENOENT evt.rawres=-2",
          "chown evt.arg.path=$dir/sub/a evt.arg.uid=70000",
          "truncate evt.arg.path=$dir/sub/a evt.arg.length=4294967303",
          "unlink evt.arg.path=$dir/sub/a",
          "openat fd.name=$dir/native raw.is_32_bit=false",
      });
}

TEST_F(Calls32, ProcessCallsGiveTheSameEvents) {
  const Transcript seen = watch([] {
    const pid_t child = must(call32(kFork));
    if (child == 0) {
      must(call32(kSetuid16, 1234));
      const uint32_t program = low("/usr/bin/true");
      must(call32(kExecve, program, low({program, low("one"), 0}), 0));
    }
    note("child", child);
    reap(child);
  });
  seen.expect({"fork evt.rawres=0 proc.pid=$child", "setuid raw.arg0=1234 user.uid=1234",
               "execve proc.pid=$child proc.argv=(/usr/bin/true,one)"});
  EXPECT_EQ(seen.count("execve proc.pid=$child"), 1);
  EXPECT_EQ(seen.counted.at(EventType::kExecve), 2);
}

TEST_F(Calls32, SocketcallIsTakenApart) {
  watch([] {
    const SocketAddress address("127.0.0.2", 8080);
    const uint32_t server = socketcall(SYS_SOCKET, {AF_INET, SOCK_STREAM, 0});
    socketcall(SYS_BIND, {server, low(address), address.size()});
    socketcall(SYS_LISTEN, {server, 3});
    const uint32_t client = socketcall(SYS_SOCKET, {AF_INET, SOCK_STREAM, 0});
    socketcall(SYS_CONNECT, {client, low(address), address.size()});
    socketcall(SYS_ACCEPT, {server, 0, 0});
    const uint32_t sender = socketcall(SYS_SOCKET, {AF_INET, SOCK_DGRAM, 0});
    socketcall(SYS_SENDTO,
               {sender, low("ping"), 4, 0, low(SocketAddress("127.0.0.3", 9)), address.size()});
    socketcall(SYS_SENDMSG, {sender, low_message({"127.0.0.4", 9}), 0});
  })
      .expect({"socket evt.arg.domain=AF_INET raw.is_32_bit=true", "bind fd.name=127.0.0.2:8080",
               "listen evt.arg.backlog=3", "connect fd.sip=127.0.0.2 fd.sport=8080",
               "accept fd.sport=8080", "sendto fd.sip=127.0.0.3 evt.buffer=ping",
               "sendmsg fd.sip=127.0.0.4 evt.buffer=ping"});
}

TEST_F(Calls32, DirectSocketCallsGiveTheSameEvents) {
  watch([] {
    const SocketAddress closed("127.0.0.2", 1);
    call32(kConnect, must(call32(kSocket, AF_INET, SOCK_STREAM)), low(closed), closed.size());
    must(call32(kSendmsg, must(call32(kSocket, AF_INET, SOCK_DGRAM)),
                low_message({"127.0.0.4", 9})));
  })
      .expect({"connect evt.res=ECONNREFUSED fd.sip=127.0.0.2 fd.sport=1 raw.is_32_bit=true",
               "sendmsg fd.sip=127.0.0.4 fd.sport=9"});
}

TEST_F(Calls32, AreCountedUnderTheirOwnNames) {
  const Transcript seen = watch([] {
    for (int i = 0; i < 100; ++i) call32(kGetpid);
  });
  EXPECT_GE(seen.counted.at(find_event_type("getpid").value()), 100);
  EXPECT_FALSE(seen.counted.contains(EventType::kWritev));  // which has getpid's number on x86-64
}

}  // namespace
}  // namespace saker::testing

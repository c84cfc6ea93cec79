#include <sched.h>

#include <random>

#include "sources/gvisor/runsc/runsc.h"
#include "sources/gvisor/translate/translator.h"
#include "sources/gvisor/wire/points.h"
#include "tests/support/checks.h"
#include "tests/support/heap.h"
#include "tests/unit/gvisor/harness/recorder.h"
#include "tests/unit/gvisor/packets.h"

namespace saker::testing {
namespace {

using enum gvisor::MessageType;
using namespace std::string_literals;
using Packets = std::vector<std::string>;

constexpr EventTypeSet kNoTypes;
const Sender kFirst;
const Sender kChild{.pid = 2};

struct Story {
  const char* name;
  Packets packets;  // after the container's start, and the fork of kChild
  Recorder::Patterns expected;
  size_t losses = 0;
};

std::string attempt(const Sender& sender, const std::string& path) {
  return sender.named("sh")(kExecAttempt, {{3, SYS_execve}, {6, path}, {7, "tool"}, {7, "-x"}});
}

std::string on_socket(const Sender& sender, gvisor::MessageType type, int call, const Wire& outcome,
                      const std::string& address) {
  return sender(type, {outcome, {3, call}, {4, 3}, {5, "socket:[40]"}, {6, address}});
}

std::string tcp_socket(const Sender& sender) {
  return sender(kSocket, {gives(3), {3, SYS_socket}, {4, AF_INET}, {5, SOCK_STREAM | O_CLOEXEC}});
}

std::string dup_to_input(const Sender& sender, int fd, const std::string& fd_path) {
  return sender(kDup, {gives(0), {3, SYS_dup3}, {4, fd}, {6, fd_path}});
}

std::vector<Story> stories() {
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

Packets whole(const Story& story) {
  Packets packets = {kFirst.start(), kFirst.fork(2)};
  packets.insert(packets.end(), story.packets.begin(), story.packets.end());
  return packets;
}

struct Translation : ::testing::Test {
  // Returns whether the packet was sound.
  static bool feed(gvisor::Translator& translator, const std::string& packet) {
    static gvisor::Message message;
    const std::vector<char> exact(packet.begin(), packet.end());
    if (!gvisor::decode({exact.data(), exact.size()}, message)) return false;
    translator.set_now(2000);
    if (message.type != kUnread) translator.translate(message);
    return true;
  }
};

TEST_F(Translation, GivesWhatRulesExpect) {
  for (const Story& story : stories()) {
    Recorder record;
    gvisor::Translator translator(record.open({}).value(), record, kNoTypes);
    for (const std::string& packet : whole(story)) EXPECT_TRUE(feed(translator, packet));
    EXPECT_TRUE(record.has(story.expected)) << story.name;
    EXPECT_EQ(record.count("] loss "), story.losses) << story.name;
  }
}

TEST_F(Translation, RefusesWhatIsMalformedAndSkipsWhatIsNew) {
  gvisor::Message message;
  const std::string good = kFirst.open("/a");
  for (const std::string& bad :
       {""s, good.substr(0, 7), good.substr(0, good.size() - 1), "\4"s + good.substr(1),
        "\xFF\xFF"s + good.substr(2), good + Wire(6, 1).bytes, Sender{.pid = 0}.open("/a"),
        Sender{.container = ""}.open("/a"), Sender{std::string(256, 'a')}.open("/a"),
        kFirst.fork(1), kFirst.fork(0)}) {
    EXPECT_FALSE(gvisor::decode(bad, message));
  }
  EXPECT_TRUE(gvisor::decode("\x0A"s + good.substr(1, 7) + "++" + good.substr(8), message));
  EXPECT_EQ(message.path, "/a");
  EXPECT_TRUE(gvisor::decode(kFirst(gvisor::MessageType{999}, {}), message));
  EXPECT_EQ(message.type, kUnread);

  const std::string huge(200'000, 'a');
  ASSERT_TRUE(gvisor::decode(kFirst(kExec, {{2, huge}, {3, huge}, {3, "b"}, {4, huge}}), message));
  EXPECT_TRUE(message.is_truncated);
  EXPECT_EQ(message.path.size(), gvisor::kMaxPathBytes);
  EXPECT_EQ(message.arguments.joined.size(), gvisor::kMaxArgumentBytes);
  EXPECT_EQ(message.arguments.whole_bytes, huge.size() + 3);
  EXPECT_EQ(message.environment.joined.size(), gvisor::kMaxEnvironmentBytes);
}

TEST_F(Translation, SurvivesMutatedPackets) {
  struct Checked : Recorder {
    void on_event(const Event& event) override {
      EXPECT_EQ(event.session, SessionKey{1});
      EXPECT_LE(event.time_ns, 2000);
      EXPECT_LT(index_of(event.type), kEventTypeLimit);
      Recorder::on_event(event);
    }
  };
  std::mt19937 random(7);
  const std::vector<Story> all = stories();
  size_t sound = 0;
  size_t refused = 0;
  for (int round = 0; round < 1500; ++round) {
    Checked record;
    gvisor::Translator translator(record.open({}).value(), record, kNoTypes);
    Packets packets = whole(all[random() % all.size()]);
    std::swap(packets[random() % packets.size()], packets[random() % packets.size()]);
    for (std::string& packet : packets) {
      for (size_t edits = random() % 3; edits > 0 && !packet.empty(); --edits) {
        const size_t at = random() % packet.size();
        const size_t kind = random() % 8;
        if (kind < 4) packet[at] = static_cast<char>(random() % (kind < 3 ? 40 : 256));
        if (kind == 4 && packet.size() > 2) packet[2] = static_cast<char>(random() % 35);
        if (kind == 5) packet.insert(at, packet.substr(random() % packet.size(), 8));
        if (kind == 6) packet.resize(at);
      }
      ++(feed(translator, packet) ? sound : refused);
    }
    translator.finish();
  }
  EXPECT_GT(sound, 2000U);
  EXPECT_GT(refused, 2000U);
}

TEST_F(Translation, EndlessProcessesAndSocketsFitInTheLimit) {
  struct Discard : EventSink {
    void on_event(const Event& /*event*/) override {}
  } discard;
  gvisor::Translator translator({}, discard, kNoTypes);
  const size_t before = heap_bytes();
  for (uint32_t pid = 1; pid < 20'000; ++pid) {
    const Sender sender = Sender{.pid = pid}.named("a", std::string(4000, 'd'));
    ASSERT_TRUE(feed(translator, sender(kConnect, {gives(0),
                                                   {3, SYS_connect},
                                                   {5, fmt::format("socket:[{}]", pid)},
                                                   {6, "\1\0"s + std::string(100, 'n')}})));
  }
  EXPECT_LT(heap_bytes(), before + gvisor::TaskTable::kMaxBytes + (size_t{1} << 20));
}

TEST(GvisorConfig, NamesOnlyWhatRunscHas) {
  const std::string config =
      gvisor::trace_config(
          "POINTS (3)\n"
          "Name: sentry/execve, optional fields: [fd_info|binary_sha256], context fields: "
          "[cwd|time]\n"
          "Name: syscall/connect/exit, optional fields: [], context fields: [group_id]\n"
          "Name: syscall/read/exit, optional fields: [fd_path], context fields: [time]\n",
          "/run/\"a")
          .value();
  EXPECT_TRUE(has(config, R"("optional_fields": ["binary_sha256"], "context_fields": ["time"])"));
  EXPECT_TRUE(
      has(config, R"(connect/exit", "optional_fields": [], "context_fields": ["group_id"])"));
  EXPECT_EQ(count_of(config, "context_fields"), 2U);
  EXPECT_TRUE(has(config, R"("endpoint": "/run/\"a", "retries": 30000)"));
  EXPECT_FALSE(gvisor::trace_config("Usage: runsc\n", "/a"));
  EXPECT_TRUE(has(gvisor::config_for("/nowhere/runsc", "/a").error().message, "install gVisor"));
  EXPECT_TRUE(has(gvisor::config_for("true", std::string(200, 'a')).error().message, "shorter"));
}

}  // namespace
}  // namespace saker::testing

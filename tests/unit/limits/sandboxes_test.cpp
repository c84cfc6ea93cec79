// The limits on what gVisor's Sentry and a microVM's guest send.

#include <fcntl.h>
#include <poll.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include "sources/guest/connection.h"
#include "sources/guest/fitted_event.h"
#include "sources/guest/intake.h"
#include "sources/guest/protocol/placement.h"
#include "sources/gvisor/gvisor_source.h"
#include "sources/gvisor/serve/inbox.h"
#include "sources/gvisor/serve/orders.h"
#include "sources/gvisor/translate/tasks.h"
#include "sources/gvisor/translate/translator.h"
#include "sys/unix_sockets.h"
#include "tests/unit/guest_source/source_fixture.h"
#include "tests/unit/gvisor/packets.h"
#include "tests/unit/limits/event_counter.h"
#include "tests/unit/limits/harness/limit_cases.h"

namespace saker::testing {
namespace {

// Both ends never wait.
struct SocketPair {
  explicit SocketPair(int type) {
    std::array<int, 2> ends{};
    socketpair(AF_UNIX, type | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, ends.data());
    host.reset(ends[0]);
    sandbox.reset(ends[1]);
  }

  void send(const std::string& bytes) const {
    const int room = static_cast<int>(bytes.size());
    setsockopt(sandbox.get(), SOL_SOCKET, SO_SNDBUF, &room, sizeof(room));
    if (write(sandbox.get(), bytes.data(), bytes.size()) != room)
      throw std::runtime_error("cannot send");
  }

  UniqueFd host;
  UniqueFd sandbox;
};

// Whether that many bytes are taken in, shared evenly between the sandboxes.
std::string takes_in(size_t bytes, size_t sandboxes) {
  const std::string packet = filler(size_t{16} << 10U);
  gvisor::Commons commons;
  std::deque<gvisor::Inbox> inboxes;
  bool has_room = true;
  repeat(sandboxes, [&](uint32_t) {
    SocketPair pair(SOCK_SEQPACKET);
    inboxes.emplace_back(commons).connect(std::move(pair.host));
    for (size_t sent = 0; has_room && sent < bytes / sandboxes; sent += packet.size()) {
      pair.send(packet);
      has_room = inboxes.back().take_in();
    }
  });
  return unless(has_room, "waits");
}

gvisor::Message decoded(const std::string& packet) {
  gvisor::Message message;
  if (!gvisor::decode(packet, message)) throw std::runtime_error("it is malformed");
  return message;
}

gvisor::Runsc runsc_that_prints(size_t bytes, const TempDirectory& work) {
  const std::string program =
      work.write("runsc", fmt::format("#!/bin/sh\nexec head -c {} /dev/zero\n", bytes));
  std::filesystem::permissions(program, std::filesystem::perms::owner_all);
  return {program, {}};
}

// This process passes for `runsc create` by holding the sandbox's lock.
std::string admits_sandboxes(size_t count) {
  rlimit descriptors{};
  getrlimit(RLIMIT_NOFILE, &descriptors);
  descriptors.rlim_cur = descriptors.rlim_max;
  setrlimit(RLIMIT_NOFILE, &descriptors);
  const TempDirectory work;
  std::string lock = work.write("lock", "");
  const UniqueFd held(open(lock.c_str(), O_RDONLY | O_CLOEXEC));
  const sockaddr_un address = needed(unix_address(work / "socket"));
  RecordingHost host;
  const auto source =
      needed(start_gvisor_source({.socket = work / "socket", .runsc = "/bin/true", .roots = {}}));
  std::vector<UniqueFd> sandboxes;
  repeat(count, [&](uint32_t nth) {
    const std::string next = work / fmt::format("{0}_sandbox:{0}.lock", nth);
    std::filesystem::rename(std::exchange(lock, next), next);
    const int fd = sandboxes.emplace_back(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0)).get();
    if (connect(fd, reinterpret_cast<const sockaddr*>(&address), sizeof(address)) != 0 ||
        write(fd, gvisor::kHandshake.data(), gvisor::kHandshake.size()) < 0) {
      throw std::runtime_error("cannot connect");
    }
    std::array<pollfd, 2> ready = {
        {{.fd = fd, .events = POLLIN}, {.fd = source->wake_fd(), .events = POLLIN}}};
    while (ready[0].revents == 0)
      poll(ready.data(), ready.size(), static_cast<int>(source->drain(host).count()));
  });
  return host.complaints.empty() ? "" : host.complaints.front();
}

// Only the new name in the next message shows that the exec worked.
std::string keeps_attempted_arguments(size_t bytes) {
  struct LastImage final : EventSink {
    void on_event(const Event& event) override {
      if (event.image != nullptr) argument_bytes = event.image->arguments.size();
    }
    size_t argument_bytes = 0;
  } last;
  const EventTypeSet named_types;
  gvisor::Translator translator({}, last, named_types);
  const Sender shell = Sender().named("sh");
  for (const std::string& packet :
       {shell.start(), shell.enter(SYS_execve),
        shell(Sender::Type::kExecAttempt, {{3, SYS_execve}, {6, "/tool"}, {7, filler(bytes - 1)}}),
        shell.named("tool").enter(SYS_set_tid_address)}) {
    translator.translate(decoded(packet));
  }
  return unless(last.argument_bytes == bytes, "cut");
}

const std::vector<LimitCase> kGvisor = {
    {"Arguments of an exec whose success the Sentry left out", "cut", keeps_attempted_arguments},
    {"Connected sandboxes", "no room for another sandbox", admits_sandboxes, kUsualMebibytes,
     Runs::kOnlyWhenLong},
    {"A Sentry's message", "skipped",
     [](size_t n) {
       gvisor::Commons commons;
       gvisor::Inbox inbox(commons);
       SocketPair pair(SOCK_SEQPACKET);
       inbox.connect(std::move(pair.host));
       pair.send(filler(n));
       return unless(inbox.take().value().size() == n, "skipped");
     }},
    {"A path from a Sentry", "cut",
     [](size_t n) { return unless(!decoded(Sender().open(filler(n))).is_truncated, "cut"); }},
    {"Arguments from a Sentry", "cut",
     [](size_t n) {
       return unless(
           decoded(Sender()(Sender::Type::kExec, {{3, filler(n - 1)}})).arguments.joined.size() ==
               n,
           "cut");
     }},
    {"An environment from a Sentry", "cut",
     [](size_t n) {
       return unless(
           decoded(Sender()(Sender::Type::kExec, {{4, filler(n - 1)}})).environment.joined.size() ==
               n,
           "cut");
     }},
    {"A sandbox's messages that wait while runsc is asked", "waits",
     [](size_t n) { return takes_in(n, 1); }},
    {"Such messages of all sandboxes", "waits", [](size_t n) { return takes_in(n, 64); }},
    {"What describes a container's threads", "forgotten",
     [](size_t n) {
       gvisor::TaskTable table;
       repeat(n >> 16U, [&](uint32_t nth) {
         gvisor::Task& task = table.add(nth + 1, nth + 1);
         task.cwd = filler(size_t{1} << 16U);
         table.recount(task);
         table.trim();
       });
       return unless(table.has_process(1), "forgotten");
     }},
    {"A container's sockets", "forgotten",
     [](size_t n) {
       gvisor::SocketTable table;
       gvisor::RecentSockets recent;
       Arena arena;
       const auto call = [&](EventType type, uint32_t nth, const std::string& address) {
         const std::string path = fmt::format("socket:[{}]", nth + 1);
         gvisor::Message message;
         message.fd_path = path;
         message.address = address;
         Event event{.type = type, .has_result = true, .args = {nth}};
         table.describe(message, recent, event, arena);
         return event.fd.socket.local.port;
       };
       repeat(n, [&](uint32_t nth) { call(EventType::kBind, nth, ipv4(INADDR_LOOPBACK, 80)); });
       return unless(call(EventType::kListen, 0, "") == 80, "forgotten");
     }},
    {"Kills and freezes that wait for runsc", "1024 orders wait",
     [](size_t n) {
       const gvisor::Runsc runsc("/bin/true", {});
       gvisor::Errands errands;
       gvisor::Orders orders(errands, runsc);
       Result<> last;
       repeat(n + 1,
              [&](uint32_t nth) { last = orders.give({.pid = nth + 1}); });  // one is under way
       return refusal_of(last);
     }},
    {"runsc's list of processes", "failed",
     [](size_t n) { return unless(runsc_that_prints(n, {}).processes().has_value(), "failed"); }},
    {"What runsc prints for a response or an attach", "failed",
     [](size_t n) { return unless(runsc_that_prints(n, {}).attach("").has_value(), "failed"); }},
    {"Processes in that list", "left out",
     [](size_t n) {
       return unless(
           gvisor::parse_processes(numbered(n, "{{\"status\": {{\"pid\": {1}}}}}\n")).size() == n,
           "left out");
     }},
};
const LimitTests kGvisorTests("Gvisor", kGvisor);

class OneGuest : public GuestSourceTest {
 public:
  std::string connect(size_t count) {
    start();
    const StandInVmm& vmm = boot("vm", GuestTransport::kUnixVsock);
    repeat(count, [&](uint32_t) { call(vmm); });
    return unless(source->counts().refused_connections == 0, "closed");
  }

  // What closed the connection, if anything did.
  std::string send(const std::function<void(GuestWire&)>& messages) {
    start();
    Caller& caller = join(boot("vm", GuestTransport::kUnixVsock));
    messages(caller.wire);
    caller.open("/last");
    until([&] { return host.sessions[0].has("openat /last") || !caller.wire.is_open(); });
    return caller.wire.is_open() ? "" : host.sessions[0].last_message;
  }

 private:
  void TestBody() override {}
};

std::string reads_frame(guest::FrameReader& reader, size_t payload_bytes) {
  std::string bytes;
  guest::append_frame(bytes, {1, filler(payload_bytes)});
  std::string_view input = bytes;
  return unless(reader.read(input) == guest::FrameReader::Status::kFrame, "oversized");
}

struct HostEnd {
  std::string excess() { return std::string(connection.excess().value_or("")); }

  SocketPair pair{SOCK_STREAM};
  guest::ConnectionPool pool;
  guest::Connection connection{std::move(pair.host), pool};
};

std::string guest_cut(const Event& event) {
  return unless(!guest::FittedEvent(event).event().is_truncated, "cut");
}

guest::Hold hold_that_denies(size_t clauses, const std::string& path) {
  PathClause clause;
  clause.prefix = path;
  guest::Hold hold;
  hold.policies.emplace_back().deny.assign(clauses, clause);
  return hold;
}

const std::vector<LimitCase> kGuests = {
    {"The policies for one guest, encoded", "shorten the policies",
     [](size_t n) {
       std::string frame;
       return refusal_of(guest::append_from_host(frame, hold_that_denies(n / 4000, filler(4000))));
     }},
    {"Paths that are looked up to place them", "too long",
     [](size_t n) {
       // Each of the 32 steps looks up all that came before it.
       constexpr size_t kBytesOfAllSteps = 128 * 32 * 33 / 2;
       const guest::Hold hold =
           hold_that_denies(n / kBytesOfAllSteps, times(32, '/' + filler(127)));
       return refusal_of(guest::place_policies(hold, std::span<const guest::Place>()));
     }},
    {"The guest's links that are followed to place them", "too long",
     [](size_t n) {
       const std::vector<guest::Place> places = {{"/link", '/' + filler(1023)}};
       return refusal_of(guest::place_policies(hold_that_denies(n >> 10U, "/link"), places));
     }},
    {"A frame before a guest's `Hello`", "oversized",
     [](size_t n) { return reads_frame(HostEnd().connection.frames(), n); }},
    {"A payload after it", "larger than the limit",
     [](size_t n) {
       constexpr int kUnknownType = 200;
       std::string frame;
       guest::append_frame(frame, {kUnknownType, filler(n)});
       return OneGuest().send([&](GuestWire& wire) { wire.send_bytes(frame); });
     }},
    {"A payload, once the guest has been sent a policy", "oversized",
     [](size_t n) {
       guest::FrameReader reader;
       return reads_frame(reader, n);
     }},
    {"A batch's events", "more than 32768 events",
     [](size_t n) {
       const guest::GuestClock clock;
       uint32_t hashes_left = 0;
       guest::LivingPids pids;
       EventCounter seen;
       const std::string records = records_of(std::vector(n, open_event(7, "/a")), 1);
       const Result<> taken = guest::Intake({}, clock, hashes_left, pids, seen)
                                  .take({1, static_cast<uint32_t>(n), records});
       return seen.events == n ? "" : taken.error().message;
     }},
    {"Bytes without a valid message", "make no message",
     [](size_t n) {
       HostEnd end;
       for (size_t left = n; left > 0; left -= end.connection.receive().value().size())
         end.pair.send(filler(std::min<size_t>(left, 16'384)));
       return end.excess();
     }},
    {"Bytes that a guest leaves unread", "does not read",
     [](size_t n) {
       HostEnd end;
       repeat(n >> 17U, [&](uint32_t) {
         needed(end.connection.send(guest::Refusal{filler(size_t{1} << 17U)}));
       });
       return end.excess();
     }},
    {"Buffers of all guests' connections", "more than its share",
     [](size_t n) {
       HostEnd end;
       needed(end.connection.send(guest::Refusal{filler(size_t{3} << 20U)}));
       end.excess();
       end.pool.count = 1000;
       end.pool.memory_bytes = n;
       return end.excess();
     }},
    {"Handshakes and notices at once", "too often",
     [](size_t n) {
       return OneGuest().send([n](GuestWire& wire) {
         repeat(n, [&](uint32_t) { wire.send(guest::Notice{.kind = guest::NoticeKind::kOther}); });
       });
     }},
    {"Connections of one VM", "closed", [](size_t n) { return OneGuest().connect(n); }},
    {"A path from a guest", "cut", [](size_t n) { return guest_cut({.fd = {.path = filler(n)}}); }},
    {"Arguments from a guest", "cut",
     [](size_t n) {
       const std::string text = filler(n);
       const ImageInfo image{.arguments = text};
       return guest_cut({.image = &image});
     }},
    {"An environment from a guest", "cut",
     [](size_t n) {
       const std::string text = filler(n);
       const ImageInfo image{.environment = text};
       return guest_cut({.image = &image});
     }},
    {"Processes that a guest's reboot ends in the record", "no exit",
     [](size_t n) {
       guest::LivingPids pids;
       const ProcessInfo process;
       repeat(n, [&](uint32_t pid) {
         pids.note({.type = EventType::kClone, .pid = pid, .process = &process});
       });
       EventCounter seen;
       pids.end_all({}, seen);
       return unless(seen.events == n, "no exit");
     }},
};
const LimitTests kGuestsTests("Guests", kGuests);

}  // namespace
}  // namespace saker::testing

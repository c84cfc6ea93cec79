#include <sys/socket.h>

#include "event/schema/records.h"
#include "guest/agent/conversation.h"
#include "pipeline/node/sandboxes/guest_claims.h"
#include "policy/evaluator.h"
#include "policy/placement.h"
#include "sources/guest/machine.h"
#include "sources/guest/protocol/placement.h"
#include "tests/fuzz/harness/checks.h"
#include "tests/fuzz/harness/consumers.h"
#include "tests/fuzz/harness/seeds.h"
#include "tests/unit/guest_source/harness/guest_wire.h"

namespace saker::fuzz {
namespace {

using FrameStatus = guest::FrameReader::Status;

// A piece is a frame's type and payload, so that no checksum shields the decoders. With the type 0
// it is bytes of the stream.
guest::Frame frame_in(Text piece) { return {static_cast<uint8_t>(piece[0]), piece.substr(1)}; }

std::string stream_of(Text piece) {
  if (piece.empty() || piece[0] == 0) return std::string(piece);
  std::string stream;
  append_frame(stream, frame_in(piece));
  return stream;
}

std::string piece_in(Text stream) {
  guest::FrameReader reader;
  require(reader.read(stream) == FrameStatus::kFrame, "a frame cannot be read back");
  return static_cast<char>(reader.frame().type) + std::string(reader.frame().payload);
}

std::string from_guest(const guest::GuestMessage& message) {
  std::string stream;
  must(append_from_guest(stream, message));
  return piece_in(stream);
}

std::string from_host(const guest::HostMessage& message) {
  std::string stream;
  must(append_from_host(stream, message));
  return piece_in(stream);
}

const Policy& held_policy() {
  PolicyTexts texts;
  static const Policy kPolicy = must(load_spelled_policy(
      {.source = "p"},
      texts = {{"p",
                "{files: {read: [/lib, /work/a], deny: ['/etc/*.key']}, exec: {deny: [/bin/nc]},"
                "network: {allow: [a.example, 'unix:/run/s']}, syscalls: {deny: [ptrace]}}"}}));
  return kPolicy;
}

class GuestHost final : public SandboxHost {
 public:
  explicit GuestHost(Text input) : live_(input) {}

  Result<SessionKey> open(const SandboxOpening& /*opening*/) override { return Live::kSession; }
  void on_event(const Event& event) override { live_.on_event(event); }
  void describe_kernel(SessionKey, std::string, std::string) override {}
  void report(SessionKey, std::string, Priority, Action, std::string) override {}
  void complain(std::string, std::string) override {}
  void close(SessionKey, int) override {}

  void on_held(SessionKey /*session*/, Result<std::vector<HeldPolicy>> policies) override {
    if (!is_accepted(policies)) return;
    Policy judged = held_policy();
    weigh_claims(policies->at(0), judged);
    require(Evaluator(judged).file("/etc/a.key", FileAccess::kRead).has_value(),
            "a guest's word lifted a denial");
  }

 private:
  Live live_;
};

void run_host(Text input) {
  GuestHost host(input);
  guest::Surroundings around;
  guest::Machine machine(1, std::make_shared<guest::Channel>(GuestChannel(), "", "vm"), around);
  testing::GuestWire wire;
  uint64_t hold_id = 0;
  for (const Text piece : Pieces(input)) {
    if (!wire.is_open()) {
      int ends[2];
      require(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends) == 0, "no socket pair");
      wire = testing::GuestWire(UniqueFd(ends[0]));
      machine.add_connection(UniqueFd(ends[1]));
    }
    if (piece.empty()) continue;
    Result<guest::GuestMessage> message = decode_from_guest(frame_in(piece));
    auto* const held = is_accepted(message) ? std::get_if<guest::Held>(&*message) : nullptr;
    if (held != nullptr) held->hold_id = hold_id;  // which the clock chose
    held != nullptr ? wire.send(*held) : wire.send_bytes(stream_of(piece));
    machine.suspend(host);  // reads all that waits
    if (machine.session() != nullptr && hold_id == 0) {
      must(machine.session()->hold({.policies = {held_policy()}}));
    }
    for (const guest::HostMessage& answer : wire.exchange()) {
      if (const auto* hold = std::get_if<guest::Hold>(&answer)) hold_id = hold->id;
    }
  }
  if (machine.session() != nullptr) machine.session()->close(host, 0);
}

Texts host_seeds() {
  using namespace guest;  // NOLINT(google-build-using-namespace)
  struct Batcher : EventSink {
    void on_event(const Event& event) override {
      if (event.image == nullptr || event.image->arguments.size() < 100) {
        records.push_back(testing::records_of({&event, 1}, 1));
      }
    }
    Texts records;
  } day;
  play_samples(day);
  const SyscallCount counts[] = {{EventType::kRead, 5}, {EventType::kWrite, 7}};
  const std::string digits(64, 'a');
  day.on_event({.type = EventType::kSyscallCounts, .counts = counts});
  day.on_event({.type = EventType::kFileHash, .texts = {{{digits, {}, true}}}});
  day.on_event({.type = EventType::kMark, .pid = 100, .texts = {{{"step", {}, true}}}});
  day.on_event({.type = EventType::kSessionEnd});

  const std::string hello = from_guest(testing::hello_of("boot"));
  Texts seeds;
  for (size_t index = 4; index + 1 < day.records.size(); ++index) {
    const std::string records = day.records[3] + day.records[index] + day.records[index + 1];
    seeds.push_back(join_pieces({hello, from_guest(Batch{1, 3, records})}));
  }
  const Held held{
      .places = {{"/lib", "usr/lib"}, {"/bin", "/usr/bin"}, {"/work", "", true}},
      .coverage = {{{{PolicyKey::kFilesDeny, "/etc/*.key", "", "BPF", Strength::kPrevent}}}},
      .warnings = {"warning"}};
  for (const GuestMessage& message : std::initializer_list<GuestMessage>{
           held, Heartbeat{5, 1, 7}, Outcome{1, "problem"}, Notice{NoticeKind::kStopping, "text"},
           testing::hello_of("another boot")}) {
    seeds.push_back(join_pieces({hello, from_guest(message)}));
  }
  return seeds + Texts{stream_of(hello) + stream_of(from_guest(held))};
}

void run_agent(Text input) {
  guest::Conversation conversation(testing::hello_of("boot"), 4096);
  int64_t now_ns = 0;
  for (const Text piece : Pieces(input)) {
    conversation.add({.records = "records", .event_count = 2});
    const std::string stream = stream_of(piece);
    if (!piece.empty() && piece[0] != 0) require_same(piece_in(stream), piece);
    const size_t cut = input.size() % (stream.size() + 1);
    conversation.receive(Text(stream).substr(0, cut), now_ns += 1'000'000'000);
    conversation.receive(Text(stream).substr(cut), now_ns);
    conversation.sent(conversation.output(now_ns).size());
    for (const guest::HostMessage& message : conversation.take_requests().messages) {
      from_host(message);
      const auto* const hold = std::get_if<guest::Hold>(&message);
      if (hold == nullptr) continue;
      const auto placed = place_policies(*hold, std::span<const guest::Place>());
      if (!is_accepted(placed)) continue;
      for (const Policy& policy : *placed) Evaluator(policy).file("/etc/a", FileAccess::kRead);
    }
  }
}

Texts agent_seeds() {
  using namespace guest;  // NOLINT(google-build-using-namespace)
  const Record record{.named_types = {EventType::kRead}, .stream_data = true};
  const std::string welcome = from_host(Welcome{kProtocolVersion, 3, 1000, true, record});
  Texts seeds = {stream_of(welcome) + stream_of(from_host(Ack{3}))};
  for (const HostMessage& message : std::initializer_list<HostMessage>{
           Greeting{}, Refusal{"reason"}, Ack{5}, record, Hold{1, {held_policy()}, "/work", true},
           Order{1, OrderKind::kKillProcess, 7, 9}}) {
    seeds.push_back(join_pieces({welcome, from_host(message)}));
  }
  return seeds;
}

}  // namespace

Target guest_target() {
  const Texts words = {"userspace/report/path_kinds.cpp", "userspace/sessions"};
  return {{"to-host", run_host, host_seeds, words, true, 1},
          {"to-guest", run_agent, agent_seeds, words, true, 1}};
}

}  // namespace saker::fuzz

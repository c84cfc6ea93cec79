#include <random>

#include "event/schema/records.h"
#include "sources/guest/connection.h"
#include "sources/guest/intake.h"
#include "tests/support/checks.h"
#include "tests/unit/guest_source/source_fixture.h"

namespace saker::testing {
namespace {

using enum GuestTransport;
using Hostile = GuestSourceTest;

constexpr const char* kBadData = "finding Guest sent bad data";

TEST_F(Hostile, NothingInItsRecordsSpeaksForTheHost) {
  using enum EventType;
  start();
  join(boot("neighbour"));
  const int64_t before_ns = guest::HostTime::now().wall_ns;
  Caller& caller = join(boot("liar"));
  const SessionHeader header{.id = "forged", .name = "neighbour"};
  const ProcessInfo process{.start_time_ns = INT64_MAX};
  const ImageInfo image{.sha256 = "short"};
  RecordEncoder encoder;
  encoder.add(Finding{.rule = "Forged"});
  const std::vector<Event> events = {
      {.type = kSessionStart, .header = &header},
      {.type = kSessionUpdate, .header = &header},
      {.type = kSessionEnd},
      {.type = kGap},
      {.type = kClock},
      {.type = kOverload},
      {.type = static_cast<EventType>(kEventTypeLimit - 1)},
      {.type = kLoss, .args = {-5}},
      {.type = kLoss, .args = {INT64_MAX, 9}, .texts = {{{.text = "the disk was full"}}}},
      {.type = kExecve, .number = 77, .time_ns = INT64_MAX, .process = &process, .image = &image},
      {.type = kOpenat, .time_ns = INT64_MIN, .header = &header}};
  for (const Event& event : events) encoder.add(event);
  host.inspect = [](const Event& event) {
    EXPECT_EQ(event.header, nullptr);
    EXPECT_EQ(event.number, 0U);
    EXPECT_EQ(event.args[1], 0);
    EXPECT_EQ(event.texts[0].text, "");
    if (event.type != kExecve) return;
    EXPECT_LE(event.process->start_time_ns, guest::HostTime::now().wall_ns);
    EXPECT_EQ(event.image->sha256, "");
  };
  caller.wire.send(guest::Batch{1, static_cast<uint32_t>(events.size()), encoder.bytes()});
  until_told("openat ", 1);

  EXPECT_EQ(story(0), Lines{});
  EXPECT_EQ(story(1), (Lines{"loss 4294967296", "execve", "openat "}));
  EXPECT_EQ(host.sessions[1].opening.header.name, "liar");
  for (const int64_t time_ns : host.sessions[1].times_ns) {
    EXPECT_GE(time_ns, before_ns);
    EXPECT_LE(time_ns, guest::HostTime::now().wall_ns);
  }
}

TEST_F(Hostile, ValuesAreCutToWhatTheProbesCouldGive) {
  const std::string bytes(size_t{128} << 10, 'x');
  const std::string more = bytes + 'x';
  const auto first = [&bytes](size_t size) { return std::string_view(bytes).substr(0, size); };
  const ThreadInfo usual_thread{.name = first(15), .cwd = first(4096)};
  const ImageInfo usual_image{first(4096), bytes, first(64 << 10)};
  const ThreadInfo huge_thread{.name = more, .cwd = more};
  const ImageInfo huge_image{more, more, more};
  const std::vector<IpAddress> addresses(1000);
  std::vector<size_t> sizes;
  host.inspect = [&sizes](const Event& event) {
    sizes = {event.is_truncated ? 1U : 0U};
    if (const ThreadInfo* thread = event.thread) {
      sizes.insert(sizes.end(), {thread->name.size(), thread->cwd.size()});
    } else if (const ImageInfo* image = event.image) {
      sizes.insert(sizes.end(),
                   {image->path.size(), image->arguments.size(), image->environment.size()});
    } else {
      sizes.insert(sizes.end(),
                   {event.texts[0].text.size(), event.fd.path.size(), event.addresses.size()});
    }
  };
  const std::vector<std::pair<Event, std::vector<size_t>>> cases = {
      {{.thread = &usual_thread}, {0, 15, 4096}},
      {{.thread = &huge_thread}, {1, 64, 4160}},
      {{.image = &usual_image}, {0, 4096, 131072, 65536}},
      {{.image = &huge_image}, {1, 4160, 131072, 65536}},
      {{.texts = {{{.text = more}}}, .fd = {.path = more}}, {1, 4160, 4160, 0}},
      {{.type = EventType::kUserInfo, .texts = {{{.text = more}}}}, {1, 256, 0, 0}},
      {{.type = EventType::kDns, .addresses = addresses}, {1, 0, 0, 256}}};
  start();
  Caller& caller = join(boot("vm"));
  for (const auto& [event, expected] : cases) {
    sizes.clear();
    caller.emit(std::vector{event});
    until([&] { return !sizes.empty(); });
    EXPECT_EQ(sizes, expected);
  }
}

TEST_F(Hostile, HashesOfTheWrongLengthOrBeyondTheirRationAreLoss) {
  const std::string digits(1000, 'a');
  const Event hash{.type = EventType::kFileHash,
                   .texts = {{{.text = std::string_view(digits).substr(0, 64)}}}};
  start();
  Caller& caller = join(boot("vm"));
  caller.emit(std::vector<Event>{{.type = hash.type, .texts = {{{.text = digits}}}}});
  caller.emit(std::vector(guest::kMaxHashesAtOnce + 5, hash));
  until_told("loss 5");
  EXPECT_EQ(story().front(), "loss 1");
  EXPECT_EQ(story().size(), guest::kMaxHashesAtOnce + 2);
  until([&] {
    caller.emit(std::vector{hash});
    return std::ranges::count(story(), "filehash") > guest::kMaxHashesAtOnce;
  });
}

TEST_F(Hostile, BadInputCostsOnlyItsOwnConnection) {
  const std::string many = records_of(std::vector<Event>(3, open_event(7, "/x")), 1);
  const auto send = [](const guest::GuestMessage& message) {
    return [message](Caller& caller) { caller.wire.send(message); };
  };
  const auto repeat = [](const guest::GuestMessage& message) {
    return [message](Caller& caller) {
      for (int times = 0; times < 1000; ++times) caller.wire.send(message);
    };
  };
  const std::vector<std::pair<std::string, std::function<void(Caller&)>>> cases = {
      {"larger than the limit",
       [](Caller& caller) { caller.wire.send_bytes('\0' + std::string(1 << 20, '\xFF')); }},
      {"make no message", [](Caller& caller) { caller.wire.send_bytes(std::string(17 << 20, 0)); }},
      {"is malformed", send(guest::Batch{1, 1, "\x0A\x7F"})},
      {"more events than it says", send(guest::Batch{1, 2, many})},
      {"more than 32768 events", send(guest::Batch{1, guest::kMaxBatchEvents + 1, many})},
      {"too often", repeat(hello_of("boot"))},
      {"too often", repeat(guest::Notice{.text = "again"})}};
  start();
  Caller& quiet = join(boot("quiet"));
  for (const auto& [cause, misbehave] : cases) {
    const std::string name = std::to_string(vmms.size());
    Caller& caller = join(boot(name, kUnixVsock));
    misbehave(caller);
    until([&] { return !caller.wire.is_open(); });
    EXPECT_EQ(host.sessions.back().story.back(), kBadData) << cause;
    EXPECT_TRUE(has(host.sessions.back().last_message, cause));
    quiet.open(name);
    until_told("openat " + name);
  }
  EXPECT_EQ(story().size(), cases.size());
  EXPECT_EQ(source->counts().bad_messages, cases.size());
}

TEST_F(Hostile, ABadBatchCountsAsLossAndIsNotAskedForAgain) {
  start();
  Caller& caller = join(boot("vm"));
  const std::string records = records_of(std::vector{open_event(7, "/1")}, 1) + "\x0A\x7F";
  caller.wire.send(guest::Batch{1, 4, records});
  Caller& again = call(vmms[0]);
  EXPECT_EQ(greet(again).next_event, 5U);
  EXPECT_EQ(story(), (Lines{"openat /1", "loss 3", kBadData}));
}

TEST_F(Hostile, AGuestThatDoesNotReadIsCutOff) {
  start();
  GuestWire deaf = std::exchange(join(boot("vm", kUnixVsock)).wire, GuestWire());
  source->hold({}, {{.name = std::string(size_t{3} << 20, 'x')}});
  for (int times = 0; times < 8; ++times) deaf.send(hello_of("boot"));
  until_told(kBadData);
  EXPECT_TRUE(has(host.sessions[0].last_message, "does not read"));
}

TEST_F(Hostile, HalfSentFramesOfManyGuestsStayWithinOneBudget) {
  constexpr size_t kHoarders = guest::ConnectionPool::kBudgetBytes / guest::kMaxPayloadBytes + 4;
  const std::string half_sent = '\0' + std::string(guest::kMaxPayloadBytes - 4096, '\xFF');
  start();
  Caller& quiet = join(boot("quiet"));
  for (uint32_t index = 1; index <= kHoarders; ++index) {
    Caller& hoarder = join(boot(std::to_string(index), kUnixVsock));
    source->hold(SessionKey{index}, {{.name = "so that a large answer is allowed"}});
    hoarder.wire.send_bytes(half_sent);
    until([&] { return hoarder.wire.unsent_bytes() == 0 || !hoarder.wire.is_open(); });
  }
  until([&] { return source->counts().bad_messages >= 3; });
  EXPECT_TRUE(std::ranges::any_of(host.sessions, [](const RecordedSession& each) {
    return has(each.last_message, "more than its share");
  }));
  quiet.open("/still");
  until_told("openat /still");
}

TEST_F(Hostile, NeitherAFloodNorATrickleHoldsUpAQuietGuest) {
  constexpr size_t kBatches = 200;
  const std::vector<Event> batch(500, open_event(7, "/flood"));
  start();
  Caller& quiet = join(boot("quiet"));
  Caller& flood = join(boot("flood"));
  join(boot("slow")).wire.send_bytes({"\0\x20half", 6});
  for (size_t index = 0; index < kBatches; ++index) flood.emit(batch);
  until([&] { return !story(1).empty(); });
  const size_t before = story(1).size();
  quiet.open("/quiet");
  until_told("openat /quiet");
  EXPECT_LT(story(1).size() - before, 10 * batch.size());
  until([&] { return story(1).size() == kBatches * batch.size(); });
}

TEST_F(Hostile, AGuestWhoseTurnWasExpensiveWaitsWhileOthersHaveTheirs) {
  constexpr int64_t kCostNs = 50'000'000;
  start();
  Caller& costly = join(boot("costly"));
  Caller& cheap = join(boot("cheap"));
  host.inspect = [](const Event& event) {
    if (event.texts[0].text != "/costly") return;
    const int64_t end_ns = guest::thread_cpu_ns() + kCostNs;
    while (guest::thread_cpu_ns() < end_ns) {
    }
  };
  costly.open("/costly");
  until_told("openat /costly");
  costly.open("/next");
  for (size_t turns = 1; turns <= 5; ++turns) {
    cheap.open("/cheap");
    until([&] { return story(1).size() == turns; });
  }
  EXPECT_EQ(story(0), Lines{"openat /costly"});
  until_told("openat /next");
}

TEST_F(Hostile, AnotherProcessInTheGuestCannotTakeTheSessionOver) {
  guest::Hello without_token = hello_of("boot");
  without_token.token = "a guess";
  start();
  size_t session = 0;
  for (const guest::Hello& claim : {without_token, hello_of("a boot of its own")}) {
    Caller& real = join(boot(std::to_string(session), kUnixVsock));
    Caller& impostor = call(vmms.back());
    impostor.wire.send(claim);
    impostor.open("/forged");
    // A new boot is shown to be false only when the old one speaks after it.
    until([&] {
      real.wire.send(guest::Heartbeat{.boot_ns = claim.boot_ns, .next_event = real.next_event});
      return host.sessions[session].has("finding Guest agent impersonated");
    });
    for (int more = 0; more < 8; ++more) call(vmms.back());
    real.open("/real");
    until_told("openat /real", session);
    EXPECT_EQ(story(session++).size(), 2U);
  }
  EXPECT_EQ(host.sessions.size(), 2U);
  EXPECT_EQ(source->counts().connections, 8U);
}

TEST_F(Hostile, AnotherVersionIsRefusedWithTheRemedy) {
  start();
  Caller& caller = call(boot("vm"));
  guest::Hello hello = hello_of("boot");
  hello.oldest_version = hello.newest_version = guest::kProtocolVersion + 1;
  caller.wire.send(hello);
  EXPECT_TRUE(has(hear<guest::Refusal>(caller).reason, "update the older one"));
  EXPECT_EQ(host.complaints.size(), 1U);
  EXPECT_TRUE(host.sessions.empty());
  ++hello.newest_version;
  --hello.oldest_version;
  EXPECT_EQ(greet(caller, hello).version, guest::kProtocolVersion);
}

TEST_F(Hostile, AlteredRecordsNeverReachAnotherSession) {
  std::mt19937 random(7);
  const std::string clean = records_of(std::vector<Event>(8, open_event(7, "/some/path")), 1);
  host.sessions.resize(2);
  const guest::GuestClock clock;
  size_t refused = 0;
  for (int round = 0; round < 2000; ++round) {
    std::string records = clean;
    for (int flips = 0; flips < 3; ++flips) records[random() % records.size()] = char(random());
    const size_t before = host.sessions[1].times_ns.size();
    uint32_t hashes_left = 0;
    guest::LivingPids pids;
    guest::Intake intake(SessionKey{1}, clock, hashes_left, pids, host);
    refused += intake.take({1, 8, records}) ? 0 : 1;
    ASSERT_LE(host.sessions[1].times_ns.size() - before + intake.missing_events(), 8U);
  }
  EXPECT_GT(refused, 0U);
  EXPECT_EQ(story(0), Lines{});
}

}  // namespace
}  // namespace saker::testing

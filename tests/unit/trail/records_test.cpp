#include "event/schema/records.h"

#include <gtest/gtest.h>

#include <random>

#include "tests/support/command.h"
#include "tests/support/heap.h"
#include "tests/support/locations.h"
#include "tests/unit/trail/sample_trail.h"

namespace saker::testing {
namespace {

using std::literals::operator""s;

// The binding stops compiling when a struct gains a member, which the codec must then learn.
#define FILL_MEMBERS(Type, ...)  \
  void fill(Type& value) {       \
    auto& [__VA_ARGS__] = value; \
    fill_some(__VA_ARGS__);      \
  }

// Makes random records, and owns what they point to.
class Generator {
 public:
  explicit Generator(uint64_t seed) : random_(seed) {}

  Event event(const Event& previous) {
    auto event = make<Event>();
    if (chance()) event.number = previous.number + 1;
    if (chance()) event.pid = previous.pid;
    if (chance()) event.tid = event.pid;
    if (chance()) event.result = event.fd.number;
    if (chance()) event.fd.path = event.texts[0].text;
    if (chance())
      event.fd.path = keep(fmt::format("{}/{}", event.texts[0].base, event.texts[0].text));
    return event;
  }

  template <typename T>
  T make() {
    T value{};
    fill(value);
    return value;
  }

 private:
  bool chance() { return random_() % 3 == 0; }

  template <typename T>
  const T& keep(T value) {
    const auto kept = std::make_shared<T>(std::move(value));
    kept_.push_back(kept);
    return *kept;
  }

  void fill_some(auto&... members) { ((chance() ? void() : fill(members)), ...); }
  template <typename Enum>
  void pick(Enum& value, Enum last) {
    value = static_cast<Enum>(random_() % (static_cast<size_t>(last) + 1));
  }

  template <std::integral T>
  void fill(T& number) {
    const uint64_t bits = random_();
    number = chance() ? T{} : static_cast<T>(chance() ? bits : bits >> random_() % 64);
  }
  void fill(std::string& text) {
    text.resize(chance() ? 0 : random_() % (chance() ? 200 : 8));
    for (char& byte : text) byte = static_cast<char>(random_());
  }
  void fill(std::string_view& text) { text = keep(make<std::string>()); }
  template <typename T>
  void fill(const T*& pointer) {
    pointer = &keep(make<T>());
  }
  template <typename T>
  void fill(std::optional<T>& value) {
    value = make<T>();
  }
  template <typename T>
  void fill(std::vector<T>& items) {
    for (size_t count = random_() % 4; count > 0; --count) items.push_back(make<T>());
  }
  template <typename T>
  void fill(std::span<const T>& items) {
    items = keep(make<std::vector<T>>());
  }
  template <typename T, size_t N>
  void fill(std::array<T, N>& items) {
    for (T& item : items) fill_some(item);
  }
  void fill(decltype(SessionHeader::labels)& labels) {
    for (const auto& key : make<std::vector<std::string>>()) fill(labels[key]);
  }
  void fill(IpAddress& address) {
    fill(address.bytes);
    if (chance()) address = IpAddress::from_v4(make<std::array<uint8_t, 4>>());
  }
  void fill(SessionKey& /*not stored*/) {}
  void fill(EventType& type) { pick(type, EventType{kEventTypeLimit - 1}); }
  void fill(FdKind& kind) { pick(kind, FdKind::kOther); }
  void fill(OverlayLayer& layer) { pick(layer, OverlayLayer::kLower); }
  void fill(Isolation& isolation) { pick(isolation, Isolation::kMicrovm); }
  void fill(Priority& priority) { pick(priority, Priority::kDebug); }
  void fill(FindingKind& kind) { pick(kind, FindingKind::kHealth); }
  void fill(Action& action) { pick(action, Action::kFreeze); }

  FILL_MEMBERS(TextArgument, a, b, c, d)
  FILL_MEMBERS(SyscallCount, a, b)
  FILL_MEMBERS(Endpoint, a, b)
  FILL_MEMBERS(Socket, a, b, c, d, e, f, g, h, i, j, k, l)
  FILL_MEMBERS(Descriptor, a, b, c, d, e, f, g, h, i, j)
  FILL_MEMBERS(Credentials, a, b, c, d, e, f, g, h)
  FILL_MEMBERS(JobIds, a, b, c, d, e)
  FILL_MEMBERS(ThreadInfo, a, b, c, d, e, f)
  FILL_MEMBERS(ProcessInfo, a, b, c, d, e, f)
  FILL_MEMBERS(Executable, a, b, c, d, e, f, g)
  FILL_MEMBERS(ImageInfo, a, b, c, d, e, f, g, h)
  FILL_MEMBERS(ContainerMount, a, b, c, d, e)
  FILL_MEMBERS(PodInfo, a, b, c, d, e, f)
  FILL_MEMBERS(ContainerInfo, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o)
  FILL_MEMBERS(SessionHeader, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t, u, v, w)
  FILL_MEMBERS(OutputField, a, b)
  FILL_MEMBERS(Finding, a, b, c, d, e, f, g, h, i, j, k, l, m, n)
  FILL_MEMBERS(Event, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t, u)

  std::mt19937_64 random_;
  std::vector<std::shared_ptr<void>> kept_;
};

bool same(const Event& left, const Event& right) {
  const auto values = [](const Event& e) {
    return std::tie(e.type, e.number, e.time_ns, e.pid, e.tid, e.has_result, e.is_truncated,
                    e.is_32_bit, e.is_io_uring, e.result, e.args, e.texts, e.data, e.fd);
  };
  const auto same_part = [](const auto* a, const auto* b) { return a && b ? *a == *b : a == b; };
  return values(left) == values(right) && same_part(left.process, right.process) &&
         same_part(left.thread, right.thread) && same_part(left.image, right.image) &&
         same_part(left.header, right.header) &&
         std::ranges::equal(left.addresses, right.addresses) &&
         std::ranges::equal(left.counts, right.counts);
}

class Callback final : public EventSink {
 public:
  explicit Callback(std::function<void(const Event&)> body) : body_(std::move(body)) {}
  void on_event(const Event& event) override { body_(event); }

 private:
  std::function<void(const Event&)> body_;
};

struct RandomRun {
  RandomRun(uint64_t seed, RecordEncoder& encoder, size_t length) : generator(seed) {
    for (size_t i = 0; i < length; ++i) {
      encoder.add(events.emplace_back(generator.event(i == 0 ? Event{} : events.back())));
      if (i % 4 == 0) encoder.add(findings.emplace_back(generator.make<Finding>()));
    }
    bytes = encoder.take();
  }

  void expect_in(std::string_view encoded) const {
    size_t count = 0;
    std::vector<Finding> decoded;
    Callback sink([&](const Event& event) {
      EXPECT_TRUE(same(event, events.at(count))) << "event " << count;
      ++count;
    });
    must(decode_records(encoded, {}, sink, [&](const Finding& one) { decoded.push_back(one); }));
    EXPECT_EQ(count, events.size());
    EXPECT_TRUE(decoded == findings);
  }

  Generator generator;
  std::vector<Event> events;
  std::vector<Finding> findings;
  std::string bytes;
};

CommandResult protoc(const std::string& action, const std::string& input) {
  return run_command({"protoc", action, "saker.proto"},
                     {.input = input, .directory = source_directory() / "userspace/event/schema"});
}

bool has_protoc() { return run_command({"protoc", "--version"}).status == 0; }

TEST(Records, EveryMemberSurvivesAndEachRunDecodesAlone) {
  RecordEncoder encoder;
  for (uint64_t seed = 1; seed <= 100; ++seed) {
    SCOPED_TRACE(seed);
    const RandomRun run(seed, encoder, 30);
    run.expect_in(run.bytes);
  }
}

TEST(Records, EmptyRecordsAndPartsAreKept) {
  RecordEncoder encoder;
  const ThreadInfo thread;
  const std::vector<Event> events = {{.number = 1}, {.number = 2, .thread = &thread}};
  for (const Event& event : events) encoder.add(event);
  size_t count = 0;
  Callback sink([&](const Event& event) { EXPECT_TRUE(same(event, events.at(count++))); });
  must(decode_records(encoder.bytes(), {}, sink, {}));
  EXPECT_EQ(count, 2U);
}

TEST(Records, SurviveWhereALengthTakesAnotherByte) {
  for (const size_t limit : {size_t{1} << 7U, size_t{1} << 14U}) {
    for (size_t size = limit - 40; size < limit + 4; ++size) {
      const std::string path(size, 'a');
      const Event event{.number = 1, .texts = {{{.text = path}}}};
      RecordEncoder encoder;
      encoder.add(event);
      size_t count = 0;
      Callback sink([&](const Event& read) { count += same(read, event) ? 1 : 0; });
      must(decode_records(encoder.bytes(), {}, sink, {}));
      ASSERT_EQ(count, 1U) << size;
    }
  }
}

// protoc refuses to encode a field that the .proto lacks, and loses one of the wrong type.
TEST(Records, SurviveATripThroughProtoc) {
  if (!has_protoc()) GTEST_SKIP() << "protoc is not installed";
  RecordEncoder encoder;
  const RandomRun run(1, encoder, 300);
  const CommandResult text = protoc("--decode=saker.v1.Records", run.bytes);
  ASSERT_EQ(text.status, 0) << text.err;
  const CommandResult bytes = protoc("--encode=saker.v1.Records", text.out);
  ASSERT_EQ(bytes.status, 0) << bytes.err;
  run.expect_in(bytes.out);
}

TEST(Records, MeanToProtocWhatTheyMeanToUs) {
  if (!has_protoc()) GTEST_SKIP() << "protoc is not installed";
  RecordEncoder encoder;
  encoder.add(Event{.type = EventType::kOpenat,
                    .number = 1,
                    .time_ns = 50,
                    .pid = 9,
                    .tid = 9,
                    .has_result = true,
                    .result = 3,
                    .args = {-100},
                    .texts = {{{.text = "a.c", .base = "/src", .is_present = true}}},
                    .fd = {.kind = FdKind::kFile, .number = 3, .inode = 77, .path = "/src/a.c"}});
  encoder.add(Event{.type = EventType::kKill, .number = 2, .time_ns = 45, .pid = 9, .tid = 10});
  encoder.add(Finding{.rule = "R", .priority = Priority::kEmergency, .action = Action::kKill});
  const CommandResult expected = protoc("--encode=saker.v1.Records", R"(
      events { type: 257 time_delta_ns: 50 pid: 9 has_result: true result: 3 args: -100
               text0 { is_present: true base: "/src" text: "a.c" }
               fd { kind: FD_KIND_FILE inode: 77 }
               fd_number_is_result: true fd_path_is_under_base: true }
      events { type: 62 time_delta_ns: -5 tid: 10 }
      findings { rule: "R" priority: PRIORITY_EMERGENCY action: ACTION_KILL })");
  ASSERT_EQ(expected.status, 0) << expected.err;
  EXPECT_EQ(protoc("--decode=saker.v1.Records", std::string(encoder.bytes())).out,
            protoc("--decode=saker.v1.Records", expected.out).out);
}

TEST(Records, BlockHeadersMeanTheSameToProtoc) {
  if (!has_protoc()) GTEST_SKIP() << "protoc is not installed";
  const SampleTrail trail;
  trail.write_sessions(1);
  const std::vector<std::string> expected = {
      "segment_start {\n  format_version: 1\n  origin: \"saker/",
      "  events: 5\n  findings: 1\n  latest_time_ns: 5000\n  event_types: 257\n  event_types: "
      "610\n",
      "index: 2\nsession: 1\nsession_id: \"s1\"\nseal {\n  blocks: 1\n  root: ",
      "index: 3\nsegment_end {\n  time_ns: "};
  const std::vector<std::string> frames = trail.frames();
  ASSERT_EQ(frames.size(), expected.size());
  for (size_t i = 0; i < frames.size(); ++i) {
    const size_t length = static_cast<uint8_t>(frames[i][0]) | static_cast<uint8_t>(frames[i][1])
                                                                   << 8;
    const std::string text =
        protoc("--decode=saker.v1.BlockHeader", frames[i].substr(40, length)).out;
    EXPECT_NE(text.find(expected[i]), std::string::npos) << text;
  }
}

TEST(Records, WhatALaterReleaseAddsIsSkippedOrNeutral) {
  const std::string bytes =
      "\x4A\x02hi"                                 // a record of kind 9
      "\x0A\x07\x08\xE8\x07\x10\x2A\x78\x14"       // an event of type 1000, pid 42, time 10
      "\x0A\x16\x08\xFF\x04"                       // an event of type 639, with
      "\xA0\x06\x01\xA5\x06....\x6A\x05"           // unknown fields, and a descriptor
      "\x08\xAC\x02\x10\x09\xCA\x01\x00"s          // of kind 300 and layer 9; an empty count
      "\x12\x08\x30\x63\x40\x63\x68\x63\x70\x63";  // a finding whose enumerators are all 99
  const std::array<SyscallCount, 1> counts{};
  const Event expected{.type = EventType{639},
                       .number = 2,
                       .time_ns = 10,
                       .pid = 42,
                       .tid = 42,
                       .fd = {.kind = FdKind::kOther},
                       .counts = counts};
  int records = 0;
  Callback sink([&](const Event& event) { records += same(event, expected) ? 1 : 100; });
  must(decode_records(bytes, {}, sink, [&](const Finding& finding) {
    records += finding == Finding{.would_action = Action::kAlert} ? 1 : 100;
  }));
  EXPECT_EQ(records, 2);
}

TEST(Records, MutatedBytesGiveAnErrorOrValuesInRange) {
  RecordEncoder encoder;
  const RandomRun run(7, encoder, 6);
  std::mt19937 random(7);
  Callback sink([](const Event& event) {
    EXPECT_LT(index_of(event.type), kEventTypeLimit);
    EXPECT_LE(event.fd.kind, FdKind::kOther);
    for (const SyscallCount& count : event.counts) EXPECT_LT(index_of(count.type), kEventTypeLimit);
  });
  int refused = 0;
  for (int round = 0; round < 5000; ++round) {
    std::string bytes = run.bytes;
    for (int i = 0; i < 3; ++i) bytes[random() % bytes.size()] = static_cast<char>(random());
    if (round % 5 == 0) bytes.resize(random() % bytes.size());
    refused += !decode_records(bytes, {}, sink, [](const Finding& finding) {
      EXPECT_LE(finding.priority, Priority::kDebug);
    });
  }
  EXPECT_GT(refused, 1000);
}

TEST(Records, AFloodOfEmptyListItemsIsRefused) {
  RecordEncoder encoder;
  encoder.add(Finding{.tags = std::vector<std::string>((1 << 20) + 1)});
  EventLog sink;
  EXPECT_FALSE(decode_records(encoder.bytes(), {}, sink, [](const Finding&) {}));
}

TEST(Records, NothingIsAllocatedPerEvent) {
  Generator generator(3);
  std::vector<Event> events(50);
  for (Event& event : events) {
    event = generator.event({});
    event.header = nullptr;  // once a session
  }
  Callback sink([](const Event&) {});
  RecordEncoder encoder;
  const auto allocations_for = [&](int rounds) {
    const size_t before = allocation_count();
    encoder.take(encoder.take());
    for (int round = 0; round < rounds; ++round) {
      for (const Event& event : events) encoder.add(event);
    }
    must(decode_records(encoder.bytes(), {}, sink, {}));
    return allocation_count() - before;
  };
  allocations_for(100);
  EXPECT_EQ(allocations_for(100), allocations_for(1));
}

}  // namespace
}  // namespace saker::testing

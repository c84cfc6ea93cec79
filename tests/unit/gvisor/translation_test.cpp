#include <random>

#include "sources/gvisor/runsc/runsc.h"
#include "sources/gvisor/translate/translator.h"
#include "sources/gvisor/wire/points.h"
#include "tests/support/checks.h"
#include "tests/support/heap.h"
#include "tests/unit/gvisor/harness/recorder.h"
#include "tests/unit/gvisor/stories.h"

namespace saker::testing {
namespace {

constexpr EventTypeSet kNoTypes;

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
  const std::string with_longer_header = "\x0A"s + good.substr(1, 7) + "++" + good.substr(8);
  EXPECT_TRUE(gvisor::decode(with_longer_header, message));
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

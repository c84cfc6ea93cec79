#include <sys/socket.h>

#include <csignal>

#include "sources/gvisor/runsc/program.h"
#include "sources/gvisor/serve/inquiry.h"
#include "tests/support/checks.h"
#include "tests/support/running_program.h"
#include "tests/unit/gvisor/played_runsc.h"

namespace saker::testing {
namespace {

class GvisorSource : public ::testing::Test, protected PlayedRunsc {};

TEST_F(GvisorSource, ASandboxSpeaksOnlyForItsOwnContainers) {
  const UniqueFd victim = start("victim");
  const UniqueFd liar = start("not-hex_+.");
  list("sibling", "not-hex_+.");
  list("unstarted", "victim");
  for (const char* id : {"victim", "unstarted", "unknown", "../root/victim", "sibling"}) {
    send(liar, Sender{id}.open("/forged"));
  }
  send(victim, Sender{"victim"}.open("/own"));
  EXPECT_TRUE(record.awaits({"[not-hex_+.] finding Bad message", "[sibling] openat"}));
  EXPECT_TRUE(record.awaits({"[victim] openat |fd.name=/own"}));
  EXPECT_EQ(record.count("fd.name=/forged"), 1U);
  EXPECT_EQ(record.count("session_start"), 3U);
  EXPECT_EQ(record.count("[victim] loss") + record.count("[victim] finding"), 0U);
  EXPECT_EQ(served.counts().bad_messages, 4U);
  EXPECT_EQ(record.opening_of("sibling").bundle, "/bundle");
}

TEST_F(GvisorSource, AContainerIsRecordedAfterManyThatWereRefused) {
  const UniqueFd box = start("box");
  for (int number = 0; number < 20; ++number) {
    send(box, Sender{fmt::format("gone{}", number)}.open("/late"));
  }
  list("next", "box");
  send(box, Sender{"next"}.start());
  EXPECT_TRUE(record.awaits({"[next] execve"}));
  EXPECT_EQ(record.count("session_start"), 2U);
}

TEST_F(GvisorSource, LongMessagesEndATurnEarly) {
  const UniqueFd box = start("box");
  constexpr int kRoom = 400'000;
  setsockopt(box.get(), SOL_SOCKET, SO_SNDBUF, &kRoom, sizeof(kRoom));
  served.with([&](SandboxSource& source) {
    for (const size_t bytes : {300'000, 1}) send(box, Sender().open(std::string(bytes, 'a')));
    EXPECT_EQ(source.drain(record).count(), 0);
    EXPECT_EQ(record.count("[box] openat"), 1U);
    source.drain(record);
    EXPECT_EQ(record.count("[box] openat"), 2U);
  });
}

TEST_F(GvisorSource, BadMessagesAndDropsAreLossInThatSandboxAlone) {
  const UniqueFd other = start("other");
  UniqueFd box = start("box");
  send(box, "junk");
  send(box, Sender().open("/a") + "\xFF");
  constexpr int kOversize = 400'000;
  setsockopt(box.get(), SOL_SOCKET, SO_SNDBUF, &kOversize, sizeof(kOversize));
  send(box, Sender().open(std::string(kOversize, 'a')));
  send(box, Sender().open("/next"));
  EXPECT_TRUE(record.awaits({"[box] loss", "fd.name=/next"}));
  for (const uint32_t dropped : {40, 38, 40, 45}) send(box, Sender{.dropped = dropped}.open("/b"));
  box.reset();
  EXPECT_TRUE(record.awaits({"[box] loss |count=40", "[box] loss |count=5", "[box] procexit",
                             "[box] session_end |status=137"}));
  EXPECT_EQ(record.count("finding"), 1U);
  EXPECT_EQ(record.count("[other] loss"), 0U);
  EXPECT_EQ(served.counts().bad_messages, 3U);
  EXPECT_EQ(served.counts().connections, 1U);
}

TEST_F(GvisorSource, OnlyRunscIsAnswered) {
  const UniqueFd silent = dial();
  for (const std::string_view greeting : {std::string_view("GET /"), gvisor::kHandshake}) {
    const UniqueFd stranger = dial();
    send(stranger, greeting);
    EXPECT_EQ(reply(stranger), "");
  }
  start("box");
  EXPECT_EQ(served.counts().refused_connections, 2U);
  EXPECT_EQ(std::filesystem::status(work / "socket").permissions(), std::filesystem::perms{0600});
  EXPECT_TRUE(has(start_gvisor_source({work / "socket"}).error().message, "another program"));
}

TEST_F(GvisorSource, AContainerThatIsAlreadyGoneIsRecordedOnce) {
  UniqueFd box = create("box");
  std::filesystem::remove(work / "root/box_sandbox:box.state");
  for (int life = 0; life < 2; ++life) {
    send(box, Sender().start());
    send(box, Sender().exit(2 << 8));
  }
  EXPECT_TRUE(record.awaits({"[box] execve", "[box] session_end |status=2", "Bad message"}));
  EXPECT_EQ(record.count("session_start"), 1U);
}

TEST_F(GvisorSource, AFloodBehindAnUnansweredQuestionIsBoundedAndWhole) {
  work.write("hang", "box");
  const UniqueFd box = create("box");
  const std::string packet = Sender().open("/" + std::string(4000, 'a'));
  size_t sent = 0;
  // It is full once a whole turn of the source has made no room.
  for (size_t before = 1; sent != before;) {
    before = sent;
    while (::send(box.get(), packet.data(), packet.size(), MSG_DONTWAIT) > 0) ++sent;
    served.with([&](SandboxSource& source) { source.drain(record); });
    while (::send(box.get(), packet.data(), packet.size(), MSG_DONTWAIT) > 0) ++sent;
    ASSERT_LT(sent * packet.size(), size_t{8} << 20);
  }
  EXPECT_GT(sent * packet.size(), size_t{2} << 20);
  start("other");
  std::filesystem::remove(work / "hang");
  send(box, Sender().open("/last"));
  EXPECT_TRUE(record.awaits({"fd.name=/last"}));
  EXPECT_EQ(record.count("[box] openat"), sent + 1);
}

TEST_F(GvisorSource, FewSandboxesAreListedAtOnceAndOrdersDoNotWaitForThem) {
  const UniqueFd first = start("first");
  work.write("calls", "");
  work.write("hang", "procfs");
  const auto calls = [&](const char* word) { return count_of(text_of(work / "calls"), word); };
  std::vector<UniqueFd> boxes;
  while (boxes.size() < gvisor::kMaxListingsAtOnce + 3) {
    const std::string id = fmt::format("box{}", boxes.size());
    boxes.push_back(create(id));
    send(boxes.back(), Sender{id}.open("/asked"));
  }
  EXPECT_TRUE(eventually([&] { return calls("procfs") >= gvisor::kMaxListingsAtOnce; }));
  served.with(
      [&](SandboxSource& source) { EXPECT_TRUE(source.set_frozen(record.key_of("first"), true)); });
  EXPECT_TRUE(eventually([&] { return calls("pause") == 1; }));
  EXPECT_EQ(calls("procfs"), gvisor::kMaxListingsAtOnce);
  std::filesystem::remove(work / "hang");
  EXPECT_TRUE(eventually([&] { return record.count("fd.name=/asked") == boxes.size(); }));
  EXPECT_EQ(calls("procfs"), boxes.size());
}

TEST_F(GvisorSource, QuestionsAboutProcessesAreRationed) {
  constexpr uint32_t kStrangers = 150;
  const auto began = std::chrono::steady_clock::now();
  const UniqueFd box = start("box");
  for (uint32_t pid = 2; pid < 2 + kStrangers; ++pid) send(box, Sender{"box", pid}.open("/asked"));
  EXPECT_TRUE(eventually([&] { return record.count("fd.name=/asked") == kStrangers; }));
  const size_t earned = (std::chrono::steady_clock::now() - began) / std::chrono::milliseconds(200);
  const size_t questions = count_of(text_of(work / "calls"), "procfs");
  EXPECT_GE(questions, 50);
  EXPECT_LE(questions, 51 + earned);
}

TEST(GvisorProgram, ItsOutputAndItsMemoryAreLimited) {
  EXPECT_TRUE(gvisor::output_of({"head", "-c", "100", "/dev/zero"}, 100));
  EXPECT_FALSE(gvisor::output_of({"head", "-c", "101", "/dev/zero"}, 100));
  const std::string wait_for_limit = fmt::format("until [ $(ulimit -d) = {} ]; do sleep 0.05; done",
                                                 gvisor::kMaxProgramDataBytes >> 10);
  EXPECT_TRUE(gvisor::output_of({"sh", "-c", wait_for_limit}, 100));
}

TEST_F(GvisorSource, OrdersKeepIdsOutOfFlagsAndReportFailure) {
  const UniqueFd box = start("--all");
  work.write("fail", "pause");
  served.with([&](SandboxSource& source) {
    Process process;
    process.pid = 5;
    const SessionKey session = record.key_of("--all");
    EXPECT_TRUE(source.kill_process(session, process));
    EXPECT_TRUE(source.kill_process(session, process));
    EXPECT_TRUE(source.set_frozen(session, true));
  });
  EXPECT_TRUE(record.awaits({"finding Enforcement failed: cannot freeze the sandbox|broken"}));
  EXPECT_EQ(count_of(text_of(work / "calls"), "/root kill --pid=5 -- --all KILL\n"), 1U);
}

TEST_F(GvisorSource, ASentryThatFeignsItsEndIsReportedAndCanStillBeKilled) {
  RunningProgram sentry({"sh", "-c", "echo ready; read line", "box"}, "/", Streams::kSocket);
  sentry.await("ready");
  UniqueFd box = create("box");
  work.write("root/box_sandbox:box.state",
             fmt::format(R"({{"status": "running", "sandbox": {{"pid": {}}}}})", sentry.pid()));
  send(box, Sender().start());
  send(box, Sender().exit(SIGKILL));
  box.reset();
  EXPECT_TRUE(record.awaits({"[box] finding Sandbox stopped reporting"}));
  EXPECT_TRUE(record.awaits({"finding Sandbox not recorded: cannot attach"}));
  EXPECT_EQ(record.count("session_end"), 0U);
  served.with(
      [&](SandboxSource& source) { EXPECT_TRUE(source.kill_session(record.key_of("box"))); });
  EXPECT_EQ(sentry.await_exit(), -SIGKILL);
  EXPECT_TRUE(record.awaits({"[box] session_end |status=137"}));
}

TEST_F(GvisorSource, ASuspensionReadsWhatWasSent) {
  const UniqueFd box = create("box");
  served.with([&](SandboxSource& source) {
    send(box, Sender().open("/last"));
    source.suspend(record);
    EXPECT_TRUE(record.has({"fd.name=/last"}));
  });
  EXPECT_FALSE(std::filesystem::exists(work / "socket"));
}

}  // namespace
}  // namespace saker::testing

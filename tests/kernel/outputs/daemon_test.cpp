#include <gtest/gtest.h>

#include <csignal>
#include <fstream>
#include <map>
#include <set>

#include "tests/kernel/daemon/harness/test_daemon.h"
#include "tests/kernel/daemon/harness/vital_signs.h"
#include "tests/kernel/outputs/siem.h"

namespace saker::testing {
namespace {

using Words = TestDaemon::Words;

constexpr const char* kToken = "dummy-7f3a9c1e5b";

class DaemonOutputs : public ::testing::Test {
 protected:
  void SetUp() override {
    if (geteuid() != 0) GTEST_SKIP() << "needs root";
    enter_own_network();
    siem.emplace();
    daemon.emplace();
    work().write("rules.yaml", kAlertRule);
  }

  const TempDirectory& work() const { return daemon->work(); }
  std::string content(const std::string& name) const { return text_of(work() / name); }
  bool await_in(const std::string& name, const std::string& part) const {
    return eventually([&] { return has(content(name), part); });
  }

  // URL stands for the receiver's.
  void configure(std::string text) {
    if (const size_t place = text.find("URL"); place != text.npos)
      text.replace(place, 3, siem->url());
    work().write("saker.yaml", "watch_config_files: false\noverload: pause\n" + text);
  }
  void start(Words flags = {}) {
    flags.insert(flags.end(), {"-r", work() / "rules.yaml"});
    daemon->start(flags);
  }
  void provoke(size_t number) { daemon->run_in("agent", alert_loop(number, number)); }
  CommandResult ask(Words arguments) const {
    arguments.insert(arguments.end(), {"--socket", daemon->socket()});
    return daemon->saker(arguments);
  }

  std::optional<Siem> siem;
  std::optional<TestDaemon> daemon;
};

// For each session, the numbers of its findings as they first came. A repeat has an id seen before.
std::map<std::string, std::vector<size_t>> first_arrivals(const Words& lines) {
  std::set<std::string> ids;
  std::map<std::string, std::vector<size_t>> numbers;
  for (const std::string& line : lines) {
    if (line.find(kFinding) == line.npos || !ids.insert(json_member(line, "id")).second) continue;
    numbers[json_member(line, "session")].push_back(
        std::stoul(json_member(line, "fd.nameraw").substr(std::size("alert"))));
  }
  return numbers;
}

void expect_whole_and_in_order(const Words& lines, size_t sessions, size_t each) {
  const auto arrivals = first_arrivals(lines);
  EXPECT_EQ(arrivals.size(), sessions);
  for (const auto& [session, numbers] : arrivals) {
    ASSERT_EQ(numbers.size(), each) << session;
    for (size_t i = 0; i < each; ++i) ASSERT_EQ(numbers[i], i + 1) << session;
  }
}

// Follows a file that only grows.
class Tail {
 public:
  explicit Tail(std::string path) : path_(std::move(path)) {}

  const Words& lines() {
    std::ifstream file(path_);
    file.seekg(offset_);
    for (std::string line; std::getline(file, line) && !file.eof(); offset_ = file.tellg()) {
      lines_.push_back(line);
    }
    return lines_;
  }
  bool await(const std::string& part, size_t times) {
    size_t seen = 0;
    size_t read = 0;
    return eventually([&] {
      for (lines(); read < lines_.size(); ++read) seen += count_of(lines_[read], part);
      return seen >= times;
    });
  }

 private:
  std::string path_;
  std::streamoff offset_ = 0;
  Words lines_;
};

TEST_F(DaemonOutputs, AllOf100000FindingsArriveThroughEveryFault) {
  constexpr size_t kSessions = 4;
  constexpr size_t kEach = 25'000;
  configure(R"(outputs_wait: 5m
ring_size: 64MiB  # holds a whole burst, however late the daemon is
outputs:
  - {type: webhook, url: URL, batch_size: 500, send: [findings], storm: {limit: none}}
  - {type: file, path: copy, send: [findings], storm: {limit: none}})");
  siem->fail_from(5'000, {.status = 429, .headers = {{"Retry-After", "1"}}});
  start();
  Tail copy(work() / "copy");
  std::vector<std::unique_ptr<RunningProgram>> agents;
  for (size_t i = 0; i < kSessions; ++i) {
    agents.push_back(daemon->start_in(fmt::format("agent{}", i), "exec sh"));
  }
  // The file keeps up meanwhile. What it has is also in the trail, where a kill cannot lose it.
  size_t done = 0;
  const auto work_until = [&](size_t last) {
    for (const auto& agent : agents) agent->type(alert_loop(done + 1, last));
    done = last;
    return copy.await(fmt::format("alert.{} by", last), kSessions);
  };

  ASSERT_TRUE(work_until(5'000));
  ASSERT_TRUE(siem->await_fault());
  siem->fail_from(10'000, {.status = 500});
  ASSERT_TRUE(siem->await_fault());
  siem->fail_from(15'000, {.manner = HttpAnswer::Manner::kStall});
  ASSERT_TRUE(siem->await_fault());
  ASSERT_TRUE(work_until(10'000));
  siem->server().die();
  ASSERT_TRUE(work_until(15'000));
  EXPECT_EQ(ask({"status"}).status, 0);

  siem->fail_from(40'000, {.manner = HttpAnswer::Manner::kStall});
  siem->server().revive();
  ASSERT_TRUE(siem->await_fault());
  daemon->crash();
  siem->recover();
  siem->server().release();
  start();
  ASSERT_TRUE(work_until(kEach));
  EXPECT_EQ(daemon->stop(), 0);

  expect_whole_and_in_order(siem->lines(), kSessions, kEach);
  expect_whole_and_in_order(copy.lines(), kSessions, kEach);
}

TEST_F(DaemonOutputs, ACheckpointThatArrivedVerifiesTheTrail) {
  configure("outputs_wait: 5m\noutputs: [{type: webhook, url: URL}]");
  start();
  provoke(1);
  EXPECT_EQ(daemon->stop(), 0);
  EXPECT_EQ(siem->lines(kFinding).size(), 1U);

  const Words arrived = siem->lines("saker-checkpoint:");
  ASSERT_FALSE(arrived.empty());
  const Words verify = {"verify", daemon->trail(), "--checkpoint",
                        work().write("back", arrived.back())};
  const CommandResult whole = daemon->saker(verify);
  EXPECT_EQ(whole.status, 0) << whole.out << whole.err;

  std::filesystem::remove_all(daemon->trail());
  configure("");
  start();
  EXPECT_EQ(daemon->stop(), 0);
  EXPECT_EQ(daemon->saker({"verify", daemon->trail()}).status, 0);
  EXPECT_EQ(daemon->saker(verify).status, 1) << "a trail that was replaced";
}

TEST_F(DaemonOutputs, AFailingOutputIsShownWithoutItsCredentialAndLaterCatchesUp) {
  work().write("token", std::string(kToken) + "\r\n");
  configure(
      "outputs_wait: 100ms\noutputs: [{type: webhook, name: siem, url: URL, token_file: token}]");
  siem->fail_from(0, {.status = 401, .body = fmt::format("bad token {}", kToken)});
  const Words flags = {"-o", std::string("metrics.address=") + kMetricsAddress, "-o",
                       "log_level=debug"};
  start(flags);
  provoke(1);
  ASSERT_TRUE(eventually([&] { return has(ask({"status"}).out, "answered 401"); }));
  EXPECT_EQ(siem->last_header("authorization"), fmt::format("Bearer {}", kToken));

  const CommandResult status = ask({"status", "--json"});
  EXPECT_EQ(status.status, 0);
  EXPECT_EQ(json_member(status.out, "delivered"), "0");
  EXPECT_GT(std::stoul(json_member(status.out, "failures")), 0U);
  const std::string metrics = http("/metrics");
  EXPECT_TRUE(has(metrics, R"(saker_output_up{output="siem",type="webhook"} 0)"));
  const CommandResult tried = daemon->saker({"outputs", "test", "-c", "saker.yaml"});
  EXPECT_EQ(tried.status, 1);
  EXPECT_EQ(daemon->stop(), 0);
  EXPECT_TRUE(has(daemon->log(), "the next start sends the rest"));
  const std::string stored =
      daemon->saker({"export", daemon->trail(), "--format", "ecs", "--events"}).out;
  EXPECT_TRUE(has(stored, kFinding));
  for (const std::string& text :
       {status.out, metrics, tried.out + tried.err, daemon->log(), content("alerts"), stored}) {
    EXPECT_FALSE(has(text, kToken));
  }
  EXPECT_EQ(run_command({"grep", "-r", kToken, work() / "state"}).status, 1);

  siem->recover();
  start();
  EXPECT_TRUE(siem->await(kFinding));
}

TEST_F(DaemonOutputs, ADamagedCursorIsAFindingThatOtherOutputsCarry) {
  configure(R"(outputs_wait: 5m
outputs:
  - {type: webhook, name: siem, url: URL}
  - {type: file, path: copy})");
  start();
  provoke(1);
  EXPECT_EQ(daemon->stop(), 0);
  const auto cursors = std::filesystem::directory_iterator(work() / "state/outputs")->path();
  std::filesystem::resize_file(cursors / "siem.cursor", 20);

  start();
  EXPECT_TRUE(await_in("copy", "Output cursor unusable"));
  EXPECT_EQ(daemon->stop(), 0);
  EXPECT_EQ(siem->lines(kFinding).size(), 2U) << "it starts again from the oldest block";
  EXPECT_EQ(count_of(content("copy"), kFinding), 1U);
}

TEST_F(DaemonOutputs, AReloadChangesAllOutputsOrNone) {
  configure("outputs: [{type: file, name: a, path: a}]");
  start();
  configure(
      "outputs: [{type: file, name: b, path: b}, {type: webhook, url: URL, token_file: none}]");
  const CommandResult refused = ask({"reload"});
  EXPECT_TRUE(has(refused.err, "output webhook:"));
  provoke(1);
  ASSERT_TRUE(await_in("a", "alert.1 by"));
  EXPECT_FALSE(std::filesystem::exists(work() / "b"));

  configure("outputs: [{type: file, name: b, path: b}]");
  ASSERT_EQ(ask({"reload"}).status, 0);
  provoke(2);
  ASSERT_TRUE(await_in("b", "alert.2 by"));
  EXPECT_FALSE(has(content("a"), "alert.2 by"));

  std::filesystem::rename(work() / "b", work() / "b.old");
  daemon->send(SIGHUP);
  daemon->await_log("reloaded", 2);
  provoke(3);
  EXPECT_TRUE(await_in("b", "alert.3 by"));
}

TEST_F(DaemonOutputs, FalcosKeysSendOnlyFindingsAsTextOrJson) {
  configure(R"(outputs_wait: 5m
stdout_output: {enabled: true}
syslog_output: {enabled: false}
file_output: {enabled: true, keep_alive: false, filename: ./events.txt}
http_output: {enabled: true, url: URL, user_agent: falcosecurity/falco, echo: false})");
  start();
  provoke(1);
  ASSERT_TRUE(await_in("events.txt", "Warning alert.1 by sh"));
  std::filesystem::rename(work() / "events.txt", work() / "events.old");
  daemon->send(SIGUSR1);
  provoke(2);
  EXPECT_EQ(daemon->stop(), 0);
  EXPECT_TRUE(has(content("events.txt"), "Warning alert.2 by sh"));
  EXPECT_TRUE(has(daemon->log(), content("events.txt")));
  EXPECT_EQ(siem->server().request_count(), 2U);
  EXPECT_TRUE(has(siem->last_header("content-type"), "text/plain"));
  EXPECT_EQ(siem->last_header("user-agent"), "falcosecurity/falco");

  start({"-o", "json_output=true"});
  provoke(3);
  EXPECT_EQ(daemon->stop(), 0);
  ASSERT_EQ(siem->lines().size(), 3U);
  EXPECT_EQ(json_member(siem->lines()[2], "rule"), kFinding);
  EXPECT_TRUE(has(siem->last_header("content-type"), "application/json"));
}

}  // namespace
}  // namespace saker::testing

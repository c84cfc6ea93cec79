#include <gtest/gtest.h>

#include "tests/kernel/daemon/harness/test_daemon.h"
#include "tests/kernel/outputs/siem.h"

namespace saker::testing {
namespace {

using Words = std::vector<std::string>;

class RunOutputs : public ::testing::Test {
 protected:
  void SetUp() override {
    if (geteuid() != 0) GTEST_SKIP() << "needs root";
    std::filesystem::permissions(work.path(), std::filesystem::perms{0777});
    work.write("rules.yaml", kAlertRule);
  }

  void configure(const std::string& wait, const std::string& keys, const std::string& others = {}) {
    work.write("outputs.yaml",
               fmt::format("outputs_wait: {}\noutputs: [{{type: webhook, url: {}, {}}}, {}]", wait,
                           siem.url(), keys, others));
  }

  CommandResult saker(const Words& arguments) const {
    return run_saker(arguments, {.directory = work.path(),
                                 .environment = {"SAKER_STATE_DIR=" + work / "state",
                                                 "SIEM_KEY=dummy-7f3a9c1e5b", "KEPT=kept"}});
  }

  CommandResult run(const std::string& script, Words flags = {}) const {
    flags.insert(flags.begin(), {"run", "--user", "nobody", "-q", "-r", "rules.yaml", "--outputs",
                                 "outputs.yaml"});
    flags.insert(flags.end(), {"--", "sh", "-c", script});
    return saker(flags);
  }

  TempDirectory work;
  Siem siem;
};

TEST_F(RunOutputs, TheWorkloadGetsNoCredentialOrSocketAndKeepsItsOutput) {
  configure("5m", "token_env: SIEM_KEY", "{type: stdout}, {type: file, path: /dev/stdout}");
  const CommandResult result = run(
      alert_loop(1, 3) + "echo [$SIEM_KEY] $KEPT; ls /proc/$$/fd; cat /proc/$PPID/environ; exit 7");
  EXPECT_EQ(result.status, 7) << result.err;
  EXPECT_EQ(result.out, "[] kept\n" + run_command({"sh", "-c", "ls /proc/$$/fd; true"}).out);
  EXPECT_EQ(siem.lines(kFinding).size(), 3U);
  EXPECT_EQ(siem.last_header("authorization"), "Bearer dummy-7f3a9c1e5b");
}

TEST_F(RunOutputs, APolicyHidesTheirFilesAndDoesNotHinderThem) {
  work.write("token", "dummy-7f3a9c1e5b");
  work.write("plain", "readable");
  work.write("policy.yaml", "version: 1\nname: offline\nnetwork: {allow: []}\n");
  configure("5m", "token_file: token");
  std::filesystem::permissions(work / "outputs.yaml", std::filesystem::perms{0666});
  const CommandResult result =
      run(alert_loop(1, 1) + "cat token plain; echo changed >>outputs.yaml",
          {"--policy", "./policy.yaml"});
  EXPECT_EQ(result.out, "readable") << result.err;
  EXPECT_FALSE(has(text_of(work / "outputs.yaml"), "changed"));
  EXPECT_EQ(siem.lines(kFinding).size(), 1U);
}

TEST_F(RunOutputs, PruningATrailRemovesItsCursors) {
  configure("5m", "send: [findings]");
  ASSERT_EQ(run("true").status, 0);
  EXPECT_FALSE(std::filesystem::is_empty(work / "state/outputs"));
  EXPECT_TRUE(eventually([&] {
    return saker({"trail", "prune", "--retain-age", "1s"}).status == 0 &&
           std::filesystem::is_empty(work / "state/outputs");
  }));
}

TEST_F(RunOutputs, WhatIsUndeliveredIsToldAndExportSendsTheRestOnce) {
  configure("100ms", "send: [findings]");
  siem.fail_from(0, {.manner = HttpAnswer::Manner::kStall});
  const CommandResult result = run(alert_loop(1, 5) + "true", {"--trail", "trail"});
  EXPECT_EQ(result.status, 0);
  EXPECT_TRUE(has(result.err, "sudo saker export trail --outputs outputs.yaml"));

  const Words resume = {"export", "trail", "--outputs", "outputs.yaml"};
  siem.server().die();
  EXPECT_EQ(saker(resume).status, 1);
  siem.recover();
  siem.server().revive();
  configure("5m", "send: [findings]");
  for (int round = 0; round < 2; ++round) {
    const CommandResult sent = saker(resume);
    EXPECT_EQ(sent.status, 0) << sent.err;
    EXPECT_EQ(siem.lines(kFinding).size(), 5U);
  }

  EXPECT_EQ(run(alert_loop(6, 6) + "true", {"--trail", "trail", "--append"}).status, 0);
  EXPECT_EQ(siem.lines(kFinding).size(), 6U);
}

TEST_F(RunOutputs, AMissingCredentialStopsTheRunBeforeItsCommand) {
  configure("5m", "token_env: NOT_SET_AT_ALL");
  const CommandResult result = run("echo started");
  EXPECT_EQ(result.status, 125);
  EXPECT_EQ(result.out, "");
  EXPECT_TRUE(has(result.err, "NOT_SET_AT_ALL"));
}

TEST_F(RunOutputs, TheTestCommandTriesEachAndExplainsAFailure) {
  configure("5m", "name: siem", "{type: stdout}, {type: syslog, url: 'unix:" + work / "absent'}");
  const CommandResult all = saker({"outputs", "test", "-c", "outputs.yaml", "--json"});
  EXPECT_EQ(all.status, 1);
  EXPECT_EQ(count_of(all.out, "\n"), 3U);
  EXPECT_EQ(count_of(all.out, R"("delivered":true)"), 2U);
  EXPECT_TRUE(has(json_member(all.out, "problem"), "absent"));
  ASSERT_EQ(siem.lines("Saker output test").size(), 1U);
  EXPECT_EQ(json_member(siem.lines()[0], "id"), json_member(all.out, "id"));

  EXPECT_EQ(saker({"outputs", "test", "-c", "outputs.yaml", "siem"}).status, 0);
  const CommandResult unknown = saker({"outputs", "test", "-c", "outputs.yaml", "seim"});
  EXPECT_EQ(unknown.status, 2);
  EXPECT_TRUE(has(unknown.err, "choose from siem, stdout, syslog"));
}

}  // namespace
}  // namespace saker::testing

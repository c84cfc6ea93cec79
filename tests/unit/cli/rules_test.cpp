#include <gtest/gtest.h>

#include "sys/files.h"
#include "tests/support/command.h"
#include "tests/support/temp_directory.h"

namespace saker::testing {
namespace {

constexpr std::string_view kRule = R"(- rule: Cat <runs>
  desc: A cat ran.
  condition: evt.type = execve and proc.name = cat
  output: "%proc.name"
  priority: notice
  action: kill
  tags: [pets]
)";

class RulesCommand : public ::testing::Test {
 protected:
  // Runs beside r.yaml, which holds the rule and then `more`.
  CommandResult run(std::vector<std::string> arguments, std::string_view more = {},
                    std::string input = {}) const {
    directory.write("r.yaml", std::string(kRule).append(more));
    return run_saker(std::move(arguments),
                     {.input = std::move(input), .directory = directory.path()});
  }

  TempDirectory directory;
};

TEST_F(RulesCommand, ShippedNamesTheBuiltInRulesEvenBesideAFileOfThatName) {
  directory.write("shipped", "not rules");
  const CommandResult both = run({"rules", "list", "shipped", "r.yaml"});
  EXPECT_EQ(both.status, 0) << both.err;
  EXPECT_LT(both.out.find("Credential file read"), both.out.find("Cat <runs>"));
  EXPECT_NE(both.out.find("Cat <runs>"), std::string::npos);
  EXPECT_EQ(run({"rules", "check", "./shipped"}).status, 1);
}

TEST_F(RulesCommand, CheckTellsValidFromInvalidFromUnreadable) {
  const CommandResult valid = run({"rules", "check", "r.yaml"});
  EXPECT_EQ(valid.status, 0);
  EXPECT_EQ(valid.out, "Valid: 1 rule in 1 file, 0 warnings\n");
  EXPECT_EQ(run({"rules", "check"}).status, 0);
  EXPECT_EQ(run({"rules", "check", "absent.yaml"}).status, 2);

  const CommandResult invalid = run({"rules", "check", "--json", "r.yaml"}, "  paths: bth\n");
  EXPECT_EQ(invalid.status, 1);
  EXPECT_EQ(
      invalid.out,
      R"({"valid":false,"rules":0,"errors":1,"warnings":0,"problems":[{"severity":"error",)"
      R"("code":"invalid-item","file":"r.yaml","line":8,"column":10,"message":"'paths' must )"
      R"(be one of spelled, both, not 'bth'; did you mean 'both'?","source":"  paths: bth"}]})"
      "\n");
}

TEST_F(RulesCommand, CheckKeepsControlCharactersOffTheTerminal) {
  const CommandResult result = run({"rules", "check", "r.yaml"}, "  paths: a\x1B[2J\n");
  EXPECT_EQ(result.status, 1);
  EXPECT_EQ(result.out.find('\x1B'), std::string::npos) << result.out;
}

TEST_F(RulesCommand, TestPassesOnlyWithTestsThatHold) {
  const auto status = [&](std::string_view more) {
    return run({"rules", "test", "r.yaml"}, more).status;
  };
  EXPECT_EQ(status("  tests: [{match: true, events: [{evt.type: execve, proc.name: cat}]}]"), 0);
  EXPECT_EQ(status("  tests: [{match: false, events: [{evt.type: execve, proc.name: cat}]}]"), 1);
  EXPECT_EQ(status(""), 1);

  // A slip in an event must not let a near miss pass.
  const CommandResult slip =
      run({"rules", "test", "r.yaml"},
          "  tests: [{match: false, events: [{evt.type: execve, proc.nmae: a}]}]");
  EXPECT_EQ(slip.status, 1);
  EXPECT_TRUE(slip.err.starts_with("r.yaml:8:54: error: unknown field 'proc.nmae'")) << slip.err;
}

TEST_F(RulesCommand, AFailedTestShowsWhatWasFalse) {
  const CommandResult result =
      run({"rules", "test", "r.yaml", "--junit", "out.xml"},
          "  tests:\n"
          "    - {name: dog, match: true, events: [{evt.type: execve, proc.name: d&g}]}\n"
          "    - {match: false, events: [{evt.type: open}]}\n");
  EXPECT_EQ(result.status, 1);
  EXPECT_EQ(result.out,
            "r.yaml:9:7: FAILED Cat <runs>: dog: expected a match, but the rule did not fire\n"
            "  condition: false for event 1\n"
            "    false  proc.name = cat  [proc.name is d&g]\n"
            "2 tests of 1 rule: 1 passed, 1 failed\n");
  EXPECT_EQ(read_file(directory / "out.xml", 4096).value(),
            R"(<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="saker rules" tests="2" failures="1">
  <testsuite name="Cat &#60;runs&#62;" tests="2" failures="1">
    <testcase classname="Cat &#60;runs&#62;" name="dog" file="r.yaml" line="9">
      <failure message="expected a match, but the rule did not fire">condition: false for event 1
  false  proc.name = cat  [proc.name is d&#38;g]
</failure>
    </testcase>
    <testcase classname="Cat &#60;runs&#62;" name="test 2" file="r.yaml" line="10"/>
  </testsuite>
</testsuites>
)");
}

TEST_F(RulesCommand, ListsRulesAndFields) {
  EXPECT_EQ(run({"rules", "list", "r.yaml"}).out,
            "RULE        PRIORITY  ACTION  TESTS  TAGS\n"
            "Cat <runs>  Notice    kill    0      pets\n");
  EXPECT_EQ(run({"rules", "list", "r.yaml", "--json"}).out,
            R"({"rule":"Cat <runs>","desc":"A cat ran.","priority":"Notice","enabled":true,)"
            R"("action":"kill","kind":"condition","tags":["pets"],"event_types":["execve"],)"
            R"("tests":0,"file":"r.yaml","line":1})"
            "\n");
  EXPECT_EQ(run({"rules", "list", "r.yaml"}, "- macro: m\n").status, 1);
  EXPECT_NE(run({"rules", "fields"}).out.find("\nproc.aname[N]? "), std::string::npos);
  EXPECT_NE(run({"rules", "fields", "--json"})
                .out.find(R"({"name":"proc.argv","type":"text","list":true,"argument":)"),
            std::string::npos);
}

TEST_F(RulesCommand, ReplayExplainsItsFindings) {
  const std::string event = R"({"evt.type":"execve","proc.name":"cat"})";
  const std::string text = run({"replay", "-", "-r", "r.yaml", "--explain"}, "", event).out;
  EXPECT_NE(text.find(": cat\n"
                      "    true   evt.type = execve  [evt.type is execve]\n"
                      "    true   proc.name = cat  [proc.name is cat]\n"),
            std::string::npos)
      << text;
  const std::string json =
      run({"replay", "-", "-r", "r.yaml", "--explain", "--json"}, "", event).out;
  EXPECT_TRUE(json.ends_with(R"("would_action":"kill","explanation":[)"
                             R"("true   evt.type = execve  [evt.type is execve]",)"
                             R"("true   proc.name = cat  [proc.name is cat]"]})"
                             "\n"))
      << json;
}

}  // namespace
}  // namespace saker::testing

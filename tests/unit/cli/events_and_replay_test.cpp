#include <gtest/gtest.h>

#include "tests/support/command.h"
#include "tests/support/locations.h"
#include "tests/support/temp_directory.h"
#include "tests/unit/sessions/busy_day.h"
#include "trail/host_key.h"
#include "trail/trail_writer.h"

namespace saker::testing {
namespace {

using Words = std::vector<std::string>;

constexpr std::string_view kLossNote =
    "saker: session s1 lost 12 events, so its record is incomplete\n";

constexpr std::string_view kRules = R"(
- rule: Key read
  desc: A key was read.
  condition: evt.type = openat and fd.name endswith id_ed25519
  paths: both
  output: "%proc.name read %fd.name"
  priority: CRITICAL
  action: kill
)";

size_t count_of(std::string_view text, std::string_view part) {
  size_t count = 0;
  for (size_t at = text.find(part); at != std::string::npos; at = text.find(part, at + 1)) ++count;
  return count;
}

class Recorded : public ::testing::Test {
 protected:
  enum class Ending : uint8_t { kEnded, kUnfinished };

  void record(Ending ending = Ending::kEnded, size_t extra_opens = 0) {
    ASSERT_TRUE(generate_key_files(temp / "key"));
    const auto writer = TrailWriter::create({.directory = trail, .key_file = temp / "key"}).value();
    Scene scene(writer.get());
    play_busy_day(scene);
    for (size_t i = 0; i < extra_opens; ++i) scene.open(kAgentPid, "a", "/work/a");
    if (ending == Ending::kEnded) scene.play({.type = EventType::kSessionEnd});
    ASSERT_TRUE(writer->close());
  }

  CommandResult events(Words words) {
    words.insert(words.begin(), {"events", trail});
    return run_saker(words, {.environment = {"TZ=UTC"}});
  }

  void expect_same_findings_from_json(const Words& rule_options, size_t at_least) {
    record();
    Words words = {"replay", trail, "--json"};
    words.insert(words.end(), rule_options.begin(), rule_options.end());
    const CommandResult from_trail = run_saker(words);
    words[1] = "-";
    const CommandResult from_json = run_saker(words, {.input = events({"--json"}).out});
    EXPECT_EQ(from_trail.status, 0) << from_trail.err;
    EXPECT_GE(count_of(from_trail.out, "\n"), at_least);
    EXPECT_EQ(from_json.out, from_trail.out);
    EXPECT_EQ(from_json.err, from_trail.err);
  }

  TempDirectory temp;
  std::string trail = temp / "trail";
  std::string key_rules = temp.write("rules.yaml", kRules);
};

TEST_F(Recorded, EventsAreReadableLines) {
  record();
  const CommandResult result = events({"--filter", "evt.type in (open, loss)"});
  EXPECT_EQ(result.out,
            "03:04:05.016000 agent[100]         open      /work/nothing read = ENOENT\n"
            "03:04:05.031000 -                  loss      12 events lost\n");
  EXPECT_EQ(result.err, kLossNote);
  EXPECT_EQ(result.status, 0);
}

TEST_F(Recorded, BookkeepingNeedsAll) {
  record();
  EXPECT_EQ(count_of(events({}).out, "procinfo"), 0U);
  EXPECT_EQ(count_of(events({"--all"}).out, "procinfo"), 1U);
  const CommandResult replayed =
      run_saker({"replay", "-"}, {.input = events({"--all", "--json"}).out});
  EXPECT_EQ(replayed.out, run_saker({"replay", trail}).out);
}

TEST_F(Recorded, FieldsAndTimesSelect) {
  record();
  Words words = {
      "--since",  "2026-01-02T03:04:05.013Z",       "--until",  "2026-01-02 03:04:05.014",
      "--fields", "evt.num, fd.name,proc.aname[2]", "--fields", "fd.sip"};
  EXPECT_EQ(events(words).out, "13\t/work/link\tnginx\t<NA>\n14\t/usr/bin/new\tnginx\t<NA>\n");
  words.emplace_back("--json");
  EXPECT_EQ(events(words).out,
            "{\"evt.num\":13,\"fd.name\":\"/work/link\",\"proc.aname[2]\":\"nginx\"}\n"
            "{\"evt.num\":14,\"fd.name\":\"/usr/bin/new\",\"proc.aname[2]\":\"nginx\"}\n");
}

TEST_F(Recorded, GapsAreMentionedWhateverIsShown) {
  record(Ending::kUnfinished);
  const std::string notes =
      std::string(kLossNote) +
      "saker: session s1 is unfinished: it is still running, or its record was cut short\n";
  const CommandResult result = events({"--filter", "evt.num=0", "--follow"});
  EXPECT_EQ(result.out, "");
  EXPECT_EQ(result.err, notes);
  EXPECT_EQ(run_saker({"replay", trail, "-r", key_rules}).err, notes);
}

TEST_F(Recorded, AClosedPipeIsQuietAndAFullDiskIsNot) {
  record(Ending::kEnded, 5000);
  const auto shell = [&](const std::string& rest) {
    return run_command({"bash", "-c", R"(set -o pipefail; "$0" events "$1" --json )" + rest,
                        saker_program(), trail});
  };
  const CommandResult piped = shell("| head -n 1");
  EXPECT_EQ(count_of(piped.out, "\n"), 1U);
  EXPECT_EQ(piped.err, "");
  EXPECT_EQ(piped.status, 0);
  const CommandResult full = shell("> /dev/full");
  EXPECT_EQ(full.err, "saker: cannot write standard output: No space left on device\n");
  EXPECT_EQ(full.status, 2);
}

TEST_F(Recorded, BadOptionsGiveOneLine) {
  record();
  for (const auto& [words, part] : std::vector<std::pair<Words, std::string>>{
           {{"--fields", "fd.nmae"}, "--fields: unknown field 'fd.nmae'; did you mean 'fd.name'?"},
           {{"--fields", "fd.name,"}, "--fields has an empty name"},
           {{"--fields", "proc.env[A"}, "needs a name in brackets"},
           {{"--since", "noon"}, "--since cannot be 'noon'; write a time such as 14:30"},
           {{"--since", "1m", "--until", "2m"}, "--since is later than --until"},
           {{"--filter", "fd.nmae=a"}, "did you mean 'fd.name'?"},
           {{"--session", "s2"}, "s2"}}) {
    const CommandResult result = events(words);
    EXPECT_EQ(result.status, 2);
    EXPECT_EQ(count_of(result.err, part), 1U) << result.err;
    EXPECT_EQ(count_of(result.out + result.err, "\n"), 1U) << result.err;
  }
}

TEST_F(Recorded, ReplayNeverActsAndCountsHits) {
  record();
  const CommandResult json = run_saker({"replay", trail, "-r", key_rules, "--json"});
  EXPECT_EQ(count_of(json.out, "\n"), 2U);
  EXPECT_EQ(count_of(json.out, R"("action":"alert","would_action":"kill")"), 1U) << json.out;
  const std::string hits =
      "35 events against 1 rule: 2 findings\n"
      "        1  Critical       Key read\n"
      "        1  Warning        Events lost\n";
  EXPECT_EQ(json.err, std::string(kLossNote) + hits);
  const CommandResult text = run_saker({"replay", trail, "-r", key_rules});
  EXPECT_TRUE(text.out.ends_with(hits)) << text.out;
  EXPECT_EQ(count_of(text.out, "cat read /home/alice/.ssh/id_ed25519"), 1U) << text.out;
  EXPECT_EQ(text.status, 0);
}

TEST_F(Recorded, ReplayWarnsOfCallsThatWereNotRecorded) {
  record();
  const std::string rules = temp.write("more.yaml", std::string(kRules) + R"(
- {rule: Looks, desc: d, condition: 'evt.type in (stat, lstat, mkdir)', output: o, priority: INFO}
)");
  const std::string warning = "rule 'Looks' needs stat, lstat, which session s1 did not record";
  for (const std::string& source : {trail, temp.write("e.jsonl", events({"--json"}).out)}) {
    const std::string err = run_saker({"replay", source, "-r", rules}).err;
    EXPECT_EQ(count_of(err, warning), 1U) << err;
    EXPECT_EQ(count_of(err, "did not record"), 1U) << err;
  }
}

TEST_F(Recorded, JsonGivesTheTrailsFindingsForShippedRules) {
  expect_same_findings_from_json({}, 3);
}

TEST_F(Recorded, JsonGivesTheTrailsFindingsForFalcosRules) {
  const std::filesystem::path directory = reference_data() / "falco-rules";
  if (!exists(directory)) GTEST_SKIP() << "the reference data is not beside the checkout";
  expect_same_findings_from_json(
      {"-r", directory / "falco_rules.yaml", "-r", directory / "falco-incubating_rules.yaml", "-r",
       directory / "falco-sandbox_rules.yaml"},
      10);
}

CommandResult names_in(const std::string& input) {
  return run_saker({"events", "-", "--fields", "fd.name"}, {.input = input});
}

TEST(JsonLines, ReadTheSameAsPeopleSaveThem) {
  const std::string a = R"({"evt.type":"open","fd.name":"/a"})";
  const std::string b = R"({"evt.type":"open","fd.name":"/b"})";
  for (const std::string& input : {a + "\n" + b, "\xEF\xBB\xBF" + a + "\r\n\r\n" + b + "\r\n",
                                   "\n \t\n  " + a + " \r" + b + "\r"}) {
    const CommandResult result = names_in(input);
    EXPECT_EQ(result.out + result.err, "/a\n/b\n");
  }
  EXPECT_EQ(names_in("").status, 0);
}

TEST(JsonLines, AnErrorNamesItsLineAndKeepsWhatCameBefore) {
  const CommandResult result =
      names_in("{\"evt.type\":\"open\",\"fd.name\":\"/a\"}\r\n\r\n{\"fd.nmae\\u001b\":1}\r\n");
  EXPECT_EQ(result.out, "/a\n");
  EXPECT_EQ(
      result.err,
      "saker: standard input, line 3: unknown field 'fd.nmae\\x1b'; did you mean 'fd.name'?\n");
  EXPECT_EQ(result.status, 2);
  EXPECT_EQ(names_in("\xFF\xFE{").err,
            "saker: standard input, line 1: the text is UTF-16; save it as UTF-8\n");
  EXPECT_EQ(run_saker({"replay", "/dev/zero"}).err,
            "saker: /dev/zero, line 1: the line is longer than 16 MiB; write one event a line\n");
}

}  // namespace
}  // namespace saker::testing

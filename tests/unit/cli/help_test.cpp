#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <wordexp.h>

#include "cli/commands.h"
#include "cli/next_words.h"
#include "tests/support/command.h"

namespace saker::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::StartsWith;

CommandUsage program_usage() {
  CommandUsage usage;
  (void)parse_only({}, [&](Command& root) {
    add_commands(root);
    usage = root.usage();
  });
  return usage;
}

std::vector<CommandUsage> every_command(const CommandUsage& top = program_usage()) {
  std::vector<CommandUsage> all = {top};
  for (const CommandUsage& child : top.subcommands) {
    std::ranges::copy(every_command(child), std::back_inserter(all));
  }
  return all;
}

// The words that a shell would give to saker.
std::vector<std::string> saker_arguments_in(std::string line) {
  for (const char* redirection : {" | ", " > ", " < "})
    line = line.substr(0, line.find(redirection));
  line = ' ' + line + ' ';
  line.erase(0, line.rfind(" saker ") + std::string_view(" saker").size());
  wordexp_t split{};
  EXPECT_EQ(wordexp(line.c_str(), &split, WRDE_NOCMD), 0) << line;
  std::vector<std::string> words(split.we_wordv, split.we_wordv + split.we_wordc);
  wordfree(&split);
  return words;
}

TEST(Help, EveryCommandShowsAnExampleOfItselfThatParses) {
  const std::vector<CommandUsage> commands = every_command();
  ASSERT_GT(commands.size(), 50U);
  for (const CommandUsage& command : commands) {
    SCOPED_TRACE(command.words);
    std::vector<std::string> request = saker_arguments_in(command.words);
    request.emplace_back("--help");
    const CommandResult help = run_saker(request);
    EXPECT_EQ(help.status, 0);
    EXPECT_THAT(help.out, HasSubstr("Example:\n  " + command.example + "\n"));
    EXPECT_THAT(help.out, Not(HasSubstr(":{")));
    ASSERT_THAT(command.example, HasSubstr("saker "));
    const Result<std::string> chosen =
        parse_only(saker_arguments_in(command.example), add_commands);
    ASSERT_TRUE(chosen) << chosen.error().message;
    EXPECT_THAT(*chosen + ' ', StartsWith(command.words + ' '));
  }
}

TEST(Help, AWrongExampleWouldNotParse) {
  for (const char* line : {"saker rules", "saker verify", "saker verify last --jsn",
                           "saker run --mode loud -- true", "saker key generate"}) {
    EXPECT_FALSE(parse_only(saker_arguments_in(line), add_commands)) << line;
  }
}

TEST(Help, ChoicesAreShownAndAWrongOneIsToldThem) {
  EXPECT_THAT(run_saker({"run", "--help"}).out, HasSubstr("--mode enforce|audit "));
  EXPECT_THAT(run_saker({"export", "last", "--format", "xml"}).err, HasSubstr("falco,ocsf"));
}

TEST(Manual, HasEveryCommandAndOption) {
  std::string page = run_saker({"manual"}).out;
  std::erase(page, '\\');
  for (const CommandUsage& command : every_command()) {
    if (command.words == "saker") continue;
    const size_t start = page.find(".SS " + command.words + "\n");
    ASSERT_NE(start, std::string::npos) << command.words;
    const std::string section = page.substr(start, page.find("\n.S", start) - start);
    for (const ParameterUsage& option : command.options) {
      if (option.names.back() == "--help") continue;
      EXPECT_THAT(section, HasSubstr(option.names.back() + "fR"));
    }
  }
}

std::vector<std::string> completions_of(const std::vector<std::string>& words) {
  const NextWords next = next_words(program_usage(), words);
  std::vector<std::string> answer = {next.from_shell};
  for (const Suggestion& suggestion : next.suggestions) answer.push_back(suggestion.word);
  return answer;
}

TEST(NextWords, AreSubcommandsAndOptions) {
  EXPECT_THAT(completions_of({"ses"}), ElementsAre("nothing", "sessions", "session"));
  EXPECT_THAT(completions_of({"session", "f"}), ElementsAre("nothing", "freeze"));
  EXPECT_THAT(completions_of({"report", "last", "--h"}),
              ElementsAre("nothing", "--help", "--html"));
  EXPECT_THAT(completions_of({"doctor", ""}), ElementsAre("nothing", "-h", "--help", "--json"));
  EXPECT_THAT(completions_of({"unknown", ""}), ElementsAre("nothing"));
  EXPECT_GT(completions_of({}).size(), 20U);
}

TEST(NextWords, AreValuesByTheirKind) {
  EXPECT_THAT(completions_of({"run", "--mode", ""}), ElementsAre("nothing", "enforce", "audit"));
  EXPECT_THAT(completions_of({"run", "--mode=a"}), ElementsAre("nothing", "audit"));
  EXPECT_THAT(completions_of({"run", "--policy", "codi"}), ElementsAre("files", "coding-agent"));
  EXPECT_THAT(completions_of({"run", "--fail-on", "e"}),
              ElementsAre("nothing", "emergency", "error"));
  EXPECT_THAT(completions_of({"run", "--trail", ""}), ElementsAre("directories"));
  EXPECT_THAT(completions_of({"run", "--name", ""}), ElementsAre("nothing"));
  EXPECT_THAT(completions_of({"run", "--unknown=a"}), ElementsAre("nothing"));
  EXPECT_THAT(completions_of({"verify", "--key", "k", ""}), ElementsAre("files", "last"));
  EXPECT_THAT(completions_of({"baseline", "score", ""}), ElementsAre("files"));
  EXPECT_THAT(completions_of({"baseline", "score", "b", "t", ""}), ElementsAre("files", "last"));
  EXPECT_THAT(completions_of({"baseline", "drift", "--after", "t", ""}),
              ElementsAre("files", "last"));
}

TEST(NextWords, OfAnotherProgramAreLeftToTheShell) {
  EXPECT_THAT(completions_of({"run", ""}), ElementsAre("command 1"));
  EXPECT_THAT(completions_of({"run", "-q", "--name", "x", "git", "--m"}), ElementsAre("command 4"));
  EXPECT_THAT(completions_of({"run", "--", "git", "--m"}), ElementsAre("command 2"));
}

}  // namespace
}  // namespace saker::testing

// Follows the README and each guide as a reader would. CONTRIBUTING.md gives the conventions.

#include <gtest/gtest.h>
#include <re2/re2.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>

#include "tests/kernel/manual/readers_machine.h"
#include "tests/kernel/manual/shown_output.h"
#include "tests/support/locations.h"
#include "tests/unit/manual/markdown.h"

namespace saker::testing {
namespace {

std::vector<std::string> pages_to_follow() {
  std::vector<std::string> pages = pages_below("docs/guides");
  pages.emplace_back("README.md");
  return pages;
}

std::string test_name(const ::testing::TestParamInfo<std::string>& page) {
  std::string name = std::filesystem::path(page.param).stem();
  std::ranges::replace(name, '-', '_');
  return name;
}

bool is_run(const FencedBlock& block) { return !block.note.starts_with("not run, "); }

void check_script(const std::string& script) {
  const CommandResult parsed = run_command({"bash", "-n"}, {.input = script});
  EXPECT_EQ(parsed.status, 0) << parsed.err;
  static const std::string kUsage = text_of(source_directory() / "dev");
  re2::StringPiece rest(script);
  for (std::string command; RE2::FindAndConsume(&rest, R"(\./dev (\w+))", &command);) {
    EXPECT_TRUE(has(kUsage, "\n  " + command + " ")) << "./dev lacks " << command;
  }
}

void check_workflow(const std::string& text) {
  const YAML::Node jobs = YAML::Load(text)["jobs"];
  ASSERT_TRUE(jobs.IsMap()) << "other YAML can be written to a file, and given to Saker";
  for (const auto& job : jobs) {
    ASSERT_TRUE(job.second["steps"].IsSequence());
    for (const YAML::Node& step : job.second["steps"]) {
      if (!step["uses"]) check_script(step["run"].as<std::string>());
    }
  }
}

void check_without_running(const FencedBlock& block) {
  if (block.language == "yaml") return check_workflow(block.text());
  ASSERT_EQ(block.language, "sh") << "nothing checks this language";
  check_script(block.text());
}

class Example : public ::testing::TestWithParam<std::string> {
 protected:
  void follow(const FencedBlock& block) {
    if (block.language == "console") return type_all(block);
    std::string path;
    ASSERT_TRUE(!block.lines.empty() && RE2::FullMatch(block.lines[0], R"(# (\S+))", &path))
        << "this block is no console, names no file and is not marked as not run";
    const CommandResult written = machine_->write(path, block.text());
    ASSERT_EQ(written.status, 0) << written.err;
  }

  void type_all(const FencedBlock& block) {
    const bool repeats = block.note == "repeat until it shows this";
    ASSERT_TRUE(repeats || block.note.empty()) << "unknown note: " << block.note;
    const std::vector<ShownCommand> commands = shown_commands(block);
    for (size_t at = 0; at < commands.size(); ++at) {
      const bool shows_status = at + 1 < commands.size() && commands[at + 1].text == "echo $?";
      CommandResult result;
      const auto is_as_shown = [&] {
        result = machine_->type(commands[at].text);
        return (shows_status || result.status == 0) && could_show(commands[at].output, result);
      };
      ASSERT_TRUE(repeats ? eventually(is_as_shown) : is_as_shown())
          << "$ " << commands[at].text << "\nended with " << result.status << ", and gave:\n"
          << result.out << result.err;
      ++commands_run_;
    }
  }

  std::optional<ReadersMachine> machine_;
  size_t commands_run_ = 0;
};

TEST_P(Example, WorksAsShown) {
  if (geteuid() != 0) GTEST_SKIP() << "needs root";
  const std::string text = text_of(source_directory() / GetParam());
  if (has(text, "/etc/falco/") && !std::filesystem::exists(reference_data() / "falco-rules")) {
    GTEST_SKIP() << "needs Falco's rules in " << reference_data();
  }
  const MarkdownPage page = parse_markdown(text);
  for (const FencedBlock& block : page.blocks) {
    SCOPED_TRACE(fmt::format("{}:{}", GetParam(), block.line));
    if (!is_run(block)) check_without_running(block);
  }
  machine_.emplace();  // which may hide the checkout
  for (const FencedBlock& block : page.blocks) {
    if (!is_run(block)) continue;
    SCOPED_TRACE(fmt::format("{}:{}", GetParam(), block.line));
    ASSERT_NO_FATAL_FAILURE(follow(block));
  }
  EXPECT_GT(commands_run_, 0U);
}

INSTANTIATE_TEST_SUITE_P(Manual, Example, ::testing::ValuesIn(pages_to_follow()), test_name);

TEST(ShownOutput, MayDifferOnlyInWhatVaries) {
  const CommandResult result{.out = "a\nb\n", .err = "0123456789ab: status 1 after 3ms\n"};
  EXPECT_TRUE(could_show({"a", "ba9876543210:  status 1 after 1.5s", "b"}, result));
  EXPECT_TRUE(could_show({"...", "b"}, result));
  EXPECT_FALSE(could_show({"a", "ba9876543210: status 2 after 3ms", "b"}, result));
  EXPECT_FALSE(could_show({"b", "a", "..."}, result));
  EXPECT_FALSE(could_show({"a", "b"}, result));
  EXPECT_FALSE(could_show({"...", "c", "..."}, result));
}

}  // namespace
}  // namespace saker::testing

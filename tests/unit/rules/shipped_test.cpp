// What every shipped rule must have, and the page that describes them.

#include <gtest/gtest.h>

#include <algorithm>

#include "detect/rulebook.h"
#include "sys/files.h"
#include "tests/support/command.h"
#include "tests/support/locations.h"
#include "tests/support/temp_directory.h"

namespace saker::testing {
namespace {

using detect::CompiledRule;

const detect::Rulebook& shipped() {
  static const auto kBook = detect::load_rulebook(std::vector<std::string>()).value();
  return *kBook;
}

std::string page() {
  return read_file(source_directory() / "docs/shipped-rules.md", size_t{1} << 20).value();
}

std::string techniques_of(const CompiledRule& rule) {
  std::string ids;
  for (const std::string& tag : rule.definition->tags) {
    if (tag.starts_with("T1")) ids += (ids.empty() ? "" : ", ") + tag;
  }
  return ids;
}

std::string row_of(const CompiledRule& rule) {
  const std::string& text = rule.definition->description;
  return fmt::format("| {} | {} | {} | {} |\n", rule.name(), name_of(rule.definition->priority),
                     techniques_of(rule), text.substr(0, text.find_last_not_of('\n') + 1));
}

TEST(ShippedRules, OnlyAlertAndHaveATechniqueAndBothKindsOfTest) {
  for (const CompiledRule& rule : shipped().rules) {
    SCOPED_TRACE(rule.name());
    const auto& tests = rule.definition->tests;
    EXPECT_EQ(rule.definition->action, Action::kAlert);
    EXPECT_NE(techniques_of(rule), "");
    EXPECT_TRUE(std::ranges::any_of(tests, &detect::RuleTest::should_match));
    EXPECT_FALSE(std::ranges::all_of(tests, &detect::RuleTest::should_match));
  }
}

// The probes filter fcntl unless a rule names it.
TEST(ShippedRules, SwitchOnNoOtherCallAndReadNoData) {
  for (const CompiledRule& rule : shipped().rules) {
    EXPECT_FALSE(rule.reads_data) << rule.name();
    for (const EventTypeInfo& info : all_event_types()) {
      if (info.recording == Recording::kAlways && info.type != EventType::kFcntl) continue;
      EXPECT_FALSE(rule.named_types[index_of(info.type)]) << rule.name() << ": " << info.name;
    }
  }
}

TEST(ShippedRulesPage, HasARowForEachRuleAndNoOther) {
  const std::string text = page();
  for (const CompiledRule& rule : shipped().rules) {
    EXPECT_TRUE(text.find(row_of(rule)) != std::string::npos) << "it lacks:\n" << row_of(rule);
  }
  size_t rows = 0;
  for (size_t at = 0; (at = text.find(" | T1", at)) != std::string::npos; ++at) ++rows;
  EXPECT_EQ(rows, shipped().rules.size());
}

TEST(ShippedRulesPage, NamesEachExceptionMacro) {
  const std::string text = page();
  for (const auto& macro : shipped().definitions.macros.all()) {
    const std::string& name = macro.name->text;
    if (!name.starts_with("allowed_")) continue;
    EXPECT_TRUE(text.find('`' + name + '`') != std::string::npos) << name;
  }
}

TEST(ShippedRulesPage, ItsExampleLoadsAndPassesItsTests) {
  constexpr std::string_view kFence = "```yaml\n";
  const std::string text = page();
  const size_t start = text.find(kFence) + kFence.size();
  const TempDirectory directory;
  const std::string example =
      directory.write("local.yaml", text.substr(start, text.find("```", start) - start));
  const CommandResult result = run_saker({"rules", "test", source_directory() / "rules", example});
  EXPECT_EQ(result.status, 0) << result.out << result.err;
}

}  // namespace
}  // namespace saker::testing

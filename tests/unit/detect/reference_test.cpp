#include <gtest/gtest.h>

#include <fstream>

#include "detect/authoring/reports.h"
#include "detect/authoring/rule_tests.h"
#include "sys/files.h"
#include "tests/support/locations.h"
#include "tests/unit/detect/fixtures.h"

namespace saker::testing {
namespace {

namespace fs = std::filesystem;

std::shared_ptr<detect::Rulebook> load(const Lines& paths) {
  return detect::load_rulebook(paths).value();
}

std::string read_source(const char* name) {
  return read_file(source_directory() / name, size_t{1} << 20U).value();
}

void expect_sound(const std::shared_ptr<detect::Rulebook>& book) {
  check_test_events(*book);
  ASSERT_EQ(errors_of(*book), Lines{});
  for (const detect::TestResult& result : detect::run_tests(book)) {
    EXPECT_EQ(result.failure, "") << result.rule->name() << ": " << result.test->name;
  }
}

class FalcoData : public ::testing::Test {
 protected:
  void SetUp() override {
    if (!fs::exists(reference_data())) GTEST_SKIP() << "no reference data at " << reference_data();
  }
  const fs::path official = reference_data() / "falco-rules";
};

TEST_F(FalcoData, TheOfficialFilesLoadAloneAndTogether) {
  for (const char* name : {"falco_rules.yaml", "falco-incubating_rules.yaml",
                           "falco-sandbox_rules.yaml", "falco-deprecated_rules.yaml"}) {
    EXPECT_EQ(errors_of(*load({official / name})), Lines{});
  }
  const auto book = load({official});
  EXPECT_EQ(errors_of(*book), Lines{});
  EXPECT_EQ(book->rules.size(), 97U);
  EXPECT_EQ(detect::make_rule_set(book)->enabled_rules(), 81U);
}

TEST_F(FalcoData, AnOfficialRuleFires) {
  const auto findings = findings_of(
      **RuleSet::load({official / "falco_rules.yaml"}),
      {"{'evt.type':'openat','fd.name':'/etc/hosts','evt.is_open_read':true,'proc.name':'cat'}",
       "{'evt.type':'openat','fd.name':'/etc/shadow','evt.is_open_read':true,'proc.name':'cat'}"});
  ASSERT_EQ(findings.size(), 1U);
  EXPECT_EQ(findings[0].rule, "Read sensitive file untrusted");
  EXPECT_EQ(findings[0].event_number, 2U);
}

TEST_F(FalcoData, LoaderCasesGetFalcosVerdict) {
  size_t cases = 0;
  for (const std::string kind : {"valid", "invalid"}) {
    for (const auto& entry :
         fs::directory_iterator(reference_data() / "falco-loader-cases" / kind)) {
      const Lines errors = errors_of(*load({entry.path()}));
      EXPECT_EQ(errors.empty(), kind == "valid") << entry << ::testing::PrintToString(errors);
      ++cases;
    }
  }
  EXPECT_EQ(cases, 99U);
}

TEST_F(FalcoData, ThirdPartyFilesGetFalcosVerdict) {
  const fs::path directory = reference_data() / "falco-third-party";
  std::ifstream table(directory / "EXPECTED.tsv");
  std::string file;
  std::string loaded;
  std::string verdict;
  size_t rows = 0;
  for (std::getline(table, file); table >> file >> loaded >> verdict; ++rows) {
    Lines paths = {directory / file};
    if (loaded != "alone") paths.insert(paths.begin(), official / "falco_rules.yaml");
    EXPECT_EQ(errors_of(*load(paths)).empty(), verdict == "accept") << file << ' ' << loaded;
  }
  EXPECT_GT(rows, 0U);
}

TEST(ShippedRules, AreThoseInTheRulesDirectoryAndPassTheirTests) {
  const auto built_in = load({});
  const auto from_files = load({source_directory() / "rules"});
  EXPECT_EQ(built_in->sha256, from_files->sha256);
  EXPECT_EQ(errors_of(*from_files), Lines{});
  EXPECT_EQ(warnings_of(*built_in), Lines{});
  EXPECT_FALSE(built_in->rules.empty());
  expect_sound(built_in);

  const auto lean = RuleSet::load({});
  ASSERT_TRUE(lean) << lean.error().message;
  EXPECT_EQ((*lean)->sha256(), from_files->sha256);
  EXPECT_EQ((*lean)->enabled_rules(), detect::make_rule_set(from_files)->enabled_rules());
}

// The page's examples build on each other, as files loaded in order do.
TEST(Manual, ItsExampleRulesLoadAndPassTheirTests) {
  constexpr std::string_view kFence = "```yaml\n";
  const std::string page = read_source("docs/rules.md");
  Lines examples;
  for (size_t at = page.find(kFence); at != std::string::npos; at = page.find(kFence, at)) {
    at += kFence.size();
    examples.push_back(page.substr(at, page.find("```", at) - at));
  }
  ASSERT_FALSE(examples.empty());
  const auto book = load_texts(examples);
  EXPECT_EQ(warnings_of(*book), Lines{});
  expect_sound(book);
}

TEST(Manual, ItsSchemaIsCurrent) {
  EXPECT_TRUE(read_source("docs/rules.schema.json") == detect::rule_file_schema())
      << "run: build/saker rules schema > docs/rules.schema.json";
}

}  // namespace
}  // namespace saker::testing

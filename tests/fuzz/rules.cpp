#include <absl/strings/str_split.h>

#include "detect/authoring/reports.h"
#include "detect/authoring/rule_tests.h"
#include "detect/rule_engine.h"
#include "event/arena_text.h"
#include "tests/fuzz/harness/checks.h"
#include "tests/fuzz/harness/consumers.h"
#include "tests/fuzz/harness/seeds.h"

namespace saker::fuzz {
namespace {

const Texts kRuleWords = {"userspace/detect", "userspace/event/fields",
                          "userspace/event/event_types.cpp"};

std::shared_ptr<detect::Rulebook> book_of(const Pieces& files) {
  std::vector<detect::SourceFile> sources;
  for (const Text file : files)
    sources.push_back(detect::decode_source("a.yaml", std::string(file)));
  return detect::load_rulebook(std::move(sources));
}

void run_condition(Text input) {
  const std::string condition(input);
  const auto filter = Filter::compile(condition);
  if (!is_accepted(filter)) return;
  const auto opposite = Filter::compile("not (" + condition + ")");  // which may nest too deep
  const EventTypeSet types = (*filter)->possible_types();
  (*filter)->field_names();
  for_each_sample([&](const Observation& seen) {
    const bool matches = (*filter)->matches(seen);
    require(!matches || types[index_of(seen.event->type)], "it matches an impossible type",
            describe(seen.event->type).name);
    require(!opposite || (*opposite)->matches(seen) != matches, "so does its opposite",
            describe(seen.event->type).name);
  });
}

Texts condition_seeds() {
  Texts seeds = literals_in({"tests/unit/detect/condition_test.cpp"}, " ") +
                literals_in({"tests/unit/detect/condition_test.cpp", "tests/unit/query"}, "=");
  const auto book = detect::load_shipped_without_tests();
  for (const detect::YamlFile& file : book->files) {
    for (const detect::YamlNode& node : file.nodes) {
      if (const detect::YamlNode* condition = node.find("condition"))
        seeds.push_back(condition->text);
    }
  }
  return seeds;
}

void run_rules(Text input) {
  using enum detect::ReportForm;
  const auto book = book_of(Pieces(input));
  check_test_events(*book);
  require_printable(check_report(*book, kText));
  require_json(check_report(*book, kJson));
  if (book->diagnostics.errors() > 0) return require_printable(error_report(*book));
  require_printable(rule_listing(*book, kText));
  const std::string listing = rule_listing(*book, kJson);
  for (Text rest = listing; !rest.empty();) require_json(take_until(rest, '\n'));
  const std::vector<detect::TestResult> results = detect::run_tests(book);
  require_printable(test_report(*book, results));
  require_printable(junit_report(results));
  if (book->rules.empty()) return;

  const auto rules = make_rule_set(book, {.paths = PathMatching::kBoth});
  rules->warnings();
  std::vector<Finding> findings;
  for_each_sample([&](const Observation& seen) {
    const bool had_none = findings.empty();
    rules->evaluate(seen, findings);
    if (!had_none || findings.empty()) return;
    rules->explain(findings[0].rule, seen);
    check_views(findings[0], &seen);
  });
}

// Each shipped rule, after the lists and macros that it needs.
Texts shipped_rule_seeds() {
  Texts items;
  for (const std::string& file : contents_of({"rules"})) {
    for (const auto item : absl::StrSplit(file, "\n- "))
      items.push_back("- " + std::string(item) + "\n");
  }
  Texts seeds;
  for (size_t index = 0; index < items.size(); ++index) {
    if (!items[index].starts_with("- rule: ")) continue;
    std::string& seed = seeds.emplace_back(items[index]);
    for (size_t earlier = index; earlier-- > 0;) {
      Text item = items[earlier];
      const Text kind = take_until(item, ':');
      const Text name = take_until(item, '\n');
      const bool is_part = (kind == "- list" || kind == "- macro") && !name.empty();
      if (is_part && seed.find(name.substr(1)) != Text::npos) seed.insert(0, items[earlier]);
    }
  }
  return seeds;
}

Texts rule_seeds() {
  Texts seeds = shipped_rule_seeds() + examples_in({"docs/rules.md"}, "yaml");
  const std::string rule =
      "- rule: r\n  condition: evt.type=openat\n  desc: d\n  output: o %fd.name\n  priority: "
      "INFO\n";
  // Many of the tests' literals are the last keys of such a rule, or a change to it.
  for (const std::string& text : literals_in({"tests/unit/detect"}, ": ")) {
    seeds.push_back(text.find("- ") <= 1 ? join_pieces({rule, text}) : rule + "  " + text);
  }
  return seeds;
}

}  // namespace

Target conditions_target() { return {{"condition", run_condition, condition_seeds, kRuleWords}}; }

Target rules_target() { return {{"files", run_rules, rule_seeds, kRuleWords, true}}; }

}  // namespace saker::fuzz

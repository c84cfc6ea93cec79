// The limits of YAML, rules and redaction.

#include <re2/re2.h>

#include "detect/rule_set.h"
#include "detect/rulebook.h"
#include "redact/redactor.h"
#include "redact/scanner.h"
#include "sessions/flat_event_reader.h"
#include "tests/support/temp_directory.h"
#include "tests/unit/limits/harness/limit_cases.h"
#include "tests/unit/sessions/scene.h"

namespace saker::testing {
namespace {

std::string yaml_refusal(const std::string& text) {
  detect::YamlFile file{.source = detect::decode_source("a.yaml", text)};
  detect::Diagnostics diagnostics;
  detect::parse_yaml(file, diagnostics);
  return diagnostics.errors() == 0 ? "" : diagnostics.first_error()->message;
}

const std::vector<LimitCase> kYaml = {
    {"Nesting in any YAML file", "limit of 64 levels",
     [](size_t n) { return yaml_refusal(times(n, "[") + "x" + times(n, "]")); }},
    {"One scalar, or an item or a whole file written as `{...}` or `[...]`", "limit of 1 MiB",
     [](size_t n) { return yaml_refusal(filler(n)); }},
    {"A file's values, with aliases written out", "aliases written out",
     [](size_t n) {
       return yaml_refusal("- &a [" + times(999, "x,") + "]\n" +
                           times((n - 1) / 1000 - 1, "- *a\n") + times((n - 1) % 1000, "- x\n"));
     }},
    {"A file's text, with aliases written out", "aliases written out",
     [](size_t n) {
       return yaml_refusal("- &a " + filler(4096) + times(n / 4096 - 1, "\n- *a") + "\n- '" +
                           filler(n % 4096) + "'");
     }},
};
const LimitTests kYamlTests("Yaml", kYaml);

std::string rule_of(const std::string& condition, const std::string& more = "",
                    const std::string& output = "o") {
  return fmt::format(
      "- rule: r\n  desc: d\n  priority: INFO\n  output: '{}'\n  condition: {}\n  {}\n", output,
      condition, more);
}

Result<std::unique_ptr<RuleSet>> rules_from(const std::string& text) {
  return RuleSet::load({TempDirectory().write("a.yaml", text)});
}

std::string rules_refusal(const std::string& text) { return refusal_of(rules_from(text)); }

std::string condition_refusal(const std::string& condition) {
  return rules_refusal(rule_of(condition));
}

// One that compiles to so many instructions. It differs from others by `start`.
std::string regex_of(size_t instructions, const std::string& start = "b") {
  const size_t rest = instructions - RE2(start).ProgramSize();
  return start + times(rest / 1000, "a{1000}") + filler(rest % 1000);
}

// Whether the first of so many open windows can still fire.
std::string first_window(size_t keys, size_t count) {
  const auto rules = needed(rules_from(rule_of(
      "evt.type = open", fmt::format("threshold: {{by: fd.num, count: {}, within: 1h}}", count))));
  FlatEventReader reader;
  std::vector<Finding> findings;
  const auto open = [&](int64_t key) {
    return needed(reader.read(
        std::array<FlatField, 2>{{{"evt.type", std::string_view("open")}, {"fd.num", key}}}));
  };
  repeat(keys, [&](uint32_t key) { rules->evaluate(*open(key), findings); });
  const Observation& again = *open(0);
  repeat(count - 1, [&](uint32_t) { rules->evaluate(again, findings); });
  return unless(findings.size() == 1 && rules->evictions() == 0, "evicted");
}

std::string listed_problems(size_t count, std::string_view item) {
  const auto book =
      detect::load_rulebook(std::vector{detect::decode_source("a.yaml", numbered(count, item))});
  return unless(book->diagnostics.problems().size() == count, "not listed");
}

const std::vector<LimitCase> kRules = {
    {"A rule file", "limit of 8 MiB",
     [](size_t n) {
       return rules_refusal(
           padded(numbered(16, "- {{list: l{0}, items: []}}\n#" + filler(n / 17) + "\n") + "#", n));
     }},
    {"A list's items, with its lists written out", "250000 items",
     [](size_t n) {
       return rules_refusal(
           fmt::format("- {{list: a, items: [{}]}}\n- {{list: b, items: [{}{}]}}\n",
                       times(1000, "x,"), times(n / 1000, "a,"), times(n % 1000, "x,")) +
           rule_of("proc.name in (b)"));
     }},
    {"Lists within a list", "64 levels",
     [](size_t n) {
       return rules_refusal(numbered(n, "- {{list: l{0}, items: [l{1}]}}\n") +
                            fmt::format("- {{list: l{}, items: [x]}}\n", n) +
                            rule_of("proc.name in (l0)"));
     }},
    {"All conditions, with their lists written out", "limit of 32 MiB",
     [](size_t n) {
       return rules_refusal("- {list: a, items: [" + filler(n / 100) + "]}\n" +
                            rule_of("proc.name in (a" + times(99, ",a") + ")"));
     }},
    {"Parentheses in a condition", "limit of 200",
     [](size_t n) { return condition_refusal(times(n, "(") + "evt.type = open" + times(n, ")")); }},
    {"A condition's comparisons, with macros written out", "100000 comparisons",
     [](size_t n) {
       return rules_refusal(
           "- {macro: m, condition: " + numbered(999, "fd.num={0} or ") + "fd.num=-1}\n" +
           rule_of("m" + times(n / 1000 - 1, " or m") + times(n % 1000, " or fd.num=1")));
     }},
    {"A condition's depth, with macros written out", "1000 levels",
     [](size_t n) {
       return rules_refusal("- {macro: m0, condition: fd.num=1}\n" +
                            numbered(n - 1, "- {{macro: m{1}, condition: m{0}}}\n") +
                            rule_of(fmt::format("m{}", n - 1)));
     }},
    {"A `glob`, `iglob` or `pmatch` pattern", "limit of 1024 bytes",
     [](size_t n) { return condition_refusal("fd.name glob " + filler(n)); }},
    {"The text of a `regex`", "limit of 10000",
     [](size_t n) { return condition_refusal("fd.name regex '[" + filler(n - 2) + "]'"); }},
    {"A `regex`, in RE2 instructions", "limit of 10000",
     [](size_t n) { return condition_refusal("fd.name regex '" + regex_of(n) + "'"); }},
    {"Every `regex` together, in RE2 instructions", "2000000 for all",
     [](size_t n) {
       std::string condition = "fd.name regex '" + regex_of(5000 + n % 5000) + "'";
       repeat(n / 5000 - 1, [&](uint32_t nth) {
         condition += " or fd.name regex '" + regex_of(5000, std::to_string(nth)) + "'";
       });
       return condition_refusal(condition);
     }},
    {"A width in an output", "limit of 4096",
     [](size_t n) {
       return rules_refusal(rule_of("evt.type = open", "", fmt::format("%{}proc.name", n)));
     }},
    {"Steps of a sequence", "2 to 32 steps",
     [](size_t n) {
       return rules_refusal(
           "- {rule: r, desc: d, priority: INFO, output: o, sequence: {by: proc.pid, within: 1s, "
           "steps: [" +
           times(n, "evt.type = open,") + "]}}");
     }},
    {"A threshold's `count`", "100000",
     [](size_t n) {
       return rules_refusal(
           rule_of("evt.type = open",
                   fmt::format("threshold: {{by: proc.pid, count: {}, within: 1s}}", n)));
     }},
    {"A test's `repeat`", "100000",
     [](size_t n) {
       return rules_refusal(rule_of(
           "evt.type = open",
           fmt::format(
               "tests: [{{name: t, match: true, events: [{{evt.type: open, repeat: {}}}]}}]", n)));
     }},
    {"Open windows of a rule in a session", "evicted", [](size_t n) { return first_window(n, 2); }},
    {"Those windows times the rule's `count`", "evicted",
     [](size_t n) { return first_window((n + 999) / 1000, 1000); }},
    {"Errors that a check lists", "not listed",
     [](size_t n) { return listed_problems(n, "- {{list: l{0}}}\n"); }},
    {"Warnings that a check lists", "not listed",
     [](size_t n) { return listed_problems(n, "- {{list: l{0}, items: [x]}}\n"); }},
};
const LimitTests kRulesTests("Rules", kRules);

std::string redaction_refusal(const std::string& text) {
  return refusal_of(load_redaction_settings(TempDirectory().write("a.yaml", text)));
}

std::string scrubbed_of(std::string_view part, const std::string& text,
                        const RedactionSettings& settings = {}) {
  return unless(redact::Scanner(settings).scrub(text).find(part) == std::string::npos, "stored");
}

const std::vector<LimitCase> kRedaction = {
    {"A file of redaction settings", "larger than the limit",
     [](size_t n) { return redaction_refusal(padded("disable: []\n#", n)); }},
    {"Configured patterns", "more than 256 patterns",
     [](size_t n) {
       return redaction_refusal("patterns:\n" + numbered(n, "- {{name: a, regex: key{0}}}\n"));
     }},
    {"A pattern's name", "up to 32",
     [](size_t n) {
       return redaction_refusal("patterns: [{regex: key, name: " + filler(n) + "}]");
     }},
    {"All patterns, in RE2 instructions", "2000000 instructions",
     [](size_t n) {
       const auto pattern = [](size_t size) {
         return "- {name: a, regex: '" + regex_of(size) + "'}\n";
       };
       return redaction_refusal("patterns:\n" + times(n / 10'000 - 1, pattern(10'000)) +
                                pattern(10'000 + n % 10'000));
     }},
    {"Matches of a configured pattern in one text", "stored",
     [](size_t n) {
       return scrubbed_of("dummy1", "echo" + times(n, " dummy1"),
                          {.patterns = {{"a", "dummy[0-9]"}}});
     }},
    {"One secret", "stored",
     [](size_t n) { return scrubbed_of("Z", "tool --password=" + times(n, "Z")); }},
    {"The lines of one private key", "stored",
     [](size_t n) {
       const std::string line = times(8, "DuMmY0kE") + "\n";
       return scrubbed_of("DuMmY", "-----BEGIN PRIVATE KEY-----\n" + times(n / line.size(), line) +
                                       "-----END PRIVATE KEY-----");
     }},
    {"Ancestors that a finding's output shows", "missing",
     [](size_t n) {
       Scene scene;
       repeat(n, [&](uint32_t nth) { scene.fork(kAgentPid + nth, kAgentPid + nth + 1); });
       Redactor redactor;
       return unless(shown(redactor.redacted(scene.look_at(kAgentPid + n)),
                           fmt::format("proc.aname[{}]", n)) == "agent",
                     "missing");
     }},
};
const LimitTests kRedactionTests("Redaction", kRedaction);

}  // namespace
}  // namespace saker::testing

#include "detect/authoring/rule_tests.h"
#include "sys/escape.h"
#include "sys/text_style.h"

namespace saker::detect {
namespace {

size_t count_failures(std::span<const TestResult> results) {
  return std::ranges::count_if(results, [](auto& result) { return !result.failure.empty(); });
}

// XML cannot hold most control characters even as references, so they are spelled out first.
std::string for_xml(std::string_view bytes) {
  const std::string text = for_terminal(bytes);
  std::string xml;
  for (size_t at = 0; at < text.size(); ++at) {
    const std::string_view next = std::string_view(text).substr(at, 3);
    if (next == "\xEF\xBF\xBE" || next == "\xEF\xBF\xBF") {
      xml += next.back() == '\xBE' ? "\\u{FFFE}" : "\\u{FFFF}";
      at += 2;
    } else if (std::string_view("<>&\"").find(text[at]) != std::string_view::npos) {
      xml += fmt::format("&#{};", int{text[at]});
    } else {
      xml += text[at];
    }
  }
  return xml;
}

std::string test_case(const TestResult& result) {
  const Position at = locate(result.test->node);
  std::string xml = fmt::format(R"(    <testcase classname="{}" name="{}" file="{}" line="{}")",
                                for_xml(result.rule->name()), for_xml(result.test->name),
                                for_xml(at.file), at.line);
  if (result.failure.empty()) return xml + "/>\n";
  xml += fmt::format(">\n      <failure message=\"{}\">", for_xml(result.failure));
  for (const std::string& line : result.details) xml += for_xml(line) + '\n';
  return xml + "</failure>\n    </testcase>\n";
}

}  // namespace

std::string test_report(const Rulebook& book, const std::vector<TestResult>& results) {
  if (results.empty()) return "No tests: add `tests` to a rule; docs/rules.md shows how\n";
  std::string text;
  for (const TestResult& result : results) {
    if (result.failure.empty()) continue;
    const Position at = locate(result.test->node);
    text += for_terminal(fmt::format("{}:{}:{}: FAILED {}: {}: {}", at.file, at.line, at.column,
                                     result.rule->name(), result.test->name, result.failure));
    for (const std::string& line : result.details) text += "\n  " + for_terminal(line);
    text += '\n';
  }
  const size_t failures = count_failures(results);
  const size_t untested = std::ranges::count_if(
      book.rules, [](const CompiledRule& rule) { return rule.definition->tests.empty(); });
  return text +
         fmt::format(
             "{} of {}: {} passed, {} failed{}\n", counted(results.size(), "test"),
             counted(book.rules.size() - untested, "rule"), results.size() - failures, failures,
             untested > 0 ? fmt::format("; {} without tests", counted(untested, "rule")) : "");
}

std::string junit_report(const std::vector<TestResult>& results) {
  const auto totals = [](std::span<const TestResult> some) {
    return fmt::format(R"(tests="{}" failures="{}")", some.size(), count_failures(some));
  };
  std::string xml = fmt::format(
      "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites name=\"saker rules\" {}>\n",
      totals(results));
  for (auto first = results.begin(); first != results.end();) {
    const auto last =
        std::find_if(first, results.end(), [&](auto& other) { return other.rule != first->rule; });
    xml += fmt::format("  <testsuite name=\"{}\" {}>\n", for_xml(first->rule->name()),
                       totals({first, last}));
    for (; first != last; ++first) xml += test_case(*first);
    xml += "  </testsuite>\n";
  }
  return xml + "</testsuites>\n";
}

}  // namespace saker::detect

#include "tests/unit/detect/fixtures.h"

#include <stdexcept>

#include "sessions/flat_event_reader.h"

namespace saker::testing {
namespace {

Lines lines_of(const detect::Rulebook& book, bool are_errors) {
  Lines lines;
  for (const detect::Problem& problem : book.diagnostics.problems()) {
    if ((problem.severity == detect::Severity::kError) == are_errors) {
      lines.push_back(one_line(problem));
    }
  }
  return lines;
}

}  // namespace

std::shared_ptr<detect::Rulebook> load_texts(const Lines& texts) {
  std::vector<detect::SourceFile> sources;
  for (const std::string& text : texts) {
    const auto letter = static_cast<char>('a' + sources.size());
    sources.push_back(detect::decode_source(fmt::format("{}.yaml", letter), text));
  }
  return detect::load_rulebook(std::move(sources));
}

std::string rule_text(std::string_view name, std::string_view condition, std::string_view more) {
  return fmt::format(
      "- rule: {}\n  condition: {}\n  desc: d\n  output: o\n  priority: INFO\n  {}\n", name,
      condition, more);
}

Lines errors_of(const detect::Rulebook& book) { return lines_of(book, true); }
Lines warnings_of(const detect::Rulebook& book) { return lines_of(book, false); }

std::string as_json(std::string event) {
  std::ranges::replace(event, '\'', '"');
  return event;
}

std::vector<Finding> findings_of(RuleSet& rules, const Lines& events) {
  FlatEventReader reader;
  std::vector<Finding> findings;
  for (const std::string& event : events) {
    const auto observation = reader.read_json(as_json(event));
    if (!observation) throw std::invalid_argument(observation.error().message);
    rules.evaluate(**observation, findings);
  }
  return findings;
}

std::vector<Finding> findings_of(const Lines& texts, const Lines& events,
                                 const RuleOptions& options) {
  const auto book = load_texts(texts);
  if (book->diagnostics.errors() > 0) throw std::invalid_argument(errors_of(*book).front());
  return findings_of(*detect::make_rule_set(book, options), events);
}

std::string fired(const Lines& texts, const Lines& events, const RuleOptions& options) {
  std::string text;
  for (const Finding& finding : findings_of(texts, events, options)) {
    text += fmt::format("{}{}@{}", text.empty() ? "" : " ", finding.rule, finding.event_number);
  }
  return text;
}

}  // namespace saker::testing

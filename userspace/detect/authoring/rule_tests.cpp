#include "detect/authoring/rule_tests.h"

#include "detect/match/explain.h"
#include "detect/match/operand_reader.h"
#include "detect/rule_engine.h"
#include "sessions/flat_event_reader.h"
#include "sys/text_style.h"

namespace saker::detect {
namespace {

constexpr size_t kMaxExplainedEvents = 3;

Value value_of(const YamlNode& node, Arena& arena) {
  if (node.is_scalar()) return std::string_view(node.text);
  if (!node.is_sequence()) return {};
  const std::span<Value> items = arena.allocate<Value>(node.items.size());
  for (size_t i = 0; i < items.size(); ++i) items[i] = std::string_view(node.items[i]->text);
  return ValueList{items.data(), items.size()};
}

// The entry that an error is about, going by the longest key that it names.
const YamlNode* blamed_key(const YamlNode& event, std::string_view message) {
  const YamlNode* blamed = &event;
  for (const auto& [key, value] : event.entries) {
    if (key->text.size() > blamed->text.size() &&
        message.substr(0, message.find(';')).find(key->text) != std::string_view::npos) {
      blamed = key;
    }
  }
  return blamed;
}

// Calls `visit(number, observation)` for each event and repeat, while it returns true. The number
// is the event's place in the test, from 1.
std::optional<Problem> play(const RuleTest& test, const auto& visit) {
  FlatEventReader reader;
  Arena arena;
  std::vector<FlatField> fields;
  for (size_t i = 0; i < test.events.size(); ++i) {
    const auto& [node, repeats] = test.events[i];
    fields.clear();
    for (const auto& [key, value] : node->entries) {
      if (key->text != kRepeatKey) fields.push_back({key->text, value_of(*value, arena)});
    }
    for (size_t repeat = 0; repeat < repeats; ++repeat) {
      const Result<const Observation*> observation = reader.read(fields);
      if (!observation) {
        const std::string& message = observation.error().message;
        return Problem{Severity::kError, "invalid-test", blamed_key(*node, message), message};
      }
      if (!visit(i + 1, **observation)) return {};
    }
  }
  return {};
}

void add_indented(std::vector<std::string>& to, const std::vector<std::string>& lines) {
  for (const std::string& line : lines) to.push_back("  " + line);
}

// A field of `by` that the event lacks, which keeps it from being counted.
const Operand* missing_key(const Rulebook& book, const CompiledRule& rule, size_t step,
                           const Observation& observation) {
  OperandReader reader(book.program.operands);
  reader.begin(observation);
  std::vector<const Operand*> fields = rule.sequence_by;
  if (step + 1 == rule.steps.size()) {
    fields.insert(fields.end(), rule.threshold_by.begin(), rule.threshold_by.end());
  }
  const auto found = std::ranges::find_if(
      fields, [&](const Operand* field) { return reader.read(*field).is_missing(); });
  return found == fields.end() ? nullptr : *found;
}

// Says for which events a step held, or else why it held for none. Returns how often it held.
size_t explain_step(const Rulebook& book, size_t index, TestResult& result) {
  const CompiledRule& rule = *result.rule;
  const CompiledRule::Step& step = rule.steps[index];
  const std::string name = rule.steps.size() > 1 ? fmt::format("step {}", index + 1) : "condition";
  size_t held = 0;
  size_t last_number = 0;
  std::string numbers;
  std::array<std::vector<std::pair<size_t, Explanation>>, 2> misses;  // of other types, of its own
  play(*result.test, [&](size_t number, const Observation& observation) {
    Explanation why = explain(book, step, rule.definition->paths == RulePaths::kBoth, observation);
    held += why.holds ? 1 : 0;
    if (std::exchange(last_number, number) == number) return true;
    if (why.holds) {
      numbers.append(numbers.empty() ? "" : ", ").append(std::to_string(number));
      if (const Operand* key = missing_key(book, rule, index, observation)) {
        numbers += fmt::format(" (not counted, as {} is missing)", key->spelling);
      }
    }
    auto& kept = misses[step.types[index_of(observation.event->type)] ? 1 : 0];
    if (!why.holds && kept.size() < kMaxExplainedEvents) kept.emplace_back(number, std::move(why));
    return true;
  });
  if (held > 0) result.details.push_back(fmt::format("{}: true for event {}", name, numbers));
  if (held > 0 && rule.definition->sequence) return held;
  for (const auto& [number, why] : misses[misses[1].empty() ? 0 : 1]) {
    result.details.push_back(fmt::format("{}: false for event {}", name, number));
    add_indented(result.details, why.lines);
  }
  return held;
}

void explain_silence(const Rulebook& book, TestResult& result) {
  const RuleDefinition& definition = *result.rule->definition;
  size_t least_held = std::numeric_limits<size_t>::max();
  for (size_t i = 0; i < result.rule->steps.size(); ++i) {
    least_held = std::min(least_held, explain_step(book, i, result));
  }
  if (least_held == 0) return;
  if (definition.sequence) {
    result.details.emplace_back(
        "the steps must come in order, within the time, and with equal values for `by`");
  }
  if (definition.threshold) {
    result.details.push_back(fmt::format(
        "the threshold needs {} within the time, with equal values for `by`; there were {} in all",
        counted(definition.threshold->count, "match", "matches"), least_held));
  }
}

TestResult run_test(const std::shared_ptr<const Rulebook>& book, const CompiledRule& rule,
                    const RuleTest& test) {
  TestResult result{&rule, &test};
  const std::unique_ptr<RuleSet> alone = make_rule_set(book, {&rule}, {});
  std::vector<Finding> findings;
  const auto problem = play(test, [&](size_t number, const Observation& observation) {
    alone->evaluate(observation, findings);
    if (!findings.empty() && !test.should_match) {
      result.failure = fmt::format("expected no match, but event {} fired the rule", number);
      result.details = alone->explain(rule.name(), observation);
    }
    return findings.empty();
  });
  if (problem) {
    result.failure = problem->message;
  } else if (findings.empty() && test.should_match) {
    result.failure = "expected a match, but the rule did not fire";
    explain_silence(*book, result);
  }
  return result;
}

}  // namespace

void check_test_events(Rulebook& book) {
  for (const RuleDefinition& rule : book.definitions.rules.all()) {
    if (!rule.has_known_source()) continue;
    for (RuleTest test : rule.tests) {
      for (RuleTest::Event& event : test.events) event.repeats = 1;
      auto problem = play(test, [](size_t, const Observation&) { return true; });
      if (problem) book.diagnostics.add(std::move(*problem));
    }
  }
}

std::vector<TestResult> run_tests(const std::shared_ptr<const Rulebook>& book) {
  std::vector<TestResult> results;
  for (const CompiledRule& rule : book->rules) {
    for (const RuleTest& test : rule.definition->tests)
      results.push_back(run_test(book, rule, test));
  }
  return results;
}

}  // namespace saker::detect

// The compiled matcher against an interpreter that shares none of its code.

#include <fnmatch.h>
#include <gtest/gtest.h>

#include <functional>
#include <map>
#include <random>

#include "detect/match/needle_search.h"
#include "sessions/session_tracker.h"
#include "tests/unit/detect/fixtures.h"

namespace saker::testing {
namespace {

using Fields = std::map<std::string, Lines>;  // one value each, but several for proc.aname
using Test = std::function<bool(const std::string& value, const std::string& literal)>;

struct Formula {
  std::string text;
  std::function<bool(const Fields&)> holds;
};

std::string lower(std::string text) {
  for (char& c : text) c = static_cast<char>(std::tolower(c));
  return text;
}

std::string joined(const Lines& words, std::string_view quote) {
  std::string text;
  for (const std::string& word : words) {
    text += fmt::format("{0}{1}{2}{1}", text.empty() ? "" : ", ", quote, word);
  }
  return text;
}

Lines components(const std::string& path) {
  Lines parts;
  std::istringstream stream(path);
  for (std::string part; std::getline(stream, part, '/');) {
    if (!part.empty()) parts.push_back(part);
  }
  return parts;
}

bool globs(const std::string& value, const std::string& pattern) {
  return fnmatch(pattern.c_str(), value.c_str(), 0) == 0;
}

bool has_prefix(const std::string& value, const std::string& prefix) {
  const Lines have = components(value);
  const Lines want = components(prefix);
  return want.size() <= have.size() &&
         std::equal(have.begin(), have.begin() + std::ssize(want), want.begin(), globs);
}

class Generator {
 public:
  explicit Generator(unsigned seed) : random_(seed) {}

  size_t below(size_t limit) { return random_() % limit; }

  // Few letters, so that literals often match and often overlap.
  std::string word(std::string_view letters = "aab/B") {
    std::string text;
    for (size_t length = 1 + below(4); length > 0; --length) text += letters[below(letters.size())];
    return text;
  }

  std::string path() { return "/" + word("abB") + (below(2) == 0 ? "" : "/" + word("abB")); }
  std::string type() { return Lines{"open", "openat", "openat2"}[below(3)]; }

  Fields event() {
    Fields fields = {{"evt.type", {type()}},
                     {"proc.name", {word()}},
                     {"fd.name", {path()}},
                     {"proc.aname", {word(), word()}},
                     {"proc.tty", {std::to_string(below(4))}}};
    fields["fd.realpath"] = below(2) == 0 ? fields["fd.name"] : Lines{path()};
    if (below(2) == 0) fields["dns.name"] = {word()};
    return fields;
  }

  Formula formula(size_t depth) {
    const size_t choice = depth == 0 ? 0 : below(8);
    if (choice <= 1) return below(5) == 0 ? other_comparison() : text_comparison();
    if (choice == 2 && !macros.empty()) {
      const size_t index = below(macros.size());
      return {fmt::format("m{}", index), macros[index].holds};
    }
    const Formula a = formula(depth - 1);
    if (choice == 3) return {"not (" + a.text + ")", [a](auto& event) { return !a.holds(event); }};
    const Formula b = formula(depth - 1);
    if (choice == 4) {
      return {"(" + a.text + " or " + b.text + ")",
              [a, b](auto& event) { return a.holds(event) || b.holds(event); }};
    }
    return {a.text + " and " + b.text,
            [a, b](auto& event) { return a.holds(event) && b.holds(event); }};
  }

  std::vector<Formula> macros;

 private:
  Formula other_comparison() {
    const std::string name = type();
    const int number = static_cast<int>(below(4));
    if (below(2) == 0) {
      return {fmt::format("proc.tty >= {}", number),
              [number](auto& event) { return std::stoi(event.at("proc.tty")[0]) >= number; }};
    }
    const bool is_equal = below(2) == 0;
    return {fmt::format("evt.type {} {}", is_equal ? "=" : "!=", name),
            [=](auto& event) { return (event.at("evt.type")[0] == name) == is_equal; }};
  }

  Formula text_comparison() {
    static const std::vector<std::pair<std::string, Test>> kOperators = {
        {"=", std::equal_to()},
        {"!=", std::not_equal_to()},
        {"contains", [](auto& v, auto& l) { return v.find(l) != std::string::npos; }},
        {"icontains",
         [](auto& v, auto& l) { return lower(v).find(lower(l)) != std::string::npos; }},
        {"startswith", [](auto& v, auto& l) { return v.starts_with(l); }},
        {"endswith", [](auto& v, auto& l) { return v.ends_with(l); }},
        {"glob", globs},
        {"iglob", [](auto& v, auto& l) { return globs(lower(v), lower(l)); }},
        {"in", std::equal_to()},
        {"pmatch", has_prefix}};
    const std::string field = Lines{"proc.name", "fd.name", "proc.aname", "dns.name"}[below(4)];
    const auto [op, test] = kOperators[below(kOperators.size())];
    const bool takes_list = op == "in" || op == "pmatch";
    const std::string how = takes_list ? "" : Lines{"", "", "anyof", "allof", "oneof"}[below(5)];
    const bool has_list = takes_list || !how.empty();
    const bool is_lowered = below(6) == 0;
    Lines literals(has_list ? below(10) : 1);
    for (std::string& literal : literals) {
      literal = op.ends_with("glob") || op == "pmatch" ? word("ab/B*?") : word();
    }
    const auto agrees = [=, test = test](const std::string& value) {
      const auto count = std::ranges::count_if(literals, [&](auto& literal) {
        return test(is_lowered ? lower(value) : value, literal);
      });
      return count > 0 && (how != "allof" || count == std::ssize(literals)) &&
             (how != "oneof" || count == 1);
    };
    return {fmt::format("{} {} {} {}", is_lowered ? "tolower(" + field + ")" : field, op, how,
                        has_list ? "(" + joined(literals, "'") + ")" : joined(literals, "'")),
            [=](const Fields& event) {
              return event.contains(field) && std::ranges::any_of(event.at(field), agrees);
            }};
  }

  std::mt19937 random_;
};

std::string to_json(const Fields& event) {
  std::string json;
  for (const auto& [name, values] : event) {
    const std::string value = joined(values, name == "proc.tty" ? "" : "'");
    json += fmt::format("{}'{}':{}", json.empty() ? "{" : ",", name,
                        name == "proc.aname" ? '[' + value + ']' : value);
  }
  return json + '}';
}

TEST(Matcher, AgreesWithANaiveInterpreter) {
  size_t matches = 0;
  for (unsigned seed = 0; seed < 40; ++seed) {
    Generator generator(seed);
    std::string text;
    for (size_t i = 0; i < 4; ++i) {
      generator.macros.push_back(generator.formula(2));
      text += fmt::format("- macro: m{}\n  condition: \"{}\"\n", i, generator.macros.back().text);
    }
    // With a shared beginning, searches get guards.
    const Formula start =
        seed % 3 == 0 ? generator.formula(0) : Formula{"evt.num > 0", [](auto&) { return true; }};
    std::vector<Formula> rules(1 + seed * 2);
    for (size_t i = 0; i < rules.size(); ++i) {
      rules[i] = generator.formula(3);
      text += rule_text(std::to_string(i), '"' + start.text + " and " + rules[i].text + '"',
                        i % 2 == 0 ? "paths: both" : "");
    }

    Lines events;
    std::string expected;
    while (events.size() < 60) {
      const Fields event = generator.event();
      Fields resolved = event;
      resolved["fd.name"] = event.at("fd.realpath");
      events.push_back(to_json(event));
      for (size_t i = 0; i < rules.size(); ++i) {
        const auto holds = [&](auto& fields) {
          return start.holds(fields) && rules[i].holds(fields);
        };
        if (!holds(event) && !(i % 2 == 0 && holds(resolved))) continue;
        expected += fmt::format("{}{}@{}", expected.empty() ? "" : " ", i, events.size());
        ++matches;
      }
    }
    ASSERT_EQ(fired({text}, events), expected) << "seed " << seed;
  }
  EXPECT_GT(matches, 5000U);
}

// Outcomes are remembered from one call of a thread to its next. They must be those of a matcher
// that has seen nothing, even when events are kept from it.
TEST(Matcher, RemembersNothingThatHasChanged) {
  Generator generator(1);
  std::string text;
  for (size_t i = 0; i < 60; ++i) {
    text += rule_text(std::to_string(i), '"' + generator.formula(2).text + '"');
  }
  const auto book = load_texts({text});
  const auto seasoned = detect::make_rule_set(book);
  SessionTracker tracker;
  tracker.observe({.type = EventType::kSessionStart});
  uint32_t pid = 1;
  size_t matches = 0;
  for (uint64_t number = 1; number < 400; ++number) {
    if (generator.below(4) == 0) pid = 1 + generator.below(3);
    const std::string name = generator.word();
    const std::string path = generator.path();
    const ProcessInfo process{.parent_pid = pid - 1};
    const ThreadInfo thread{.name = name};
    Event event{.type = EventType::kOpen, .number = number, .pid = pid, .tid = pid};
    event.texts[0] = {.text = path, .is_present = true};
    if (generator.below(4) == 0) {
      event.type = generator.below(2) == 0 ? EventType::kProcInfo : EventType::kExecve;
      event.process = &process;
      event.thread = &thread;
    }
    const Observation& observation = tracker.observe(event);
    if (event.type == EventType::kProcInfo && generator.below(2) == 0) continue;
    std::vector<Finding> found;
    std::vector<Finding> expected;
    seasoned->evaluate(observation, found);
    detect::make_rule_set(book)->evaluate(observation, expected);
    ASSERT_TRUE(found == expected) << "event " << number;
    matches += found.size();
  }
  EXPECT_GT(matches, 1000U);
}

// Whether the steps can be found in order among events[from..last], ending at the last.
bool completes(const std::string& steps, const std::string& events, size_t from) {
  size_t at = from;
  for (const char step : steps.substr(0, steps.size() - 1)) {
    at = events.find(step, at);
    if (at++ >= events.size() - 1) return false;
  }
  return events.back() == steps.back();
}

TEST(Windows, AgreeWithASearchOfAllEvents) {
  for (unsigned seed = 0; seed < 60; ++seed) {
    Generator generator(seed);
    // A threshold of N is a sequence of N equal steps, but its last event starts nothing.
    const bool is_threshold = seed % 2 == 0;
    const std::string steps = is_threshold ? "a" + generator.word("a") : generator.word("ab") + 'c';
    Lines conditions;
    for (const char step : steps) conditions.push_back(fmt::format("proc.name={}", step));
    const std::string rule = fmt::format(
        "- {{rule: r, desc: d, output: o, priority: INFO, {}, by: proc.tty, within: 20s}}}}",
        is_threshold ? fmt::format("condition: proc.name=a, threshold: {{count: {}", steps.size())
                     : fmt::format("sequence: {{steps: [{}]", joined(conditions, "")));

    std::map<size_t, std::pair<std::string, std::vector<size_t>>> history;  // names and times
    Lines events;
    std::string expected;
    for (size_t second = 0; second < 300; second += generator.below(4)) {
      const size_t key = generator.below(2);
      auto& [names, times] = history[key];
      names += "aabc"[generator.below(4)];
      times.push_back(second);
      events.push_back(
          fmt::format("{{'evt.type':'open','proc.name':'{}','proc.tty':{},'evt.time':'2026-01-"
                      "01T00:{:02}:{:02}Z'}}",
                      names.back(), key, second / 60, second % 60));
      const auto in_window =
          std::ranges::find_if(times, [&](size_t t) { return second - t <= 20; });
      if (!completes(steps, names, in_window - times.begin())) continue;
      expected += fmt::format("{}r@{}", expected.empty() ? "" : " ", events.size());
      history.erase(key);
    }
    ASSERT_EQ(fired({rule}, events), expected) << "seed " << seed;
  }
}

TEST(NeedleSearch, MissesNothingWhenItMustShortenNeedles) {
  std::mt19937 random(1);
  Lines texts(400);
  std::vector<detect::Needle> needles;
  for (std::string& text : texts) {
    while (text.size() < 100) text += static_cast<char>(random());
    needles.push_back({text, true, true, static_cast<uint32_t>(needles.size())});
  }
  const detect::NeedleSearch search(needles);
  for (const detect::Needle& needle : needles) {
    std::vector<uint32_t> found;
    search.scan(needle.text, [&](uint32_t id) { found.push_back(id); });
    ASSERT_EQ(found, std::vector{needle.id});
  }
}

}  // namespace
}  // namespace saker::testing

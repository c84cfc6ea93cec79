#include <array>
#include <limits>

#include "detect/limits.h"
#include "detect/load/readers.h"
#include "event/time_text.h"

namespace saker::detect {

// One key of a rule, and how its value changes the rule.
struct Setting {
  Item& item;
  std::string_view key;
  const YamlNode& value;
  Change change;
  RuleDefinition& rule;

  void set_text(MappedText& target) const {
    if (item.text(&value, key) == nullptr) return;
    if (change == Change::kReplace) target = {};
    if (!target.empty()) target.append_glue(" ");
    target.append(value);
  }
  void set_flag(bool& target) const { target = item.boolean(&value, key).value_or(target); }
};

namespace {

using Names = std::initializer_list<std::string_view>;

void set_condition(const Setting& setting) {
  RuleDefinition& rule = setting.rule;
  if (rule.sequence && setting.change == Change::kAppend) {
    setting.item.error(&setting.value,
                       "a sequence has no condition to append to; append an exception instead");
    return;
  }
  rule.sequence.reset();
  rule.steps.resize(1);
  setting.set_text(rule.steps.front());
}

void set_description(const Setting& setting) {
  if (setting.item.text(&setting.value, setting.key) == nullptr) return;
  std::string& text = setting.rule.description;
  text = setting.change == Change::kAppend ? text + ' ' + setting.value.text : setting.value.text;
}

void set_priority(const Setting& setting) {
  constexpr std::array<std::string_view, 8> kNames = {
      "EMERGENCY", "ALERT", "CRITICAL", "ERROR", "WARNING", "NOTICE", "INFORMATIONAL", "DEBUG"};
  if (const auto priority = parse_priority(setting.value.text)) {
    setting.rule.priority = *priority;
  } else {
    setting.item.choice(&setting.value, setting.key, kNames);
  }
}

void set_tags(const Setting& setting) {
  if (setting.change == Change::kReplace) setting.rule.tags.clear();
  for (const YamlNode* tag : setting.item.scalars(&setting.value, setting.key)) {
    setting.rule.tags.insert(tag->text);
  }
}

void set_action(const Setting& setting) {
  if (setting.item.choice(&setting.value, setting.key,
                          Names{"alert", "kill", "kill-session", "freeze"})) {
    setting.rule.action = parse_action(setting.value.text).value_or(Action::kAlert);
  }
}

void set_paths(const Setting& setting) {
  const auto index = setting.item.choice(&setting.value, setting.key, Names{"spelled", "both"});
  setting.rule.paths = index == 1U ? RulePaths::kBoth : RulePaths::kSpelled;
}

// `own_key` is the one that a sequence and a threshold do not share.
std::optional<WindowDefinition> read_window(const Setting& setting, std::string_view own_key) {
  Item& item = setting.item;
  if (item.mapping(&setting.value, fmt::format("'{}'", setting.key)) == nullptr) return {};
  item.check_keys(setting.value, Names{"by", "within", own_key}, Severity::kError);
  WindowDefinition window;
  const YamlNode* by = setting.value.find("by");
  window.by = by != nullptr && by->is_scalar() ? std::vector{by} : item.scalars(by, "by");
  if (const YamlNode* within = item.required_text(setting.value, "within")) {
    window.within_ns = parse_duration(within->text).value_or(0);
    if (window.within_ns == 0) item.error(within, "'within' must be a time like 500ms, 10s or 5m");
  }
  return window;
}

void set_sequence(const Setting& setting) {
  RuleDefinition& rule = setting.rule;
  rule.sequence = read_window(setting, "steps");
  if (!rule.sequence) return;
  const YamlNode* steps = setting.item.require(setting.value, "steps");
  rule.steps.clear();
  for (const YamlNode* step : setting.item.scalars(steps, "steps")) {
    if (setting.item.text(step, "steps") != nullptr) rule.steps.emplace_back(*step);
  }
  rule.sequence->count = rule.steps.size();
  if (steps != nullptr && steps->is_sequence() &&
      (steps->items.size() < 2 || steps->items.size() > kMaxSequenceSteps)) {
    setting.item.error(steps, fmt::format("a sequence takes 2 to {} steps", kMaxSequenceSteps));
  }
}

void set_threshold(const Setting& setting) {
  auto& threshold = setting.rule.threshold;
  threshold = read_window(setting, "count");
  if (!threshold) return;
  const YamlNode* count = setting.item.require(setting.value, "count");
  threshold->count = setting.item.number(count, "count", 1, kMaxThresholdCount).value_or(1);
}

RuleTest::Event read_event(Item& item, const YamlNode& node) {
  for (const auto& [key, value] : node.entries) {
    if (value->is_map()) item.error(value, "a field's value must be text, a number or a list");
    if (value->is_sequence()) item.scalars(value, key->text);
  }
  return {&node, item.number(node.find(kRepeatKey), kRepeatKey, 1, kMaxThresholdCount).value_or(1)};
}

void set_tests(const Setting& setting) {
  Item& item = setting.item;
  std::vector<RuleTest>& tests = setting.rule.tests;
  if (setting.change == Change::kReplace) tests.clear();
  for (const YamlNode* node : item.sequence(&setting.value, setting.key)) {
    if (item.mapping(node, "a test") == nullptr) continue;
    item.check_keys(*node, Names{"name", "match", "events"}, Severity::kError);
    const YamlNode* name = item.text(node->find("name"), "name");
    RuleTest test{
        .node = node,
        .name = name != nullptr ? name->text : fmt::format("test {}", tests.size() + 1),
        .should_match = item.boolean(item.require(*node, "match"), "match").value_or(false)};
    const YamlNode* events = item.require(*node, "events");
    for (const YamlNode* event : item.sequence(events, "events")) {
      if (item.mapping(event, "an event") != nullptr)
        test.events.push_back(read_event(item, *event));
    }
    if (events != nullptr && events->is_sequence() && events->items.empty()) {
      item.error(events, "a test needs at least one event");
    }
    tests.push_back(std::move(test));
  }
}

constexpr std::string_view kText = R"({"type": "string"})";
constexpr std::string_view kFlag = R"({"type": "boolean"})";

constexpr std::array<RuleKey, 16> kRuleKeys = {{
    {"condition", true, set_condition, kText, "When the rule matches."},
    {"sequence", false, set_sequence, R"({"$ref": "#/definitions/sequence"})",
     "Conditions that must match in order within a time, instead of one condition."},
    {"threshold", false, set_threshold, R"({"$ref": "#/definitions/threshold"})",
     "Fire only after this many matches within a time."},
    {"exceptions", true,
     [](const Setting& s) { read_exceptions(s.item, s.value, s.change, s.rule); },
     R"({"type": ["array", "null"], "items": {"$ref": "#/definitions/exception"}})",
     "Values of fields for which the rule does not match."},
    {"output", true, [](const Setting& s) { s.set_text(s.rule.output); }, kText,
     "The finding's message, with %field for a value."},
    {"desc", true, set_description, kText, "What the rule detects."},
    {"priority", false, set_priority,
     R"({"type": "string", "examples": ["EMERGENCY", "ALERT", "CRITICAL", "ERROR", "WARNING",
         "NOTICE", "INFORMATIONAL", "DEBUG"]})",
     "How severe a finding is, in any case."},
    {"tags", true, set_tags, R"({"$ref": "#/definitions/scalars"})", "Copied to each finding."},
    {"action", false, set_action, R"({"enum": ["alert", "kill", "kill-session", "freeze"]})",
     "What to do besides reporting."},
    {"paths", false, set_paths, R"({"enum": ["spelled", "both"]})",
     "With both, a rule that does not match is tried again with the resolved path."},
    {"tests", true, set_tests, R"({"type": "array", "items": {"$ref": "#/definitions/test"}})",
     "Events that must or must not fire the rule, for `saker rules test`."},
    {"enabled", false, [](const Setting& s) { s.set_flag(s.rule.is_enabled); }, kFlag,
     "A disabled rule is checked and tested, but does not run."},
    {"warn_evttypes", false, [](const Setting& s) { s.set_flag(s.rule.warns_of_event_types); },
     kFlag, "False silences the warnings about many or very frequent event types."},
    {"skip-if-unknown-filter", false, [](const Setting& s) { s.set_flag(s.rule.skips_if_unknown); },
     kFlag, "Drop the rule with a warning if it names an unknown field or event type."},
    {"capture", false, [](const Setting& s) { s.item.boolean(&s.value, s.key); }, kFlag,
     "No effect: the trail has every event."},
    {"capture_duration", false,
     [](const Setting& s) {
       s.item.number(&s.value, s.key, 0, std::numeric_limits<uint32_t>::max());
     },
     R"({"type": "integer", "minimum": 0})", "No effect: the trail has every event."},
}};

struct KeyNames {
  std::vector<std::string_view> all = {"rule", "source", "override", "append"};
  std::vector<std::string_view> replaceable;
  std::vector<std::string_view> appendable;

  KeyNames() {
    for (const RuleKey& key : kRuleKeys) {
      all.push_back(key.name);
      replaceable.push_back(key.name);
      if (key.is_appendable) appendable.push_back(key.name);
    }
  }
};

void apply(Item& item, std::string_view name, Change change, RuleDefinition& rule) {
  if (const YamlNode* value = item.node().find(name)) {
    std::ranges::find(kRuleKeys, name, &RuleKey::name)->set({item, name, *value, change, rule});
  }
}

void define_rule(Item& item, RuleDefinition& rule) {
  const YamlNode& node = item.node();
  if (const YamlNode* source = item.text(node.find("source"), "source")) {
    rule.source = source->text;
    if (!rule.has_known_source()) {
      item.report({Severity::kBlindness, "unknown-source", source,
                   fmt::format("the rule '{}' is skipped: Saker has no source '{}'",
                               rule.name->text, rule.source)});
    }
  }
  if (node.find("sequence") == nullptr) item.require(node, "condition");
  for (const std::string_view key : {"desc", "output", "priority"}) item.require(node, key);
  for (const RuleKey& key : kRuleKeys) apply(item, key.name, Change::kReplace, rule);
}

void override_rule(Item& item, const Overrides& overrides, RuleDefinition& rule) {
  const YamlNode& listed = *item.node().find("override");
  for (const auto& [key, change] : overrides.keys) {
    if (item.node().find(key->text) == nullptr) {
      item.error(key, fmt::format("'override' lists '{}', which this item lacks", key->text));
    }
    apply(item, key->text, change, rule);
  }
  for (const auto& [key, value] : item.node().entries) {
    if (std::ranges::find(kRuleKeys, key->text, &RuleKey::name) != kRuleKeys.end() &&
        listed.find(key->text) == nullptr) {
      item.error(key, fmt::format("'{}' is not listed under 'override'; add it there with 'append' "
                                  "or 'replace'",
                                  key->text));
    }
  }
}

bool has_any(const Item& item, Names keys) {
  return std::ranges::any_of(keys, [&](auto key) { return item.node().find(key) != nullptr; });
}

// The forms without `override` take few keys. Falco drops the others without a word.
void warn_of_ignored_keys(Item& item, Names taken) {
  for (const RuleKey& key : kRuleKeys) {
    const YamlNode* value = item.node().find(key.name);
    if (value == nullptr || std::ranges::find(taken, key.name) != taken.end()) continue;
    item.warn("ignored-key", value,
              fmt::format("'{}' is ignored here; to change it, use 'override'", key.name));
  }
}

void change_rule(Item& item, const Overrides& overrides, RuleDefinition& rule) {
  if (!overrides.keys.empty()) {
    override_rule(item, overrides, rule);
  } else if (overrides.has_append_flag) {
    if (!has_any(item, {"condition", "exceptions"})) {
      item.error(&item.node(), "an appended rule needs 'condition' or 'exceptions'");
    }
    apply(item, "condition", Change::kAppend, rule);
    apply(item, "exceptions", Change::kAppend, rule);
    warn_of_ignored_keys(item, {"condition", "exceptions"});
  } else if (!item.has_failed()) {
    item.warn("deprecated", item.node().find("enabled"),
              "'enabled' on its own is deprecated; add 'override: {enabled: replace}'");
    apply(item, "enabled", Change::kReplace, rule);
    warn_of_ignored_keys(item, {"enabled"});
  }
}

// Without `source`, a change keeps the earlier rule's, and a new definition has the default.
void check_source(Item& item, const RuleDefinition& earlier, bool is_change) {
  const YamlNode* source = item.node().find("source");
  const bool is_given = source != nullptr && !source->text.empty();
  if (is_given ? source->text != earlier.source : !is_change && !earlier.has_known_source()) {
    item.error(is_given ? source : &item.node(),
               fmt::format("the rule '{}' has the source '{}', which cannot change",
                           earlier.name->text, earlier.source));
  }
}

}  // namespace

std::span<const RuleKey> rule_keys() { return kRuleKeys; }

void read_rule(Item& item, Definitions& definitions) {
  static const KeyNames kNames;
  const YamlNode& node = item.node();
  item.check_keys(node, kNames.all, Severity::kWarning);
  const YamlNode* name = item.required_text(node, "rule");
  if (name == nullptr) return;
  const Overrides overrides = read_overrides(item, kNames.replaceable, kNames.appendable);
  const bool is_change = !overrides.keys.empty() || overrides.has_append_flag ||
                         item.has_failed() ||
                         (has_any(item, {"enabled"}) &&
                          !has_any(item, {"condition", "sequence", "output", "desc", "priority"}));
  if (has_any(item, {"condition"}) && has_any(item, {"sequence"})) {
    item.error(node.find("sequence"), "a rule has either 'condition' or 'sequence', not both");
  }

  RuleDefinition* rule = definitions.rules.find(name->text);
  if (rule != nullptr) check_source(item, *rule, is_change);
  if (!is_change) {
    rule = &definitions.rules.define(*name, definitions.items_read);
    define_rule(item, *rule);
  } else if (rule != nullptr) {
    rule->last_changed = definitions.items_read;
    change_rule(item, overrides, *rule);
  } else {
    item.error(name, fmt::format("there is no earlier rule '{}' to change{}", name->text,
                                 item.suggestion(name->text, definitions.rules)));
    return;
  }
  rule->is_broken |= item.has_failed();
}

}  // namespace saker::detect

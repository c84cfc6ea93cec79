#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "detect/source/mapped_text.h"
#include "event/finding.h"

// Lists, macros and rules as the files so far leave them. They point into those files.
namespace saker::detect {

struct Definition {
  const YamlNode* name = nullptr;
  size_t first_defined = 0;  // both count the items of all files
  size_t last_changed = 0;
  bool is_broken = false;  // an error in it has been reported
};

struct ListDefinition : Definition {
  std::vector<const YamlNode*> items;
};

struct MacroDefinition : Definition {
  MappedText condition;
};

struct Exception {
  const YamlNode* name = nullptr;
  const YamlNode* fields = nullptr;  // a scalar or a sequence
  const YamlNode* comps = nullptr;   // null for the defaults
  std::vector<const YamlNode*> values;
};

// What a sequence and a threshold share.
struct WindowDefinition {
  std::vector<const YamlNode*> by;
  int64_t within_ns = 0;
  size_t count = 0;  // of a threshold's events, or a sequence's steps
};

inline constexpr std::string_view kRepeatKey = "repeat";

struct RuleTest {
  struct Event {
    const YamlNode* node = nullptr;  // maps fields to values
    size_t repeats = 1;
  };

  const YamlNode* node = nullptr;
  std::string name;
  bool should_match = false;
  std::vector<Event> events;
};

enum class RulePaths : uint8_t { kDefault, kSpelled, kBoth };

struct RuleDefinition : Definition {
  std::string description;
  std::vector<MappedText> steps;  // just the condition, unless there is a sequence
  std::optional<WindowDefinition> sequence;
  std::optional<WindowDefinition> threshold;
  std::vector<Exception> exceptions;
  std::unordered_map<std::string_view, size_t> exception_places;  // by name
  MappedText output;
  Priority priority = Priority::kNotice;
  std::string source = "syscall";
  std::set<std::string> tags;
  Action action = Action::kAlert;
  RulePaths paths = RulePaths::kDefault;
  std::vector<RuleTest> tests;
  bool is_enabled = true;
  bool warns_of_event_types = true;
  bool skips_if_unknown = false;

  bool has_known_source() const { return source == "syscall"; }
};

// Definitions of one kind, in the order in which their names first appeared.
template <typename T>
class Catalogue {
 public:
  const std::deque<T>& all() const { return all_; }

  T* find(std::string_view name) const {
    const auto found = by_name_.find(name);
    return found == by_name_.end() ? nullptr : found->second;
  }

  // A fresh definition, in the place of any earlier one of that name.
  T& define(const YamlNode& name, size_t item_number) {
    T*& slot = by_name_[name.text];
    const size_t first_defined = slot != nullptr ? slot->first_defined : item_number;
    if (slot == nullptr) slot = &all_.emplace_back();
    *slot = T{};
    static_cast<Definition&>(*slot) = {&name, first_defined, item_number};
    return *slot;
  }

  std::vector<std::string_view> names() const {
    std::vector<std::string_view> names;
    names.reserve(all_.size());
    for (const T& definition : all_) names.emplace_back(definition.name->text);
    return names;
  }

 private:
  std::deque<T> all_;
  std::unordered_map<std::string_view, T*> by_name_;
};

struct Definitions {
  Catalogue<ListDefinition> lists;
  Catalogue<MacroDefinition> macros;
  Catalogue<RuleDefinition> rules;
  size_t items_read = 0;
};

}  // namespace saker::detect

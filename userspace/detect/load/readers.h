#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "detect/load/definitions.h"
#include "detect/load/item.h"

namespace saker::detect {

// The release of Falco's rule engine whose language Saker reads.
inline constexpr std::string_view kEngineVersion = "0.62.0";

// Applies every item of a file to the definitions.
void read_items(const YamlFile& file, Definitions& definitions, Diagnostics& diagnostics);

void read_rule(Item& item, Definitions& definitions);
void read_engine_version(Item& item);
void read_plugin_versions(Item& item);

struct Setting;

// A key of a rule that `override` can list.
struct RuleKey {
  std::string_view name;
  bool is_appendable;
  void (*set)(const Setting&);
  std::string_view schema;  // of its value, in JSON Schema
  std::string_view help;
};

std::span<const RuleKey> rule_keys();

enum class Change : uint8_t { kReplace, kAppend };

// How an item says that it changes an earlier one.
struct Overrides {
  struct Key {
    const YamlNode* name;
    Change change;
  };
  std::vector<Key> keys;
  bool has_append_flag = false;
};

Overrides read_overrides(Item& item, std::span<const std::string_view> replaceable,
                         std::span<const std::string_view> appendable);

void read_exceptions(Item& item, const YamlNode& value, Change change, RuleDefinition& rule);

// The condition in parentheses, with `and not (...)` for each exception.
MappedText with_exceptions(const MappedText& condition, const std::vector<Exception>& exceptions);

// Appends a list's item or an exception's value, in quotes if it needs them to stay whole.
void append_as_value(MappedText& text, const YamlNode& scalar);

}  // namespace saker::detect

#include "redact/settings.h"

#include <algorithm>
#include <array>

#include "detect/source/diagnostics.h"
#include "detect/source/yaml_tree.h"
#include "redact/built_ins.h"
#include "redact/scanner.h"
#include "sys/files.h"
#include "sys/nearest_word.h"

namespace saker {
namespace {

using detect::YamlNode;
using Text = std::string_view;

constexpr size_t kMaxFileBytes = size_t{1} << 20;
constexpr size_t kMaxPatterns = 256;
constexpr size_t kMaxNameBytes = 32;
constexpr Text kAll = "all";

Failure fault(detect::Origin origin, Text message) {
  const detect::Position at = detect::locate(origin);
  return fail("{}:{}: {}", at.file, at.line, message);
}

Result<> check_word(const YamlNode& node, Text what, const std::vector<Text>& known) {
  if (std::ranges::find(known, node.text) != known.end()) return {};
  std::string remedy = did_you_mean(node.text, known);
  if (remedy.empty()) {
    for (const Text word : known) remedy.append(remedy.empty() ? "; use one of " : ", ") += word;
  }
  return fault(&node, fmt::format("unknown {} '{}'{}", what, node.text, remedy));
}

Result<> check_mapping(const YamlNode& node, const std::vector<Text>& keys) {
  if (!node.is_map() && !node.is_null()) {
    return fault(&node, fmt::format("a mapping belongs here, with keys such as '{}'", keys[0]));
  }
  for (const YamlNode::Entry& entry : node.entries) SAKER_TRY(check_word(*entry.key, "key", keys));
  return {};
}

Result<std::vector<const YamlNode*>> list_at(const YamlNode& mapping, Text key) {
  const YamlNode* const list = mapping.find(key);
  if (list == nullptr) return {};
  if (list->is_sequence() || list->is_null()) return list->items;
  return fault(list, fmt::format("'{0}' takes a list; write {0}: [...]", key));
}

bool is_name(Text name) {
  return !name.empty() && name.size() <= kMaxNameBytes && name != redact::kPrivateKeyKind &&
         name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-_") == Text::npos;
}

Result<SecretPattern> read_pattern(const YamlNode& node, size_t& instructions) {
  SAKER_TRY(check_mapping(node, {"name", "regex"}));
  const YamlNode* const name = node.find("name");
  const YamlNode* const regex = node.find("regex");
  if (name == nullptr || regex == nullptr || !regex->is_scalar()) {
    return fault(&node, "a pattern needs a name and a regex; put the regex in single quotes");
  }
  if (!is_name(name->text)) {
    return fault(name, fmt::format("'{}' cannot name a pattern; use up to {} small letters, "
                                   "digits, - and _, such as acme-key",
                                   name->text, kMaxNameBytes));
  }
  if (const std::string why = redact::fault_of(regex->text, instructions); !why.empty()) {
    return fault(regex, fmt::format("cannot use the regex of '{}': {}", name->text, why));
  }
  return SecretPattern{name->text, regex->text};
}

Result<> read_patterns(const YamlNode& mapping, RedactionSettings& settings) {
  SAKER_LET(items, list_at(mapping, "patterns"));
  if (items.size() > kMaxPatterns) {
    return fault(items[kMaxPatterns],
                 fmt::format("there are more than {} patterns; join some with |", kMaxPatterns));
  }
  size_t instructions = 0;
  for (const YamlNode* item : items) {
    SAKER_LET(pattern, read_pattern(*item, instructions));
    settings.patterns.push_back(std::move(pattern));
  }
  return {};
}

Result<> read_disabled(const YamlNode& mapping, RedactionSettings& settings) {
  std::vector<Text> kinds = {kAll, redact::kEnvironmentKind, redact::kPrivateKeyKind};
  for (const redact::BuiltInPattern& pattern : redact::built_in_patterns()) {
    if (kinds.back() != pattern.kind) kinds.push_back(pattern.kind);
  }
  SAKER_LET(items, list_at(mapping, "disable"));
  for (const YamlNode* item : items) {
    SAKER_TRY(check_word(*item, "kind", kinds));
    settings.disabled.push_back(item->text);
  }
  return {};
}

Result<> read_variables(const YamlNode& mapping, Text key, std::vector<std::string>& names) {
  SAKER_LET(items, list_at(mapping, key));
  for (const YamlNode* item : items) {
    const Text name = item->text;
    if (name.empty() || name.find_first_of("= ") != Text::npos ||
        name.find('*') < name.size() - 1) {
      return fault(item, fmt::format("'{}' names no variable; give NAME, or START_*", name));
    }
    names.emplace_back(name);
  }
  return {};
}

bool names_variable(const std::vector<std::string>& entries, Text name) {
  return std::ranges::any_of(entries, [&](Text entry) {
    return entry.ends_with('*') ? name.starts_with(entry.substr(0, entry.size() - 1))
                                : name == entry;
  });
}

}  // namespace

bool RedactionSettings::disables(Text kind) const {
  return std::ranges::any_of(disabled, [&](Text entry) { return entry == kind || entry == kAll; });
}

bool RedactionSettings::keeps_variable(Text name) const {
  if (names_variable(environment_deny, name)) return false;
  return redact::is_harmless_variable(name) || names_variable(environment_allow, name) ||
         disables(redact::kEnvironmentKind);
}

Result<RedactionSettings> read_redaction_settings(const YamlNode& mapping) {
  RedactionSettings settings;
  SAKER_TRY(check_mapping(mapping, {"patterns", "environment", "disable"}));
  SAKER_TRY(read_patterns(mapping, settings));
  SAKER_TRY(read_disabled(mapping, settings));
  if (const YamlNode* const environment = mapping.find("environment")) {
    SAKER_TRY(check_mapping(*environment, {"allow", "deny"}));
    SAKER_TRY(read_variables(*environment, "allow", settings.environment_allow));
    SAKER_TRY(read_variables(*environment, "deny", settings.environment_deny));
  }
  return settings;
}

Result<RedactionSettings> load_redaction_settings(const std::string& path) {
  if (path.empty()) return {};
  SAKER_LET(bytes, read_file(path, kMaxFileBytes));
  detect::YamlFile file{.source = detect::decode_source(path, std::move(bytes))};
  detect::Diagnostics diagnostics;
  detect::parse_yaml(file, diagnostics);
  if (const detect::Problem* error = diagnostics.first_error()) {
    return fault(error->origin, error->message);
  }
  if (!diagnostics.problems().empty()) {  // the parser warns of nothing else
    const YamlNode* const key = diagnostics.problems().front().origin.node;
    return fault(key, fmt::format("the key '{}' is repeated; join the two", key->text));
  }
  std::erase_if(file.documents, [](const YamlNode* node) { return node->is_null(); });
  if (file.documents.empty()) return {};
  if (file.documents.size() == 1) return read_redaction_settings(*file.documents.front());
  return fault(file.documents[1], "a second document starts here; join the two");
}

}  // namespace saker

#include "detect/load/item.h"

#include <strings.h>

#include <array>
#include <charconv>

namespace saker::detect {

void Item::report(Problem problem) {
  has_failed_ |= problem.severity == Severity::kError;
  diagnostics_.add(std::move(problem));
}

void Item::error(Origin origin, std::string message) {
  report({Severity::kError, "invalid-item", origin, std::move(message)});
}

void Item::warn(std::string_view code, Origin origin, std::string message) {
  diagnostics_.warn(code, origin, std::move(message));
}

const YamlNode* Item::require(const YamlNode& map, std::string_view key) {
  const YamlNode* value = map.find(key);
  if (value == nullptr) error(&map, fmt::format("the key '{}' is missing", key));
  return value;
}

const YamlNode* Item::text(const YamlNode* value, std::string_view what) {
  if (value == nullptr || (value->is_scalar() && !value->text.empty())) return value;
  error(value, value->is_map() || value->is_sequence()
                   ? fmt::format("'{}' must be text; put it in quotes or after '>'", what)
                   : fmt::format("'{}' is empty", what));
  return nullptr;
}

const YamlNode* Item::required_text(const YamlNode& map, std::string_view key) {
  return text(require(map, key), key);
}

const YamlNode* Item::mapping(const YamlNode* value, std::string_view what) {
  if (value == nullptr || value->is_map()) return value;
  error(value, fmt::format("{} must be a mapping of keys to values", what));
  return nullptr;
}

std::span<const YamlNode* const> Item::sequence(const YamlNode* value, std::string_view what) {
  if (value == nullptr) return {};
  if (!value->is_sequence()) error(value, fmt::format("'{}' must be a list, like [a, b]", what));
  return value->items;
}

std::vector<const YamlNode*> Item::scalars(const YamlNode* value, std::string_view what) {
  std::vector<const YamlNode*> found;
  for (const YamlNode* element : sequence(value, what)) {
    if (element->is_scalar()) {
      found.push_back(element);
    } else {
      error(element, fmt::format("each element of '{}' must be text; put it in quotes", what));
    }
  }
  return found;
}

std::optional<bool> Item::boolean(const YamlNode* value, std::string_view what) {
  constexpr std::array kWords = {"false", "true", "no", "yes", "off", "on", "n", "y"};
  if (value == nullptr) return {};
  for (size_t i = 0; i < kWords.size(); ++i) {
    if (strcasecmp(value->text.c_str(), kWords[i]) == 0) return i % 2 == 1;
  }
  error(value, fmt::format("'{}' must be true or false", what));
  return {};
}

std::optional<size_t> Item::number(const YamlNode* value, std::string_view what, size_t min,
                                   size_t max) {
  if (value == nullptr) return {};
  size_t number = 0;
  const char* const end = value->text.data() + value->text.size();
  const auto [stop, status] = std::from_chars(value->text.data(), end, number);
  if (status == std::errc() && stop == end && number >= min && number <= max) return number;
  error(value, fmt::format("'{}' must be a whole number from {} to {}", what, min, max));
  return {};
}

std::optional<size_t> Item::choice(const YamlNode* value, std::string_view what,
                                   std::span<const std::string_view> choices) {
  if (value == nullptr) return {};
  const auto found = std::ranges::find(choices, value->text);
  if (found != choices.end()) return found - choices.begin();
  std::string all;
  for (const std::string_view name : choices) all.append(all.empty() ? "" : ", ").append(name);
  error(value, fmt::format("'{}' must be one of {}, not '{}'{}", what, all, value->text,
                           did_you_mean(value->text, choices)));
  return {};
}

void Item::check_keys(const YamlNode& map, std::span<const std::string_view> known,
                      Severity severity) {
  for (const auto& [key, value] : map.entries) {
    if (std::ranges::find(known, key->text) != known.end()) continue;
    // A slip for a real key, such as `action`, probably changes what a run does.
    const std::string hint = did_you_mean(key->text, known);
    const bool is_ignored = severity != Severity::kError;
    report({is_ignored && !hint.empty() ? Severity::kBlindness : severity, "unknown-key", key,
            fmt::format("unknown key '{}'{}{}", key->text, is_ignored ? " is ignored" : "", hint)});
  }
}

}  // namespace saker::detect

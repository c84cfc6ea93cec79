#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "detect/source/diagnostics.h"
#include "sys/nearest_word.h"

namespace saker::detect {

// Reads the values of one top-level item, reporting those of the wrong shape. Each reader takes a
// value that may be null, because it is absent or was refused, and then gives nothing.
class Item {
 public:
  Item(const YamlNode& node, Diagnostics& diagnostics) : node_(node), diagnostics_(diagnostics) {}

  const YamlNode& node() const { return node_; }
  bool has_failed() const { return has_failed_; }

  void error(Origin origin, std::string message);
  void report(Problem problem);
  void warn(std::string_view code, Origin origin, std::string message);

  const YamlNode* require(const YamlNode& map, std::string_view key);
  const YamlNode* text(const YamlNode* value, std::string_view what);  // a scalar, not empty
  const YamlNode* required_text(const YamlNode& map, std::string_view key);
  const YamlNode* mapping(const YamlNode* value, std::string_view what);
  std::span<const YamlNode* const> sequence(const YamlNode* value, std::string_view what);
  std::vector<const YamlNode*> scalars(const YamlNode* value, std::string_view what);
  std::optional<bool> boolean(const YamlNode* value, std::string_view what);
  std::optional<size_t> number(const YamlNode* value, std::string_view what, size_t min,
                               size_t max);
  // The index of the choice.
  std::optional<size_t> choice(const YamlNode* value, std::string_view what,
                               std::span<const std::string_view> choices);

  // Falco only warns of an unknown key. In Saker's own mappings it is an error.
  void check_keys(const YamlNode& map, std::span<const std::string_view> known, Severity severity);

  // Suggests one of the names that `catalogue` holds.
  std::string suggestion(std::string_view name, const auto& catalogue) const {
    return diagnostics_.wants_suggestion() ? did_you_mean(name, catalogue.names()) : "";
  }

 private:
  const YamlNode& node_;
  Diagnostics& diagnostics_;
  bool has_failed_ = false;
};

}  // namespace saker::detect

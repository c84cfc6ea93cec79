#include <array>

#include "detect/load/readers.h"
#include "sys/nearest_word.h"

namespace saker::detect {
namespace {

// Finds the list or macro that an item appends to, or defines a new one. `key` holds its content.
template <typename T>
T* open_definition(Item& item, std::string_view kind, std::string_view key, Catalogue<T>& catalogue,
                   size_t item_number) {
  item.check_keys(item.node(), std::to_array<std::string_view>({kind, key, "append", "override"}),
                  Severity::kWarning);
  const Overrides overrides = read_overrides(item, {&key, 1}, {&key, 1});
  const YamlNode* name = item.required_text(item.node(), kind);
  if (name == nullptr) return nullptr;
  if (!overrides.has_append_flag &&
      (overrides.keys.empty() || overrides.keys.front().change == Change::kReplace)) {
    return &catalogue.define(*name, item_number);
  }
  T* earlier = catalogue.find(name->text);
  if (earlier == nullptr) {
    item.error(name, fmt::format("there is no earlier {} '{}' to append to{}", kind, name->text,
                                 item.suggestion(name->text, catalogue)));
  } else {
    earlier->last_changed = item_number;
  }
  return earlier;
}

void read_list(Item& item, Definitions& definitions) {
  auto* list = open_definition(item, "list", "items", definitions.lists, definitions.items_read);
  const auto items = item.scalars(item.require(item.node(), "items"), "items");
  if (list == nullptr) return;
  list->items.insert(list->items.end(), items.begin(), items.end());
  if (list->name->text.find_first_of("()\"'=, \t\n") != std::string::npos) {
    item.warn("invalid-name", list->name,
              "no condition can name this list; leave out blanks, quotes, commas, '=' and "
              "parentheses");
  }
}

bool is_macro_name(std::string_view name) {
  const auto is_word = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; };
  return std::isalpha(static_cast<unsigned char>(name[0])) != 0 &&
         std::ranges::all_of(name, is_word);
}

void read_macro(Item& item, Definitions& definitions) {
  auto* macro =
      open_definition(item, "macro", "condition", definitions.macros, definitions.items_read);
  const YamlNode* condition = item.required_text(item.node(), "condition");
  if (macro == nullptr) return;
  if (!is_macro_name(macro->name->text)) {
    item.warn("invalid-name", macro->name,
              "no condition can name this macro; use a letter, then letters, digits and '_'");
  }
  macro->is_broken |= condition == nullptr;
  if (condition == nullptr) return;
  if (!macro->condition.empty()) macro->condition.append_glue(" ");
  macro->condition.append(*condition);
}

void read_item(Item& item, Definitions& definitions) {
  constexpr std::array<std::string_view, 5> kKinds = {
      "required_engine_version", "required_plugin_versions", "list", "macro", "rule"};
  const YamlNode& node = item.node();
  ++definitions.items_read;
  if (node.find("required_engine_version") != nullptr) {
    read_engine_version(item);
  } else if (node.find("required_plugin_versions") != nullptr) {
    read_plugin_versions(item);
  } else if (node.find("list") != nullptr) {
    read_list(item, definitions);
  } else if (node.find("macro") != nullptr) {
    read_macro(item, definitions);
  } else if (node.find("rule") != nullptr) {
    read_rule(item, definitions);
  } else {
    const std::string first = node.entries.empty() ? "" : node.entries.front().key->text;
    item.report({Severity::kBlindness, "unknown-item", &node,
                 "this item is not a rule, a macro or a list, and is ignored" +
                     did_you_mean(first, kKinds)});
  }
}

}  // namespace

Overrides read_overrides(Item& item, std::span<const std::string_view> replaceable,
                         std::span<const std::string_view> appendable) {
  constexpr std::array<std::string_view, 2> kChanges = {"replace", "append"};
  const YamlNode* flag = item.node().find("append");
  Overrides overrides{.has_append_flag = item.boolean(flag, "append").value_or(false)};
  if (overrides.has_append_flag) {
    item.warn("deprecated", flag, "'append: true' is deprecated; use 'override'");
  }
  const YamlNode* map = item.node().find("override");
  if (map == nullptr || map->is_null() || item.mapping(map, "'override'") == nullptr) {
    return overrides;
  }
  for (const auto& [key, value] : map->entries) {
    const auto change = static_cast<Change>(item.choice(value, key->text, kChanges).value_or(0));
    if (std::ranges::find(replaceable, key->text) == replaceable.end()) {
      item.error(key, fmt::format("'{}' cannot be overridden{}", key->text,
                                  did_you_mean(key->text, replaceable)));
    } else if (change == Change::kAppend &&
               std::ranges::find(appendable, key->text) == appendable.end()) {
      item.error(value, fmt::format("'{}' cannot be appended to; use 'replace'", key->text));
    } else {
      overrides.keys.push_back({key, change});
    }
  }
  if (overrides.has_append_flag && !overrides.keys.empty()) {
    item.error(flag, "'append: true' cannot go with 'override'; remove it");
  }
  return overrides;
}

void read_items(const YamlFile& file, Definitions& definitions, Diagnostics& diagnostics) {
  for (const YamlNode* document : file.documents) {
    if (!document->is_null() && !document->is_sequence()) {
      diagnostics.error("invalid-item", document,
                        "a rule file must be a list of items, each starting like '- rule: NAME'");
    }
    for (const YamlNode* node : document->items) {
      Item item(*node, diagnostics);
      if (!node->is_null() && item.mapping(node, "an item") != nullptr)
        read_item(item, definitions);
    }
  }
}

}  // namespace saker::detect

#include "detect/load/expander.h"

#include <limits>

#include "detect/limits.h"
#include "detect/load/readers.h"
#include "detect/syntax/parser.h"
#include "sys/nearest_word.h"

namespace saker::detect {
namespace {

constexpr std::string_view kBlanks = " \t\n\r";

bool bounds_name(char c) {
  return c == ' ' || c == '(' || c == ')' || c == ',' || c == '=' || c == '\n' || c == '\t' ||
         c == '\r';
}

// The next run of bytes at or after `at` that could be a list's name; empty at the end.
std::string_view next_word(std::string_view text, size_t& at) {
  while (at < text.size() && bounds_name(text[at])) ++at;
  const size_t start = at;
  while (at < text.size() && !bounds_name(text[at])) ++at;
  return text.substr(start, at - start);
}

}  // namespace

std::optional<Condition> Expander::expand(const MappedText& text) {
  std::optional<Condition> tree = parse(text);
  if (tree && !link(*tree, std::numeric_limits<size_t>::max(), 0)) tree.reset();
  return tree;
}

std::optional<Condition> Expander::parse(const MappedText& text) {
  const std::optional<MappedText> whole = with_lists(text);
  if (!whole) return {};
  Checked<Condition> tree = parse_condition(*whole);
  if (tree) return std::move(*tree);
  if (tree.error().origin.node == nullptr) tree.error().origin = text.origin(0);
  diagnostics_.add(tree.error());
  return {};
}

const Expander::Macro& Expander::resolve(const MacroDefinition& definition, size_t depth) {
  const auto [slot, is_new] = macros_.try_emplace(&definition);
  Macro& macro = slot->second;
  if (!is_new || definition.is_broken) return macro;
  macro.body = parse(definition.condition);
  if (!macro.body) return macro;
  macro.is_open = true;
  macro.extent = link(*macro.body, definition.last_changed + 1, depth);
  macro.is_open = false;
  return macro;
}

std::optional<Expander::Extent> Expander::link_macro(Condition& reference, size_t visible_below,
                                                     size_t depth) {
  const std::string& name = reference.macro;
  const auto refuse = [&](const std::string& message) {
    diagnostics_.error("unknown-macro", reference.origin, message);
    return std::nullopt;
  };
  if (diagnostics_.is_full()) return {};
  const MacroDefinition* definition = definitions_.macros.find(name);
  if (definition == nullptr) {
    const std::string hint =
        diagnostics_.wants_suggestion() ? did_you_mean(name, definitions_.macros.names()) : "";
    return refuse(fmt::format("unknown macro '{}'{}", name, hint));
  }
  used_.insert(definition);
  if (definition->first_defined >= visible_below) {
    return refuse(fmt::format("the macro '{}' is defined later than this one; move it up", name));
  }
  const Macro& macro = resolve(*definition, depth);
  if (macro.is_open) return refuse(fmt::format("the macro '{}' refers to itself", name));
  if (macro.extent) reference.body = &*macro.body;
  return macro.extent;
}

std::optional<Expander::Extent> Expander::link(Condition& condition, size_t visible_below,
                                               size_t depth) {
  Extent extent{.comparisons = condition.comparison ? 1U : 0U};
  bool is_valid = true;
  const auto include = [&](const std::optional<Extent>& part) {
    is_valid &= part.has_value();
    extent.comparisons += part ? part->comparisons : 0;
    extent.depth = std::max(extent.depth, part ? part->depth + 1 : 0);
  };
  if (depth <= kMaxConditionDepth) {
    if (condition.kind == ConditionKind::kMacro) {
      include(link_macro(condition, visible_below, depth + 1));
    }
    for (Condition& child : condition.children) include(link(child, visible_below, depth + 1));
  }
  if (!is_valid) return {};
  if (depth + extent.depth <= kMaxConditionDepth && extent.comparisons <= kMaxComparisons) {
    return extent;
  }
  diagnostics_.error("limit", condition.origin,
                     fmt::format("with its macros written out, this passes the limit of {} "
                                 "comparisons or {} levels; use lists, or split the rule",
                                 kMaxComparisons, kMaxConditionDepth));
  return {};
}

bool Expander::spend(size_t bytes, Origin origin) {
  if (expanded_bytes_ > kMaxExpandedBytes) return false;
  expanded_bytes_ += bytes;
  if (expanded_bytes_ <= kMaxExpandedBytes) return true;
  diagnostics_.error("limit", origin,
                     fmt::format("with their lists written out, the conditions pass the limit of "
                                 "{} MiB; name a long list in one macro and use that",
                                 kMaxExpandedBytes / kMebibyte));
  return false;
}

// Inside a list, a name that leads back to that list is an ordinary item.
const Expander::List& Expander::flatten(const ListDefinition& definition, size_t depth) {
  const auto [slot, is_new] = lists_.try_emplace(&definition);
  List& list = slot->second;
  if (!is_new) return list;
  list.is_open = true;
  for (const YamlNode* item : definition.items) {
    const ListDefinition* named = definitions_.lists.find(item->text);
    const List* inner =
        named != nullptr && depth < kMaxListDepth ? &flatten(*named, depth + 1) : nullptr;
    const bool is_nested = inner != nullptr && !inner->is_open;
    list.items += is_nested ? inner->items : 1;
    if (is_nested && (!inner->is_valid || !spend(inner->text.text().size(), item))) {
      list.is_valid = false;
    } else if (list.items > kMaxListItems || (named != nullptr && inner == nullptr)) {
      list.is_valid = false;
      diagnostics_.error(
          "limit", item,
          fmt::format("the list '{}' passes the limit of {} items or {} levels; split it",
                      definition.name->text, kMaxListItems, kMaxListDepth));
    }
    if (!list.is_valid) break;
    if (is_nested && inner->items == 0) continue;
    if (!list.text.empty()) list.text.append_glue(", ");
    if (is_nested) {
      list.text.append(inner->text);
    } else {
      append_as_value(list.text, *item);
    }
  }
  list.is_open = false;
  return list;
}

std::optional<MappedText> Expander::with_lists(const MappedText& text) {
  const std::string_view source = text.text();
  if (!spend(source.size(), text.origin(0))) return {};
  MappedText whole;
  size_t copied = 0;
  for (size_t at = 0; at < source.size();) {
    const std::string_view word = next_word(source, at);
    const ListDefinition* definition = definitions_.lists.find(word);
    if (definition == nullptr) continue;
    const size_t start = at - word.size();
    used_.insert(definition);
    const List& list = flatten(*definition, 0);
    if (!list.is_valid || !spend(list.text.text().size(), text.origin(start))) return {};

    const size_t last = source.substr(0, start).find_last_not_of(kBlanks);
    size_t end = last + 1;
    at = std::min(source.find_first_not_of(kBlanks, at), source.size());
    if (list.text.empty()) {  // one neighbouring comma goes with it
      if (end > copied && source[last] == ',') {
        --end;
      } else if (at < source.size() && source[at] == ',') {
        ++at;
      }
    }
    whole.append(text, copied, end);
    whole.append_glue(" ");
    whole.append(list.text);
    whole.append_glue(" ");
    copied = at;
  }
  whole.append(text, copied);
  return whole;
}

void Expander::mark_used(const MappedText& text) {
  for (size_t at = 0; at < text.text().size();) {
    const std::string_view word = next_word(text.text(), at);
    used_.insert(definitions_.lists.find(word));
    used_.insert(definitions_.macros.find(word));
  }
}

void Expander::warn_of_unused() {
  for (const ListDefinition& list : definitions_.lists.all()) {
    for (const YamlNode* item : list.items) {
      if (const auto* inner = definitions_.lists.find(item->text)) used_.insert(inner);
    }
  }
  const auto warn = [&](const auto& catalogue, std::string_view code, std::string_view kind) {
    for (const Definition& definition : catalogue.all()) {
      if (used_.contains(&definition)) continue;
      diagnostics_.warn(code, definition.name,
                        fmt::format("the {} '{}' is never used", kind, definition.name->text));
    }
  };
  warn(definitions_.macros, "unused-macro", "macro");
  warn(definitions_.lists, "unused-list", "list");
}

}  // namespace saker::detect

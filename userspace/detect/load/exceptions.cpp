#include <sstream>

#include "detect/compile/operand.h"
#include "detect/load/readers.h"
#include "sys/nearest_word.h"

namespace saker::detect {
namespace {

enum class CompKind : uint8_t { kUnknown, kTakesValue, kTakesList };

CompKind kind_of_comp(const std::string& comp) {
  std::string name;
  std::string quantifier;
  std::string more;
  std::istringstream(comp) >> name >> quantifier >> more;
  const auto* found = std::ranges::find(kOperatorNames, name == "==" ? "=" : name);
  if (found == kOperatorNames.end() || !more.empty() ||
      std::ranges::find(kQuantifierNames, quantifier) == kQuantifierNames.end()) {
    return CompKind::kUnknown;
  }
  const auto op = static_cast<Operator>(found - kOperatorNames.begin());
  if (!quantifier.empty()) return takes_quantifier(op) ? CompKind::kTakesList : CompKind::kUnknown;
  return takes_list(op) ? CompKind::kTakesList : CompKind::kTakesValue;
}

void check_field(Item& item, const YamlNode& field, const RuleDefinition& rule) {
  if (item.text(&field, "fields") == nullptr || !rule.has_known_source()) return;
  OperandTable scratch;
  const auto operand = scratch.compile(field);
  if (!operand) item.report(operand.error());
}

void check_shape(Item& item, const Exception& exception, const RuleDefinition& rule) {
  const YamlNode* comps = exception.comps;
  if (!exception.fields->is_sequence()) {
    check_field(item, *exception.fields, rule);
    if (comps != nullptr && kind_of_comp(comps->text) != CompKind::kTakesList) {
      item.error(comps,
                 "with a single field, 'comps' must be in, pmatch, intersects or an operator like "
                 "'startswith anyof'");
    }
    return;
  }
  for (const YamlNode* field : exception.fields->items) check_field(item, *field, rule);
  if (comps == nullptr) return;
  if (comps->items.size() != exception.fields->items.size()) {
    item.error(comps, "'comps' must be a list as long as 'fields'");
  }
  for (const YamlNode* comp : comps->items) {
    if (kind_of_comp(comp->text) != CompKind::kUnknown) continue;
    item.error(comp, fmt::format("'{}' is not an operator{}", comp->text,
                                 did_you_mean(comp->text, kOperatorNames)));
  }
}

void check_value(Item& item, const Exception& exception, const YamlNode& value) {
  if (!exception.fields->is_sequence()) {
    item.text(&value, "values");
  } else if (value.items.size() != exception.fields->items.size()) {
    item.error(&value, fmt::format("each of these values must be a list as long as 'fields' ({})",
                                   exception.fields->items.size()));
  } else {
    for (const YamlNode* part : value.items) {
      if (!part->is_sequence()) item.text(part, "values");
      for (const YamlNode* element : part->items) item.text(element, "values");
    }
  }
}

// Reads an exception without its values. `earlier` is the one that it appends to.
bool read_head(Item& item, const YamlNode& node, const Exception* earlier, Exception& exception,
               const RuleDefinition& rule) {
  const auto given = [&](std::string_view key) {
    const YamlNode* value = node.find(key);
    return value != nullptr && !value->is_null() ? value : nullptr;
  };
  exception.fields = given("fields");
  exception.comps = given("comps");
  if (earlier != nullptr) {
    if (exception.fields == nullptr && exception.comps == nullptr) return true;
    item.error(&node, fmt::format("the exception '{}' exists, so only 'values' can be appended",
                                  exception.name->text));
    return false;
  }
  if (exception.fields == nullptr) {
    item.error(&node, fmt::format("the new exception '{}' needs 'fields'", exception.name->text));
    return false;
  }
  check_shape(item, exception, rule);
  return true;
}

void append_values(MappedText& text, std::span<const YamlNode* const> values) {
  text.append_glue("(");
  for (const YamlNode* const& value : values) {
    if (&value != values.data()) text.append_glue(", ");
    append_as_value(text, *value);
  }
  text.append_glue(")");
}

void append_field_and_comp(MappedText& text, const YamlNode& field, const YamlNode* comp,
                           std::string_view default_comp) {
  text.append(field);
  text.append_glue(" ");
  if (comp != nullptr) {
    text.append(*comp);
  } else {
    text.append_glue(default_comp);
  }
  text.append_glue(" ");
}

void append_tuple(MappedText& text, const Exception& exception, const YamlNode& tuple) {
  for (size_t i = 0; i < tuple.items.size(); ++i) {
    const YamlNode* comp = exception.comps != nullptr ? exception.comps->items[i] : nullptr;
    const YamlNode& value = *tuple.items[i];
    if (i > 0) text.append_glue(" and ");
    append_field_and_comp(text, *exception.fields->items[i], comp, "=");
    if (value.is_sequence()) {
      append_values(text, value.items);
    } else if (comp != nullptr && kind_of_comp(comp->text) == CompKind::kTakesList) {
      const bool is_bare = !value.text.starts_with('(');
      text.append_glue(is_bare ? "(" : "");
      text.append(value);
      text.append_glue(is_bare ? ")" : "");
    } else {
      append_as_value(text, value);
    }
  }
}

}  // namespace

void read_exceptions(Item& item, const YamlNode& value, Change change, RuleDefinition& rule) {
  constexpr std::array<std::string_view, 4> kKeys = {"name", "fields", "comps", "values"};
  auto& places = rule.exception_places;
  if (change == Change::kReplace) {
    rule.exceptions.clear();
    places.clear();
  }
  if (value.is_null()) return;
  for (const YamlNode* node : item.sequence(&value, "exceptions")) {
    if (item.mapping(node, "an exception") == nullptr) continue;
    item.check_keys(*node, kKeys, Severity::kWarning);
    Exception fresh{.name = item.required_text(*node, "name")};
    if (fresh.name == nullptr) continue;
    const auto place = places.find(fresh.name->text);
    const bool appends = change == Change::kAppend && place != places.end();
    Exception* target = appends ? &rule.exceptions[place->second] : nullptr;
    if (!read_head(item, *node, target, fresh, rule)) continue;

    const auto values = item.sequence(node->find("values"), "values");
    if (!appends) {
      if (change == Change::kAppend && values.empty()) {
        item.error(node, fmt::format("the new exception '{}' needs 'values'", fresh.name->text));
      }
      if (!places.emplace(fresh.name->text, rule.exceptions.size()).second) {
        item.warn("duplicate-exception", fresh.name, "the rule has another exception of this name");
      }
      target = &rule.exceptions.emplace_back(fresh);
    }
    for (const YamlNode* added : values) {
      if (rule.has_known_source()) check_value(item, *target, *added);
      target->values.push_back(added);
    }
  }
}

void append_as_value(MappedText& text, const YamlNode& scalar) {
  const std::string& value = scalar.text;
  const bool needs_quotes =
      value.find(' ') != std::string::npos && !value.starts_with('"') && !value.starts_with('\'');
  if (needs_quotes) text.append_glue("\"");
  text.append(scalar);
  if (needs_quotes) text.append_glue("\"");
}

MappedText with_exceptions(const MappedText& condition, const std::vector<Exception>& exceptions) {
  MappedText text;
  text.append_glue("(");
  text.append(condition);
  text.append_glue(")");
  for (const Exception& exception : exceptions) {
    if (exception.values.empty()) continue;
    text.append_glue(" and not (");
    if (exception.fields->is_sequence()) {
      for (const YamlNode* const& tuple : exception.values) {
        if (&tuple != exception.values.data()) text.append_glue(" or ");
        append_tuple(text, exception, *tuple);
      }
    } else {
      append_field_and_comp(text, *exception.fields, exception.comps, "in");
      append_values(text, exception.values);
    }
    text.append_glue(")");
  }
  return text;
}

}  // namespace saker::detect

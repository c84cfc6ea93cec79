#include "detect/authoring/reports.h"
#include "sys/json_object.h"

namespace saker::detect {
namespace {

using Row = std::vector<std::string>;

// The last column is left as long as it is.
std::string table(const std::vector<Row>& rows) {
  std::vector<size_t> widths(rows.front().size());
  for (const Row& row : rows) {
    for (size_t i = 0; i + 1 < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size() + 2);
  }
  std::string text;
  for (const Row& row : rows) {
    for (size_t i = 0; i < row.size(); ++i) text += fmt::format("{:{}}", row[i], widths[i]);
    text.erase(text.find_last_not_of(' ') + 1) += '\n';
  }
  return text;
}

std::string_view trimmed(std::string_view text) {
  return text.substr(0, text.find_last_not_of(" \n") + 1);
}

std::string_view kind_of(const RuleDefinition& rule) {
  if (rule.sequence) return "sequence";
  return rule.threshold ? "threshold" : "condition";
}

std::string to_json(const CompiledRule& rule) {
  const RuleDefinition& definition = *rule.definition;
  const Position at = locate(definition.name);
  return JsonObject()
      .text("rule", rule.name())
      .text("desc", trimmed(definition.description))
      .text("priority", name_of(definition.priority))
      .flag("enabled", definition.is_enabled)
      .text("action", name_of(definition.action))
      .text("kind", kind_of(definition))
      .texts("tags", definition.tags)
      .texts("event_types", names_of(rule.named_types))
      .number("tests", definition.tests.size())
      .text("file", at.file)
      .number("line", at.line)
      .str();
}

std::string_view name_of(ArgumentUse use) {
  constexpr std::array<std::string_view, 6> kNames = {
      "none", "optional index", "index", "optional key", "key", "key or index"};
  return kNames[static_cast<size_t>(use)];
}

std::string usage_of(const Field& field) {
  constexpr std::array<std::string_view, 6> kSuffixes = {"",       "[N]?",  "[N]",
                                                         "[KEY]?", "[KEY]", ".NAME"};
  return std::string(field.name).append(kSuffixes[static_cast<size_t>(field.argument)]);
}

}  // namespace

std::string rule_listing(const Rulebook& book, ReportForm form) {
  std::string lines;
  std::vector<Row> rows = {{"RULE", "PRIORITY", "ACTION", "TESTS", "TAGS"}};
  for (const CompiledRule& rule : book.rules) {
    if (form == ReportForm::kJson) {
      lines += to_json(rule) + '\n';
      continue;
    }
    const RuleDefinition& definition = *rule.definition;
    std::string tags;
    for (const std::string& tag : definition.tags) tags.append(tags.empty() ? "" : " ").append(tag);
    rows.push_back({for_terminal(rule.name()), std::string(name_of(definition.priority)),
                    std::string(definition.is_enabled ? name_of(definition.action) : "disabled"),
                    std::to_string(definition.tests.size()), for_terminal(tags)});
  }
  return form == ReportForm::kJson ? lines : table(rows);
}

std::string field_listing(ReportForm form) {
  std::string lines;
  std::vector<Row> rows = {{"FIELD", "TYPE", "MEANING"}};
  for (const Field& field : all_fields()) {
    const bool is_list = field.shape == FieldShape::kList;
    const bool is_filled = field.read != nullptr;
    lines += JsonObject()
                 .text("name", field.name)
                 .text("type", name_of(field.type))
                 .flag("list", is_list)
                 .text("argument", name_of(field.argument))
                 .flag("filled", is_filled)
                 .text("help", field.help)
                 .str() +
             '\n';
    rows.push_back({usage_of(field),
                    fmt::format("{}{}", name_of(field.type), is_list ? " list" : ""),
                    fmt::format("{}{}", is_filled ? "" : "Never filled. ", field.help)});
  }
  return form == ReportForm::kJson ? lines : table(rows);
}

}  // namespace saker::detect

#pragma once

#include <deque>
#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "detect/syntax/parser.h"
#include "event/field.h"

namespace saker::detect {

// What a value depends on. Each changes at least as often as those before it.
enum class Dependence : uint8_t { kTask, kEvent, kPathForm };

// A term with its type. Equal terms are one operand, so an event computes each once.
struct Operand {
  size_t id = 0;  // its place in the table
  TermKind kind = TermKind::kField;
  std::string spelling;
  FieldType type = FieldType::kText;
  FieldShape shape = FieldShape::kSingle;
  Dependence dependence = Dependence::kTask;

  FieldRef field;
  std::string literal;
  Transformer transformer{};
  std::optional<char> option;  // the one that getopt(...)[x] picks
  std::vector<const Operand*> children;

  bool is_field(std::string_view name) const {
    return kind == TermKind::kField && field.field->name == name;
  }
  bool is_text() const { return type == FieldType::kText || type == FieldType::kBytes; }

  // Calls `visit` with each operand in this one that is a field.
  void for_each_field(const auto& visit) const {
    if (kind == TermKind::kField) visit(*this);
    for (const Operand* child : children) child->for_each_field(visit);
  }
};

inline constexpr std::string_view kUnknownField = "unknown-field";

class OperandTable {
 public:
  Checked<const Operand*> compile(const Term& term);
  Checked<const Operand*> compile(const YamlNode& scalar);
  const Operand* intern(FieldRef field);
  size_t size() const { return operands_.size(); }
  bool has(std::string_view spelling) const { return by_spelling_.contains(spelling); }
  const Operand* find(std::string_view spelling) const {
    return has(spelling) ? by_spelling_.at(spelling) : nullptr;
  }

 private:
  const Operand* intern(Operand operand);

  std::deque<Operand> operands_;
  std::unordered_map<std::string_view, const Operand*> by_spelling_;
  size_t unknown_fields_ = 0;
};

std::string_view name_of(FieldType type);

// As a condition would spell it: in quotes if it needs them.
std::string spelled(std::string_view literal);

}  // namespace saker::detect

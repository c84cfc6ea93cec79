#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "detect/source/mapped_text.h"

// A condition as it was written, before names and types are looked at.
namespace saker::detect {

enum class Operator : uint8_t {
  kExists,
  kLessOrEqual,
  kLess,
  kGreaterOrEqual,
  kGreater,
  kEqual,
  kNotEqual,
  kGlob,
  kIglob,
  kContains,
  kIcontains,
  kBcontains,
  kStartswith,
  kBstartswith,
  kEndswith,
  kRegex,
  kIntersects,
  kIn,
  kPmatch,
};

inline constexpr std::array<std::string_view, 19> kOperatorNames = {
    "exists",   "<=",    "<",          ">=",        ">",         "=",          "!=",
    "glob",     "iglob", "contains",   "icontains", "bcontains", "startswith", "bstartswith",
    "endswith", "regex", "intersects", "in",        "pmatch"};

constexpr std::string_view name_of(Operator op) { return kOperatorNames[static_cast<size_t>(op)]; }
constexpr bool is_ordering(Operator op) {
  return op >= Operator::kLessOrEqual && op <= Operator::kGreater;
}
constexpr bool takes_quantifier(Operator op) {
  return op >= Operator::kEqual && op <= Operator::kRegex;
}
constexpr bool takes_list(Operator op) { return op >= Operator::kIntersects; }
constexpr bool is_membership(Operator op) {
  return op == Operator::kEqual || op == Operator::kIn || op == Operator::kIntersects;
}

enum class Quantifier : uint8_t { kNone, kAnyOf, kAllOf, kOneOf };

inline constexpr std::array<std::string_view, 4> kQuantifierNames = {"", "anyof", "allof", "oneof"};

enum class Transformer : uint8_t {
  kTolower,
  kToupper,
  kB64,
  kBasename,
  kLen,
  kJoin,
  kConcat,
  kGetopt,
};

inline constexpr std::array<std::string_view, 8> kTransformerNames = {
    "tolower", "toupper", "b64", "basename", "len", "join", "concat", "getopt"};

enum class TermKind : uint8_t { kField, kLiteral, kList, kCall };

// What yields a value: a field, a transformer, or an argument of one.
struct Term {
  TermKind kind = TermKind::kField;
  std::string text;  // the field's name, or the literal
  Transformer transformer{};
  std::optional<std::string> argument;  // in brackets
  std::vector<Term> children;
  Origin origin;
};

struct Literal {
  std::string text;
  Origin origin;
};

struct Comparison {
  Term left;
  Operator op = Operator::kExists;
  Quantifier quantifier = Quantifier::kNone;
  Origin operator_origin;
  std::vector<Literal> literals;
  std::optional<Term> right;  // instead of literals
};

enum class ConditionKind : uint8_t { kAnd, kOr, kNot, kMacro, kComparison };

struct Condition {
  ConditionKind kind = ConditionKind::kComparison;
  Origin origin;
  std::vector<Condition> children;
  std::string macro;
  const Condition* body = nullptr;  // of the macro, once it is looked up
  std::optional<Comparison> comparison;
};

}  // namespace saker::detect

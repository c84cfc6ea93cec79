#include "detect/syntax/parser.h"

#include "detect/limits.h"
#include "detect/syntax/scanner.h"
#include "sys/nearest_word.h"

namespace saker::detect {
namespace {

constexpr std::string_view kEndsBareValue = "()\"'=,";
constexpr std::array<std::string_view, 2> kConnectives = {"and", "or"};

bool is_field_name(std::string_view name) { return name.find('.') != std::string_view::npos; }

class Parser {
 public:
  Parser(const MappedText& text, size_t offset) : in_(text, offset) {}

  Condition whole_condition() {
    Condition condition = chain(ConditionKind::kOr);
    if (!in_.rest().empty()) fail_after_condition("'and' or 'or'");
    return condition;
  }

  Term term() {
    Term result{.origin = in_.origin()};
    const std::string_view name = in_.peek_name();
    if (const auto transformer = take_transformer()) {
      result.kind = TermKind::kCall;
      result.transformer = *transformer;
      result.children = arguments();
    } else if (is_field_name(name)) {
      result.text = in_.take_name();
    } else {
      in_.fail_expecting("a field or a transformer", did_you_mean(name, kTransformerNames));
    }
    if (in_.take("[")) {
      result.argument = in_.take_quoted();
      if (!result.argument) {
        result.argument = in_.take_until("[]\"'");
        if (result.argument->empty()) in_.fail_expecting("an index or a key");
      }
      if (!in_.take("]")) in_.fail_expecting("']'");
    }
    return result;
  }

  const Scanner& scanner() const { return in_; }

  template <typename T>
  Checked<T> checked(T value) const {
    if (in_.failure()) return tl::unexpected(*in_.failure());
    return value;
  }

 private:
  Condition chain(ConditionKind kind) {
    const bool is_or = kind == ConditionKind::kOr;
    in_.skip_blanks();
    Condition result{.kind = kind, .origin = in_.origin()};
    do {
      result.children.push_back(is_or ? chain(ConditionKind::kAnd) : negation());
      in_.skip_blanks();
    } while (in_.take_keyword(is_or ? "or" : "and"));
    if (result.children.size() == 1) return std::move(result.children.front());
    return result;
  }

  Condition negation() {
    in_.skip_blanks();
    Condition result{.kind = ConditionKind::kNot, .origin = in_.origin()};
    bool is_negated = false;
    for (; in_.take_keyword("not"); in_.skip_blanks()) is_negated = !is_negated;
    if (!is_negated) return primary();
    result.children.push_back(primary());
    return result;
  }

  Condition primary() {
    if (in_.take("(")) {
      if (!enter()) return {};
      Condition inner = chain(ConditionKind::kOr);
      if (!in_.take(")")) fail_after_condition("'and', 'or' or ')'");
      --depth_;
      return inner;
    }
    Condition result{.origin = in_.origin()};
    const std::string_view name = in_.peek_name();
    if (name.empty() || name == "and" || name == "or") {
      in_.fail_expecting("a field, a macro or '('");
    } else if (is_field_name(name) || in_.rest().substr(name.size()).starts_with('(')) {
      result.comparison = comparison();
    } else {
      result.kind = ConditionKind::kMacro;
      result.macro = in_.take_name();
    }
    return result;
  }

  void fail_after_condition(std::string_view expected) {
    std::string word(in_.peek_name());
    for (char& c : word) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
    in_.fail_expecting(expected, word == "and" || word == "or" ? "; write it in lower case"
                                                               : did_you_mean(word, kConnectives));
  }

  bool enter() {
    if (++depth_ <= kMaxNesting) return true;
    in_.fail(fmt::format("parentheses nest deeper than the limit of {}; use macros", kMaxNesting));
    return false;
  }

  Comparison comparison() {
    Comparison result{.left = term()};
    in_.skip_blanks();
    result.operator_origin = in_.origin();
    result.op = take_operator();
    if (result.op == Operator::kExists) return result;

    const bool has_blank = in_.skip_blanks();
    if (takes_quantifier(result.op) && has_blank) result.quantifier = take_quantifier();
    if (result.quantifier == Quantifier::kNone) result.right = right_term();
    if (result.right) return result;

    if (takes_list(result.op) || result.quantifier != Quantifier::kNone) {
      result.literals = literal_list();
    } else if (is_ordering(result.op)) {
      const Origin origin = in_.origin();
      result.literals.push_back({std::string(in_.take_number()), origin});
      if (result.literals.back().text.empty()) in_.fail_expecting("a number or val(FIELD)");
    } else {
      result.literals.push_back(literal());
    }
    return result;
  }

  Operator take_operator() {
    if (in_.take("==")) return Operator::kEqual;
    const std::string_view word = in_.peek_name();
    for (size_t i = 0; i < kOperatorNames.size(); ++i) {
      if ((word.empty() || word == kOperatorNames[i]) && in_.take(kOperatorNames[i])) {
        return static_cast<Operator>(i);
      }
    }
    in_.fail_expecting("an operator", word == "not" ? "; put 'not' before the field"
                                                    : did_you_mean(word, kOperatorNames));
    return Operator::kExists;
  }

  // With no list after it, the same word is an ordinary value.
  Quantifier take_quantifier() {
    const size_t start = in_.offset();
    for (size_t i = 1; i < kQuantifierNames.size(); ++i) {
      if (!in_.take_keyword(kQuantifierNames[i])) continue;
      in_.skip_blanks();
      const std::string_view next = in_.peek_name();
      if (in_.rest().starts_with('(') ||
          (!next.empty() && next != "and" && next != "or" && next != "not")) {
        return static_cast<Quantifier>(i);
      }
      in_.rewind(start);
    }
    return Quantifier::kNone;
  }

  std::optional<Transformer> peek_transformer() const {
    const std::string_view name = in_.peek_name();
    const auto* found = std::ranges::find(kTransformerNames, name);
    if (found == kTransformerNames.end() || !in_.rest().substr(name.size()).starts_with('(')) {
      return {};
    }
    return static_cast<Transformer>(found - kTransformerNames.begin());
  }

  std::optional<Transformer> take_transformer() {
    const auto transformer = peek_transformer();
    if (transformer) in_.take_name();
    return transformer;
  }

  std::optional<Term> right_term() {
    if (peek_transformer()) return term();
    if (!in_.take("val(")) return {};
    in_.skip_blanks();
    if (!is_field_name(in_.peek_name())) in_.fail_expecting("a field");
    Term field = term();
    in_.skip_blanks();
    if (!in_.take(")")) in_.fail_expecting("')'");
    return field;
  }

  // Reads "(a, b)" or "()", from the opening parenthesis.
  template <typename T>
  std::vector<T> parenthesised(T (Parser::*element)()) {
    std::vector<T> elements;
    in_.take("(");
    in_.skip_blanks();
    if (in_.take(")") || !enter()) return elements;
    do {
      in_.skip_blanks();
      elements.push_back((this->*element)());
      in_.skip_blanks();
    } while (in_.take(","));
    if (!in_.take(")")) in_.fail_expecting("',' or ')'");
    --depth_;
    return elements;
  }

  std::vector<Term> arguments() { return parenthesised(&Parser::argument); }

  Term argument() {
    Term result{.kind = TermKind::kLiteral, .origin = in_.origin()};
    if (auto quoted = in_.take_quoted()) {
      result.text = std::move(*quoted);
    } else if (in_.rest().starts_with('(')) {
      result.kind = TermKind::kList;
      result.children = arguments();
    } else {
      result.text = in_.take_number();
      if (result.text.empty()) return term();
    }
    return result;
  }

  std::vector<Literal> literal_list() {
    if (in_.rest().starts_with('(')) return parenthesised(&Parser::literal);
    const Origin origin = in_.origin();
    if (in_.peek_name().empty() || is_field_name(in_.peek_name())) {
      in_.fail_expecting("a list in parentheses");
    }
    return {{std::string(in_.take_name()), origin}};
  }

  Literal literal() {
    const Origin origin = in_.origin();
    if (auto quoted = in_.take_quoted()) return {std::move(*quoted), origin};
    const std::string_view bare = in_.take_until(kEndsBareValue);
    if (bare.empty()) in_.fail_expecting("a value");
    return {std::string(bare), origin};
  }

  Scanner in_;
  size_t depth_ = 0;
};

}  // namespace

Checked<Condition> parse_condition(const MappedText& text) {
  Parser parser(text, 0);
  return parser.checked(parser.whole_condition());
}

Checked<Term> parse_term(const MappedText& text, size_t& offset) {
  Parser parser(text, offset);
  Checked<Term> term = parser.checked(parser.term());
  offset = parser.scanner().offset();
  return term;
}

Checked<Term> parse_term(const YamlNode& scalar) {
  size_t offset = std::min(scalar.text.find_first_not_of(' '), scalar.text.size());
  Checked<Term> term = parse_term(MappedText(scalar), offset);
  if (term && scalar.text.find_first_not_of(" \n", offset) != std::string::npos) {
    return refuse("syntax", {&scalar, offset}, "expected only a field or a transformer here");
  }
  return term;
}

}  // namespace saker::detect

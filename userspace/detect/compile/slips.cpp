#include "detect/compile/slips.h"

namespace saker::detect {
namespace {

bool is_field_name(std::string_view text) {
  return text.find('.') != std::string_view::npos &&
         std::ranges::find(all_fields(), text, &Field::name) != all_fields().end();
}

// What a word processor makes of quotes and spaces.
bool looks_pasted(const Literal& literal) {
  const std::string& text = literal.text;
  return text.starts_with("\u2018") || text.starts_with("\u201C") ||
         text.find("\u00A0") != std::string::npos;
}

// The first value that is longer than the kernel lets a process name be.
const Literal* too_long_a_name(const Operand& left, const Comparison& written) {
  constexpr size_t kMaxNameBytes = 15;
  if (!(left.is_field("proc.name") || left.is_field("proc.pname") || left.is_field("proc.aname")) ||
      !(is_membership(written.op) || written.op == Operator::kNotEqual)) {
    return nullptr;
  }
  const auto found = std::ranges::find_if(
      written.literals, [](const Literal& literal) { return literal.text.size() > kMaxNameBytes; });
  return found == written.literals.end() ? nullptr : &*found;
}

// The first value with a capital, where the field has none and the operator minds that.
const Literal* needless_capital(const Operand& left, const Comparison& written) {
  constexpr std::array<std::string_view, 4> kLowerCase = {"proc.exe_sha256", "dns.name",
                                                          "fd.domain", "fd.domains"};
  const bool is_lower_case = left.spelling.starts_with("tolower(") ||
                             std::ranges::find(kLowerCase, left.spelling) != kLowerCase.end();
  using enum Operator;
  const Operator op = written.op;
  if (!is_lower_case || !(is_membership(op) || op == kNotEqual || op == kContains ||
                          op == kStartswith || op == kEndswith)) {
    return nullptr;
  }
  const auto found = std::ranges::find_if(written.literals, [](const Literal& literal) {
    return std::ranges::any_of(literal.text, [](char c) { return c >= 'A' && c <= 'Z'; });
  });
  return found == written.literals.end() ? nullptr : &*found;
}

// The first call that is named as the kernel names it, and reported without the "64".
const Literal* renamed_call(const Operand& left, const Comparison& written) {
  if (!left.is_field("evt.type")) return nullptr;
  const auto found = std::ranges::find_if(written.literals, [](const Literal& literal) {
    return literal.text == "pread64" || literal.text == "pwrite64" || literal.text == "prlimit64";
  });
  return found == written.literals.end() ? nullptr : &*found;
}

}  // namespace

bool consults_first_only(const Predicate& predicate) {
  return predicate.left->is_field("fd.net") && predicate.op == Operator::kIn &&
         predicate.constants.size() > 1;
}

void warn_of_slips(const Predicate& predicate, const Comparison& written,
                   std::vector<Problem>& problems) {
  const Operand& left = *predicate.left;
  const auto warn = [&](std::string_view code, Origin origin, std::string message) {
    problems.push_back({Severity::kWarning, code, origin, std::move(message)});
  };
  warn_of_unfilled(left, written.left.origin, Severity::kBlindness, problems);
  if (written.right) {
    warn_of_unfilled(*predicate.right, written.right->origin, Severity::kBlindness, problems);
  }
  if (left.is_field("evt.dir")) {
    warn("deprecated", written.left.origin, "evt.dir is deprecated: '<' always holds, '>' never");
  }
  if (consults_first_only(predicate)) {
    warn("suspect-comparison", written.operator_origin,
         "as in Falco, 'fd.net in' consults only its first value; use 'fd.net = anyof (...)'");
  }
  if (is_ordering(predicate.op) && left.is_text()) {
    warn("suspect-comparison", written.operator_origin,
         left.spelling + " is text, so this compares letters and not numbers");
  }
  if (const Literal* name = too_long_a_name(left, written)) {
    warn("suspect-comparison", name->origin,
         fmt::format("no process has this name, as the kernel cuts names; write '{:.15}'",
                     name->text));
  }
  if (const Literal* value = needless_capital(left, written)) {
    warn("suspect-comparison", value->origin,
         left.spelling + " never has a capital letter; write this value in lower case");
  }
  if (const Literal* call = renamed_call(left, written)) {
    warn("suspect-comparison", call->origin,
         fmt::format("no event has this type; write '{}'",
                     call->text.substr(0, call->text.size() - 2)));
  }
  if (const auto pasted = std::ranges::find_if(written.literals, looks_pasted);
      pasted != written.literals.end()) {
    warn("suspect-comparison", pasted->origin,
         "a curly quote or a no-break space is part of this value; type a plain one");
  }
  if (written.literals.size() == 1 && is_field_name(written.literals[0].text)) {
    warn("suspect-comparison", written.literals[0].origin,
         fmt::format("'{0}' is plain text here; for the field, write val({0})",
                     written.literals[0].text));
  }
}

void warn_of_unfilled(const Operand& operand, Origin origin, Severity severity,
                      std::vector<Problem>& problems) {
  operand.for_each_field([&](const Operand& part) {
    if (part.field.field->read != nullptr) return;
    problems.push_back({severity, "never-filled", origin,
                        fmt::format("Saker never fills the field {}, so it is always missing",
                                    part.field.field->name)});
  });
}

}  // namespace saker::detect

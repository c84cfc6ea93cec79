#include "detect/compile/operand.h"

#include "detect/limits.h"
#include "event/arena_text.h"

namespace saker::detect {
namespace {

// Fields that only the process tree and the session decide. Leaving one out costs only time.
constexpr std::string_view kTaskFields =
    "proc.name proc.exe proc.exepath proc.args proc.argv proc.cmdline proc.exeline proc.env "
    "proc.cwd proc.tty proc.pid proc.vpid proc.ppid proc.pvpid proc.pname proc.pexe proc.pexepath "
    "proc.pcmdline proc.aname proc.aexe proc.aexepath proc.aargs proc.acmdline proc.aenv "
    "proc.sname proc.vpgid.name proc.vpgid.exe proc.vpgid.exepath proc.code_written "
    "proc.exe_sha256 proc.is_exe_writable proc.is_exe_upper_layer proc.is_exe_lower_layer "
    "proc.is_exe_from_memfd thread.cap_effective thread.cap_permitted user.name user.uid "
    "user.homedir user.loginuid group.gid group.name session.id session.name session.label "
    "session.isolation session.is_first_process session.workspace";

// A header changes only at a session_update, which ends the run of calls that share a task's
// values.
bool is_of_container(std::string_view name) {
  return (name.starts_with("container.") || name.starts_with("k8s.")) &&
         name != "container.duration";
}

Dependence dependence_of(const Field& field) {
  if (field.follows_path_form) return Dependence::kPathForm;
  if (is_of_container(field.name)) return Dependence::kTask;
  for (std::string_view names = kTaskFields; !names.empty();) {
    if (take_until(names, ' ') == field.name) return Dependence::kTask;
  }
  return Dependence::kEvent;
}

bool is_one_text(const Operand* operand) {
  return operand->is_text() && operand->shape == FieldShape::kSingle;
}

bool is_text_list(const Operand* operand) {
  return operand->is_text() && operand->shape == FieldShape::kList;
}

// Gives a call its type. Returns what the transformer takes, if the arguments are not that.
std::string_view type_call(Operand& call) {
  const std::vector<const Operand*>& in = call.children;
  const bool is_one_field = in.size() == 1 && in[0]->kind != TermKind::kLiteral;
  switch (call.transformer) {
    case Transformer::kTolower:
    case Transformer::kToupper:
    case Transformer::kB64:
    case Transformer::kBasename:
      if (!is_one_field || !(in[0]->is_text() || in[0]->type == FieldType::kDynamic)) {
        return "one text field";
      }
      call.type = in[0]->type == FieldType::kBytes ? FieldType::kBytes : FieldType::kText;
      call.shape = in[0]->shape;
      return {};
    case Transformer::kLen:
      if (!is_one_field || !(in[0]->is_text() || in[0]->type == FieldType::kDynamic ||
                             in[0]->shape == FieldShape::kList)) {
        return "one text or list field";
      }
      call.type = FieldType::kInteger;
      call.shape = in[0]->shape == FieldShape::kList ? FieldShape::kSingle : in[0]->shape;
      return {};
    case Transformer::kJoin:
      return in.size() == 2 && is_one_text(in[0]) && in[1]->shape == FieldShape::kList
                 ? ""
                 : "a separator and a list";
    case Transformer::kConcat:
      return in.size() >= 2 && std::ranges::all_of(in, is_one_text) ? "" : "two or more texts";
    case Transformer::kGetopt:
      call.shape = call.option ? FieldShape::kSingle : FieldShape::kList;
      return in.size() == 2 && is_text_list(in[0]) && is_one_text(in[1])
                 ? ""
                 : "a list of arguments and an option string";
  }
  return {};
}

std::string spelled_children(const Operand& operand) {
  std::string text = "(";
  for (const Operand* child : operand.children) {
    text.append(text.size() > 1 ? "," : "").append(child->spelling);
  }
  return text + ')';
}

std::string quoted(std::string_view literal) {
  std::string text = "\"";
  for (const char c : literal) {
    if (c == '"' || c == '\\') text += '\\';
    text += c;
  }
  return text + '"';
}

}  // namespace

std::string_view name_of(FieldType type) {
  switch (type) {
    case FieldType::kBool:
      return "boolean";
    case FieldType::kInteger:
      return "integer";
    case FieldType::kText:
      return "text";
    case FieldType::kBytes:
      return "bytes";
    case FieldType::kAddress:
      return "address";
    case FieldType::kNetwork:
      return "network";
    case FieldType::kDynamic:
      return "integer or text";
  }
  return {};
}

std::string spelled(std::string_view literal) {
  const bool is_bare =
      !literal.empty() && literal.find_first_of("()\"'=,\\ \t\b\r\n") == std::string_view::npos;
  return is_bare ? std::string(literal) : quoted(literal);
}

const Operand* OperandTable::intern(Operand operand) {
  if (const auto known = by_spelling_.find(operand.spelling); known != by_spelling_.end()) {
    return known->second;
  }
  operand.id = operands_.size();
  const Operand& kept = operands_.emplace_back(std::move(operand));
  by_spelling_.emplace(kept.spelling, &kept);
  return &kept;
}

const Operand* OperandTable::intern(FieldRef field) {
  return intern(Operand{.spelling = field.spelling,
                        .type = field.field->type,
                        .shape = field.shape,
                        .dependence = dependence_of(*field.field),
                        .field = std::move(field)});
}

Checked<const Operand*> OperandTable::compile(const YamlNode& scalar) {
  return parse_term(scalar).and_then([this](const Term& term) { return compile(term); });
}

Checked<const Operand*> OperandTable::compile(const Term& term) {
  const std::string brackets = term.argument ? '[' + *term.argument + ']' : "";
  if (term.kind == TermKind::kLiteral) {
    return intern(Operand{.kind = term.kind, .spelling = quoted(term.text), .literal = term.text});
  }
  if (term.kind == TermKind::kField) {
    const std::string spelling = term.text + brackets;
    if (const auto known = by_spelling_.find(spelling); known != by_spelling_.end()) {
      return known->second;
    }
    std::optional<FieldRef> field = parse_field_prefix(spelling);
    if (!field || field->spelling != spelling) {
      return refuse(kUnknownField, term.origin,
                    ++unknown_fields_ <= kMaxSuggestions
                        ? parse_field(spelling).error().message
                        : fmt::format("unknown field '{}'", spelling));
    }
    return intern(std::move(*field));
  }

  Operand operand{.kind = term.kind, .transformer = term.transformer};
  for (const Term& child : term.children) {
    const auto compiled = compile(child);
    if (!compiled) return compiled;
    operand.children.push_back(*compiled);
    operand.dependence = std::max(operand.dependence, (*compiled)->dependence);
  }
  operand.spelling = spelled_children(operand);
  if (term.kind == TermKind::kList) {
    if (!std::ranges::all_of(operand.children, is_one_text)) {
      return refuse("type", term.origin, "each element of this list must be one text");
    }
    operand.shape = FieldShape::kList;
    return intern(std::move(operand));
  }

  const std::string_view name = kTransformerNames[static_cast<size_t>(term.transformer)];
  if (term.argument) {
    if (term.transformer != Transformer::kGetopt || term.argument->size() != 1) {
      return refuse("type", term.origin,
                    "only getopt(...) takes brackets, with one letter in them");
    }
    operand.option = term.argument->front();
  }
  if (const std::string_view wanted = type_call(operand); !wanted.empty()) {
    return refuse("type", term.origin, fmt::format("{}() takes {}", name, wanted));
  }
  operand.spelling = std::string(name) + operand.spelling + brackets;
  return intern(std::move(operand));
}

}  // namespace saker::detect

#include "detect/compile/predicate_table.h"

#include <absl/strings/ascii.h>
#include <netdb.h>
#include <netinet/in.h>
#include <re2/re2.h>

#include <charconv>

#include "detect/compile/slips.h"
#include "detect/limits.h"
#include "sys/nearest_word.h"

namespace saker::detect {
namespace {

// Falco's own events, and calls of other architectures or under other names. Rules may name them,
// and Saker never reports them.
constexpr std::string_view kForeignEventTypes =
    " _llseek _newselect asyncevent bdflush container cpu_hotplug drop fcntl64 fstat64 fstatat64 "
    "fstatfs64 getegid32 geteuid32 getgid32 getresgid32 getresuid32 getuid32 groupadded "
    "groupdeleted idle infra ipc k8s listns llseek lstat64 mesos mmap2 multiplexer nice "
    "notification oldfstat oldlstat oldolduname oldstat olduname page_fault pciconfig_iobase "
    "pciconfig_read pciconfig_write pluginevent pread64 prlimit64 pwrite64 readdir recv "
    "riscv_flush_icache riscv_hwprobe rseq_slice_yield rtas s390_guarded_storage "
    "s390_pci_mmio_read s390_pci_mmio_write s390_runtime_instr s390_sthyi scapevent send "
    "sendfile64 setgid32 setresgid32 setresuid32 setuid32 sgetmask sigaction signal signaldeliver "
    "sigpending sigprocmask sigreturn sigsuspend socketcall spu_create spu_run ssetmask stat64 "
    "statfs64 stime subpage_prot swapcontext switch switch_endian sync_file_range2 "
    "sys_debug_setcontext syscall timerfd tracer ugetrlimit uprobe uretprobe useradded "
    "userdeleted vm86 waitpid ";

bool accepts(const Operand& left, Operator op) {
  using enum Operator;
  if (op == kExists || op == kIn || op == kIntersects) return true;
  if (left.shape == FieldShape::kList) return false;
  if (op == kEqual || op == kNotEqual) return true;
  switch (left.type) {
    case FieldType::kBool:
    case FieldType::kAddress:
    case FieldType::kNetwork:
      return false;
    case FieldType::kInteger:
      return is_ordering(op);
    case FieldType::kText:
      return op != kBcontains && op != kBstartswith;
    case FieldType::kBytes:
    case FieldType::kDynamic:
      return true;
  }
  return false;
}

// Numbers above the signed range wrap, as the fields' own values do.
std::optional<int64_t> parse_integer(std::string_view text) {
  const bool is_negative = text.starts_with('-');
  if (is_negative || text.starts_with('+')) text.remove_prefix(1);
  const bool is_hex = text.starts_with("0x") || text.starts_with("0X");
  if (is_hex) text.remove_prefix(2);
  uint64_t number = 0;
  const auto [end, status] = std::from_chars(text.begin(), text.end(), number, is_hex ? 16 : 10);
  if (status != std::errc() || end != text.end()) return {};
  return static_cast<int64_t>(is_negative ? 0 - number : number);
}

std::optional<int64_t> parse_service(const std::string& name) {
  const servent* service = getservbyname(name.c_str(), nullptr);  // NOLINT(concurrency-mt-unsafe)
  if (service == nullptr) return {};
  return ntohs(static_cast<uint16_t>(service->s_port));
}

std::optional<std::string> parse_hex(std::string_view text) {
  std::string bytes;
  for (; text.size() >= 2; text.remove_prefix(2)) {
    unsigned char byte = 0;
    if (std::from_chars(text.data(), text.data() + 2, byte, 16).ptr != text.data() + 2) return {};
    bytes += static_cast<char>(byte);
  }
  if (!text.empty()) return {};
  return bytes;
}

Checked<Constant> regex_constant(const Literal& literal, size_t& instructions) {
  constexpr size_t kMaxPatternBytes = 4 * kMaxRegexInstructions;
  re2::RE2::Options options(re2::RE2::POSIX);
  options.set_log_errors(false);
  options.set_max_mem(kMebibyte);
  std::shared_ptr<const re2::RE2> regex;
  if (literal.text.size() <= kMaxPatternBytes && instructions <= kMaxRegexInstructionsInAll) {
    regex = std::make_shared<re2::RE2>(literal.text, options);
    if (!regex->ok() && regex->error_code() != re2::RE2::ErrorPatternTooLarge) {
      return refuse("type", literal.origin, "invalid POSIX regular expression: " + regex->error());
    }
  }
  const size_t size = regex && regex->ok() ? regex->ProgramSize() : 10 * kMaxRegexInstructions;
  instructions += size;
  if (size > kMaxRegexInstructions || instructions > kMaxRegexInstructionsInAll) {
    return refuse("limit", literal.origin,
                  fmt::format("this passes the limit of {} instructions for a regular expression, "
                              "or {} for all; use fewer counted repeats",
                              kMaxRegexInstructions, kMaxRegexInstructionsInAll));
  }
  return Constant{.text = literal.text, .regex = std::move(regex)};
}

Checked<Constant> text_constant(const Literal& literal, Operator op) {
  if (op == Operator::kBcontains || op == Operator::kBstartswith) {
    if (auto bytes = parse_hex(literal.text)) return Constant{.text = std::move(*bytes)};
    return refuse("type", literal.origin,
                  fmt::format("'{}' takes pairs of hexadecimal digits", name_of(op)));
  }
  const bool is_glob = op == Operator::kGlob || op == Operator::kIglob || op == Operator::kPmatch;
  if (is_glob && literal.text.size() > kMaxGlobBytes) {
    return refuse(
        "limit", literal.origin,
        fmt::format("the pattern is longer than the limit of {} bytes; shorten it", kMaxGlobBytes));
  }
  return Constant{.text = literal.text};
}

// Falco resolves the name in a rule, so neither its case nor a last dot matters.
void spell_as_looked_up(std::string& name, Operator op) {
  absl::AsciiStrToLower(&name);
  if ((is_membership(op) || op == Operator::kNotEqual) && name.ends_with('.')) name.pop_back();
}

Checked<Constant> typed_constant(const Literal& literal, const Operand& left, Operator op) {
  Checked<Constant> constant = text_constant(literal, op);
  if (!constant) return constant;
  if (left.kind == TermKind::kField && left.shape == FieldShape::kNames) {
    spell_as_looked_up(constant->text, op);
  }
  std::string_view wanted;
  switch (left.type) {
    case FieldType::kBool:
      if (literal.text == "true" || literal.text == "false") {
        constant->integer = literal.text == "true" ? 1 : 0;
      }
      wanted = "true or false";
      break;
    case FieldType::kInteger:
      constant->integer = parse_integer(literal.text);
      if (!constant->integer && left.spelling.ends_with("port")) {
        constant->integer = parse_service(literal.text);
      }
      wanted = "a whole number";
      break;
    case FieldType::kAddress:
    case FieldType::kNetwork:
      constant->network = IpNetwork::parse(literal.text);
      wanted = "an IP address or range";
      break;
    case FieldType::kDynamic:
      constant->integer = parse_integer(literal.text);
      break;
    case FieldType::kText:
    case FieldType::kBytes:
      break;
  }
  if (wanted.empty() || constant->integer || constant->network) return constant;
  return refuse("type", literal.origin,
                fmt::format("{} takes {}, not '{}'", left.spelling, wanted, literal.text));
}

std::optional<Problem> check_event_type(const Literal& literal, size_t& unknown_types) {
  if (find_event_type(literal.text) ||
      (literal.text.find(' ') == std::string::npos &&
       kForeignEventTypes.find(' ' + literal.text + ' ') != std::string_view::npos)) {
    return {};
  }
  std::vector<std::string_view> names;
  if (++unknown_types <= kMaxSuggestions) names = names_of(~EventTypeSet());
  return Problem{
      Severity::kError, kUnknownEventType, literal.origin,
      fmt::format("unknown event type '{}'{}", literal.text, did_you_mean(literal.text, names))};
}

// Why the left side cannot be compared with another field, if it cannot.
std::string right_side_fault(const Operand& left, Operator op, const Operand& right) {
  if (op == Operator::kRegex || op == Operator::kPmatch) {
    return fmt::format("'{}' cannot take a field on its right", name_of(op));
  }
  for (const Operand* side : {&left, &right}) {
    if (side->type == FieldType::kNetwork ||
        (side->shape != FieldShape::kSingle && side->shape != FieldShape::kList)) {
      return fmt::format("{} cannot be compared with another field", side->spelling);
    }
  }
  if (right.shape == FieldShape::kList && !takes_list(op)) {
    return fmt::format("{} is a list; use 'in' or 'intersects'", right.spelling);
  }
  if (left.type == right.type || (left.is_text() && right.is_text()) ||
      left.type == FieldType::kDynamic || right.type == FieldType::kDynamic) {
    return {};
  }
  return fmt::format("{} ({}) cannot be compared with {} ({})", left.spelling, name_of(left.type),
                     right.spelling, name_of(right.type));
}

std::optional<EventTypeSet> types_that_decide(const Predicate& predicate) {
  const Operand& left = *predicate.left;
  if (predicate.right != nullptr) return {};
  EventTypeSet types;
  if (predicate.constants.empty() && predicate.op != Operator::kExists) return types;
  if (left.is_field("evt.type")) {
    for (const EventTypeInfo& info : all_event_types()) {
      types[index_of(info.type)] = predicate.holds(info.name);
    }
    return types;
  }
  if (left.is_field("evt.dir")) return predicate.holds(std::string_view("<")) ? ~types : types;
  if (left.is_field("evt.num") && predicate.op == Operator::kEqual &&
      predicate.constants.size() == 1 && predicate.constants[0].integer == 0) {
    return types;
  }
  return {};
}

// Fills in the operands, or says why they do not fit the operator.
std::optional<Problem> compile_sides(const Comparison& comparison, OperandTable& operands,
                                     Predicate& predicate) {
  const auto left = operands.compile(comparison.left);
  if (!left) return left.error();
  predicate.left = *left;
  if (!accepts(**left, comparison.op)) {
    return Problem{Severity::kError, "type", comparison.operator_origin,
                   (*left)->shape == FieldShape::kList
                       ? (*left)->spelling + " is a list; use 'in', 'intersects' or 'exists'"
                       : fmt::format("'{}' does not apply to {} ({})", name_of(comparison.op),
                                     (*left)->spelling, name_of((*left)->type))};
  }
  if (!comparison.right) return {};
  const auto right = operands.compile(*comparison.right);
  if (!right) return right.error();
  predicate.right = *right;
  std::string fault = right_side_fault(**left, comparison.op, **right);
  if (fault.empty()) return {};
  return Problem{Severity::kError, "type", comparison.right->origin, std::move(fault)};
}

}  // namespace

const Predicate* PredicateTable::compile(const Comparison& comparison, OperandTable& operands,
                                         std::vector<Problem>& problems) {
  Predicate predicate{.op = comparison.op, .quantifier = comparison.quantifier};
  if (auto problem = compile_sides(comparison, operands, predicate)) {
    problems.push_back(std::move(*problem));
    return nullptr;
  }
  const size_t known_problems = problems.size();
  const bool names_types = predicate.left->is_field("evt.type") &&
                           (is_membership(predicate.op) || predicate.op == Operator::kNotEqual);
  for (const Literal& literal : comparison.literals) {
    auto constant = predicate.op == Operator::kRegex
                        ? regex_constant(literal, regex_instructions_)
                        : typed_constant(literal, *predicate.left, predicate.op);
    if (!constant) {
      problems.push_back(constant.error());
    } else if (auto problem =
                   names_types ? check_event_type(literal, unknown_types_) : std::nullopt) {
      problems.push_back(std::move(*problem));
    } else {
      predicate.constants.push_back(std::move(*constant));
    }
    if (problems.size() - known_problems > kMaxDiagnostics) break;
  }
  if (problems.size() > known_problems) return nullptr;
  warn_of_slips(predicate, comparison, problems);
  if (consults_first_only(predicate)) predicate.constants.resize(1);

  const Predicate*& slot = by_spelling_[spelled(predicate, predicate.constants.size())];
  if (slot == nullptr) {
    predicate.index_constants();
    predicate.true_for = types_that_decide(predicate);
    slot = &predicates_.emplace_back(std::move(predicate));
  }
  return slot;
}

std::vector<std::string_view> names_of(const EventTypeSet& types) {
  std::vector<std::string_view> names;
  for (const EventTypeInfo& info : all_event_types()) {
    if (types[index_of(info.type)] && !info.name.empty()) names.push_back(info.name);
  }
  return names;
}

std::string spelled(const Predicate& predicate, size_t max_values) {
  std::string text = predicate.left->spelling + ' ';
  text += name_of(predicate.op);
  if (predicate.op == Operator::kExists) return text;
  if (predicate.right != nullptr) {
    const std::string& right = predicate.right->spelling;
    return text + (predicate.right->kind == TermKind::kField ? " val(" + right + ')' : ' ' + right);
  }
  if (predicate.quantifier != Quantifier::kNone) {
    text.append(" ").append(kQuantifierNames[static_cast<size_t>(predicate.quantifier)]);
  } else if (!takes_list(predicate.op)) {
    return text + ' ' + spelled(predicate.constants.front().text);
  }
  text += " (";
  const size_t shown = std::min(max_values, predicate.constants.size());
  for (size_t i = 0; i < shown; ++i) {
    text.append(i > 0 ? ", " : "").append(spelled(predicate.constants[i].text));
  }
  if (shown < predicate.constants.size()) {
    text += fmt::format(" and {} more", predicate.constants.size() - shown);
  }
  return text + ')';
}

}  // namespace saker::detect

#include "detect/compile/output_format.h"

#include <charconv>

#include "detect/compile/condition_compiler.h"
#include "detect/compile/slips.h"
#include "detect/limits.h"
#include "detect/match/operand_reader.h"
#include "event/container_output.h"

namespace saker::detect {
namespace {

constexpr std::string_view kBlanks = " \t\n\r";
constexpr std::string_view kTime = "evt.time";

// In `output_fields`, Falco gives each of these as the event's time in nanoseconds.
constexpr std::array<std::string_view, 5> kTimes = {kTime, "evt.time.s", "evt.time.iso8601",
                                                    "evt.datetime", "evt.datetime.s"};

// The longest field or transformer at `at`, which it moves past it.
Checked<const Operand*> take_operand(const MappedText& text, size_t& at, OperandTable& operands) {
  const size_t start = at;
  auto whole =
      parse_term(text, at).and_then([&](const Term& term) { return operands.compile(term); });
  if (whole) return whole;
  if (auto field = parse_field_prefix(std::string_view(text.text()).substr(start))) {
    at = start + field->spelling.size();
    return operands.intern(std::move(*field));
  }
  at = start;
  return refuse(kUnknownField, whole.error().origin, whole.error().message);
}

}  // namespace

OutputFormat::OutputFormat(const MappedText& text, OperandTable& operands,
                           std::vector<Problem>& problems)
    : pieces_(1) {
  const std::string_view whole = text.text();
  const std::string_view format = whole.substr(0, whole.find_last_not_of(kBlanks) + 1);
  size_t at = std::min(format.find_first_not_of(kBlanks), format.size());
  if (format.substr(at).starts_with('*')) ++at;
  while (at < format.size() && problems.size() < kMaxDiagnostics) {
    const size_t percent = std::min(format.find('%', at), format.size());
    pieces_.back().text += format.substr(at, percent - at);
    at = percent < format.size() ? take_token(text, percent + 1, operands, problems) : percent;
  }
  for (const auto& [label, name] : kContainerOutputs) {
    pieces_.back().text += label;
    add(*operands.compile(Term{.text = std::string(name)}).value(), 0);
  }
  for (const std::string_view name : kTimes) {
    if (name == kTime || fields_.contains(name)) fields_[name] = nullptr;
  }
}

size_t OutputFormat::take_token(const MappedText& text, size_t at, OperandTable& operands,
                                std::vector<Problem>& problems) {
  constexpr std::string_view kRetired = "container.info";
  const std::string_view rest = std::string_view(text.text()).substr(at);
  const Origin origin = text.origin(at);
  if (rest.starts_with(kRetired)) {
    problems.push_back({Severity::kWarning, "deprecated", origin,
                        "%container.info prints nothing; container fields are always appended"});
    return at + kRetired.size();
  }
  size_t width = 0;
  const auto [end, status] = std::from_chars(rest.begin(), rest.end(), width);
  if (width > kMaxOutputWidth || status == std::errc::result_out_of_range) {
    problems.push_back(
        {Severity::kError, "limit", origin,
         fmt::format("the width is above the limit of {}; lower it", kMaxOutputWidth)});
  }
  at += end - rest.begin();
  if (const auto operand = take_operand(text, at, operands)) {
    warn_of_unfilled(**operand, origin, Severity::kWarning, problems);
    add(**operand, width);
  } else {
    problems.push_back(operand.error());
  }
  return at;
}

void OutputFormat::add(const Operand& operand, size_t width) {
  pieces_.back().operand = &operand;
  pieces_.back().width = width;
  pieces_.emplace_back();
  fields_[operand.spelling] = &operand;
  operand.for_each_field([&](const Operand& part) { fields_[part.spelling] = &part; });
  reads_data_ |= detect::reads_data(operand);
}

void OutputFormat::fill(Finding& finding, OperandReader& reader) const {
  for (const Piece& piece : pieces_) {
    finding.message += piece.text;
    if (piece.operand == nullptr) continue;
    const size_t start = finding.message.size();
    append_text(finding.message, reader.printed(*piece.operand));
    if (piece.width > 0) finding.message.resize(start + piece.width, ' ');
  }
  finding.output_fields.reserve(fields_.size());
  for (const auto& [name, operand] : fields_) {
    OutputField& field = finding.output_fields.emplace_back(OutputField{std::string(name)});
    append_json(field.json, operand != nullptr ? reader.printed(*operand) : Value(finding.time_ns));
  }
}

}  // namespace saker::detect

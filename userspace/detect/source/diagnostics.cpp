#include "detect/source/diagnostics.h"

#include "detect/limits.h"
#include "sys/escape.h"

namespace saker::detect {
namespace {

constexpr std::string_view kBlanks = " \t\n\r";

bool is_blank(char c) { return kBlanks.find(c) != std::string_view::npos; }
bool continues_character(char c) { return (static_cast<unsigned char>(c) & 0xC0U) == 0x80; }

size_t count_characters(std::string_view text) {
  return text.size() - static_cast<size_t>(std::ranges::count_if(text, continues_character));
}

size_t skip_blanks(std::string_view text, size_t at) {
  return std::min(text.find_first_not_of(kBlanks, at), text.size());
}

size_t skip_anchor_and_tag(std::string_view text, size_t at) {
  while (at < text.size() && (text[at] == '&' || text[at] == '!')) {
    at = skip_blanks(text, text.find_first_of(kBlanks, at));
  }
  return at;
}

// Passes blanks and, between double quotes, the escapes that stand for blanks or for nothing.
size_t skip_source_blanks(std::string_view text, size_t at, char style) {
  at = skip_blanks(text, at);
  while (style == '"' && at + 1 < text.size() && text[at] == '\\' &&
         std::string_view("nrt \t\n").find(text[at + 1]) != std::string_view::npos) {
    at = skip_blanks(text, at + 2);
  }
  return at;
}

// How many bytes of source spell the character that starts `text`.
size_t spelled_length(std::string_view text, char style) {
  if (style == '\'' && text.starts_with("''")) return 2;
  if (style == '"' && text.size() > 1 && text[0] == '\\') {
    constexpr std::string_view kNumbered = "xuU";
    const size_t form = kNumbered.find(text[1]);
    return form == std::string_view::npos ? 2 : 2 + (size_t{2} << form);
  }
  size_t length = 1;
  while (length < text.size() && continues_character(text[length])) ++length;
  return length;
}

// Folding and indentation change only blanks, so the value's other characters appear in the source
// in the same order, and counting them finds the place.
size_t source_offset(Origin origin) {
  const YamlNode& node = *origin.node;
  const std::string_view text = node.file->text;
  size_t at = skip_anchor_and_tag(text, std::min(node.offset, text.size()));
  if (!node.is_scalar() || node.text.empty() || at == text.size()) return at;

  const char style = node.is_plain ? '\0' : text[at];
  if (style == '|' || style == '>') at = std::min(text.find('\n', at), text.size());
  if (style == '"' || style == '\'') ++at;
  for (const char c : std::string_view(node.text).substr(0, origin.index)) {
    if (is_blank(c) || continues_character(c)) continue;
    at = skip_source_blanks(text, at, style);
    at = std::min(at + spelled_length(text.substr(at), style), text.size());
  }
  const bool is_at_end = skip_blanks(node.text, origin.index) == node.text.size();
  return is_at_end ? at : skip_source_blanks(text, at, style);
}

std::string shown(std::string_view source) {
  std::string text(source);
  std::ranges::replace(text, '\t', ' ');
  return for_terminal(text);
}

}  // namespace

Position locate(Origin origin) {
  if (origin.node == nullptr) return {};
  const std::string_view text = origin.node->file->text;
  const size_t offset = source_offset(origin);
  const std::string_view head = text.substr(0, offset);
  const std::string_view tail = text.substr(offset);
  const std::string_view before = head.substr(head.rfind('\n') + 1);
  return {.file = origin.node->file->name,
          .line = static_cast<size_t>(std::ranges::count(head, '\n')) + 1,
          .column = count_characters(before) + 1,
          .before = before,
          .after = tail.substr(0, tail.find('\n'))};
}

std::string one_line(const Problem& problem) {
  const Position at = locate(problem.origin);
  return fmt::format("{}:{}:{}: {}", at.file, at.line, at.column, problem.message);
}

std::string with_source(const Problem& problem) {
  constexpr size_t kContextBytes = 100;
  const Position at = locate(problem.origin);
  std::string text = for_terminal(fmt::format(
      "{}:{}:{}: {}: {} [{}]", at.file, at.line, at.column,
      problem.severity == Severity::kError ? "error" : "warning", problem.message, problem.code));
  if (at.before.empty() && at.after.empty()) return text + '\n';
  const std::string before = at.before.size() > kContextBytes
                                 ? "..." + shown(at.before.substr(at.before.size() - kContextBytes))
                                 : shown(at.before);
  return text + fmt::format("\n{:5} | {}{}{}\n      | {:{}}^\n", at.line, before,
                            shown(at.after.substr(0, kContextBytes)),
                            at.after.size() > kContextBytes ? "..." : "", "",
                            count_characters(before));
}

void Diagnostics::add(Problem problem) {
  constexpr size_t kMaxMessageBytes = 600;  // a message may quote a huge value
  if (problem.message.size() > kMaxMessageBytes) {
    problem.message.replace(kMaxMessageBytes / 2, problem.message.size() - kMaxMessageBytes, "...");
  }
  auto key = std::make_tuple(problem.origin.node, problem.origin.index, problem.message);
  if (const auto known = known_.find(key); known != known_.end()) {
    Severity& severity = problems_[known->second].severity;
    if (severity == Severity::kWarning && problem.severity == Severity::kBlindness) {
      severity = problem.severity;
    }
    return;
  }
  if (++(problem.severity == Severity::kError ? errors_ : warnings_) > kMaxDiagnostics) return;
  known_.emplace(std::move(key), problems_.size());
  problems_.push_back(std::move(problem));
}

const Problem* Diagnostics::first_error() const {
  const auto found = std::ranges::find(problems_, Severity::kError, &Problem::severity);
  return found == problems_.end() ? nullptr : &*found;
}

bool Diagnostics::wants_suggestion() const { return errors_ < kMaxSuggestions; }

bool Diagnostics::is_full() const { return errors_ >= kMaxDiagnostics; }

}  // namespace saker::detect

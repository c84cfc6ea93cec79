#include "event/finding.h"

#include <absl/strings/match.h>

#include <array>

#include "event/time_text.h"
#include "sys/escape.h"

namespace saker {
namespace {

constexpr std::array<std::string_view, 8> kPriorities = {
    "Emergency", "Alert", "Critical", "Error", "Warning", "Notice", "Informational", "Debug"};
constexpr std::array<std::string_view, 4> kKinds = {"rule", "policy", "baseline", "health"};
constexpr std::array<std::string_view, 5> kActions = {"alert", "deny", "kill", "kill-session",
                                                      "freeze"};

// A trail from a later release may hold a number that this one has no name for.
template <size_t N>
std::string_view name_at(const std::array<std::string_view, N>& names, auto value) {
  const auto index = static_cast<size_t>(value);
  return index < N ? names[index] : "unknown";
}

bool same_word(std::string_view a, std::string_view b) {
  return absl::EqualsIgnoreCase({a.data(), a.size()}, {b.data(), b.size()});
}

void append_key(std::string& out, std::string_view key) {
  if (out.back() != '{') out += ',';
  append_json_string(out, key);
  out += ':';
}

void append_member(std::string& out, std::string_view key, std::string_view text) {
  append_key(out, key);
  append_json_string(out, text);
}

}  // namespace

std::string_view name_of(Priority priority) { return name_at(kPriorities, priority); }
std::string_view name_of(FindingKind kind) { return name_at(kKinds, kind); }
std::string_view name_of(Action action) { return name_at(kActions, action); }

std::optional<Priority> parse_priority(std::string_view text) {
  if (same_word(text, "info")) return Priority::kInformational;
  for (size_t i = 0; i < kPriorities.size(); ++i) {
    if (same_word(text, kPriorities[i])) return static_cast<Priority>(i);
  }
  return {};
}

std::optional<Action> parse_action(std::string_view text) {
  for (size_t i = 0; i < kActions.size(); ++i) {
    if (text == kActions[i]) return static_cast<Action>(i);
  }
  return {};
}

std::string alert_text(const Finding& finding) {
  TimeBuffer buffer;
  std::string text(format_time_of_day(finding.time_ns, buffer));
  return text.append(": ").append(name_of(finding.priority)).append(" ").append(finding.message);
}

void append_json(std::string& out, const Finding& finding) {
  TimeBuffer buffer;
  out += '{';
  append_member(out, "time", format_rfc3339(finding.time_ns, buffer));
  append_member(out, "rule", finding.rule);
  append_member(out, "priority", name_of(finding.priority));
  append_member(out, "output", alert_text(finding));
  append_key(out, "output_fields");
  out += '{';
  for (const OutputField& field : finding.output_fields) {
    append_key(out, field.name);
    out += field.json;
  }
  out += '}';
  append_key(out, "tags");
  out += '[';
  for (const std::string& tag : finding.tags) {
    if (out.back() != '[') out += ',';
    append_json_string(out, tag);
  }
  out += ']';
  append_member(out, "source", finding.source);
  append_member(out, "hostname", finding.hostname);
  append_member(out, "id", finding.id);
  append_member(out, "session", finding.session_id);
  append_member(out, "kind", name_of(finding.kind));
  append_member(out, "action", name_of(finding.action));
  if (finding.would_action) append_member(out, "would_action", name_of(*finding.would_action));
  out += '}';
}

}  // namespace saker

#include <absl/strings/ascii.h>
#include <absl/strings/str_join.h>
#include <absl/time/time.h>

#include <algorithm>

#include "event/isolation_names.h"
#include "event/time_text.h"
#include "report/listing/cell.h"
#include "report/listing/session_listing.h"
#include "sys/json_object.h"
#include "sys/wording.h"

namespace saker {
namespace {

constexpr size_t kMaxNameBytes = 32;
constexpr size_t kMaxCommandBytes = 60;

constexpr std::array<std::string_view, 3> kStateNames = {"running", "ended", "cut_short"};

std::string_view isolation_of(const SessionRow& row) {
  const size_t index = row.isolation ? static_cast<size_t>(*row.isolation) : SIZE_MAX;
  return index < kIsolationNames.size() ? kIsolationNames[index] : "";
}

std::string priority_name(size_t index) {
  return absl::AsciiStrToLower(std::string(name_of(static_cast<Priority>(index))));
}

bool is_continuation(char byte) { return (static_cast<unsigned char>(byte) & 0xC0) == 0x80; }

size_t width_of(std::string_view text) {
  return text.size() - std::ranges::count_if(text, is_continuation);
}

std::string cell(std::string_view text, size_t max_bytes) {
  if (text.empty()) return "-";
  size_t size = std::min(text.size(), max_bytes);
  while (size > 0 && size < text.size() && is_continuation(text[size])) --size;
  std::string out;
  append_cell(out, text.substr(0, size));
  return size < text.size() ? out + "..." : out;
}

std::string state_text(const SessionRow& row) {
  if (row.exit_status) return fmt::format("exit {}", *row.exit_status);
  if (row.state == SessionState::kCutShort) return "cut short";
  return std::string(kStateNames.at(static_cast<size_t>(row.state)));
}

std::string findings_text(const SessionRow& row) {
  std::vector<std::string> parts;
  for (size_t index = 0; index < row.findings.size(); ++index) {
    const uint64_t count = row.findings[index];
    if (count > 0) parts.push_back(with_commas(count) + ' ' + priority_name(index));
  }
  return parts.empty() ? "-" : absl::StrJoin(parts, ", ");
}

// What the record lacks; empty for nothing.
std::string lacks_text(const SessionRow& row) {
  std::vector<std::string> parts;
  if (row.is_damaged) parts.emplace_back("damaged");
  if (!row.has_start) parts.emplace_back("no start");
  if (row.state == SessionState::kCutShort) parts.emplace_back("no end");
  if (row.lost_events > 0) parts.push_back(with_commas(row.lost_events) + " lost");
  if (row.gaps > 0) parts.push_back(counted(row.gaps, "gap"));
  if (row.blind_spots > 0) parts.push_back(counted(row.blind_spots, "blind spot"));
  return absl::StrJoin(parts, ", ");
}

using Cells = std::array<std::string, 11>;

Cells cells_of(const SessionRow& row) {
  constexpr size_t kMaxIdBytes = 64;
  const std::string lacks = lacks_text(row);
  const bool only_audits = !row.policy.empty() && row.mode == "audit";
  return {cell(row.id, kMaxIdBytes),
          cell(row.name, kMaxNameBytes),
          absl::FormatTime("%Y-%m-%d %H:%M:%S", absl::FromUnixNanos(row.start_ns),
                           absl::LocalTimeZone()),
          duration_text(row.duration_ns),
          state_text(row),
          cell(isolation_of(row), kMaxNameBytes),
          cell(row.policy, kMaxNameBytes) + (only_audits ? " (audit)" : ""),
          with_commas(row.events),
          findings_text(row),
          lacks.empty() ? "complete" : lacks,
          cell(absl::StrJoin(row.command, " "), kMaxCommandBytes)};
}

}  // namespace

std::string session_table(const std::vector<SessionRow>& rows, const TextStyle& style) {
  std::vector<Cells> lines = {{"ID", "NAME", "STARTED", "DURATION", "STATE", "ISOLATION", "POLICY",
                               "EVENTS", "FINDINGS", "RECORD", "COMMAND"}};
  for (const SessionRow& row : rows) lines.push_back(cells_of(row));
  std::array<size_t, Cells().size()> widths{};
  for (const Cells& cells : lines) {
    for (size_t i = 0; i < cells.size(); ++i) widths[i] = std::max(widths[i], width_of(cells[i]));
  }
  std::string out;
  for (const Cells& cells : lines) {
    std::string line;
    for (size_t i = 0; i + 1 < cells.size(); ++i) {
      line.append(cells[i]).append(2 + widths[i] - width_of(cells[i]), ' ');
    }
    line += cells.back();
    out.append(out.empty() ? style.paint(Ink::kBold, line) : line).append("\n");
  }
  return out;
}

std::string session_json(const SessionRow& row) {
  JsonObject labels;
  for (const auto& [key, value] : row.labels) labels.text(key, value);
  JsonObject findings;
  for (size_t i = 0; i < row.findings.size(); ++i)
    findings.number(priority_name(i), row.findings[i]);
  JsonObject record;
  record.flag("complete", lacks_text(row).empty())
      .flag("has_start", row.has_start)
      .flag("damaged", row.is_damaged)
      .number("lost_events", row.lost_events)
      .number("gaps", row.gaps)
      .number("blind_spots", row.blind_spots);

  JsonObject object;
  object.text("id", row.id)
      .unless_empty("name", row.name)
      .encoded("labels", labels.str())
      .text("trail", row.trail)
      .text("start", rfc3339_text(row.start_ns))
      .number("duration_ns", row.duration_ns)
      .text("state", kStateNames.at(static_cast<size_t>(row.state)));
  if (row.exit_status) object.number("exit_status", *row.exit_status);
  object.unless_empty("isolation", isolation_of(row))
      .unless_empty("policy", row.policy)
      .unless_empty("mode", row.mode)
      .texts("command", row.command);
  if (row.is_command_cut) object.flag("command_truncated", true);
  return object.number("events", row.events)
      .encoded("findings", findings.str())
      .encoded("record", record.str())
      .str();
}

}  // namespace saker

#include "report/html/summary_json.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "event/time_text.h"
#include "report/html/row.h"
#include "report/text/phrases.h"
#include "sys/json_object.h"
#include "sys/text_style.h"

namespace saker::html {
namespace {

using Lines = std::vector<std::string>;

constexpr size_t kMaxNotes = 4;

std::string array_of(const auto& items, const auto& to_json) {
  std::string json = "[";
  for (const auto& item : items) json.append(json.size() > 1 ? "," : "").append(to_json(item));
  return json + "]";
}

std::string shown(std::string_view bytes) {
  std::string json;
  append_json_string(json, for_terminal(bytes));
  return json;
}

std::string joined(const Lines& words, std::string_view separator) {
  std::string list;
  for (const std::string& word : words) text::add_part(list, word, separator);
  return list;
}

std::string utc(int64_t time_ns) {
  TimeBuffer buffer;
  const std::string_view text = format_rfc3339(time_ns, buffer);
  return fmt::format("{} {} UTC", text.substr(0, 10), text.substr(11, 8));
}

std::string scope_text(const ReportScope& scope) {
  Lines parts;
  if (scope.step) parts.push_back(fmt::format("step {}", *scope.step));
  if (scope.since_ns != INT64_MIN) parts.push_back("from " + utc(scope.since_ns));
  if (scope.until_ns != INT64_MAX) parts.push_back("until " + utc(scope.until_ns));
  return parts.empty() ? "" : "This page shows a part of the session: " + joined(parts, ", ") + ".";
}

Lines lacks_of(const Completeness& record, const Verification& verification) {
  Lines lacks = verification.losses;
  if (!record.has_start) lacks.emplace_back("Its start is missing");
  if (!record.has_end) lacks.emplace_back("It has no end: still running, or cut off");
  if (record.lost_events > 0) lacks.push_back(counted(record.lost_events, "event") + " lost");
  if (record.missing_events > 0) {
    lacks.push_back(counted(record.missing_events, "event") + " no longer in the trail");
  }
  if (record.gaps > 0) lacks.push_back(counted(record.gaps, "gap") + " in the recording");
  if (record.blind_spots > 0) {
    Lines names;
    for (const RecordNote& note : record.notes.items) {
      if (note.kind == "blind_spot" && names.size() < kMaxNotes) names.push_back(note.what);
    }
    lacks.push_back(counted(record.blind_spots, "blind spot") + ": " + joined(names, ", "));
  }
  return lacks;
}

std::vector<Lines> posture_of(const SessionReport& session) {
  const SessionHeader& header = session.header;
  const uint64_t cut = session.record.truncated_events;
  std::vector<Lines> rows = {
      {"Host", header.hostname},
      {"Kernel", joined({header.kernel, header.architecture}, " ")},
      {"User", session.user.empty() ? fmt::format("uid {}", header.uid) : session.user},
      {"Workspace", header.workspace},
      {"Mode", header.mode},
      {"Confined", header.is_confined ? "yes" : "no, only watched"},
      {"Cut values", cut > 0 ? "in " + counted(cut, "event") : ""}};
  for (const auto& [key, value] : header.labels) rows.push_back({key, value});
  for (const std::string& line : header.policy_coverage) rows.push_back({"Policy", line});
  return rows;
}

std::string counts_json(const SessionReport& session) {
  uint64_t findings = session.findings.unlisted;
  for (const FindingGroup& group : session.findings.items) findings += group.count;
  std::set<std::string_view> peers;
  for (const Peer& peer : session.network.items) {
    if (peer.risk != Risk::kNoise) peers.insert(peer.domain.empty() ? peer.address : peer.domain);
  }
  const auto steps = std::ranges::count_if(session.steps.items, &Step::number);
  const auto changes = std::ranges::count_if(session.files.items, [](const FileChange& file) {
    return file.change != Change::kTemporary && file.noise.empty();
  });
  const auto sensitive = std::ranges::count_if(session.sensitive_reads.items, [](const auto& read) {
    return read.outcome == Outcome::kDone;
  });
  const auto figure = [](uint64_t count, uint64_t unlisted = 0) {
    return JsonObject().number("count", count).flag("isFloor", unlisted > 0).str();
  };
  return JsonObject()
      .encoded("findings", figure(findings))
      .encoded("steps", figure(steps + session.steps.unlisted))
      .encoded("processes", figure(session.processes))
      .encoded("events", figure(session.events))
      .encoded("changes", figure(changes, session.files.unlisted))
      .encoded("sensitive", figure(sensitive, session.sensitive_reads.unlisted))
      .encoded("peers", figure(peers.size(), session.network.unlisted))
      .str();
}

std::string rule_json(const FindingGroup& group) {
  return JsonObject()
      .encoded("rule", shown(group.rule))
      .number("priority", static_cast<size_t>(std::min(group.priority, Priority::kDebug)))
      .text("action", action_text(group.action, group.would_action))
      .flag("acted", group.action != Action::kAlert)
      .number("count", group.count)
      .str();
}

std::string step_json(const Step& step) {
  JsonObject json;
  json.number("number", step.number).encoded("command", shown(step.command));
  if (step.claim) {
    json.encoded("claim", shown(step.claim->text));
    json.encoded("tool", shown(step.claim->tool)).encoded("reason", shown(step.claim->reason));
  }
  if (step.exit_status) json.encoded("status", std::to_string(*step.exit_status));
  return json.flag("isRunning", step.is_running).str();
}

}  // namespace

std::string summary_json(const Report& report) {
  const SessionReport& session = report.sessions.items.front();
  const SessionHeader& header = session.header;
  JsonObject json;
  if (session.exit_status) json.encoded("status", std::to_string(*session.exit_status));
  return json.encoded("id", shown(header.id))
      .encoded("name", shown(header.name))
      .encoded("command", shown(text::shell_line(header.command)))
      .encoded("workspace", shown(header.workspace))
      .encoded("home", shown(session.home))
      .flag("isAudit", header.mode == "audit")
      .text("start", utc(session.start_ns))
      .text("scope", scope_text(report.scope))
      .encoded("counts", counts_json(session))
      .encoded("rules", array_of(session.findings.items, rule_json))
      .text("verification", name_of(report.verification.state))
      .encoded("verificationDetail", shown(report.verification.detail))
      .encoded("lacks", array_of(lacks_of(session.record, report.verification), shown))
      .text("isolation", isolation_name(header))
      .encoded("policy", shown(header.policy_name))
      .encoded("posture",
               array_of(posture_of(session), [](const Lines& row) { return array_of(row, shown); }))
      .encoded("steps", array_of(session.steps.items, step_json))
      .str();
}

}  // namespace saker::html

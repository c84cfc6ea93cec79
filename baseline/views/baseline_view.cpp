#include "baseline/views/baseline_view.h"

#include <algorithm>

#include "event/time_text.h"
#include "sys/escape.h"
#include "sys/json_object.h"

namespace saker::baseline {
namespace {

using Text = std::string_view;

constexpr size_t kShownRows = 10;  // under each heading
constexpr size_t kNamedSessions = 3;
constexpr size_t kShownDepartures = 5;

struct FactRow {
  const Fact* fact = nullptr;
  size_t sessions = 0;
  std::vector<Text> first_sessions;
  bool is_normal = true;
};

// By kind, the most common first.
std::vector<FactRow> rows_of(const Baseline& baseline, const Model& model) {
  std::map<Fact, FactRow> by_fact;
  for (const SessionProfile& session : baseline.sessions) {
    for (const Fact& fact : session.facts) {
      FactRow& row = by_fact[fact];
      row.fact = &fact;
      if (++row.sessions <= kNamedSessions) row.first_sessions.emplace_back(session.id);
    }
  }
  std::vector<FactRow> rows;
  for (auto& [fact, row] : by_fact) {
    row.is_normal = model.is_normal(fact);
    rows.push_back(std::move(row));
  }
  std::ranges::stable_sort(rows, {}, [](const FactRow& row) {
    return std::pair(row.fact->kind, SIZE_MAX - row.sessions);
  });
  return rows;
}

std::string day_text(const SessionProfile& session) {
  const std::string time = rfc3339_text(session.start_ns);
  return time.substr(0, time.find('T'));
}

std::string span_text(const Baseline& baseline) {
  if (baseline.sessions.empty()) return {};
  const std::string first = day_text(baseline.sessions.front());
  const std::string last = day_text(baseline.sessions.back());
  return first == last ? ", on " + first : fmt::format(", from {} to {}", first, last);
}

std::string section(Text title, const std::vector<std::string>& lines, const ViewOptions& options) {
  if (lines.empty()) return {};
  std::string out = fmt::format("\n{}\n", options.style.paint(Ink::kBold, title));
  const size_t shown = options.shows_all ? lines.size() : std::min(lines.size(), kShownRows);
  for (size_t i = 0; i < shown; ++i) out += "  " + for_terminal(lines[i]) + '\n';
  if (shown < lines.size()) {
    out += fmt::format("  and {} more, which `saker baseline show --all` lists\n",
                       with_commas(lines.size() - shown));
  }
  return out;
}

std::string novelty_text(const Completeness& completeness, const TextStyle& style) {
  std::vector<std::string> lines;
  for (const KindSummary& kind : completeness.kinds) {
    lines.push_back(fmt::format("{:>5}  {} ({} known)", percent_text(kind.novelty),
                                title_of(kind.kind), with_commas(kind.facts)));
  }
  return section("Share of sessions that bring something new", lines,
                 {.style = style, .shows_all = true});
}

std::string unaccepted_line(const FactRow& row) {
  std::string ids;
  for (const Text id : row.first_sessions) ids.append(ids.empty() ? "" : ", ").append(id);
  return fmt::format("{:>5}  {} {}  (in {}{})", row.sessions, name_of(row.fact->kind),
                     row.fact->text, ids, row.sessions > kNamedSessions ? ", ..." : "");
}

std::string share_json(double share) { return fmt::format("{:.6g}", share); }

std::string kind_json(const KindSummary& kind) {
  return JsonObject()
      .text("kind", name_of(kind.kind))
      .number("facts", kind.facts)
      .encoded("novelty", share_json(kind.novelty))
      .str();
}

std::string fact_json(const FactRow& row) {
  JsonObject object;
  object.text("kind", name_of(row.fact->kind)).text("what", row.fact->text);
  object.number("sessions", row.sessions).flag("normal", row.is_normal);
  if (!row.is_normal) object.texts("first_sessions", row.first_sessions);
  return object.str();
}

}  // namespace

std::string completeness_text(const Completeness& completeness) {
  if (completeness.wanted_sessions == 0) return "complete";
  return "incomplete: it wants about " + counted(completeness.wanted_sessions, "more session");
}

std::string summary_text(const Baseline& baseline, const Model& model, const ViewOptions& options) {
  const Completeness& completeness = model.completeness();
  std::string out;
  const auto row = [&](Text label, const std::string& value) {
    out += options.style.paint(Ink::kBold, fmt::format("{:<14}", label));
    out += for_terminal(value) + '\n';
  };
  row("Workload", describe(baseline.workload) +
                      (baseline.architecture.empty() ? "" : ", on " + baseline.architecture));
  row("Sessions", with_commas(baseline.sessions.size()) + span_text(baseline));
  row("State", completeness_text(completeness));
  row("Coverage", fmt::format("{} of what a held-out session does is known",
                              percent_text(completeness.coverage)));
  row("False alarms", fmt::format("expect {} of ordinary sessions; the setting is {}",
                                  percent_text(completeness.false_alarm_rate),
                                  percent_text(baseline.settings.false_alarm_rate)));
  row("Poison share", percent_text(baseline.settings.poison_share));
  if (const std::string warning = baseline.age_warning(); !warning.empty()) row("Warning", warning);
  std::vector<std::string> outliers;
  for (const Outlier& outlier : model.outliers()) {
    outliers.push_back(fmt::format("{}: {}", outlier.session_id, outlier.reason));
  }
  return out + section("Outliers, which do not count", outliers, options);
}

std::string facts_text(const Baseline& baseline, const Model& model, const ViewOptions& options) {
  std::map<FactKind, std::vector<std::string>> normal;
  std::vector<std::string> unaccepted;
  for (const FactRow& row : rows_of(baseline, model)) {
    if (row.is_normal) {
      normal[row.fact->kind].push_back(fmt::format("{:>5}  {}", row.sessions, row.fact->text));
    } else {
      unaccepted.push_back(unaccepted_line(row));
    }
  }
  std::string out = novelty_text(model.completeness(), options.style);
  for (const auto& [kind, lines] : normal) {
    out += section(fmt::format("{}, in how many sessions", title_of(kind)), lines, options);
  }
  return out + section("Not yet normal: risky, and in too few sessions", unaccepted, options);
}

std::string baseline_json(const Baseline& baseline, const Model& model) {
  const Completeness& completeness = model.completeness();
  JsonObject workload;
  for (const auto& [field, value] : baseline.workload) workload.text(field, value);
  JsonObject settings;
  settings.encoded("false_alarm_rate", share_json(baseline.settings.false_alarm_rate))
      .encoded("poison_share", share_json(baseline.settings.poison_share));
  JsonObject object;
  object.encoded("workload", workload.str())
      .unless_empty("architecture", baseline.architecture)
      .number("facts_version", baseline.facts_version)
      .unless_empty("warning", baseline.age_warning())
      .encoded("settings", settings.str())
      .number("sessions", baseline.sessions.size());
  if (!baseline.sessions.empty()) {
    object.text("first_start", rfc3339_text(baseline.sessions.front().start_ns))
        .text("last_start", rfc3339_text(baseline.sessions.back().start_ns));
  }
  return object.flag("complete", completeness.wanted_sessions == 0)
      .number("wanted_sessions", completeness.wanted_sessions)
      .encoded("coverage", share_json(completeness.coverage))
      .encoded("expected_false_alarm_rate", share_json(completeness.false_alarm_rate))
      .list("kinds", completeness.kinds, kind_json)
      .list("outliers", model.outliers(),
            [](const Outlier& outlier) {
              return JsonObject()
                  .text("session", outlier.session_id)
                  .text("reason", outlier.reason)
                  .str();
            })
      .list("facts", rows_of(baseline, model), fact_json)
      .str();
}

std::string score_text(const ScoredSession& session, const TextStyle& style) {
  const SessionHeader& header = session.record.header;
  const bool is_anomalous = session.is_anomalous();
  std::string out = fmt::format(
      "{}  score {:>4}  {}\n",
      is_anomalous ? style.paint(Ink::kRed, "ANOMALOUS") : style.paint(Ink::kGreen, "ordinary "),
      session.score, for_terminal(header.id + (header.name.empty() ? "" : "  " + header.name)));
  if (!session.record.lack.empty()) {
    out += fmt::format("  incomplete, so the score may be wrong: {}\n", session.record.lack);
  }
  if (!is_anomalous) return out;
  const size_t shown = std::min(session.departures.size(), kShownDepartures);
  for (const Departure& departure : std::span(session.departures).first(shown)) {
    out += fmt::format("  {:>6}  {}\n", departure.score, for_terminal(departure.reason));
  }
  if (shown < session.departures.size()) {
    out += fmt::format("  and {} more, which --json lists\n", session.departures.size() - shown);
  }
  return out;
}

std::string score_json(const ScoredSession& session) {
  return JsonObject()
      .text("session", session.record.header.id)
      .unless_empty("name", session.record.header.name)
      .text("start", rfc3339_text(session.start_ns))
      .number("score", session.score)
      .flag("anomalous", session.is_anomalous())
      .flag("complete", session.record.lack.empty())
      .unless_empty("lack", session.record.lack)
      .list("departures", session.departures,
            [](const Departure& departure) {
              return JsonObject()
                  .text("kind", departure.kind)
                  .number("score", departure.score)
                  .text("reason", departure.reason)
                  .str();
            })
      .str();
}

}  // namespace saker::baseline

#include "api/client/views.h"

#include <absl/strings/str_join.h>
#include <fmt/core.h>
#include <google/protobuf/reflection.h>
#include <google/protobuf/util/time_util.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>

#include "event/time_text.h"
#include "sys/json_object.h"
#include "sys/text_style.h"
#include "sys/wording.h"

namespace saker {
namespace {

namespace v1 = api::v1;
using google::protobuf::FieldDescriptor;
using google::protobuf::Message;
using google::protobuf::Timestamp;
using google::protobuf::util::TimeUtil;

std::string json_of(const Message& message);

void add_list(JsonObject& object, const Message& message, const FieldDescriptor* field) {
  const google::protobuf::Reflection& reflection = *message.GetReflection();
  if (field->cpp_type() == FieldDescriptor::CPPTYPE_STRING) {
    std::vector<std::string> texts;
    for (const std::string& text : reflection.GetRepeatedFieldRef<std::string>(message, field)) {
      texts.push_back(bytes_from_json_text(text));
    }
    object.texts(field->name(), texts);
    return;
  }
  const auto items = reflection.GetRepeatedFieldRef<Message>(message, field);
  if (!field->is_map()) {
    object.list(field->name(), items, json_of);
    return;
  }
  std::map<std::string, std::string> sorted;
  for (const Message& entry : items) {
    const auto part = [&entry](int index) {
      return bytes_from_json_text(
          entry.GetReflection()->GetString(entry, entry.GetDescriptor()->field(index)));
    };
    sorted[part(0)] = part(1);
  }
  JsonObject members;
  for (const auto& [key, value] : sorted) members.text(key, value);
  object.encoded(field->name(), members.str());
}

void add_member(JsonObject& object, const Message& message, const FieldDescriptor* field) {
  const google::protobuf::Reflection& reflection = *message.GetReflection();
  const FieldDescriptor::CppType type = field->cpp_type();
  const std::string& name = field->name();
  if (field->is_repeated()) {
    add_list(object, message, field);
  } else if (type == FieldDescriptor::CPPTYPE_STRING) {
    object.text(name, bytes_from_json_text(reflection.GetString(message, field)));
  } else if (type == FieldDescriptor::CPPTYPE_BOOL) {
    object.flag(name, reflection.GetBool(message, field));
  } else if (type == FieldDescriptor::CPPTYPE_UINT64) {
    object.number(name, reflection.GetUInt64(message, field));
  } else if (type == FieldDescriptor::CPPTYPE_DOUBLE) {
    object.encoded(name, fmt::format("{:.6f}", reflection.GetDouble(message, field)));
  } else if (type == FieldDescriptor::CPPTYPE_MESSAGE && reflection.HasField(message, field)) {
    object.encoded(name, json_of(reflection.GetMessage(message, field)));
  }
}

std::string json_of(const Message& message) {
  if (const auto* time = dynamic_cast<const Timestamp*>(&message)) {
    TimeBuffer buffer;
    return fmt::format("\"{}\"", format_rfc3339(TimeUtil::TimestampToNanoseconds(*time), buffer));
  }
  JsonObject object;
  const google::protobuf::Descriptor& type = *message.GetDescriptor();
  for (int i = 0; i < type.field_count(); ++i) add_member(object, message, type.field(i));
  return object.str();
}

std::string shown(const std::string& text) {
  return text.empty() ? "-" : for_terminal(bytes_from_json_text(text));
}

std::string age_text(const Timestamp& start) {
  return duration_text(TimeUtil::DurationToNanoseconds(TimeUtil::GetCurrentTime() - start));
}

std::vector<std::string> baseline_lines(const v1::Baseline& baseline) {
  std::string state = baseline.stage();
  if (state == "alerting")
    state += baseline.promoted() ? " (promoted)" : " (" + baseline.file() + ")";
  state += fmt::format("; {}, {}, {:.0f}% coverage", counted(baseline.sessions(), "session"),
                       baseline.wanted_sessions() == 0
                           ? "complete"
                           : fmt::format("wants {} more", with_commas(baseline.wanted_sessions())),
                       std::floor(baseline.coverage() * 100));
  std::vector<std::string> lines = {baseline.id() + "  " + baseline.name(), state};
  if (baseline.stage() == "learning" && baseline.scored_sessions() == 0) return lines;
  lines.push_back(fmt::format(
      "{} {} of {}", baseline.stage() == "alerting" ? "flagged" : "would have flagged",
      with_commas(baseline.flagged_sessions()), counted(baseline.scored_sessions(), "session")));
  if (baseline.flagged_sessions() == 0) return lines;
  lines.back() += fmt::format("; the last was {}: {}", baseline.last_flagged_session(),
                              baseline.last_flagged_reason());
  return lines;
}

std::string output_line(const v1::Output& output) {
  std::string line =
      fmt::format("{} ({}), {:.1f}s behind; {} delivered, {} refused, {} collapsed, {}",
                  output.name(), output.type(), output.lag_seconds(),
                  with_commas(output.delivered()), with_commas(output.refused()),
                  with_commas(output.collapsed()), counted(output.failures(), "failure"));
  if (output.lost_blocks() > 0) line += ", " + counted(output.lost_blocks(), "lost block");
  return line;
}

}  // namespace

std::string json_line(const Message& message) { return json_of(message) + '\n'; }

std::string status_text(const v1::DaemonStatus& status) {
  std::string out;
  const auto row = [&out](std::string_view label, const std::string& text) {
    out += fmt::format("{:<13}{}\n", label, shown(text));
  };
  row("State", status.ready() ? "ready" : "not ready");
  for (const std::string& reason : status.not_ready_reasons()) row("", reason);
  row("Daemon", fmt::format("saker {} on {}, up {}", status.version(), status.hostname(),
                            age_text(status.start_time())));
  row("Scope", status.scope().empty() ? "the whole host" : absl::StrJoin(status.scope(), ", "));
  row("Mode", status.mode());
  row("Enforcement", status.enforcement());
  row("Rules", with_commas(status.enabled_rules()) + " enabled");
  row("Sessions",
      fmt::format("{} live, {} in all, {} unidentified", with_commas(status.live_sessions()),
                  with_commas(status.sessions()), with_commas(status.unidentified_sessions())));
  row("Events", fmt::format("{}, {} lost; the ring is {:.0f}% full", with_commas(status.events()),
                            with_commas(status.lost_events()), status.ring_fill() * 100));
  row("Findings", with_commas(status.findings()) + "; " + counted(status.denials(), "denial"));
  row("Reloads", fmt::format("{}, {} failed", status.reloads(), status.failed_reloads()));
  if (!status.reload_error().empty()) row("", status.reload_error());
  row("Trail", fmt::format("{}, {:.1f}s behind; {}", status.trail(), status.trail_lag_seconds(),
                           counted(status.streams(), "stream")));
  for (const v1::Output& output : status.outputs()) {
    row("Output", output_line(output));
    if (!output.problem().empty()) row("", output.problem());
  }
  for (const v1::Runtime& runtime : status.runtimes()) {
    row("Runtime", fmt::format("{} on {}, {}answering", runtime.kind(), runtime.socket(),
                               runtime.answering() ? "" : "not "));
  }
  if (status.learning()) {
    row("Learning",
        fmt::format("{} learnt, {} left out", counted(status.learnt_sessions(), "session"),
                    with_commas(status.unlearnt_sessions())));
    if (status.unlearnt_sessions() > 0) row("", "the last was " + status.last_unlearnt_reason());
  }
  for (const v1::Baseline& baseline : status.baselines()) {
    std::string_view label = "Baseline";
    for (const std::string& line : baseline_lines(baseline)) row(std::exchange(label, ""), line);
  }
  return out;
}

std::string sessions_text(const v1::ListSessionsResponse& list) {
  constexpr size_t kMaxPaddedWidth = 64;  // one long name must not widen every row
  using Row = std::array<std::string, 10>;
  std::vector<Row> rows = {
      {"ID", "NAME", "AGE", "STATE", "POLICY", "PROCESSES", "EVENTS", "LOST", "FINDINGS", "IMAGE"}};
  for (const v1::Session& session : list.sessions()) {
    rows.push_back({shown(session.id()), shown(session.name()), age_text(session.start_time()),
                    session.frozen() ? "frozen" : "running", shown(session.policy()),
                    with_commas(session.processes()), with_commas(session.events()),
                    with_commas(session.lost_events()), with_commas(session.findings()),
                    shown(session.container().image())});
  }
  std::array<size_t, Row().size()> widths{};
  for (const Row& row : rows) {
    std::ranges::transform(row, widths, widths.begin(), [&](const std::string& cell, size_t width) {
      return std::clamp(cell.size(), width, kMaxPaddedWidth);
    });
  }
  std::string out;
  for (const Row& row : rows) {
    for (size_t i = 0; i + 1 < row.size(); ++i) out += fmt::format("{:<{}}  ", row[i], widths[i]);
    out += row.back() + '\n';
  }
  return out;
}

}  // namespace saker

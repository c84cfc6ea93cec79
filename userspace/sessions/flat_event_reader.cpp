#include "sessions/flat_event_reader.h"

#include <map>
#include <string>
#include <vector>

#include "event/constant_names.h"
#include "event/isolation_names.h"
#include "sessions/flat/call_builder.h"
#include "sessions/flat/container_builder.h"
#include "sessions/flat/process_builder.h"
#include "sessions/session_tracker.h"
#include "sys/nearest_word.h"

namespace saker {
namespace {

using flat::GivenValues;
using Text = std::string_view;

constexpr size_t kMaxOpenSessions = 65536;
constexpr int64_t kUsualStartNs = 1'767'225'600'000'000'000;  // 2026-01-01
constexpr uint64_t kUsualIntervalNs = 1000;

Result<EventType> type_of(const GivenValues& given) {
  const std::optional<Text> name = given.first_of<Text>({"evt.type", "syscall.type"});
  if (!name) return fail(R"(the event has no evt.type; add one, such as "evt.type": "openat")");
  if (const std::optional<EventType> type = find_event_type(*name)) return *type;
  // A later release's trail may hold types that this one writes by number.
  constexpr Text kUnnamed = "unknown_";
  if (name->starts_with(kUnnamed)) {
    const auto number = parse_parameter({.kind = ParamKind::kInt}, name->substr(kUnnamed.size()));
    if (number && *number >= 0 && *number <= UINT16_MAX) return static_cast<EventType>(*number);
  }
  std::vector<Text> names;
  for (const EventTypeInfo& info : all_event_types()) {
    if (!info.name.empty()) names.push_back(info.name);
  }
  const std::string hint = did_you_mean(name->substr(0, 60), names);
  return fail("unknown evt.type '{:.60}'{}", *name,
              hint.empty() ? "; docs/events.md lists them" : hint);
}

SessionHeader header_of(const GivenValues& given, Text id) {
  SessionHeader header;
  header.id = id;
  header.name = given.text("session.name").value_or("");
  header.workspace = given.text("session.workspace").value_or("");
  header.hostname = given.text("evt.hostname").value_or("");
  const auto* const isolation =
      std::ranges::find(kIsolationNames, given.text("session.isolation").value_or("none"));
  header.isolation = static_cast<Isolation>(isolation - kIsolationNames.begin());
  for (const Value& word : given.list("session.command")) {
    header.command.emplace_back(*word.as<Text>());
  }
  if (given.has_any({"session.extra_calls"})) {
    for (const EventTypeInfo& info : all_event_types()) {
      if (info.recording == Recording::kAlways) header.recorded_types.push_back(info.type);
    }
  }
  for (const Value& name : given.list("session.extra_calls")) {
    if (const auto type = find_event_type(*name.as<Text>())) header.recorded_types.push_back(*type);
  }
  header.labels = flat::labels_of(given, "session.label");
  given.take_number("session.seccomp_mode", header.seccomp_mode);
  header.lsm_label = given.text("session.lsm_label").value_or("");
  for (const Value& name : given.list("session.capabilities")) {
    header.capabilities |= parse_capabilities(*name.as<Text>()).value_or(0);
  }
  return header;
}

std::span<const SyscallCount> counts_of(const GivenValues& given, Arena& arena) {
  const auto counts = arena.allocate<SyscallCount>(given.fields().entries().size());
  size_t size = 0;
  for (const auto& [ref, value] : given.fields().entries()) {
    const std::optional<EventType> type = find_event_type(ref->argument.key);
    if (ref->field->name != "syscall.count" || !type || value.is_missing()) continue;
    counts[size++] = {*type, static_cast<uint64_t>(*value.as<int64_t>())};
  }
  return counts.first(size);
}

}  // namespace

struct FlatEventReader::State {
  struct OpenSession {
    SessionKey key;
    uint64_t last_number = 0;
  };

  Result<const Observation*> build(std::span<const FlatField> fields, flat::Typing typing) {
    SAKER_TRY(given.assign(fields, typing, arena));
    SAKER_LET(type, type_of(given));
    const auto next_ns = static_cast<int64_t>(static_cast<uint64_t>(time_ns) + kUsualIntervalNs);
    time_ns = given.time_ns().value_or(next_ns);
    event = {.type = type, .time_ns = time_ns};
    SAKER_TRY(flat::build_result(given, event));
    flat::imply_container(given);
    SAKER_TRY(enter_session());
    flat::build_parameters(given, processes.build(event), arena, event);
    flat::build_descriptor(given, arena, event);
    if (type == EventType::kSyscallCounts) event.counts = counts_of(given, arena);
    observation = tracker.observe(event);
    observation.given = &given.fields();
    return &observation;
  }

  Result<> enter_session() {
    const Text id = given.text("session.id").value_or(kUnnamedSession);
    auto found = sessions.find(id);
    const bool is_new = found == sessions.end();
    if (is_new) {
      if (sessions.size() >= kMaxOpenSessions) {
        return fail("more than {} sessions are open; end each with a session_end event",
                    kMaxOpenSessions);
      }
      found = sessions.emplace(id, OpenSession{static_cast<SessionKey>(++last_key)}).first;
    }
    OpenSession& session = found->second;
    event.session = session.key;
    event.number = session.last_number + 1;
    given.take_number("evt.num", event.number);
    session.last_number = event.number;
    const bool is_start = event.type == EventType::kSessionStart;
    const bool has_header = is_start || (event.type == EventType::kSessionUpdate &&
                                         given.has_any({"session.isolation", "container."}));
    if (is_new || has_header) header = header_of(given, id);
    if (has_header) {
      header.container = flat::container_of(given);
      event.header = &header;
    }
    // This also makes the tracker forget a process whose exit it showed last.
    const EventType ahead = is_new || is_start ? EventType::kSessionStart : EventType::kProcInfo;
    tracker.observe({.type = ahead, .session = session.key, .time_ns = time_ns, .header = &header});
    if (event.type == EventType::kSessionEnd) sessions.erase(found);
    return {};
  }

  Arena arena;
  std::vector<FlatField> parsed;
  GivenValues given;
  SessionTracker tracker;
  flat::ProcessBuilder processes{tracker, given, arena};
  std::map<std::string, OpenSession, std::less<>> sessions;
  uint32_t last_key = 0;
  int64_t time_ns = kUsualStartNs;
  SessionHeader header;
  Event event;
  Observation observation;
};

FlatEventReader::FlatEventReader() : state_(std::make_unique<State>()) {}
FlatEventReader::~FlatEventReader() = default;

Result<const Observation*> FlatEventReader::read(std::span<const FlatField> fields) {
  state_->arena.reset();
  return state_->build(fields, flat::Typing::kLoose);
}

Result<const Observation*> FlatEventReader::read_json(std::string_view json) {
  state_->arena.reset();
  SAKER_TRY(parse_flat_event(json, state_->arena, state_->parsed));
  return state_->build(state_->parsed, flat::Typing::kStrict);
}

}  // namespace saker

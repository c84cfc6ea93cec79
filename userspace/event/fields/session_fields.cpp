// session.*, policy.*, baseline.*, and what Saker's own events say about the record.

#include <bit>

#include "event/baseline_verdict.h"
#include "event/constant_names.h"
#include "event/fields/rows.h"
#include "event/isolation_names.h"
#include "event/policy_verdict.h"

namespace saker::fields {
namespace {

Value extra_calls(Seen seen, Argument /*argument*/) {
  const std::vector<EventType>& types = seen.session->header().recorded_types;
  if (types.empty()) return {};
  const std::span<Value> names = seen.arena->allocate<Value>(types.size());
  size_t count = 0;
  for (const EventType type : types) {
    const EventTypeInfo& info = describe(type);
    if (!info.name.empty() && info.recording == Recording::kOnDemand) names[count++] = info.name;
  }
  return list_of(names.first(count));
}

Value call_count(Seen seen, Argument argument) {
  if (seen.event->type != EventType::kSyscallCounts) return {};
  uint64_t total = 0;
  for (const SyscallCount& calls : seen.event->counts) {
    if (argument.key.empty() || describe(calls.type).name == argument.key) total += calls.count;
  }
  return integer(total);
}

Value capabilities(Seen seen, Argument /*argument*/) {
  const SessionHeader& header = seen.session->header();
  if (header.capabilities == 0) return {};
  std::string_view names = capability_names(*seen.arena, header.capabilities);
  const std::span<Value> list = seen.arena->allocate<Value>(std::popcount(header.capabilities));
  size_t count = 0;
  while (!names.empty() && count < list.size()) list[count++] = take_until(names, ' ');
  return list_of(list.first(count));
}

template <auto Member>
Value of_violation(Seen seen, Argument /*argument*/) {
  if (seen.verdict == nullptr || !seen.verdict->is_violated) return {};
  return unless_empty(seen.verdict->*Member);
}

constexpr Field kSessionFields[] = {
    row("session.id", kText, "The session's id.",
        [](const SessionHeader& header) { return unless_empty(header.id); }),
    row("session.name", kText, "The name that it was given.",
        [](const SessionHeader& header) { return unless_empty(header.name); }),
    row("session.label", kKeyedText, "The value of one of its labels.",
        [](Seen seen, Argument argument) {
          const auto& labels = seen.session->header().labels;
          const auto found = labels.find(argument.key);
          return found == labels.end() ? Value() : Value(found->second);
        }),
    row("session.isolation", kText, "none, container, gvisor or microvm.",
        [](const SessionHeader& header) -> Value {
          const auto index = static_cast<size_t>(header.isolation);
          return index < kIsolationNames.size() ? kIsolationNames[index] : kUnknownText;
        }),
    row("session.step", kInteger,
        "The number of the tool call. A step is a direct child of the agent with its "
        "descendants, or what follows a mark; the agent itself starts in step 0.",
        [](const Process& process) { return integer(process.step); }),
    row("session.is_first_process", kBool,
        "The process has no parent in the session, as the one that it started with. Unlike its "
        "step, no mark or name can change that.",
        [](const Process& process) { return Value(process.parent == nullptr); }),
    row("session.command", kTextList, "The command that the session was started with.",
        [](Seen seen) {
          const std::vector<std::string>& command = seen.session->header().command;
          return command.empty() ? Value() : Value(list_of(*seen.arena, command));
        }),
    row("session.workspace", kText, "The directory that the session was given to work in.",
        [](const SessionHeader& header) { return unless_empty(header.workspace); }),
    row("session.seccomp_mode", kInteger,
        "Of its command: 0 without seccomp, 2 under a filter. Missing when the command is unknown.",
        [](const SessionHeader& header) {
          return header.command.empty() ? Value() : integer(header.seccomp_mode);
        }),
    row("session.lsm_label", kText,
        "Its command's AppArmor profile or SELinux label; empty without one.",
        [](const SessionHeader& header) {
          return header.command.empty() ? Value() : Value(header.lsm_label);
        }),
    row("session.capabilities", kTextList,
        "The effective capabilities that its command starts with.", capabilities),
    row("session.extra_calls", kTextList,
        "The calls that are recorded because a rule names them, beside those that always are.",
        extra_calls),
    row("loss.count", kInteger, "On loss, how many events were lost since the last such event.",
        [](const Event& event) {
          return event.type == EventType::kLoss ? Value(event.args[0]) : Value();
        }),
    row("syscall.count", {FieldType::kInteger, FieldShape::kSingle, ArgumentUse::kOptionalKey},
        "On syscall_counts, the calls made since the last such event, recorded or not; with a "
        "name, only that call.",
        call_count),
    row("policy.violated", kBool, "Whether the policy forbids this. Missing without a policy.",
        [](Seen seen) {
          return seen.verdict == nullptr ? Value() : Value(seen.verdict->is_violated);
        }),
    row("policy.outcome", kText, "What became of a violation: denied, killed or allowed.",
        of_violation<&PolicyVerdict::outcome>),
    row("policy.clause", kText,
        "What forbids it, as POLICY:KEY:ENTRY. ENTRY is empty when an allow list lacks one.",
        of_violation<&PolicyVerdict::clause>),
    row("policy.target", kText, "The path, peer, name or call that is forbidden.",
        of_violation<&PolicyVerdict::target>),
    row("policy.remedy", kText, "The change to the policy that would allow it.",
        of_violation<&PolicyVerdict::remedy>),
    row("baseline.score", kInteger,
        "How far the session has departed from its baseline, in percent of the threshold: 100 or "
        "more is anomalous. Missing without an alerting baseline.",
        [](Seen seen) { return seen.baseline == nullptr ? Value() : Value(seen.baseline->score); }),
    row("baseline.added", kInteger, "How much of that score this event brought.",
        [](Seen seen) { return seen.baseline == nullptr ? Value() : Value(seen.baseline->added); }),
    row("baseline.reason", kText, "Why it brought that. Missing when it brought none.",
        [](Seen seen) {
          return seen.baseline == nullptr ? Value() : unless_empty(seen.baseline->reason);
        }),
};

}  // namespace

std::span<const Field> session_fields() { return kSessionFields; }

}  // namespace saker::fields

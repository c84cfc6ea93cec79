#include "pipeline/health.h"

#include <fmt/core.h>

#include <string>
#include <utility>

#include "sys/escape.h"
#include "sys/sha256.h"
#include "sys/text_style.h"

namespace saker {
namespace {

Finding health_finding(const Observation& cause, std::string rule, std::string message,
                       std::vector<OutputField> fields) {
  const SessionHeader& header = cause.session->header();
  return {.id = to_hex(bytes_of(sha256({header.id, std::to_string(cause.event->number), rule}))),
          .session_id = header.id,
          .event_number = cause.event->number,
          .time_ns = cause.event->time_ns,
          .hostname = header.hostname,
          .kind = FindingKind::kHealth,
          .rule = std::move(rule),
          .priority = Priority::kWarning,
          .source = "internal",
          .message = std::move(message),
          .output_fields = std::move(fields)};
}

Finding loss_finding(const Observation& cause) {
  const int64_t lost = cause.event->args[0];
  return health_finding(cause, "Events lost",
                        fmt::format("{} could not be recorded or checked", counted(lost, "event")),
                        {{.name = "loss.count", .json = std::to_string(lost)}});
}

Finding move_finding(const Observation& cause) {
  const Event& event = *cause.event;
  std::string cgroup_json;
  append_json_string(cgroup_json, event.texts[0].text);
  return health_finding(cause, "Process left the session's cgroup",
                        fmt::format("{} (pid {}) moved to the cgroup {}; it is still watched",
                                    cause.thread == nullptr ? "<NA>" : cause.thread->name,
                                    event.pid, event.texts[0].text),
                        {{.name = "evt.arg.cgroup", .json = cgroup_json},
                         {.name = "proc.pid", .json = std::to_string(event.pid)}});
}

}  // namespace

void add_health_findings(const Observation& observation, std::vector<Finding>& findings) {
  const EventType type = observation.event->type;
  if (type == EventType::kLoss) findings.push_back(loss_finding(observation));
  if (type == EventType::kCgroupMove) findings.push_back(move_finding(observation));
}

}  // namespace saker

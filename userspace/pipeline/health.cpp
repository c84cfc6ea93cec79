#include "pipeline/health.h"

#include <fmt/core.h>

#include <string>

#include "event/finding_id.h"
#include "sys/text_style.h"

namespace saker {
namespace {

Finding loss_finding(const Observation& cause) {
  constexpr const char* kRule = "Events lost";
  const int64_t lost = cause.event->args[0];
  return identified(cause,
                    {.kind = FindingKind::kHealth,
                     .rule = kRule,
                     .priority = Priority::kWarning,
                     .source = "internal",
                     .message = counted(lost, "event") + " could not be recorded or checked",
                     .output_fields = {{.name = "loss.count", .json = std::to_string(lost)}}});
}

}  // namespace

void add_health_findings(const Observation& observation, std::vector<Finding>& findings) {
  if (observation.event->type == EventType::kLoss) findings.push_back(loss_finding(observation));
}

std::string eviction_warning(uint64_t evictions) {
  return fmt::format("warning: sequences and thresholds forgot {} at their limit",
                     counted(evictions, "open window"));
}

}  // namespace saker

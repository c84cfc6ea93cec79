#include "pipeline/run/time_limit.h"

#include <fmt/core.h>

#include "event/finding_id.h"
#include "sys/escape.h"

namespace saker {

std::optional<Finding> TimeLimit::check() {
  using std::chrono::nanoseconds;
  constexpr const char* kRule = "Time limit reached";
  if (has_expired_ || policy_ == nullptr || !policy_->limits.time_ns) return {};
  const nanoseconds limit(*policy_->limits.time_ns);
  if (std::chrono::steady_clock::now() - start_ < limit) return {};
  has_expired_ = true;

  const std::string clause = policy_->name + ":limits:time";
  std::string clause_json;
  append_json_string(clause_json, clause);
  return identified(
      header_,
      {.time_ns = nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count(),
       .kind = FindingKind::kPolicy,
       .rule = kRule,
       .priority = Priority::kWarning,
       .source = "internal",
       .message =
           fmt::format("the session has run for the {:g} s that {} allows; raise limits.time "
                       "to give it longer",
                       std::chrono::duration<double>(limit).count(), policy_->name),
       .output_fields = {{.name = "policy.clause", .json = clause_json}},
       .action = policy_->on_violation == Action::kAlert ? Action::kAlert : Action::kKillSession});
}

}  // namespace saker

#include "pipeline/engine.h"

#include "pipeline/health.h"

namespace saker {

void Engine::on_event(const Event& event) {
  const Observation& observation = tracker_.observe(event);
  findings_.clear();
  rules_.evaluate(observation, findings_);
  add_health_findings(observation, findings_);
  // The workload is running meanwhile, so responses come before any bookkeeping.
  for (Finding& finding : findings_) respond(finding, observation);
  trail_.on_event(event);
  listener_.on_observation(observation);
  for (const Finding& finding : findings_) {
    trail_.on_finding(event.session, finding);
    listener_.on_finding(finding);
  }
}

void Engine::report(SessionKey session, Finding finding) {
  respond(finding, {});
  trail_.on_finding(session, finding);
  listener_.on_finding(finding);
}

void Engine::respond(Finding& finding, const Observation& cause) {
  if (finding.action == Action::kAlert) return;
  if (responder_ != nullptr && responder_->carry_out(finding.action, cause)) return;
  finding.would_action = finding.action;
  finding.action = Action::kAlert;
}

}  // namespace saker

#include "pipeline/node/engine/agenda.h"

#include <vector>

namespace saker {

void Agenda::follow_wall_clock(SteadyTime now, int64_t wall_ns) {
  constexpr std::chrono::seconds kLeastStep{1};
  const auto lead = std::chrono::nanoseconds(wall_ns) - now.time_since_epoch();
  if (std::chrono::abs(lead - wall_lead_) < kLeastStep) return;
  wall_lead_ = lead;
  for_each_due(SteadyTime::max(), [this](NodeSession& session) { stir(session); });
}

void Agenda::for_each_due(SteadyTime now, const std::function<void(NodeSession&)>& visit) {
  std::vector<SessionKey> keys;
  for (const auto& [time, key] : due_) {
    if (time > now) break;
    keys.push_back(key);
  }
  for (const SessionKey key : keys) {
    if (NodeSession* const session = sessions_.find(key)) visit(*session);
  }
}

void Agenda::move(NodeSession& session, SteadyTime time) {
  due_.erase({std::exchange(session.due_at, time), session.key()});
  if (time != SteadyTime::max()) due_.emplace(time, session.key());
}

}  // namespace saker

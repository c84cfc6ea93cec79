#pragma once

#include <functional>
#include <set>
#include <utility>

#include "pipeline/node/engine/node_session.h"

namespace saker {

// Which sessions the engine's housekeeping must visit, so that quiet ones cost it nothing.
class Agenda {
 public:
  explicit Agenda(const SessionTable& sessions) : sessions_(sessions) {}

  // Something has happened to it. It is due from now until it is put to rest.
  void stir(NodeSession& session) {
    session.was_stirred = true;
    if (session.due_at != SteadyTime::min()) move(session, SteadyTime::min());
  }
  void rest(NodeSession& session, SteadyTime until = SteadyTime::max()) { move(session, until); }

  // A rest ends by the steady clock, and a time limit by the wall's. When that one has been stepped
  // or the machine has slept, this stirs each session whose rest has an end.
  void follow_wall_clock(SteadyTime now, int64_t wall_ns);

  bool has_due(SteadyTime now) const { return !due_.empty() && due_.begin()->first <= now; }
  // `visit` may stir any session and put any to rest.
  void for_each_due(SteadyTime now, const std::function<void(NodeSession&)>& visit);

  size_t size() const { return due_.size(); }

 private:
  void move(NodeSession& session, SteadyTime time);

  const SessionTable& sessions_;
  std::set<std::pair<SteadyTime, SessionKey>> due_;
  std::chrono::nanoseconds wall_lead_{};  // over the steady clock
};

}  // namespace saker

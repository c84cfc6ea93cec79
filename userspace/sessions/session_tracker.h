#pragma once

#include <functional>
#include <memory>

#include "event/observation.h"

namespace saker {

// Keeps each session's process tree and names, as a function of the event stream alone.
class SessionTracker {
 public:
  SessionTracker();
  SessionTracker(const SessionTracker&) = delete;
  SessionTracker& operator=(const SessionTracker&) = delete;
  ~SessionTracker();

  // Applies the event and returns it with the state that results. An exit still shows its process
  // and kSessionEnd its session: they are forgotten at the next call.
  const Observation& observe(const Event& event);

  void for_each_process(SessionKey session, const std::function<void(const Process&)>& visit) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace saker

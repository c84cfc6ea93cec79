#pragma once

#include <string_view>

#include "enforce/overload_guard.h"
#include "event/event.h"
#include "event/process.h"
#include "event/session_header.h"
#include "sys/result.h"

namespace saker {

// What the engine's thread does to one session, be that a cgroup or a sandbox. No call waits for
// the session to obey.
class SessionDriver {
 public:
  virtual ~SessionDriver() = default;

  // Corrects what the header says of this host, where the session's source differs from it.
  virtual void describe(SessionHeader& header) const = 0;
  // Gives an event of the daemon's own its time, and sends it. Not once the session has ended.
  virtual void inject(Event event, EventSink& sink) = 0;

  virtual bool kill_process(const Process& process) = 0;  // false when it had gone
  virtual Result<> kill() = 0;
  virtual Result<> freeze() = 0;
  virtual Result<> thaw() = 0;

  virtual bool was_killed() const = 0;
  virtual bool is_frozen() = 0;
  virtual bool is_empty() const = 0;
  virtual bool holds_only_this_process() const = 0;

  virtual Pauses take_pauses() = 0;
  virtual bool needs_tending() = 0;  // or `take_pauses`, even if no event comes
  virtual void tend() = 0;           // about once a second
  virtual void let_go() = 0;         // once it has ended
};

inline Failure refuse_order(std::string_view session_id, std::string_view why, int code = EINVAL) {
  return Failure(Error{fmt::format("session {} {}", session_id, why), code});
}

}  // namespace saker

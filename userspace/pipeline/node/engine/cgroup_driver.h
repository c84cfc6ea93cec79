#pragma once

#include <memory>
#include <optional>

#include "pipeline/node/engine/node_session.h"
#include "pipeline/node/engine/watched_scope.h"
#include "sessions/session_tracker.h"
#include "sources/kernel/kernel_source.h"

namespace saker {

// Makes the drivers of the sessions that are cgroups, which never kill, freeze or pause this
// process or PID 1. It belongs to the engine's thread, and must outlive their use.
class CgroupDrivers {
 public:
  struct Parts {
    const WatchedScope& scope;
    const SessionNotes& notes;
    KernelSource& source;
    const SessionTracker& tracker;
    bool pauses_on_overload = false;
  };

  explicit CgroupDrivers(const Parts& parts);

  // For a session that an earlier daemon began, it keeps a freeze and ends a pause.
  std::unique_ptr<SessionDriver> make(const NodeSession& session);
  // Around a wait for the source, as OverloadGuard has them.
  void doze();
  void rouse();
  void stop();

 private:
  Parts parts_;
  std::optional<OverloadGuard> guard_;
};

}  // namespace saker

#pragma once

#include <sys/types.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "event/event.h"
#include "event/finding.h"
#include "sys/result.h"

namespace saker {

struct TrailOptions {
  std::string directory;        // created if absent; refused if it already holds a trail
  std::string key_file;         // empty: this host's key, made on first use
  std::optional<uid_t> reader;  // a user who may read the trail, but not change it
};

struct TrailTotals {
  uint64_t events = 0;
  uint64_t findings = 0;
  uint64_t blocks = 0;
  uint64_t bytes = 0;
};

// Appends to one trail. One thread calls it; it compresses, syncs and signs on a thread of its own.
// A kSessionStart event opens a session and kSessionEnd seals it.
class TrailWriter : public EventSink {
 public:
  static Result<std::unique_ptr<TrailWriter>> create(const TrailOptions& options);

  // Follows the event that caused it.
  virtual void on_finding(SessionKey session, const Finding& finding) = 0;

  // Call several times a second. It hands over blocks that have waited long enough, so that a
  // checkpoint covers each record within a second, and reports a failure to write.
  virtual Result<> tick() = 0;

  // Writes all that remains and the last checkpoint.
  virtual Result<TrailTotals> close() = 0;
};

}  // namespace saker

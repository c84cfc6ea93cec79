#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>

#include "event/observation.h"

namespace saker {

// Says what a record lacks, so that "not observed" never looks like "did nothing".
class RecordGaps : public ObservationSink {
 public:
  using Report = std::function<void(const std::string& line)>;  // the text is not escaped

  explicit RecordGaps(Report report) : report_(std::move(report)) {}

  // Reports a session's losses when it ends, and blind spots at once.
  void on_observation(const Observation& observation) override;

  // Reports the sessions that have not ended.
  void finish();

 private:
  struct Gaps {
    std::string session_id;
    uint64_t lost_events = 0;
    bool has_started = false;
  };

  void report_loss(const Gaps& gaps) const;

  Report report_;
  std::map<SessionKey, Gaps> sessions_;
};

}  // namespace saker

#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "event/event.h"
#include "event/finding.h"
#include "sys/result.h"

// The `Records` message of saker.proto: a run of one session's events and findings.
namespace saker {

// What an event may leave out because the one before it in the same run implies it.
struct EventContext {
  uint64_t number = 0;
  int64_t time_ns = 0;
  uint32_t pid = 0;
};

// Builds one run at a time, each of which decodes alone. Event::session is not stored.
class RecordEncoder {
 public:
  void add(const Event& event);
  void add(const Finding& finding);

  std::string_view bytes() const { return bytes_; }

  // Gives up the run, and starts the next in `spare`'s memory.
  std::string take(std::string spare = {});

 private:
  std::string bytes_;
  EventContext previous_;
};

using FindingHandler = std::function<void(const Finding&)>;

// Sends a run's records in order; events are views of `bytes`. It skips unknown records and fields,
// and event types from kEventTypeLimit up. It gives an unknown enumerator a known, neutral value.
// `on_finding` may be empty. On an error, the records before the bad one have been sent.
Result<> decode_records(std::string_view bytes, SessionKey session, EventSink& sink,
                        const FindingHandler& on_finding);

}  // namespace saker

#pragma once

#include <string_view>
#include <vector>

#include "sessions/flat/given_values.h"
#include "sessions/flat/program_builder.h"
#include "sessions/session_tracker.h"

namespace saker::flat {

// Tells a tracker what flat events say of processes, through the bookkeeping events that a live
// source would have sent.
class ProcessBuilder {
 public:
  ProcessBuilder(SessionTracker& tracker, GivenValues& given, Arena& arena)
      : tracker_(tracker), given_(given), arena_(arena) {}

  // For an event with its session, type, time and result. Sets its ids, attaches what has changed,
  // and returns the working directory.
  std::string_view build(Event& event);

 private:
  const Session& session() const { return *tracker_.find_session(event_->session); }
  bool starts_process(const Process* known) const;
  bool descends_as_described(const Process* process, size_t generation) const;
  uint32_t add_ancestors();
  const Process* start_process();
  void update_thread(const Thread* earlier, bool is_exec);
  void update_image(const Image* earlier, bool is_exec);
  void update_accounts();
  void send(Event event);

  SessionTracker& tracker_;
  GivenValues& given_;
  Arena& arena_;
  Event* event_ = nullptr;
  std::vector<Program> programs_;
  ProcessInfo process_;
  ThreadInfo thread_;
  ImageInfo image_;
  uint64_t starts_ = 0;  // stands for the boot clock
};

}  // namespace saker::flat

#pragma once

#include <chrono>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <unordered_map>

#include "event/schema/records.h"
#include "pipeline/node/engine/admission.h"
#include "pipeline/node/engine/session_driver.h"
#include "pipeline/node/engine/session_notes.h"
#include "pipeline/node/sandboxes/runtime_filter.h"

namespace saker {

using SteadyTime = std::chrono::steady_clock::time_point;

// What waits at the gate.
struct HeldEvents {
  Event start;
  RecordEncoder records;
  std::optional<Event> end;
};

// A session, as the engine's thread knows it.
struct NodeSession {
  SessionKey key() const { return subject->key; }
  const SessionSite& site() const { return subject->site; }
  const std::string& id() const { return entry.id; }

  std::shared_ptr<Subject> subject;
  SessionNote entry;
  Standing standing;  // the latest that the workers have told
  SteadyTime opened_at;
  int64_t unrecorded_since_ns = 0;  // for one that an earlier daemon began
  bool is_adopted = false;
  bool has_ended = false;            // as the source has it; its last events may still be held
  std::unique_ptr<HeldEvents> held;  // null once it has passed the gate

  SteadyTime due_at = SteadyTime::max();  // in the Agenda
  bool was_stirred = false;               // since housekeeping last asked

  std::unique_ptr<SessionDriver> driver;
  std::optional<RuntimeFilter> runtime_filter;  // while it may be a sandbox's runtime

  uint32_t identity_retries = 0;
  std::optional<SteadyTime> next_identity_retry;
  bool has_told_of_runtime = false;
  bool lacks_identity = false;  // and that has been raised
  bool is_unconfined = true;    // until a policy holds, or it is sure that none was wanted
  bool has_passed_unjudged = false;
  int64_t unconfined_since_ns = 0;
  std::string raised_refusal;

  int64_t latest_time_ns = 0;  // of all its events, held ones too
  int64_t last_time_ns = 0;
  uint64_t last_number = 0;
  uint64_t lost_events = 0;
  uint64_t findings = 0;
};

class SessionTable {
 public:
  NodeSession& add(std::unique_ptr<NodeSession> session);
  void remove(SessionKey key);

  size_t size() const { return by_key_.size(); }
  NodeSession* find(SessionKey key) const;
  NodeSession* find_by_id(const std::string& id) const;
  // A live one, by any of the names that Node accepts.
  Result<NodeSession*> find_named(const std::string& name) const;

  // `visit` must not add or remove any.
  void for_each(const std::function<void(NodeSession&)>& visit) const;

 private:
  std::unordered_map<SessionKey, std::unique_ptr<NodeSession>> by_key_;
  std::map<std::string, NodeSession*> by_id_;
};

// A finding that no event caused, as of now.
Finding health_finding(const SessionHeader& header, std::string rule, Priority priority,
                       std::string message);
Finding health_finding(const NodeSession& session, std::string rule, Priority priority,
                       std::string message);
Finding refusal_finding(const SessionHeader& header, std::string message);
Finding refusal_finding(const NodeSession& session, std::string message);

}  // namespace saker

#pragma once

#include <chrono>
#include <string>
#include <vector>

#include "pipeline/engine.h"
#include "pipeline/node/engine/agenda.h"
#include "pipeline/node/engine/node_session.h"

namespace saker {

// Stands between the sources and the engine. It holds a new session's events until the workers have
// identified it and tried its policies, and records what they find. It numbers the events afresh,
// because it adds some to sessions that the source has already closed.
class Gate : public EventSink {
 public:
  static constexpr size_t kMaxHeldBytes = size_t{4} << 20;
  static constexpr size_t kMaxHeldBytesInAll = size_t{64} << 20;

  class Keeper {
   public:
    virtual ~Keeper() = default;
    virtual SessionHeader header_of(const NodeSession& session) const = 0;
    // For a session with a `runtime_filter`: whether the event goes on.
    virtual bool screen(NodeSession& session, const Event& event) = 0;
    virtual void on_closed(NodeSession& session) = 0;    // the source has no more of it
    virtual void on_finished(NodeSession& session) = 0;  // nor has the gate
  };

  struct Parts {
    const SessionTable& sessions;
    Agenda& agenda;
    Admission& admission;
    Engine& engine;
    Keeper& keeper;
    std::chrono::milliseconds identity_wait{};
  };

  explicit Gate(const Parts& parts) : parts_(parts) {}

  void on_event(const Event& event) override;

  // None of these may be called while the source is sending an event.
  void apply(NodeSession& session, Standing standing, const std::string& why);
  void tick(NodeSession& session, SteadyTime now);  // several times a second
  void open(NodeSession& session);                  // lets it through as it is
  void send_header(NodeSession& session, const std::string& why);
  void add_event(NodeSession& session, Event event);

  static bool needs_ticks(const NodeSession& session);

  // From now on, added events take the time of their session's last.
  void lose_source() { can_inject_ = false; }

  uint64_t unidentified_sessions() const { return unidentified_sessions_; }

 private:
  void hold(NodeSession& session, const Event& event);
  void pass(NodeSession& session, const Event& event);
  void pass_held_events(NodeSession& session, HeldEvents& held);
  void note_standing(NodeSession& session);
  void note_missing_identity(NodeSession& session);
  void note_refusal(NodeSession& session, const Error& refusal);

  Parts parts_;
  size_t held_bytes_ = 0;
  bool can_inject_ = true;
  uint64_t unidentified_sessions_ = 0;
};

}  // namespace saker

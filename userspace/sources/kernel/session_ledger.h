#pragma once

#include <atomic>
#include <span>
#include <vector>

#include "sources/kernel/event_stream.h"
#include "sources/kernel/probes.h"
#include "sources/kernel/slots.h"

namespace saker {

// The open sessions, which places each has, and the account of their calls and loss. No call but
// `suspend` costs more for there being more sessions.
class SessionLedger {
 public:
  SessionLedger(Probes& probes, EventStream& stream, const KernelSourceOptions& options);

  const std::vector<EventType>& set_recorded(const EventTypeSet& named_types);

  // What the next session will be called. Fails when all are in use.
  Result<SessionKey> next_key() const;
  // Takes that key, and sends kSessionStart and the blind spots.
  void begin(SessionKey session, SessionHeader header, const EventStream::Origin& origin,
             std::span<const BlindSpot> own_blind_spots);
  // Its places must have been released.
  void end(SessionKey session, int exit_status, int killed_processes);
  // Sends what remains of every session and forgets them all, with no kSessionEnd.
  void suspend();

  void assign(PlaceKey place, SessionKey session);
  void release(PlaceKey place);                 // after sending its last counts and loss
  SessionKey session_of(PlaceKey place) const;  // zero for none
  const std::vector<PlaceKey>& places_of(SessionKey session) const;
  session_state& state_of(PlaceKey place) const { return probes_.sessions()[slot_of(place)]; }

  // The probes learn of it by `tell_read` at the latest: each telling costs them a cache miss.
  void count_read(PlaceKey place, size_t record_bytes);
  void tell_read();
  void count_lost(PlaceKey place);
  int64_t unread_bytes(PlaceKey place);
  double backlog(SessionKey session) const;  // any thread may call it
  void doom(SessionKey session);

  // Sends the loss and counts that are due. Returns the slots that the probes have marked as
  // changed, which hold until the next call.
  std::span<const uint32_t> report(bool is_caught_up);

 private:
  struct Session {
    SessionKey key{};  // zero while free
    bool is_doomed = false;
    uint64_t skipped_runs = 0;  // by the probes, when the session opened
    std::vector<PlaceKey> places;
    std::atomic<PlaceKey> last_read{};
  };
  struct Owner {
    PlaceKey place{};
    SessionKey session{};
  };

  int64_t unread_as_told(PlaceKey place) const;
  void report_loss(size_t slot);
  void report_counts(size_t slot);
  void report_skipped_runs(const Session& session);

  Probes& probes_;
  EventStream& stream_;
  std::vector<EventType> recorded_;
  std::vector<Session> sessions_;  // by slot
  std::vector<Owner> owners_;      // by the place's slot
  std::vector<SessionKey> free_keys_;
  std::vector<uint32_t> marked_slots_;
  std::vector<SyscallCount> counts_;
  PlaceKey untold_place_{};
  uint64_t untold_bytes_ = 0;
  int64_t loss_reported_ns_ = 0;
  int64_t counts_reported_ns_ = stream_.boot_ns();
};

}  // namespace saker

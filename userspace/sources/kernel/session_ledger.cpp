#include "sources/kernel/session_ledger.h"

#include <algorithm>
#include <bit>

#include "sources/kernel/plans.h"

namespace saker {
namespace {

constexpr size_t kRingHeaderBytes = 8;
constexpr int64_t kLossIntervalNs = 100'000'000;
constexpr int64_t kCountsIntervalNs = 10'000'000'000;
constexpr uint32_t kWordBits = 64;

Event blind_spot_event(SessionKey session, const BlindSpot& spot) {
  return {.type = EventType::kBlindSpot,
          .session = session,
          .texts = {TextArgument{.text = spot.what, .is_present = true},
                    TextArgument{.text = spot.why, .is_present = true}}};
}

void mark(slot_set& set, size_t slot) {
  shared(set.words[slot / kWordBits]).fetch_or(uint64_t{1} << slot % kWordBits);
  shared(set.is_marked).store(1);
}

void take_marks(slot_set& set, size_t slot_count, std::vector<uint32_t>& slots) {
  slots.clear();
  if (shared(set.is_marked).exchange(0) == 0) return;
  for (uint32_t first = 0; first < slot_count; first += kWordBits) {
    const auto word = shared(set.words[first / kWordBits]);
    for (uint64_t bits = word.load() != 0 ? word.exchange(0) : 0; bits != 0; bits &= bits - 1) {
      slots.push_back(first + std::countr_zero(bits));
    }
  }
}

}  // namespace

SessionLedger::SessionLedger(Probes& probes, EventStream& stream,
                             const KernelSourceOptions& options)
    : probes_(probes),
      stream_(stream),
      sessions_(options.max_sessions),
      owners_(probes.sessions().size()) {
  set_recorded(options.named_types);
  for (uint32_t slot = options.max_sessions; slot-- > 0;) {
    free_keys_.push_back(next_generation(SessionKey{slot}));
  }
}

const std::vector<EventType>& SessionLedger::set_recorded(const EventTypeSet& named_types) {
  const EventTypeSet recorded = recorded_types(named_types);
  recorded_.clear();
  for (const EventTypeInfo& info : all_event_types()) {
    if (recorded[index_of(info.type)]) recorded_.push_back(info.type);
  }
  return recorded_;
}

Result<SessionKey> SessionLedger::next_key() const {
  if (free_keys_.empty()) return fail("all {} sessions are in use; end one", sessions_.size());
  return free_keys_.back();
}

void SessionLedger::begin(SessionKey session, SessionHeader header,
                          const EventStream::Origin& origin,
                          std::span<const BlindSpot> own_blind_spots) {
  free_keys_.pop_back();
  Session& entry = sessions_[slot_of(session)];
  entry.key = session;
  entry.is_doomed = false;
  entry.skipped_runs = probes_.skipped_runs();

  header.recorded_types = recorded_;
  stream_.open(session, origin);
  stream_.add_event({.type = EventType::kSessionStart, .session = session, .header = &header});
  for (const auto spots : {std::span(probes_.blind_spots()), own_blind_spots}) {
    for (const BlindSpot& spot : spots) stream_.add_event(blind_spot_event(session, spot));
  }
}

void SessionLedger::report_skipped_runs(const Session& session) {
  const uint64_t skipped = probes_.skipped_runs() - session.skipped_runs;
  if (skipped == 0) return;
  stream_.add_event(blind_spot_event(
      session.key, {fmt::format("up to {} events", skipped),
                    "the kernel skipped a probe that was already running on the same CPU"}));
}

void SessionLedger::end(SessionKey session, int exit_status, int killed_processes) {
  Session& entry = sessions_[slot_of(session)];
  report_skipped_runs(entry);
  stream_.add_event({.type = EventType::kSessionEnd,
                     .session = session,
                     .args = {exit_status, killed_processes}});
  stream_.close(session);
  entry.key = {};
  entry.last_read = PlaceKey{};
  free_keys_.push_back(next_generation(session));
}

void SessionLedger::suspend() {
  for (Session& session : sessions_) {
    if (session.key == SessionKey{}) continue;
    stream_.flush(session.key);
    while (!session.places.empty()) release(session.places.back());
    report_skipped_runs(session);
    stream_.close(std::exchange(session.key, {}));
  }
}

void SessionLedger::assign(PlaceKey place, SessionKey session) {
  Session& entry = sessions_[slot_of(session)];
  owners_[slot_of(place)] = {place, session};
  entry.places.push_back(place);
  entry.last_read = place;
  if (entry.is_doomed) shared(state_of(place).is_doomed).store(1);
  if (shared(state_of(place).lost_events).load() > 0) mark(probes_.changed_slots(), slot_of(place));
}

void SessionLedger::release(PlaceKey place) {
  tell_read();
  report_loss(slot_of(place));
  report_counts(slot_of(place));
  Session& entry = sessions_[slot_of(std::exchange(owners_[slot_of(place)], {}).session)];
  std::erase(entry.places, place);
  entry.last_read = entry.places.empty() ? PlaceKey{} : entry.places.back();
}

SessionKey SessionLedger::session_of(PlaceKey place) const {
  const size_t slot = slot_of(place);
  return slot < owners_.size() && owners_[slot].place == place ? owners_[slot].session
                                                               : SessionKey{};
}

const std::vector<PlaceKey>& SessionLedger::places_of(SessionKey session) const {
  return sessions_[slot_of(session)].places;
}

void SessionLedger::count_read(PlaceKey place, size_t record_bytes) {
  if (place != untold_place_) tell_read();
  untold_place_ = place;
  untold_bytes_ += record_bytes + kRingHeaderBytes;
}

void SessionLedger::tell_read() {
  if (untold_bytes_ == 0) return;
  session_state& state = state_of(untold_place_);
  shared(state.read_bytes)
      .store(state.read_bytes + std::exchange(untold_bytes_, 0), std::memory_order_relaxed);
  sessions_[slot_of(session_of(untold_place_))].last_read.store(untold_place_,
                                                                std::memory_order_relaxed);
}

void SessionLedger::count_lost(PlaceKey place) {
  shared(state_of(place).lost_events).fetch_add(1);
  mark(probes_.changed_slots(), slot_of(place));
}

int64_t SessionLedger::unread_bytes(PlaceKey place) {
  tell_read();
  return unread_as_told(place);
}

int64_t SessionLedger::unread_as_told(PlaceKey place) const {
  const uint64_t read = shared(state_of(place).read_bytes).load();
  return static_cast<int64_t>(shared(state_of(place).written_bytes).load() - read);
}

// The limits of has_room, for the session's place that is most likely to be the busy one.
double SessionLedger::backlog(SessionKey session) const {
  const PlaceKey place = sessions_[slot_of(session)].last_read;
  if (place == PlaceKey{}) return 0;
  const double own = static_cast<double>(std::max<int64_t>(unread_as_told(place), 0)) /
                     static_cast<double>(probes_.ring_bytes());
  if (owners_.size() == 1) return 2 * own;
  const double used = probes_.ring().fill();
  const double of_quiet_share = own * int{QUIET_SHARE} / std::max(1 - used, 1e-6);
  return std::max(2 * own, std::min(used * 8 / int{ORDINARY_EIGHTHS}, of_quiet_share));
}

void SessionLedger::doom(SessionKey session) {
  Session& entry = sessions_[slot_of(session)];
  if (entry.key != session) return;
  entry.is_doomed = true;
  for (const PlaceKey place : entry.places) shared(state_of(place).is_doomed).store(1);
}

void SessionLedger::report_loss(size_t slot) {
  const SessionKey session = owners_[slot].session;
  const auto lost = shared(probes_.sessions()[slot].lost_events);
  if (session == SessionKey{} || lost.load() == 0) return;
  stream_.add_event({.type = EventType::kLoss,
                     .session = session,
                     .args = {static_cast<int64_t>(lost.exchange(0))}});
}

void SessionLedger::report_counts(size_t slot) {
  session_state& state = probes_.sessions()[slot];
  shared(state.has_counts).store(0);
  const SessionKey session = owners_[slot].session;
  if (session == SessionKey{}) return;
  counts_.clear();
  for (size_t type = 0; type < kSyscallTypeLimit; ++type) {
    const auto count = shared(state.counts[type]);
    if (count.load(std::memory_order_relaxed) == 0) continue;
    counts_.push_back({static_cast<EventType>(type), count.exchange(0)});
  }
  if (counts_.empty()) return;
  stream_.add_event({.type = EventType::kSyscallCounts, .session = session, .counts = counts_});
}

std::span<const uint32_t> SessionLedger::report(bool is_caught_up) {
  const int64_t now_ns = stream_.boot_ns();
  if (now_ns - counts_reported_ns_ >= kCountsIntervalNs) {
    counts_reported_ns_ = now_ns;
    take_marks(probes_.counting_slots(), owners_.size(), marked_slots_);
    for (const uint32_t slot : marked_slots_) report_counts(slot);
  }
  if (!is_caught_up && now_ns - loss_reported_ns_ < kLossIntervalNs) return {};
  loss_reported_ns_ = now_ns;
  take_marks(probes_.changed_slots(), owners_.size(), marked_slots_);
  for (const uint32_t slot : marked_slots_) report_loss(slot);
  return marked_slots_;
}

}  // namespace saker

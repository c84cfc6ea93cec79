#include "trail/trail_writer.h"

#include <algorithm>
#include <chrono>
#include <map>

#include "event/schema/records.h"
#include "event/session_header.h"
#include "trail/host_key.h"
#include "trail/log_thread.h"

namespace saker {
namespace {

using Clock = std::chrono::steady_clock;

// Leaves the rest of a second for the next tick and the sync. Longer blocks compress better.
constexpr auto kMaxWait = std::chrono::milliseconds(600);
constexpr size_t kBlockTargetBytes = size_t{1} << 20;
constexpr size_t kMaxUnwrittenBytes = size_t{16} << 20;  // of all sessions together

struct OpenSession {
  uint64_t ordinal = 0;
  std::string id;
  bool has_ended = false;
  // The block being filled.
  RecordEncoder records;
  RecordsSummary summary;
  EventTypeSet types;
};

class ThreadedTrailWriter final : public TrailWriter {
 public:
  ThreadedTrailWriter(BlockLog log, bool admits_reader)
      : log_(std::move(log)), thread_(log_), admits_reader_(admits_reader) {}
  ThreadedTrailWriter(const ThreadedTrailWriter&) = delete;
  ThreadedTrailWriter& operator=(const ThreadedTrailWriter&) = delete;
  ~ThreadedTrailWriter() override { hand_over_all(); }

  void on_event(const Event& event) override {
    if (is_closed_) return;
    if (event.type == EventType::kSessionStart) retire(event.session);
    OpenSession& session = session_for(event.session);
    if (event.type == EventType::kSessionStart && event.header != nullptr) {
      session.id = event.header->id;
    }
    // The seal waits for the next hand-over, because findings may follow this event.
    if (event.type == EventType::kSessionEnd) session.has_ended = true;
    if (index_of(event.type) < kEventTypeLimit) session.types.set(index_of(event.type));
    ++session.summary.events;
    ++totals_.events;
    add(session, event);
  }

  void on_finding(SessionKey key, const Finding& finding) override {
    if (is_closed_) return;
    OpenSession& session = session_for(key);
    ++session.summary.findings;
    ++totals_.findings;
    add(session, finding);
  }

  Result<> tick() override {
    if (is_checkpoint_due()) {
      hand_over_all();
      thread_.checkpoint();
    }
    return explained(thread_.status());
  }

  Result<TrailTotals> close() override {
    hand_over_all();
    is_closed_ = true;
    SAKER_TRY(explained(thread_.close()));
    totals_.blocks = log_.blocks();
    totals_.bytes = log_.bytes();
    totals_.moved_to = log_.directory().moved_to();
    return totals_;
  }

  void discard() override {
    (void)close();
    log_.discard();
  }

  bool admits_reader() const override { return admits_reader_; }

 private:
  static Result<> explained(Result<> status) {
    if (!status) status.error().message += "; the trail is whole up to its last checkpoint";
    return status;
  }

  OpenSession& session_for(SessionKey key) {
    OpenSession& session = sessions_[key];
    if (session.ordinal == 0) session.ordinal = ++session_count_;
    return session;
  }

  void add(OpenSession& session, const auto& record) {
    RecordsSummary& summary = session.summary;
    const size_t before = session.records.bytes().size();
    if (before == 0) summary.earliest_time_ns = summary.latest_time_ns = record.time_ns;
    summary.earliest_time_ns = std::min(summary.earliest_time_ns, record.time_ns);
    summary.latest_time_ns = std::max(summary.latest_time_ns, record.time_ns);
    if (!waiting_since_) waiting_since_ = Clock::now();
    session.records.add(record);
    unwritten_bytes_ += session.records.bytes().size() - before;
    if (unwritten_bytes_ >= kMaxUnwrittenBytes) {
      for (auto& [key, other] : sessions_) hand_over(other);
    } else if (session.records.bytes().size() >= kBlockTargetBytes) {
      hand_over(session);
    }
  }

  bool is_checkpoint_due() {
    return waiting_since_ && Clock::now() - *waiting_since_ >= kMaxWait &&
           !thread_.has_checkpoint_waiting();
  }

  void hand_over(OpenSession& session) {
    const size_t size = session.records.bytes().size();
    if (size == 0) return;
    for (size_t type = 0; type < kEventTypeLimit; ++type) {
      if (session.types[type]) session.summary.event_types.push_back(static_cast<EventType>(type));
    }
    session.types.reset();
    unwritten_bytes_ -= size;
    std::string spare = thread_.append({.session = session.ordinal,
                                        .session_id = session.id,
                                        .records = std::exchange(session.summary, {})},
                                       session.records.take());
    // Only a busy session gets a large buffer back, so that many idle ones hold no memory.
    if (size >= kBlockTargetBytes) session.records.take(std::move(spare));
  }

  // Writes what the session still holds, seals it if it has ended, and forgets it.
  void retire(SessionKey key) {
    auto node = sessions_.extract(key);
    if (node.empty()) return;
    OpenSession& session = node.mapped();
    hand_over(session);
    if (session.has_ended) {
      thread_.append({.session = session.ordinal, .session_id = session.id, .seal = Seal{}});
    }
  }

  void hand_over_all() {
    for (auto next = sessions_.begin(); next != sessions_.end();) {
      auto& [key, session] = *next++;
      hand_over(session);
      if (session.has_ended) retire(key);
    }
    waiting_since_.reset();
  }

  BlockLog log_;
  LogThread thread_;
  bool admits_reader_;
  bool is_closed_ = false;
  std::map<SessionKey, OpenSession> sessions_;
  uint64_t session_count_ = 0;
  size_t unwritten_bytes_ = 0;
  std::optional<Clock::time_point> waiting_since_;  // the first record since the last checkpoint
  TrailTotals totals_;
};

}  // namespace

Result<std::unique_ptr<TrailWriter>> TrailWriter::create(const TrailOptions& options) {
  SAKER_LET(key, options.key_file.empty() ? host_key() : read_private_key(options.key_file));
  SAKER_LET(directory, TrailDirectory::claim(options.directory, options.reader));
  const bool admits_reader = directory.admits_reader();
  SAKER_LET(log, BlockLog::create(std::move(directory), std::move(key)));
  return std::make_unique<ThreadedTrailWriter>(std::move(log), admits_reader);
}

}  // namespace saker

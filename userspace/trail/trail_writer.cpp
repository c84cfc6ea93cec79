#include "trail/trail_writer.h"

#include <algorithm>
#include <chrono>
#include <map>

#include "event/finding_id.h"
#include "trail/block_builder.h"
#include "trail/host_key.h"
#include "trail/log_thread.h"
#include "trail/restater.h"
#include "trail/session_quota.h"

namespace saker {
namespace {

using Clock = std::chrono::steady_clock;
using UnfinishedSessions = std::map<uint64_t, UnfinishedSession>;

// Leaves the rest of a second for the next tick and the sync. Longer blocks compress better.
constexpr auto kMaxWait = std::chrono::milliseconds(600);
// A flood that is only being counted must not fill the trail with its counts.
constexpr auto kCountInterval = std::chrono::seconds(30);
constexpr size_t kBlockTargetBytes = size_t{1} << 20;
constexpr size_t kMaxUnwrittenBytes = size_t{16} << 20;  // of all sessions together
constexpr size_t kFullDiskQuotaBytes = size_t{4} << 20;  // likewise
constexpr std::string_view kQuotaReason = "the session was over its quota";

struct OpenSession {
  uint64_t ordinal = 0;
  UnfinishedSession known;
  bool has_ended = false;
  BlockBuilder block;
  Omission omission;
  std::optional<SessionQuota> quota;
  bool was_told_of_quota = false;
  bool was_told_of_flood = false;
  bool was_told_of_disk = false;
};

class ThreadedTrailWriter final : public TrailWriter {
 public:
  ThreadedTrailWriter(BlockLog log, const TrailLimits& limits, UnfinishedSessions unfinished)
      : log_(std::move(log)),
        is_new_(log_.state().tree.size() == 1),
        admits_reader_(log_.directory().admits_reader()),
        prunes_(limits.retain_bytes > 0 || limits.retain_age_ns > 0),
        quota_bytes_(limits.session_quota_bytes),
        session_count_(log_.state().totals.sessions),
        unfinished_(std::move(unfinished)),
        restater_(limits.segment_bytes),
        thread_(log_),
        status_(thread_.status()) {}
  ThreadedTrailWriter(const ThreadedTrailWriter&) = delete;
  ThreadedTrailWriter& operator=(const ThreadedTrailWriter&) = delete;
  ~ThreadedTrailWriter() override { static_cast<void>(close()); }

  void on_event(const Event& event) override {
    if (is_closed_) return;
    // Before the event, so that no segment starts between it and its findings.
    if (std::exchange(should_poll_, false)) poll();
    ++totals_.events;
    if (prunes_) restater_.observe(event);
    if (event.type == EventType::kSessionStart) return start_session(event);
    OpenSession& session = session_for(event.session);
    if (event.type == EventType::kSessionUpdate && event.header != nullptr) {
      session.known.header = *event.header;
    }
    // The seal waits for the next hand-over, because findings may follow this event.
    if (event.type == EventType::kSessionEnd) session.has_ended = true;
    session.known.last_event_number = event.number;
    session.known.last_time_ns = event.time_ns;
    if (frames_session(event.type)) {
      store(session, event);
    } else if (!store_if_allowed(session, event) && event.type != EventType::kLoss) {
      ++totals_.omitted_events;
    }
  }

  void on_finding(SessionKey key, const Finding& finding) override {
    if (is_closed_) return;
    ++totals_.findings;
    store_if_allowed(session_for(key), finding);
  }

  Result<> tick() override {
    if (is_closed_) return explained(status_.outcome);
    poll();
    const Clock::time_point now = Clock::now();
    if (now >= next_count_ && !status_.is_full) write_counts();
    if (!status_.has_checkpoint_waiting) signing_since_.reset();
    if (waiting_since_ && now - *waiting_since_ >= kMaxWait && !status_.has_checkpoint_waiting) {
      signing_since_ = waiting_since_;
      hand_over_all();
      thread_.checkpoint();
    }
    return explained(status_.outcome);
  }

  Result<> flush() override {
    if (is_closed_) return explained(status_.outcome);
    for (int round = 0; round < 2; ++round) {  // the second is for what the poll adds
      write_counts();
      hand_over_all();
      thread_.checkpoint();
      thread_.wait_until_idle();
      poll();
    }
    return explained(status_.outcome);
  }

  std::vector<Finding> take_findings() override { return std::exchange(raised_, {}); }

  std::vector<UnfinishedSession> unfinished_sessions() const override {
    std::vector<UnfinishedSession> sessions;
    sessions.reserve(unfinished_.size());
    for (const auto& [ordinal, session] : unfinished_) sessions.push_back(session);
    return sessions;
  }

  void abandon_unfinished_sessions() override {
    if (is_closed_) return;
    for (auto& [ordinal, known] : std::exchange(unfinished_, {})) {
      OpenSession session{.ordinal = ordinal, .known = std::move(known)};
      store(session, Event{.type = EventType::kGap,
                           .number = ++session.known.last_event_number,
                           .time_ns = wall_clock_ns(),
                           .args = {session.known.last_time_ns},
                           .texts = {{{.text = "its writer stopped before the session ended",
                                       .is_present = true}}}});
      hand_over(session);
      seal(session, {.is_abandoned = true});
    }
  }

  Result<TrailTotals> close() override {
    if (!is_closed_) finish();
    SAKER_TRY(explained(status_.outcome));
    return totals_;
  }

  Result<TrailTotals> suspend() override {
    // Those of a writer that died lack their last records, and must not pass for suspended.
    if (!is_closed_ && unfinished_.empty()) log_.plan_suspension();
    return close();
  }

  std::chrono::nanoseconds lag() const override {
    const std::optional<Clock::time_point> since = signing_since_ ? signing_since_ : waiting_since_;
    return since ? Clock::now() - *since : Clock::duration();
  }

  void discard() override {
    (void)close();
    if (is_new_) log_.directory().discard();
  }

  bool admits_reader() const override { return admits_reader_; }

 private:
  static Result<> explained(Result<> status) {
    if (!status) status.error().message += "; the trail is whole up to its last checkpoint";
    return status;
  }

  void finish() {
    // A disk that is full must show before the seals, which no finding can follow.
    for (auto& [key, session] : sessions_) hand_over(session);
    thread_.wait_until_idle();
    poll();
    write_counts();
    hand_over_all();
    is_closed_ = true;
    status_.outcome = thread_.close();
    log_.directory().unlock();
    totals_.blocks = log_.state().tree.size();
    totals_.bytes = log_.bytes();
    totals_.omitted_events += thread_.events_lost_in_closing();
    if (thread_.events_lost_in_closing() > 0) totals_.ran_out_of_room = true;
    totals_.moved_to = log_.directory().directory().moved_to();
  }

  OpenSession& session_for(SessionKey key, uint64_t ordinal = 0) {
    OpenSession& session = sessions_[key];
    if (session.ordinal != 0) return session;
    session.ordinal = ordinal != 0 ? ordinal : ++session_count_;
    if (quota_bytes_ > 0) session.quota.emplace(quota_bytes_);
    return session;
  }

  void start_session(Event start) {
    retire(start.session);
    const auto earlier = std::ranges::find_if(unfinished_, [&start](const auto& entry) {
      return start.header != nullptr && entry.second.header.id == start.header->id;
    });
    const bool continues = earlier != unfinished_.end();
    OpenSession& session = session_for(start.session, continues ? earlier->first : 0);
    session.known = {.header = start.header != nullptr ? *start.header : SessionHeader{},
                     .start_time_ns = continues ? earlier->second.start_time_ns : start.time_ns,
                     .last_event_number = start.number,
                     .last_time_ns = start.time_ns};
    if (continues) {
      unfinished_.erase(earlier);
      start.type = EventType::kSessionUpdate;  // a second start would make readers forget the first
      start.texts[0] = {.text = "continued by a new writer", .is_present = true};
    }
    store(session, start);
  }

  bool store_if_allowed(OpenSession& session, const auto& record) {
    std::optional<SessionQuota::Allowance> own;
    if (session.quota && !(own = session.quota->admit(record))) {
      tell_of_quota(session, *session.quota);
      return omit(session, record, kQuotaReason);
    }
    std::optional<SessionQuota::Allowance> held;
    if (held_for_disk_ && !(held = held_for_disk_->admit(record))) {
      totals_.ran_out_of_room = true;
      return omit(session, record, kDiskFullReason);
    }
    const size_t bytes = store(session, record);
    if (session.quota && own) session.quota->charge(*own, bytes, status_.newest_segment);
    if (held_for_disk_ && held) held_for_disk_->charge(*held, bytes, 0);
    return true;
  }

  void tell_of_quota(OpenSession& session, const SessionQuota& quota) {
    if (!std::exchange(session.was_told_of_quota, true)) {
      raise(session, "Session over its trail quota", Priority::kWarning,
            "the session has used its quota; the trail now keeps its processes, connections and "
            "findings, and counts the rest");
    }
    if (quota.has_refused_news() && !std::exchange(session.was_told_of_flood, true)) {
      raise(session, "Session flooded its trail", Priority::kCritical,
            "from here on the trail may lack even new programs, addresses and findings; the rules "
            "still apply");
    }
  }

  static bool omit(OpenSession& session, const auto& record, std::string_view why) {
    session.omission.add(record, why);
    return false;
  }

  size_t store(OpenSession& session, const auto& record) {
    write_count(session);
    const size_t bytes = session.block.add(record);
    note_added(bytes);
    if (unwritten_bytes_ >= kMaxUnwrittenBytes) {
      for (auto& [key, other] : sessions_) hand_over(other);
    } else if (session.block.bytes() >= kBlockTargetBytes) {
      hand_over(session);
    }
    return bytes;
  }

  void note_added(size_t bytes) {
    if (!waiting_since_) waiting_since_ = Clock::now();
    unwritten_bytes_ += bytes;
  }

  void write_count(OpenSession& session) {
    if (session.omission.is_empty()) return;
    note_added(session.block.add(std::exchange(session.omission, {}).as_event()));
  }

  void write_counts() {
    for (auto& [key, session] : sessions_) write_count(session);
    next_count_ = Clock::now() + kCountInterval;
  }

  void raise(OpenSession& session, const char* rule, Priority priority, std::string message) {
    const UnfinishedSession& known = session.known;
    raised_.push_back(identified(known.header, {.event_number = known.last_event_number,
                                                .time_ns = known.last_time_ns,
                                                .kind = FindingKind::kHealth,
                                                .rule = rule,
                                                .priority = priority,
                                                .source = "internal",
                                                .message = std::move(message)}));
    ++totals_.findings;
    store(session, raised_.back());
  }

  // Acts on what the log's thread has found.
  void poll() {
    const LogStatus before = std::exchange(status_, thread_.status());
    if (status_.is_full && !held_for_disk_) {
      held_for_disk_.emplace(kFullDiskQuotaBytes);
      held_for_disk_->charge(0, kFullDiskQuotaBytes, 0);
    } else if (!status_.is_full && held_for_disk_) {
      held_for_disk_.reset();
      write_counts();
    }
    if (status_.is_full || before.is_full || status_.oldest_segment != before.oldest_segment ||
        status_.outcome.has_value() != before.outcome.has_value()) {
      tell_sessions(before);
    }
    if (status_.is_rotation_due && !status_.is_full) rotate();
  }

  void tell_sessions(const LogStatus& before) {
    for (auto& [key, session] : sessions_) {
      if (session.quota) session.quota->refund_before(status_.oldest_segment);
      if (!std::exchange(session.was_told_of_disk, status_.is_full) && status_.is_full) {
        raise(session, "Trail disk full", Priority::kCritical,
              "the trail's disk is full; events are only counted until there is room, and the "
              "rules still apply");
      }
      if (before.outcome && !status_.outcome) {
        raise(session, "Trail failed", Priority::kCritical, status_.outcome.error().message);
      }
    }
  }

  void rotate() {
    write_counts();
    hand_over_all();
    std::vector<NewBlock> restatements;
    for (const auto& [ordinal, session] : unfinished_) {
      restatements.push_back(restater_.restate(ordinal, session, std::nullopt));
    }
    for (const auto& [key, session] : sessions_) {
      restatements.push_back(restater_.restate(session.ordinal, session.known, key));
    }
    thread_.rotate(std::move(restatements));
  }

  static BlockHeader header_for(const OpenSession& session) {
    return {.session = session.ordinal, .session_id = session.known.header.id};
  }

  void hand_over(OpenSession& session) {
    const size_t size = session.block.bytes();
    if (size == 0) return;
    unwritten_bytes_ -= size;
    std::string spare =
        thread_.append(session.block.take(header_for(session), session.known.last_event_number));
    // Only a busy session gets a large buffer back, so that many idle ones hold no memory.
    if (size < kBlockTargetBytes) return;
    session.block.reuse(std::move(spare));
    should_poll_ = true;
  }

  void seal(const OpenSession& session, Seal seal) {
    BlockHeader header = header_for(session);
    header.seal = std::move(seal);
    thread_.append({.header = std::move(header)});
  }

  // Writes what the session still holds, and seals it if it has ended.
  void retire(SessionKey key) {
    auto node = sessions_.extract(key);
    if (node.empty()) return;
    OpenSession& session = node.mapped();
    write_count(session);
    hand_over(session);
    if (session.has_ended) {
      seal(session, {});
    } else {
      unfinished_[session.ordinal] = std::move(session.known);
    }
  }

  void hand_over_all() {
    for (auto next = sessions_.begin(); next != sessions_.end();) {
      auto& [key, session] = *next++;
      if (session.has_ended) {
        retire(key);
      } else {
        hand_over(session);
      }
    }
    waiting_since_.reset();
  }

  BlockLog log_;
  bool is_new_;
  bool admits_reader_;
  bool prunes_;
  uint64_t quota_bytes_;
  uint64_t session_count_;
  UnfinishedSessions unfinished_;
  Restater restater_;
  LogThread thread_;
  LogStatus status_;  // as of the last poll
  bool should_poll_ = false;
  bool is_closed_ = false;
  std::map<SessionKey, OpenSession> sessions_;
  // While the disk is full: a used-up quota, whose allowances bound what waits in memory.
  std::optional<SessionQuota> held_for_disk_;
  size_t unwritten_bytes_ = 0;
  std::optional<Clock::time_point> waiting_since_;  // the first record since the last checkpoint
  std::optional<Clock::time_point> signing_since_;  // likewise, for a checkpoint under way
  Clock::time_point next_count_;
  std::vector<Finding> raised_;
  TrailTotals totals_;
};

}  // namespace

Result<std::unique_ptr<TrailWriter>> TrailWriter::create(const TrailOptions& options) {
  SAKER_LET(key, options.key_file.empty() ? host_key() : read_private_key(options.key_file));
  SAKER_LET(directory, TrailDirectory::claim(
                           options.directory, options.reader,
                           options.append ? ExistingTrail::kContinue : ExistingTrail::kRefuse));
  SAKER_LET(resumed, resume_trail(directory, key.public_key()));
  const TrailLimits limits = options.limits.with_defaults();
  const bool changes_key = resumed.handover.has_value();
  UnfinishedSessions unfinished = std::move(resumed.unfinished);
  std::vector<NewBlock> restatements;
  const Restater restater(limits.segment_bytes);
  for (auto& [ordinal, session] : unfinished) {
    // The new key must not vouch for what only the old one has signed.
    if (changes_key) session.header = SessionHeader{.id = session.header.id};
    restatements.push_back(restater.restate(ordinal, session, std::nullopt));
  }
  SAKER_LET(log, BlockLog::open(std::move(directory), std::move(key), limits, std::move(resumed),
                                restatements));
  auto writer =
      std::make_unique<ThreadedTrailWriter>(std::move(log), limits, std::move(unfinished));
  if (changes_key) writer->abandon_unfinished_sessions();
  return writer;
}

}  // namespace saker

#include "sources/kernel/kernel_source.h"

#include <algorithm>
#include <map>

#include "sources/kernel/session_ledger.h"
#include "sources/kernel/tree_watch.h"

namespace saker {
namespace {

using namespace std::chrono_literals;

constexpr size_t kBatchRecords = 4096;
// Records that are slow to judge must not keep the caller from its other work.
constexpr auto kBatchTime = 100ms;
constexpr size_t kRecordsPerClockRead = 64;
constexpr size_t kMostTakenBytes = size_t{32} << 10;  // before their room is given back

// Most records do not wake the reader, so it looks often while they come.
constexpr auto kBusyWait = 2ms;
constexpr auto kHoldingWait = 50ms;
constexpr auto kIdleWait = 250ms;

ExecutableHashes::Patience patience_of(const KernelSourceOptions& options) {
  using enum ExecutableHashes::Patience;
  return options.waits_for_hashes ? kUnlimited : kRationed;
}

class RingReader final : public KernelSource {
 public:
  RingReader(std::unique_ptr<Probes> probes, const KernelSourceOptions& options)
      : probes_(std::move(probes)),
        stream_(options.max_sessions, patience_of(options)),
        ledger_(*probes_, stream_, options) {
    if (options.watches_trees) trees_ = std::make_unique<TreeWatch>(*probes_, stream_, ledger_);
  }

  const std::vector<BlindSpot>& blind_spots() const override { return probes_->blind_spots(); }
  Result<SessionKey> open_session(int cgroup_fd, SessionHeader header, EventSink& sink) override;
  void close_session(SessionKey session, int exit_status, int killed_processes,
                     EventSink& sink) override;

  Result<> watch_tree(const Cgroup& tree, SiteDirectory& sites, EventSink& sink) override {
    if (!trees_) return fail("the probes were not loaded to watch trees; set watches_trees");
    drain(sink);
    return trees_->add_tree(tree, sites);
  }

  Result<SessionKey> session_at(const std::string& cgroup_directory, EventSink& sink) override;
  void suspend(EventSink& sink) override;

  Result<> introduce_again(EventSink& sink) override {
    stream_.send_to(sink);
    return trees_ ? trees_->adopt_all() : Result<>();
  }

  int64_t boot_time_ns() const override { return stream_.boot_time_ns(); }

  std::vector<EventType> record(const KernelSourceOptions& options) override {
    probes_->set_recording(options);
    stream_.set_patience(patience_of(options));
    return ledger_.set_recorded(options.named_types);
  }

  double ring_fill() const override { return probes_->ring().fill(); }
  std::chrono::milliseconds drain(EventSink& sink) override;
  int wake_fd() const override { return probes_->ring().wake_fd(); }

  void inject(Event event, EventSink& sink) override {
    stream_.send_to(sink);
    stream_.add_event(event);
  }

  double backlog(SessionKey session) const override { return ledger_.backlog(session); }

  bool is_member(int pidfd, SessionKey session, uint64_t start_boot_ns) const override {
    const std::optional<member> found = probes_->find_member(pidfd);
    return found && session != SessionKey{} &&
           ledger_.session_of(PlaceKey{found->session}) == session &&
           (start_boot_ns == 0 || found->start_boot_ns == start_boot_ns);
  }

  void doom(SessionKey session) override { ledger_.doom(session); }

 private:
  void read_record(std::string_view bytes);
  bool read_batch();
  void read_up_to_now(EventSink& sink);

  std::unique_ptr<Probes> probes_;
  EventStream stream_;
  SessionLedger ledger_;
  std::map<SessionKey, Probes::Scope> scopes_;  // of `open_session`
  std::unique_ptr<TreeWatch> trees_;
  size_t batch_records_ = 0;
};

// Such a session has one place, with the same key.
Result<SessionKey> RingReader::open_session(int cgroup_fd, SessionHeader header, EventSink& sink) {
  if (trees_) return fail("the probes were loaded to watch trees, which open their own sessions");
  SAKER_LET(session, ledger_.next_key());
  const auto key = static_cast<uint32_t>(session);
  SAKER_LET(scope, probes_->add_scope(cgroup_fd, key));

  // Brings the stream's time up to now.
  drain(sink);
  session_state& state = ledger_.state_of(PlaceKey{key});
  clear_slot(state);
  shared(state.key).store(key);
  const Probes::Scope& kept = scopes_[session] = std::move(scope);
  ledger_.begin(session, std::move(header), {}, kept.blind_spots);
  ledger_.assign(PlaceKey{key}, session);
  return session;
}

void RingReader::close_session(SessionKey session, int exit_status, int killed_processes,
                               EventSink& sink) {
  auto entry = scopes_.extract(session);
  if (entry.empty()) return;
  const PlaceKey place{static_cast<uint32_t>(session)};
  shared(ledger_.state_of(place).key).store(0);
  probes_->remove_scope(std::move(entry.mapped()));
  // Other sessions may keep the ring from ever being empty.
  while (drain(sink) == 0ms && ledger_.unread_bytes(place) > 0) {
  }
  stream_.flush(session);
  ledger_.release(place);
  ledger_.end(session, exit_status, killed_processes);
}

// Other sessions may keep the ring from ever being empty.
void RingReader::read_up_to_now(EventSink& sink) {
  const int64_t now_ns = sample_clocks().boot_ns;
  while (drain(sink) == 0ms && stream_.boot_ns() < now_ns) {
  }
}

Result<SessionKey> RingReader::session_at(const std::string& cgroup_directory, EventSink& sink) {
  if (!trees_) return fail("{} is in no watched tree", cgroup_directory);
  read_up_to_now(sink);  // the end of an earlier session of that cgroup may be waiting
  return trees_->session_at(cgroup_directory);
}

void RingReader::suspend(EventSink& sink) {
  probes_->detach();
  read_up_to_now(sink);
  read_up_to_now(sink);  // for the places that the first reading noticed
  ledger_.suspend();
  trees_.reset();
  scopes_.clear();
}

void RingReader::read_record(std::string_view bytes) {
  RawRecord record;
  const bool is_whole = record.parse(bytes);
  if (bytes.size() < sizeof(wire_header)) return;
  if (trees_ && record.header.type == WIRE_CGROUP_EMPTY) {
    stream_.advance_to(record.header);
    trees_->note_empty(record.header.args[0]);
    return;
  }
  const PlaceKey place{record.header.session};
  SessionKey session = ledger_.session_of(place);
  if (trees_ && session == SessionKey{}) {
    stream_.advance_to(record.header);
    session = trees_->judge(place);
  }
  if (session == SessionKey{}) return;
  record.header.session = static_cast<uint32_t>(session);
  if (trees_ && is_whole && record.has(SECTION_PROCESS))
    record.nested_id = trees_->nested_id(place);
  const bool is_event = !is_whole || !trees_ || trees_->follow(record);
  if (!is_whole || (is_event && !stream_.add_record(record, bytes))) ledger_.count_lost(place);
  ledger_.count_read(place, bytes.size());
  // A cgroup empties before the record of the move that empties it.
  if (trees_ && record.header.type == WIRE_CGROUP_MOVE) trees_->retire_if_spent(place);
}

// Returns whether the ring is empty.
bool RingReader::read_batch() {
  const auto deadline = std::chrono::steady_clock::now() + kBatchTime;
  const size_t most_taken = std::min(kMostTakenBytes, probes_->ring_bytes() / 64);
  Ring& ring = probes_->ring();
  const auto make_room = [&] {
    ledger_.tell_read();
    ring.give_back();
  };
  stream_.begin_batch();
  batch_records_ = 0;
  bool has_time = true;
  for (std::optional<std::string_view> record; has_time && (record = ring.take());) {
    read_record(*record);
    if (ring.taken_bytes() > most_taken) make_room();
    if (++batch_records_ % kRecordsPerClockRead != 0) continue;
    has_time = batch_records_ < kBatchRecords && std::chrono::steady_clock::now() < deadline;
  }
  make_room();
  if (has_time) stream_.catch_up();
  return has_time;
}

std::chrono::milliseconds RingReader::drain(EventSink& sink) {
  stream_.send_to(sink);
  const bool is_caught_up = read_batch();
  const std::span<const uint32_t> changed_slots = ledger_.report(is_caught_up);
  if (trees_) trees_->tend(changed_slots);
  if (!is_caught_up) return 0ms;
  if (batch_records_ > 0 || (trees_ && trees_->is_waiting_for_stream())) return kBusyWait;
  // A probe that saw the flag clear may still be writing, so one more short wait follows.
  if (shared(probes_->reader_is_asleep()).exchange(1) == 0) return kBusyWait;
  return stream_.holds_events() ? kHoldingWait : kIdleWait;
}

}  // namespace

Result<std::unique_ptr<KernelSource>> KernelSource::start(const KernelSourceOptions& options) {
  SAKER_LET(probes, Probes::load(options));
  return std::make_unique<RingReader>(std::move(probes), options);
}

}  // namespace saker

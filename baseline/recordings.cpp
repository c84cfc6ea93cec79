#include "baseline/recordings.h"

#include <algorithm>
#include <map>
#include <set>

#include "baseline/record_sources.h"
#include "event/gap_kinds.h"
#include "event/header_only_session.h"
#include "sessions/flat_event_reader.h"
#include "sources/replay/replay_source.h"
#include "sys/sha256.h"
#include "sys/text_style.h"
#include "trail/block_headers.h"
#include "trail/block_scanner.h"
#include "trail/host_key.h"
#include "trail/verify.h"

namespace saker::baseline {
namespace {

using NewListener = std::function<std::unique_ptr<SessionListener>()>;

constexpr size_t kContentIdBytes = 6;

// Those with records that no checkpoint covers, which anyone could have added.
std::set<std::string> unsigned_sessions(const std::string& path) {
  const Result<std::string> text = open_trail(path).and_then(
      [](const Directory& trail) { return trail.read_file(kCheckpointFile, kMaxCheckpointBytes); });
  const std::optional<Checkpoint> checkpoint = Checkpoint::parse(text.value_or(""));
  std::set<std::string> ids;
  std::ignore = read_block_headers(path, [&](const BlockHeader& header) {
    if (!checkpoint || header.index >= checkpoint->head.size) ids.insert(header.session_id);
  });
  return ids;
}

// Gives each session of one source a listener of its own.
class SessionSplitter final : public ObservationSink {
 public:
  SessionSplitter(const NewListener& new_listener, const RecordSource& source,
                  std::set<std::string> unsigned_ids)
      : new_listener_(new_listener),
        is_json_(source.is_json),
        unsigned_ids_(std::move(unsigned_ids)) {}

  void on_observation(const Observation& observation) override {
    const Event& event = *observation.event;
    // Findings follow their event, so a session is closed only at the next one.
    if (ended_) close(*std::exchange(ended_, std::nullopt));
    const bool starts = event.type == EventType::kSessionStart;
    if (starts) close(event.session);
    Open& session = open_[event.session];
    if (!session.listener || event.header != nullptr) {
      session.record.header = observation.session->header();
    }
    if (!session.listener) {
      session.listener = new_listener_();
      session.has_start = starts;
      session.last_time_ns = event.time_ns;
      keys_[session.record.header.id] = event.session;
      if (is_json_ && !starts) mark(event.session, session, EventType::kSessionStart);
    }
    session.listener->on_observation(observation);
    session.last_time_ns = event.time_ns;
    if (event.type == EventType::kLoss) session.lost_events += event.args[0];
    session.has_gap |= leaves_events_out(event) || (starts && event.number == 0);
    session.has_end = event.type == EventType::kSessionEnd;
    if (session.has_end) ended_ = event.session;
  }

  void on_finding(const Finding& finding) {
    const auto key = keys_.find(finding.session_id);
    if (key != keys_.end()) open_.at(key->second).listener->on_finding(finding);
  }

  void finish() {
    for (auto& [key, session] : open_) {
      if (!is_json_ || session.has_start || session.has_end) continue;
      mark(key, session, EventType::kSessionEnd);
      session.has_end = true;
    }
    while (!open_.empty()) close(open_.begin()->first);
  }

 private:
  struct Open {
    std::unique_ptr<SessionListener> listener;
    RecordedSession record;
    int64_t last_time_ns = 0;
    uint64_t lost_events = 0;
    bool has_start = false;
    bool has_gap = false;
    bool has_end = false;
  };

  // JSON events need state neither the start nor the end of a session.
  static void mark(SessionKey key, Open& session, EventType type) {
    const Event event{.type = type, .session = key, .number = 1, .time_ns = session.last_time_ns};
    const HeaderOnlySession known(session.record.header);
    Arena arena;
    session.listener->on_observation(
        {.event = &event, .session = &known, .steady_ns = event.time_ns, .arena = &arena});
  }

  std::string lack_of(const Open& session) const {
    if (session.lost_events > 0) return "it lost " + counted(session.lost_events, "event");
    if (session.has_gap) return "its record has a gap";
    if (!session.has_end) return "it is still running, or its record was cut short";
    if (unsigned_ids_.contains(session.record.header.id)) return "its record is not all signed";
    return {};
  }

  void close(SessionKey key) {
    auto closed = open_.extract(key);
    if (!closed) return;
    Open& session = closed.mapped();
    std::erase_if(keys_, [&](const auto& entry) { return entry.second == key; });
    session.record.lack = lack_of(session);
    session.listener->on_end(session.record);
  }

  const NewListener& new_listener_;
  bool is_json_;
  std::set<std::string> unsigned_ids_;
  std::map<SessionKey, Open> open_;
  std::map<std::string, SessionKey> keys_;
  std::optional<SessionKey> ended_;
};

class SourceReader {
 public:
  SourceReader(const NewListener& new_listener, ReadingSummary& summary)
      : new_listener_(new_listener), summary_(summary) {}

  Result<> load_keys(std::span<const std::string> key_files) {
    for (const std::string& file : key_files) {
      SAKER_LET(key, read_public_key(file));
      keys_.push_back(key);
    }
    needs_known_key_ = !keys_.empty();
    if (needs_known_key_) return {};
    if (const Result<PublicKey> key = read_public_key(host_public_key_path()))
      keys_.push_back(*key);
    return {};
  }

  Result<> read(const RecordSource& source, const ProgressHandler& on_progress) {
    std::set<std::string> unsigned_ids;
    if (const Result<> admitted = admit(source, unsigned_ids); !admitted) {
      summary_.refused.push_back({source.path, admitted.error().message});
      return {};
    }
    SessionSplitter splitter(new_listener_, source, std::move(unsigned_ids));
    // With a slash, a directory cannot be taken for `last` or a session's id.
    const bool is_bare = !source.is_json && source.path.find('/') == std::string::npos;
    SAKER_TRY(replay(is_bare ? "./" + source.path : source.path, splitter,
                     {.session_id = source.session_id,
                      .on_finding = [&](const Finding& finding) { splitter.on_finding(finding); },
                      .on_progress = on_progress}));
    splitter.finish();
    return {};
  }

 private:
  Result<> admit(const RecordSource& source, std::set<std::string>& unsigned_ids) {
    if (source.is_json) {
      if (needs_known_key_) return fail("JSON events are not signed");
      ++summary_.json_sources;
      return {};
    }
    SAKER_LET(verdict, verify_trail(source.path));
    if (verdict.alteration) {
      return fail("it is altered or damaged: {}; see `saker verify {}`",
                  problem_of(*verdict.alteration), source.path);
    }
    const bool is_known = std::ranges::all_of(verdict.signers, [&](const SignerPeriod& period) {
      return std::ranges::count(keys_, period.key) > 0;
    });
    if (!is_known && needs_known_key_) return fail("its signer's key was not given with --key");
    if (!is_known) ++summary_.foreign_trails;
    // A writer is about to sign its tail, but anyone who can add one can also pose as a writer.
    if (verdict.unsigned_bytes > 0 && (needs_known_key_ || !verdict.has_live_writer)) {
      unsigned_ids = unsigned_sessions(source.path);
    }
    return {};
  }

  const NewListener& new_listener_;
  ReadingSummary& summary_;
  std::vector<PublicKey> keys_;
  bool needs_known_key_ = false;
};

// Files of JSON events that name no session would otherwise all be the same one.
std::string id_from_content(const SessionProfile& profile) {
  std::string content;
  for (const Fact& fact : profile.facts) {
    content += fmt::format("{} {} {}", name_of(fact.kind), fact.text.size(), fact.text);
  }
  for (const auto& [name, count] : profile.measures) content += fmt::format(" {}={}", name, count);
  return fmt::format("{}-{}", kUnnamedSession,
                     to_hex(bytes_of(sha256({content})).substr(0, kContentIdBytes)));
}

class ProfileListener final : public SessionListener {
 public:
  explicit ProfileListener(const std::function<void(ProfiledSession)>& visit) : visit_(visit) {}

  void on_observation(const Observation& observation) override {
    profiler_->on_observation(observation);
  }
  void on_finding(const Finding& finding) override { profiler_->on_finding(finding); }
  void on_end(const RecordedSession& record) override {
    ProfiledSession session{record, profiler_->profile(), profiler_->flaw()};
    if (session.flaw.empty()) session.flaw = record.lack;
    if (session.profile.id == kUnnamedSession)
      session.profile.id = id_from_content(session.profile);
    visit_(std::move(session));
  }

 private:
  const std::function<void(ProfiledSession)>& visit_;
  std::unique_ptr<Profiler> profiler_ = Profiler::create();
};

}  // namespace

std::vector<std::string> ReadingSummary::warnings() const {
  std::vector<std::string> lines;
  for (const RefusedTrail& trail : refused) {
    lines.push_back(fmt::format("left out {}: {}", trail.path, trail.reason));
  }
  if (closed_directories > 0) {
    lines.push_back(fmt::format("left out {} that you cannot read",
                                counted(closed_directories, "directory", "directories")));
  }
  return lines;
}

Result<ReadingSummary> read_sessions(std::span<const std::string> sources,
                                     const ReadingOptions& options,
                                     const NewListener& new_listener) {
  ReadingSummary summary;
  SourceReader reader(new_listener, summary);
  SAKER_TRY(reader.load_keys(options.key_files));
  SAKER_LET(found, find_sources(sources, options.session_id));
  summary.closed_directories = found.closed_directories;
  const std::vector<RecordSource>& all = found.sources;
  for (size_t i = 0; i < all.size(); ++i) {
    if (all.size() > 1 && options.on_progress) options.on_progress(i, all.size());
    SAKER_TRY(reader.read(all[i], all.size() == 1 ? options.on_progress : nullptr));
  }
  return summary;
}

Result<ReadingSummary> read_profiles(std::span<const std::string> sources,
                                     const ReadingOptions& options,
                                     const std::function<void(ProfiledSession)>& visit) {
  return read_sessions(sources, options, [&] { return std::make_unique<ProfileListener>(visit); });
}

}  // namespace saker::baseline

#include "guest/agent/recorder.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <charconv>
#include <csignal>
#include <tuple>

#include "containers/cgroup_names.h"
#include "event/forwarding_sink.h"
#include "sys/directory_entries.h"

namespace saker::guest {
namespace {

constexpr size_t kBatchBytes = size_t{48} << 10U;
constexpr size_t kMaxFacts = 4096;
constexpr uint32_t kMaxSessions = 256;  // it sizes the table of places, one for each cgroup in use

}  // namespace

Recorder::Recorder(const Scope& scope, Link& link, uint32_t uid)
    : scope_(scope),
      link_(link),
      resolver_(uid, UniqueFd(::open("/", O_PATH | O_DIRECTORY | O_CLOEXEC))) {
  if (struct stat program{}; stat("/proc/self/exe", &program) == 0) own_inode_ = program.st_ino;
}

Result<> Recorder::start(size_t ring_bytes) {
  SAKER_LET(source,
            KernelSource::start(
                {.ring_bytes = ring_bytes, .max_sessions = kMaxSessions, .watches_trees = true}));
  source_ = std::move(source);
  SAKER_TRY(source_->watch_tree(scope_.top(), *this, *this));
  flush();
  return {};
}

void Recorder::record(const Record& record) {
  KernelSourceOptions options{.stream_data = record.stream_data,
                              .waits_for_hashes = record.waits_for_hashes};
  for (const EventType type : record.named_types) options.named_types.set(index_of(type));
  if (source_) source_->record(options);
}

std::chrono::milliseconds Recorder::drain() {
  const std::chrono::milliseconds wait = source_->drain(*this);
  flush();
  return wait;
}

std::string Recorder::introductions(int64_t boot_ns) {
  aside_ = Aside{boot_ns};
  ForwardingSink again([this](const Event& event) { add(event); });
  for (const std::string& fact : facts_) std::ignore = decode_records(fact, {}, again, {});
  if (const Result<> done = source_ ? source_->introduce_again(*this) : Result<>(); !done) {
    add_blind_spot("the processes that were running", done.error().message);
  }
  flush();
  std::string frames = std::move(aside_->frames);
  aside_.reset();
  return frames;
}

std::optional<ProcessHandle> Recorder::find_member(pid_t pid, uint64_t start_boot_ns) const {
  std::optional<ProcessHandle> process = ProcessHandle::of_living(pid);
  const auto has_it = [&](SessionKey session) {
    return source_->is_member(process->fd(), session, start_boot_ns);
  };
  return process && std::ranges::any_of(sessions_, has_it) ? std::move(process) : std::nullopt;
}

// Doom keeps them from forking out of reach, but does not wake one that sleeps.
void Recorder::kill_members() {
  for (const SessionKey session : sessions_) source_->doom(session);
  const UniqueFd processes(::open("/proc", O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  for (const std::string& name : subdirectory_names(processes.get())) {
    pid_t pid = 0;
    std::from_chars(name.data(), name.data() + name.size(), pid);
    if (const auto member = pid > 1 ? find_member(pid, 0) : std::nullopt) member->send(SIGKILL);
  }
}

void Recorder::stop() {
  if (source_) source_->suspend(*this);
  sessions_.clear();
  flush();
}

void Recorder::end_session(int exit_status, int killed_processes) {
  add({.type = EventType::kSessionEnd,
       .time_ns = boot_clock_ns(),
       .args = {exit_status, killed_processes}});
  flush();
}

SessionSite Recorder::site_of(const std::string& cgroup_directory) {
  SessionSite site{.directory = scope_.top().path(),
                   .kind = scope_.is_whole_machine() ? SiteKind::kHost : SiteKind::kOther};
  site.nested_id = find_nested_id(site, cgroup_directory);
  return site;
}

SiteDirectory::Opening Recorder::open(SessionKey session, const SessionSite& /*site*/,
                                      bool /*is_adopted*/) {
  sessions_.insert(session);
  return {};
}

void Recorder::miss(const std::string& /*cgroup_directory*/) {
  add_blind_spot("processes in some cgroups", "the guest has too many cgroups in use");
}

void Recorder::on_event(const Event& event) {
  if (event.type == EventType::kSessionEnd) sessions_.erase(event.session);
  if (event.type == EventType::kSessionStart || event.type == EventType::kSessionEnd ||
      event.type == EventType::kClock || is_own_child(event) || is_known_fact(event)) {
    return;
  }
  if (event.type == EventType::kProcExit && event.pid == watched_pid_ && !wait_status_) {
    wait_status_ = static_cast<int>(event.args[0]);
  }
  const int64_t boot_time_ns = source_->boot_time_ns();
  Event sent = resolver_.resolved(event);
  sent.time_ns -= boot_time_ns;
  ProcessInfo process;
  if (event.process != nullptr) {
    process = *event.process;
    for (int64_t* time_ns : {&process.start_time_ns, &process.pid_namespace_start_time_ns}) {
      if (*time_ns != 0) *time_ns -= boot_time_ns;
    }
    sent.process = &process;
  }
  add(sent);
  if (resolver_.has_given_up() && !std::exchange(has_told_of_slow_files_, true)) {
    add_blind_spot("symbolic links in some paths",
                   "a file system of the guest answered too slowly");
  }
}

// The command before its exec, and the process that proves a denial.
bool Recorder::is_own_child(const Event& event) {
  const bool is_new = event.type == EventType::kProcInfo && event.process != nullptr &&
                      event.image != nullptr && event.image->file.inode == own_inode_ &&
                      std::cmp_equal(event.process->parent_pid, getpid()) &&
                      std::cmp_less_equal(event.process->start_boot_ns, excused_until_ns_);
  if (std::ranges::count(own_children_, event.pid) == 0) {
    if (is_new) own_children_.push_back(event.pid);
    return is_new;
  }
  // After a loss, the next that has the pid must not be taken for it.
  const bool is_another = event.process != nullptr && !is_new;
  if (is_another || event.type == EventType::kProcExit) std::erase(own_children_, event.pid);
  return !is_another;
}

bool Recorder::is_known_fact(const Event& event) {
  if (event.type != EventType::kBlindSpot && event.type != EventType::kUserInfo &&
      event.type != EventType::kGroupInfo) {
    return false;
  }
  RecordEncoder alone;
  alone.add(Event{.type = event.type, .args = event.args, .texts = event.texts});
  std::string fact = alone.take();
  return facts_.size() < kMaxFacts ? !facts_.insert(std::move(fact)).second : facts_.contains(fact);
}

void Recorder::add_blind_spot(std::string_view what, std::string_view why) {
  const Event event{.type = EventType::kBlindSpot,
                    .time_ns = last_boot_ns_,
                    .texts = {TextArgument{.text = what, .is_present = true},
                              TextArgument{.text = why, .is_present = true}}};
  if (!is_known_fact(event)) add(event);
}

void Recorder::add(Event event) {
  if (aside_) {
    event.time_ns = aside_->boot_ns;
  } else {
    last_boot_ns_ = event.time_ns = std::max(event.time_ns, last_boot_ns_);
  }
  if (run_.event_count == 0) run_.first_boot_ns = event.time_ns;
  event.number = ++run_.event_count;  // which the encoder leaves out
  encoder_.add(event);
  if (encoder_.bytes().size() >= kBatchBytes) flush();
}

void Recorder::flush() {
  if (run_.event_count == 0) return;
  run_.records = encoder_.bytes();
  if (aside_) {
    std::ignore = append_from_guest(aside_->frames, Batch{0, run_.event_count, run_.records});
  } else {
    link_.change([this](Conversation& conversation) { conversation.add(run_); });
  }
  spare_ = encoder_.take(std::move(spare_));
  run_ = {};
}

}  // namespace saker::guest

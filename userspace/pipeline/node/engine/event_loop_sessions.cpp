// How sessions enter and leave the event loop, and what it records of them.
#include "pipeline/node/engine/event_loop.h"
#include "trail/log_state.h"
#include "trail/state_directory.h"

namespace saker {
namespace {

// The source's keys have a generation in their upper half, which is never zero.
constexpr SessionKey kOwnSession{1};

}  // namespace

SessionSite EventLoop::site_of(const std::string& cgroup_directory) {
  const WatchedTree* const tree = parts_.scope.tree_of(cgroup_directory);
  if (tree != nullptr) return parts_.identifier.locate(*tree, cgroup_directory);
  return {.directory = cgroup_directory,
          .name = cgroup_directory.substr(cgroup_directory.rfind('/') + 1)};
}

SiteDirectory::Opening EventLoop::open(SessionKey key, const SessionSite& site, bool is_adopted) {
  auto subject = std::make_shared<Subject>();
  subject->key = key;
  subject->site = site;
  subject->habitat = make_cgroup_habitat(site, parts_.identifier, parts_.binder);
  std::optional<SessionNote> earlier = parts_.notes.take_earlier(site.cgroup_id);
  // What an earlier daemon took for a workload stays one, whatever it runs now.
  const auto recorded = earlier ? unfinished_.find(earlier->id) : unfinished_.end();
  const bool is_runtime = recorded != unfinished_.end() ? is_runtime_header(recorded->second.header)
                                                        : parts_.runsc.fills(site);
  subject->is_sandbox_runtime = is_runtime;
  subject->has_started = is_adopted || is_runtime;
  NodeSession& session =
      enter(subject, is_runtime ? runtime_identity(site).header : Identifier::sketch(site),
            std::move(earlier));
  session.is_adopted = is_adopted;
  session.driver = cgroup_drivers_.make(session);
  if (is_runtime || !is_adopted) session.runtime_filter.emplace(parts_.runsc);
  if (is_runtime) session.runtime_filter->take_for_runtime();
  admission_.begin(subject);
  return {.header = session.standing.header, .events_so_far = session.last_number};
}

Result<NodeSession*> EventLoop::enter_sandbox(std::shared_ptr<Subject> subject,
                                              SessionHeader sketch) {
  if (live_sessions_ >= parts_.config.max_sessions) {
    limits_.note_miss("the sandbox " + subject->site.name);
    return fail("every session is in use; raise scope.max_sessions");
  }
  std::optional<SessionNote> earlier = parts_.notes.take_earlier(subject->site.cgroup_id);
  NodeSession& session = enter(std::move(subject), std::move(sketch), std::move(earlier));
  // Much of a policy is held by the daemon itself, so none outlasts it.
  session.standing.header.is_confined = false;
  session.subject->standing.header.is_confined = false;
  return &session;
}

NodeSession& EventLoop::enter(std::shared_ptr<Subject> subject, SessionHeader sketch,
                              std::optional<SessionNote> earlier) {
  auto fresh = std::make_unique<NodeSession>();
  fresh->subject = std::move(subject);
  fresh->opened_at = std::chrono::steady_clock::now();
  fresh->held = std::make_unique<HeldEvents>();
  fresh->standing.header = std::move(sketch);
  if (earlier) {
    fresh->entry = std::move(*earlier);
    continue_earlier(*fresh);
  } else {
    // The container's short id is for the session of its workload.
    const bool is_runtime = fresh->subject->is_sandbox_runtime;
    fresh->entry = {.id = is_runtime ? new_session_id() : parts_.notes.new_id(fresh->site()),
                    .cgroup_id = fresh->site().cgroup_id,
                    .start_time_ns = wall_clock_ns()};
    parts_.notes.save(fresh->entry);
  }
  NodeSession& session = sessions_.add(std::move(fresh));
  session.standing.header.id = session.id();
  session.standing.header.hostname = parts_.node.hostname;
  session.subject->standing = session.standing;
  agenda_.stir(session);
  ++session_count_;
  ++live_sessions_;
  return session;
}

// The trail lacks a session whose daemon died before its first checkpoint.
void EventLoop::continue_earlier(NodeSession& session) {
  Standing& standing = session.standing;
  session.unrecorded_since_ns = session.entry.start_time_ns;
  if (const auto found = unfinished_.find(session.id()); found != unfinished_.end()) {
    const UnfinishedSession& earlier = found->second;
    standing.header = earlier.header;
    session.last_number = earlier.last_event_number;
    session.unrecorded_since_ns = earlier.last_time_ns;
    session.is_unconfined = !earlier.header.is_confined;
    // A runtime that is down now must not take away the identity that chose the session's policies.
    if (!earlier.header.container.name.empty()) standing.problem = "";
  }
  standing.bound_labels = session.entry.labels;
  for (const auto& [name, value] : standing.bound_labels) standing.header.labels[name] = value;
}

void EventLoop::miss(const std::string& cgroup_directory) { limits_.note_miss(cgroup_directory); }

void EventLoop::complain(std::string rule, std::string message) {
  limits_.note_complaint(rule, std::move(message));
}

bool EventLoop::screen(NodeSession& session, const Event& event) {
  using enum RuntimeFilter::Standing;
  RuntimeFilter& filter = *session.runtime_filter;
  if (filter.standing() == kUndecided) filter.consider(event, session.standing.header.is_confined);
  if (filter.standing() == kUndecided) return true;
  if (filter.standing() == kWorkload) {
    session.runtime_filter.reset();
    return true;
  }
  if (!session.subject->is_sandbox_runtime.exchange(true)) {
    session.subject->has_started = true;
    admission_.identify(session.subject);
  }
  return filter.passes(event);
}

void EventLoop::check_sentry(NodeSession& session, SteadyTime now) {
  const std::optional<uint32_t> pid = session.runtime_filter->take_settled_sentry(now);
  if (!pid || sandboxes_.watches(*pid)) return;
  engine_.report(
      session.key(),
      health_finding(session, "Sandbox not recorded", Priority::kWarning,
                     fmt::format("nothing records the workload of the gVisor sandbox in {}, and no "
                                 "policy holds it; set gvisor.socket and runsc's --pod-init-config",
                                 session.site().directory)));
}

SessionHeader EventLoop::header_of(const NodeSession& session) const {
  SessionHeader header = session.standing.header;
  describe_node(header);
  session.driver->describe(header);
  header.labels.erase(kBaselineLabel);
  if (scores_.is_idle()) return header;
  // Baselines are learnt from redacted labels.
  const PostedBaseline posted = scores_.alerting_for(session.key(), engine_.redacted(header));
  if (posted.fitted) header.labels[kBaselineLabel] = posted.fitted->sha256;
  return header;
}

void EventLoop::describe_node(SessionHeader& header) const {
  const SessionHeader& node = parts_.node;
  header.hostname = node.hostname;
  header.kernel = node.kernel;
  header.architecture = node.architecture;
  header.saker_version = node.saker_version;
  header.rules_sha256 = node.rules_sha256;
  header.mode = node.mode;
  header.overload = node.overload;
  header.recorded_types = node.recorded_types;
}

void EventLoop::on_closed(NodeSession& session) {
  session.has_ended = true;
  --live_sessions_;
  if (!session.held) record_pauses(session);
  session.driver->let_go();
  parts_.notes.forget(session.id());
}

void EventLoop::on_finished(NodeSession& session) {
  admission_.end(session.subject);
  finished_.push_back(session.key());
}

void EventLoop::apply(SessionKey key, Standing standing, const std::string& why) {
  NodeSession* const session = sessions_.find(key);
  if (session == nullptr || session->id() != standing.header.id) return;
  if (standing.policies && (standing.policies->types_to_record() & ~policy_types_).any()) {
    policy_types_ |= standing.policies->types_to_record();
    choose_recorded_types();
  }
  if (!session->has_ended && standing.bound_labels != session->entry.labels) {
    session->entry.labels = standing.bound_labels;
    parts_.notes.save(session->entry);
  }
  if (standing.policies != session->standing.policies || !session->standing.has_tried_policies) {
    sandboxes_.rebind_neighbours(key);
  }
  gate_.apply(*session, std::move(standing), why);
}

SessionStatus EventLoop::status_of(NodeSession& session) const {
  SessionStatus status{.header = header_of(session),
                       .cgroup = session.site().directory,
                       .start_time_ns = session.entry.start_time_ns,
                       .is_frozen = session.driver->is_frozen(),
                       .events = session.last_number,
                       .lost_events = session.lost_events,
                       .findings = session.findings};
  engine_.tracker().for_each_process(session.key(), [&status](const Process& process) {
    if (!process.has_exited) ++status.processes;
  });
  return status;
}

Result<NodeSession*> EventLoop::session_at(const std::string& cgroup_directory) {
  SAKER_LET(key, parts_.source.session_at(cgroup_directory, gate_));
  NodeSession* const session = sessions_.find(key);
  if (session == nullptr) return fail("the cgroup {} has no session", cgroup_directory);
  return session;
}

void EventLoop::record(NodeSession& session, std::string rule, Action action, std::string message) {
  agenda_.stir(session);
  gate_.open(session);
  Finding finding = health_finding(session, std::move(rule), Priority::kNotice, std::move(message));
  finding.action = action;
  engine_.record(session.key(), finding);
}

void EventLoop::record_refused_start(NodeSession& session, const Error& refusal) {
  gate_.open(session);
  Finding finding = refusal_finding(session, refusal.message);
  finding.action = Action::kDeny;
  engine_.record(session.key(), finding);
}

void EventLoop::record_refused_start(const std::string& sandboxed_id, const Error& refusal) {
  record_apart({.name = sandboxed_id, .isolation = Isolation::kGvisor},
               [&](const SessionHeader& header) {
                 Finding finding = refusal_finding(header, refusal.message);
                 finding.action = Action::kDeny;
                 return finding;
               });
}

void EventLoop::raise(std::string rule, Priority priority, std::string message) {
  record_apart({.name = "saker daemon"}, [&](const SessionHeader& header) {
    return health_finding(header, std::move(rule), priority, std::move(message));
  });
}

// In a session that holds nothing else.
void EventLoop::record_apart(SessionHeader header,
                             const std::function<Finding(const SessionHeader&)>& make) {
  header.id = new_session_id();
  describe_node(header);
  const Event event{.type = EventType::kSessionStart,
                    .session = kOwnSession,
                    .number = 1,
                    .time_ns = wall_clock_ns(),
                    .header = &header};
  engine_.on_event(event);
  engine_.record(kOwnSession, make(header));
  engine_.on_event({.type = EventType::kSessionEnd,
                    .session = kOwnSession,
                    .number = 2,
                    .time_ns = event.time_ns});
}

}  // namespace saker

#include "pipeline/node/engine/event_loop.h"

#include <pthread.h>

#include <algorithm>

#include "sys/time_slice.h"
#include "trail/log_state.h"

namespace saker {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr std::chrono::milliseconds kHousekeepingInterval = 100ms;
constexpr std::chrono::milliseconds kLimitCheckInterval = 1s;
constexpr auto kLongestRest = 24h;
// For an earlier daemon's sandboxes to connect again, or be attached to.
constexpr auto kSandboxPatience = 30s;

}  // namespace

EventLoop::EventLoop(Parts parts, std::unique_ptr<RuleSet> rules, SessionScores::Parts scoring,
                     std::vector<NamedSource> sources)
    : parts_(std::move(parts)),
      rules_(std::move(rules)),
      reporter_(sessions_, parts_.alerts, parts_.config.is_audit),
      scores_(std::move(scoring), sessions_),
      engine_(*rules_, parts_.trail, reporter_, parts_.config.redaction),
      cgroup_drivers_({.scope = parts_.scope,
                       .notes = parts_.notes,
                       .source = parts_.source,
                       .tracker = engine_.tracker(),
                       .pauses_on_overload = parts_.config.pauses_on_overload}),
      responses_(sessions_),
      admission_([this](SessionKey key, Standing standing, std::string why) {
        mailbox_.post([this, key, standing = std::move(standing), why = std::move(why)] {
          apply(key, standing, why);
        });
      }),
      gate_({.sessions = sessions_,
             .agenda = agenda_,
             .admission = admission_,
             .engine = engine_,
             .keeper = *this,
             .identity_wait = parts_.config.identity_wait}),
      limits_({.raise = std::bind_front(&EventLoop::raise, this),
               .warn = std::bind_front(&NodeReporter::say, &reporter_, log::Level::kWarning)}),
      sandboxes_({.sessions = sessions_,
                  .notes = parts_.notes,
                  .binder = parts_.sandbox_binder,
                  .admission = admission_,
                  .gate = gate_,
                  .engine = engine_,
                  .mailbox = mailbox_,
                  .keeper = *this},
                 std::move(sources)) {
  if (!parts_.config.is_audit) engine_.set_responder(&responses_);
  engine_.set_baselines(&scores_);
  engine_.set_judge([this](Observation& observation, std::vector<Finding>& findings) {
    const NodeSession* const session = sessions_.find(observation.event->session);
    if (session != nullptr && session->standing.policies) {
      session->standing.policies->judge(observation, findings);
    }
  });
}

Result<> EventLoop::start() {
  choose_recorded_types();
  for (UnfinishedSession& session : parts_.trail.unfinished_sessions()) {
    const std::string id = session.header.id;
    unfinished_[id] = std::move(session);
  }
  for (const WatchedTree& tree : parts_.scope.trees()) {
    SAKER_LET(cgroup, Cgroup::open(tree.directory));
    SAKER_TRY(parts_.source.watch_tree(cgroup, *this, gate_));
  }
  parts_.notes.forget_earlier_cgroups();
  sandboxes_due_ = Clock::now() + (sandboxes_.has_sources() ? kSandboxPatience : 0s);
  const std::future<void> adopted = adopted_.emplace().get_future();
  thread_ = std::thread([this] { run(); });
  adopted.wait();
  parts_.notes.flush();
  return {};
}

void EventLoop::run() {
  pthread_setname_np(pthread_self(), "saker-engine");
  ask_for_short_time_slices();
  std::vector<pollfd> inputs = {{.fd = mailbox_.wake_fd(), .events = POLLIN},
                                {.fd = parts_.source.wake_fd(), .events = POLLIN}};
  for (const int fd : sandboxes_.wake_fds()) inputs.push_back({.fd = fd, .events = POLLIN});
  for (SteadyTime next_housekeeping; !is_stopping_;) {
    std::chrono::milliseconds wait = parts_.source.drain(gate_);
    mailbox_.run_waiting();
    wait = std::min(wait, sandboxes_.drain());  // after the orders, which it may have to send
    if (adopted_) finish_adoption();
    if (const SteadyTime now = Clock::now(); now >= next_housekeeping) {
      next_housekeeping = now + kHousekeepingInterval;
      keep_house(now);
    }
    remove_finished();
    if (wait > 0ms) await_input(inputs, wait);
  }
}

// A source that waits longer than housekeeping does will make its descriptor readable for any
// event.
void EventLoop::await_input(std::span<pollfd> inputs, std::chrono::milliseconds wait) {
  const bool is_idle = wait > kHousekeepingInterval && is_quiet(Clock::now());
  wait = std::min(wait, is_idle ? kLimitCheckInterval : kHousekeepingInterval);
  if (is_idle) cgroup_drivers_.doze();
  poll(inputs.data(), inputs.size(), static_cast<int>(wait.count()));
  if (is_idle) cgroup_drivers_.rouse();
}

bool EventLoop::is_quiet(SteadyTime now) const {
  return !agenda_.has_due(now) && parts_.trail.lag() == 0ns;
}

void EventLoop::finish_adoption() {
  bool is_waiting = false;
  sessions_.for_each([&](const NodeSession& session) {
    is_waiting |= session.is_adopted &&
                  (session.held || (!session.has_ended && !session.standing.has_tried_policies));
  });
  if (is_waiting || !adopted_) return;
  abandon_overdue(Clock::now());
  publish();
  adopted_->set_value();
  adopted_.reset();
}

// The trail continues a session only when its start gets there, so the others must wait for that.
void EventLoop::abandon_overdue(SteadyTime now) {
  if (!sandboxes_due_ || (parts_.notes.has_earlier() && now < *sandboxes_due_)) return;
  bool is_waiting = false;
  sessions_.for_each([&](const NodeSession& session) {
    is_waiting |= session.held && session.unrecorded_since_ns != 0;
  });
  if (!is_waiting) abandon_earlier();
}

void EventLoop::abandon_earlier() {
  sandboxes_due_.reset();
  unfinished_.clear();
  for (const uint64_t site_id : parts_.notes.forget_earlier())
    parts_.sandbox_binder.forget(site_id);
  parts_.trail.abandon_unfinished_sessions();
}

Result<> EventLoop::stop() {
  if (std::exchange(has_stopped_, true)) return {};
  is_stopping_ = true;
  mailbox_.post([] {});
  if (thread_.joinable()) thread_.join();
  cgroup_drivers_.stop();
  parts_.source.drain(gate_);
  admission_.stop();
  mailbox_.close();
  suspend_sessions();
  if (sandboxes_due_ && !adopted_) abandon_earlier();  // or the trail would not count as sealed
  const Result<TrailTotals> totals = parts_.trail.suspend();
  for (const Finding& finding : parts_.trail.take_findings()) reporter_.on_finding(finding);
  reporter_.finish();
  parts_.notes.flush();
  return totals.map([](const TrailTotals&) {});
}

// A cgroup that holds only this process ends with it, and no later daemon could say so.
void EventLoop::suspend_sessions() {
  std::vector<SessionKey> own;
  sessions_.for_each([&](NodeSession& session) {
    record_pauses(session);
    if (session.driver->holds_only_this_process()) own.push_back(session.key());
  });
  gate_.lose_source();
  parts_.source.suspend(gate_);
  sandboxes_.suspend();
  sessions_.for_each([this](NodeSession& session) { gate_.open(session); });
  for (const SessionKey key : own) {
    if (sessions_.find(key)->has_ended) continue;
    gate_.on_event({.type = EventType::kSessionEnd, .session = key, .time_ns = wall_clock_ns()});
  }
}

void EventLoop::keep_house(SteadyTime now) {
  const bool checks_limits = now >= next_limit_check_;
  if (checks_limits) next_limit_check_ = now + kLimitCheckInterval;
  agenda_.follow_wall_clock(now, wall_clock_ns());
  agenda_.for_each_due(now, [&](NodeSession& session) { look_after(session, now, checks_limits); });
  if (checks_limits) sandboxes_.tick(now);
  if (!adopted_) abandon_overdue(now);
  limits_.tick(now, {rules_->evictions(), engine_.tracker().sheddings()});
  if (const Result<> written = engine_.tick(); !written && trail_failure_.empty()) {
    trail_failure_ = written.error().message;
    reporter_.say(log::Level::kError, trail_failure_ + "; rules and policies still apply");
  }
  reporter_.tick(now);
  heap_.tick(now, is_quiet(now));
  publish();
}

void EventLoop::look_after(NodeSession& session, SteadyTime now, bool checks_limits) {
  gate_.tick(session, now);
  if (session.held || session.has_ended) return;
  record_pauses(session);
  if (!checks_limits) return;
  check_limits(session, now);
  rest_if_settled(session, now);
}

// A session reaches no limit but that of time without an event, and a pause ends soon after its
// last.
void EventLoop::rest_if_settled(NodeSession& session, SteadyTime now) {
  if (std::exchange(session.was_stirred, false) || Gate::needs_ticks(session) ||
      session.driver->needs_tending() ||
      (session.runtime_filter && session.runtime_filter->awaits_sentry())) {
    return;
  }
  const BoundPolicies* const policies = session.standing.policies.get();
  const std::optional<std::chrono::nanoseconds> left =
      policies != nullptr ? policies->time_to_next_check(session.entry.start_time_ns)
                          : std::nullopt;
  agenda_.rest(session, left ? now + std::min<std::chrono::nanoseconds>(*left, kLongestRest)
                             : SteadyTime::max());
}

void EventLoop::check_limits(NodeSession& session, SteadyTime now) {
  session.driver->tend();
  if (session.runtime_filter) check_sentry(session, now);
  if (!session.standing.policies) return;
  for (Finding& finding : session.standing.policies->check_limits(session.standing.header,
                                                                  session.entry.start_time_ns)) {
    engine_.report(session.key(), std::move(finding));
  }
}

void EventLoop::record_pauses(NodeSession& session) {
  const Pauses pauses = session.driver->take_pauses();
  if (pauses.count == 0) return;
  gate_.add_event(session, {.type = EventType::kOverload,
                            .args = {static_cast<int64_t>(pauses.count), pauses.duration.count()}});
}

void EventLoop::remove_finished() {
  for (const SessionKey key : finished_) {
    if (NodeSession* const session = sessions_.find(key)) agenda_.rest(*session);
    sessions_.remove(key);
  }
  finished_.clear();
}

void EventLoop::publish() {
  const std::lock_guard lock(progress_mutex_);
  progress_.turn_at = Clock::now();
  NodeStatus& status = progress_.status;
  reporter_.add_counts(status);
  status.rules_sha256 = parts_.node.rules_sha256;
  status.enabled_rules = rules_->enabled_rules();
  status.live_sessions = live_sessions_;
  status.sessions = session_count_;
  status.unidentified_sessions = gate_.unidentified_sessions();
  status.trail_lag_seconds = std::chrono::duration<double>(parts_.trail.lag()).count();
  status.tables = {{"sessions", sessions_.size()},
                   {"admissions", admission_.size()},
                   {"agenda", agenda_.size()},
                   {"scores", scores_.size()},
                   {"process_trees", engine_.tracker().session_count()}};
  status.sources = sandboxes_.status();
  status.not_ready.clear();
  if (!trail_failure_.empty()) status.not_ready.push_back(trail_failure_);
  if (limits_.has_missed_lately(progress_.turn_at)) {
    status.not_ready.emplace_back("processes run unwatched; raise scope.max_sessions");
  }
}

EventLoop::Progress EventLoop::progress() const {
  const std::lock_guard lock(progress_mutex_);
  return progress_;
}

void EventLoop::choose_recorded_types() {
  parts_.node.rules_sha256 = rules_->sha256();
  const SandboxRecording wanted{.named_types = rules_->named_types() | policy_types_,
                                .stream_data = rules_->reads_data(),
                                .waits_for_hashes = rules_->reads_hashes()};
  parts_.node.recorded_types = parts_.source.record({.named_types = wanted.named_types,
                                                     .stream_data = wanted.stream_data,
                                                     .waits_for_hashes = wanted.waits_for_hashes});
  sandboxes_.record(wanted);
}

void EventLoop::swap_baselines(AlertingSet& baselines) {
  std::map<SessionKey, std::string> before;
  sessions_.for_each([&](const NodeSession& session) {
    before[session.key()] = header_of(session).labels[kBaselineLabel];
  });
  scores_.swap(baselines);
  sessions_.for_each([&](NodeSession& session) {
    if (session.held || session.has_ended) return;
    if (before[session.key()] == header_of(session).labels[kBaselineLabel]) return;
    gate_.send_header(session, "its baseline changed");
  });
}

void EventLoop::reload(std::unique_ptr<RuleSet>& rules, AlertingSet& baselines) {
  scores_.swap(baselines);
  if (rules) {
    engine_.set_rules(*rules);
    rules_.swap(rules);
    limits_.note_new_rules();
  }
  policy_types_.reset();
  sessions_.for_each([this](const NodeSession& session) {
    if (session.standing.policies) policy_types_ |= session.standing.policies->types_to_record();
  });
  choose_recorded_types();
  sessions_.for_each([this](NodeSession& session) {
    if (!session.held && !session.has_ended) gate_.send_header(session, "the daemon reloaded");
  });
  publish();
}

}  // namespace saker

#include "pipeline/node/engine/gate.h"

#include <algorithm>

#include "event/arena_text.h"
#include "event/forwarding_sink.h"
#include "event/gap_kinds.h"

namespace saker {
namespace {

using namespace std::chrono_literals;

// From 100 ms, doubling: the last comes after about seven minutes.
constexpr auto kFirstRetryDelay = 100ms;
constexpr uint32_t kMaxIdentityRetries = 12;
// A container that no hook admitted counts as started by then, even if no exec was seen.
constexpr auto kSetUpPatience = 30s;

TextArgument text(std::string_view words) { return {.text = words, .is_present = true}; }

// Not runc, which executes itself again as `runc init` while it sets a container up.
bool starts_workload(const Event& event) {
  if (event.type != EventType::kExecve || event.image == nullptr) return false;
  std::string_view arguments = event.image->arguments;
  take_until(arguments, '\0');
  const bool is_own_copy =
      event.image->file.is_memfd || event.texts[0].text.starts_with("/proc/self/");
  return !is_own_copy || take_until(arguments, '\0') != "init";
}

bool may_learn_more(const NodeSession& session) {
  return session.standing.is_container() && session.standing.problem != "";
}

bool is_worth_asking_again(const NodeSession& session) {
  return session.standing.is_provisional || (session.standing.problem && may_learn_more(session));
}

bool is_setting_up(const NodeSession& session) {
  return !session.subject->has_started && !session.standing.is_admitted;
}

}  // namespace

void Gate::on_event(const Event& event) {
  NodeSession* const session = parts_.sessions.find(event.session);
  if (session == nullptr) return;
  parts_.agenda.stir(*session);
  if (session->runtime_filter && !parts_.keeper.screen(*session, event)) return;
  session->latest_time_ns = event.time_ns;
  const bool is_end = event.type == EventType::kSessionEnd;
  if (!session->subject->has_started && (is_end || starts_workload(event))) {
    parts_.admission.start(session->subject);
  }
  if (is_end) parts_.keeper.on_closed(*session);
  if (session->held) return hold(*session, event);
  pass(*session, event);
}

void Gate::hold(NodeSession& session, const Event& event) {
  HeldEvents& held = *session.held;
  if (event.type == EventType::kSessionStart) {
    held.start = event;
  } else if (event.type == EventType::kSessionEnd) {
    held.end = event;
  } else {
    held_bytes_ -= held.records.bytes().size();
    held.records.add(event);
    held_bytes_ += held.records.bytes().size();
    if (held.records.bytes().size() < kMaxHeldBytes && held_bytes_ < kMaxHeldBytesInAll) return;
    const bool could_inject = std::exchange(can_inject_, false);  // the source is mid-event
    open(session);
    can_inject_ = could_inject;
  }
}

void Gate::pass(NodeSession& session, const Event& event) {
  if (event.number != session.last_number + 1) {
    Event numbered = event;
    numbered.number = session.last_number + 1;
    return pass(session, numbered);
  }
  session.last_number = event.number;
  session.last_time_ns = event.time_ns;
  BoundPolicies* const policies = session.standing.policies.get();
  parts_.engine.on_event(policies != nullptr ? policies->resolved(event) : event);
  if (event.type == EventType::kSessionEnd) parts_.keeper.on_finished(session);
}

void Gate::add_event(NodeSession& session, Event event) {
  event.session = session.key();
  if (!session.has_ended && can_inject_) return session.driver->inject(event, *this);
  event.time_ns = session.last_time_ns;
  if (!session.held) pass(session, event);
}

void Gate::open(NodeSession& session) {
  const std::unique_ptr<HeldEvents> held = std::move(session.held);
  if (!held) return;
  held_bytes_ -= held->records.bytes().size();
  pass_held_events(session, *held);
  note_standing(session);
  if (held->end) pass(session, *held->end);
}

void Gate::pass_held_events(NodeSession& session, HeldEvents& held) {
  const SessionHeader header = parts_.keeper.header_of(session);
  held.start.header = &header;
  pass(session, held.start);
  held.start.header = nullptr;
  if (session.unrecorded_since_ns != 0) {
    pass(session, {.type = EventType::kGap,
                   .session = session.key(),
                   .time_ns = held.start.time_ns,
                   .args = {session.unrecorded_since_ns},
                   .texts = {text("the daemon was not running")}});
  }
  // Only the daemon judges a Sentry's events, so a policy that is bound after this comes late.
  const Standing& standing = session.standing;
  if (standing.header.isolation == Isolation::kGvisor && !standing.policies &&
      (!standing.has_tried_policies || may_learn_more(session))) {
    session.is_unconfined = session.has_passed_unjudged = true;
  }
  if (session.is_unconfined) session.unconfined_since_ns = held.start.time_ns;
  ForwardingSink sink([&](const Event& event) { pass(session, event); });
  std::ignore = decode_records(held.records.bytes(), session.key(), sink, {});
}

void Gate::apply(NodeSession& session, Standing standing, const std::string& why) {
  if (session.has_ended && !session.held) return;
  parts_.agenda.stir(session);
  const bool has_changed = standing.header != session.standing.header;
  session.standing = std::move(standing);
  if (is_worth_asking_again(session) && !session.next_identity_retry &&
      session.identity_retries < kMaxIdentityRetries) {
    session.next_identity_retry =
        std::chrono::steady_clock::now() + kFirstRetryDelay * (1U << session.identity_retries++);
  }
  if (!session.held) {
    if (has_changed) send_header(session, why);
    note_standing(session);
  } else if (session.standing.has_tried_policies && !session.standing.awaits_guest &&
             (!may_learn_more(session) || session.standing.refusal)) {
    open(session);
  }
}

void Gate::tick(NodeSession& session, SteadyTime now) {
  if (session.next_identity_retry && now >= *session.next_identity_retry) {
    session.next_identity_retry.reset();
    if (is_worth_asking_again(session)) parts_.admission.identify(session.subject);
  }
  if (is_setting_up(session) && now - session.opened_at >= kSetUpPatience) {
    parts_.admission.start(session.subject);
  }
  if (now - session.opened_at >= parts_.identity_wait) open(session);
}

bool Gate::needs_ticks(const NodeSession& session) {
  return session.held || session.next_identity_retry || is_setting_up(session);
}

void Gate::send_header(NodeSession& session, const std::string& why) {
  const SessionHeader header = parts_.keeper.header_of(session);
  add_event(session, {.type = EventType::kSessionUpdate, .texts = {text(why)}, .header = &header});
}

void Gate::note_standing(NodeSession& session) {
  const Standing& standing = session.standing;
  if (standing.refusal) note_refusal(session, *standing.refusal);
  if (session.subject->is_sandbox_runtime && !std::exchange(session.has_told_of_runtime, true)) {
    add_event(session,
              {.type = EventType::kBlindSpot,
               .texts = {text("the calls of runsc's own processes"),
                         text("they serve a sandbox, whose workload is another session")}});
  }
  if (may_learn_more(session) || !standing.problem.value_or("").empty()) {
    note_missing_identity(session);
  }
  if (!standing.has_tried_policies || !session.is_unconfined) return;
  const bool was_unjudged = standing.policies && std::exchange(session.has_passed_unjudged, false);
  const bool came_late = was_unjudged || (!standing.is_admitted && standing.header.is_confined);
  // While its identity is incomplete, a policy may yet turn out to match.
  session.is_unconfined = !standing.header.is_confined && may_learn_more(session);
  if (!came_late) return;
  add_event(session, {.type = EventType::kGap,
                      .args = {session.unconfined_since_ns},
                      .texts = {text(kPolicyNotYetBound)}});
}

void Gate::note_missing_identity(NodeSession& session) {
  if (std::exchange(session.lacks_identity, true)) return;
  ++unidentified_sessions_;
  const SessionSite& site = session.site();
  const std::string why = session.standing.problem.value_or("no runtime had answered in time");
  add_event(session,
            {.type = EventType::kBlindSpot, .texts = {text("the session's identity"), text(why)}});
  parts_.engine.report(
      session.key(),
      health_finding(session, "Session identity missing", Priority::kWarning,
                     fmt::format("the events of {} are judged without its whole identity: {}",
                                 site.directory.empty() ? site.name : site.directory, why)));
}

void Gate::note_refusal(NodeSession& session, const Error& refusal) {
  if (std::exchange(session.raised_refusal, refusal.message) == refusal.message) return;
  if (refusal.code == ENOENT && (session.has_ended || session.driver->is_empty())) {
    add_event(session, {.type = EventType::kBlindSpot,
                        .texts = {text("the session's policy"),
                                  text("it ended before one could be bound")}});
    return;
  }
  const bool is_still_held = session.standing.header.is_confined;
  Finding finding =
      refusal_finding(session, is_still_held ? refusal.message + "; its earlier policy still holds"
                                             : refusal.message);
  if (!is_still_held && session.site().kind != SiteKind::kHost) {
    finding.action = Action::kKillSession;
  }
  parts_.engine.report(session.key(), std::move(finding));
}

}  // namespace saker

#pragma once

#include <poll.h>

#include <atomic>
#include <future>
#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <thread>

#include "pipeline/node/baselines/session_scores.h"
#include "pipeline/node/engine/cgroup_driver.h"
#include "pipeline/node/engine/gate.h"
#include "pipeline/node/engine/heap_trimmer.h"
#include "pipeline/node/engine/limit_notices.h"
#include "pipeline/node/engine/mailbox.h"
#include "pipeline/node/engine/node_reporter.h"
#include "pipeline/node/engine/responses.h"
#include "pipeline/node/sandboxes/sandboxes.h"
#include "sources/kernel/site_directory.h"

namespace saker {

// The engine's thread, with all that belongs to it. Others reach it through its mailbox, and only
// there may they call the second group of methods.
class EventLoop final : SiteDirectory, Gate::Keeper, Sandboxes::Keeper {
 public:
  struct Parts {
    const DaemonConfig& config;
    const WatchedScope& scope;
    SessionHeader node;  // what all of its sessions' headers share
    Identifier& identifier;
    RunscFinder& runsc;
    PolicyBinder& binder;
    SandboxBinder& sandbox_binder;
    SessionNotes& notes;
    KernelSource& source;
    TrailWriter& trail;
    AlertsOutput& alerts;
  };

  // What the thread last made known.
  struct Progress {
    NodeStatus status;  // its counts, and its own reasons not to be ready
    SteadyTime turn_at;
  };

  EventLoop(Parts parts, std::unique_ptr<RuleSet> rules, SessionScores::Parts scoring,
            std::vector<NamedSource> sources);
  EventLoop(const EventLoop&) = delete;
  EventLoop& operator=(const EventLoop&) = delete;
  ~EventLoop() override { std::ignore = stop(); }

  // Adopts what is running, and returns once the policies of all that have been tried.
  Result<> start();
  Result<> stop();  // closes the trail
  Mailbox& mailbox() { return mailbox_; }
  Admission& admission() { return admission_; }
  Progress progress() const;

  const SessionTable& sessions() const { return sessions_; }
  SessionStatus status_of(NodeSession& session) const;
  Result<NodeSession*> session_at(const std::string& cgroup_directory);
  // Records what has already been done to the session.
  void record(NodeSession& session, std::string rule, Action action, std::string message);
  void record_refused_start(NodeSession& session, const Error& refusal);
  void record_refused_start(const std::string& sandboxed_id, const Error& refusal);
  // A finding about the daemon itself, in a short session of its own.
  void raise(std::string rule, Priority priority, std::string message);
  // Swaps the baselines, and the rules unless `rules` is null, and tells every session of it.
  void reload(std::unique_ptr<RuleSet>& rules, AlertingSet& baselines);
  // Swaps only the baselines, and tells the sessions that this concerns.
  void swap_baselines(AlertingSet& baselines);

 private:
  SessionSite site_of(const std::string& cgroup_directory) override;
  Opening open(SessionKey key, const SessionSite& site, bool is_adopted) override;
  void miss(const std::string& cgroup_directory) override;
  Result<NodeSession*> enter_sandbox(std::shared_ptr<Subject> subject,
                                     SessionHeader sketch) override;
  void complain(std::string rule, std::string message) override;
  NodeSession& enter(std::shared_ptr<Subject> subject, SessionHeader sketch,
                     std::optional<SessionNote> earlier);
  void continue_earlier(NodeSession& session);

  void describe_node(SessionHeader& header) const;
  SessionHeader header_of(const NodeSession& session) const override;
  bool screen(NodeSession& session, const Event& event) override;
  void check_sentry(NodeSession& session, SteadyTime now);
  void on_closed(NodeSession& session) override;
  void on_finished(NodeSession& session) override;

  void apply(SessionKey key, Standing standing, const std::string& why);
  void choose_recorded_types();
  void record_apart(SessionHeader header, const std::function<Finding(const SessionHeader&)>& make);

  void run();
  void await_input(std::span<pollfd> inputs, std::chrono::milliseconds wait);
  bool is_quiet(SteadyTime now) const;
  void keep_house(SteadyTime now);
  void look_after(NodeSession& session, SteadyTime now, bool checks_limits);
  void check_limits(NodeSession& session, SteadyTime now);
  void rest_if_settled(NodeSession& session, SteadyTime now);
  void record_pauses(NodeSession& session);
  void publish();
  void suspend_sessions();
  void remove_finished();
  void finish_adoption();
  void abandon_overdue(SteadyTime now);
  void abandon_earlier();

  Parts parts_;
  std::unique_ptr<RuleSet> rules_;
  Mailbox mailbox_;
  SessionTable sessions_;
  Agenda agenda_{sessions_};
  NodeReporter reporter_;
  SessionScores scores_;
  Engine engine_;
  CgroupDrivers cgroup_drivers_;
  Responses responses_;
  Admission admission_;
  Gate gate_;
  LimitNotices limits_;
  Sandboxes sandboxes_;
  HeapTrimmer heap_;

  EventTypeSet policy_types_;
  std::map<std::string, UnfinishedSession> unfinished_;  // by id, until the rest are abandoned
  std::optional<SteadyTime> sandboxes_due_;              // likewise
  std::optional<std::promise<void>> adopted_;            // while adopting
  std::vector<SessionKey> finished_;
  uint64_t session_count_ = 0;
  uint64_t live_sessions_ = 0;
  SteadyTime next_limit_check_;
  std::string trail_failure_;

  mutable std::mutex progress_mutex_;
  Progress progress_;
  std::atomic<bool> is_stopping_ = false;
  bool has_stopped_ = false;
  std::thread thread_;
};

}  // namespace saker

#include "pipeline/run/run.h"

#include <fcntl.h>

#include <csignal>
#include <cstdlib>
#include <future>

#include "detect/rule_set.h"
#include "enforce/guarded_cgroup.h"
#include "enforce/sandbox/backends.h"
#include "pipeline/baselines/one_baseline.h"
#include "pipeline/engine.h"
#include "pipeline/health.h"
#include "pipeline/outputs/output_setup.h"
#include "pipeline/run/alerts_file.h"
#include "pipeline/run/reporter.h"
#include "pipeline/run/session_description.h"
#include "pipeline/run/supervisor.h"
#include "policy/judge.h"
#include "policy/resolving_sink.h"
#include "sources/kernel/kernel_source.h"
#include "sys/all_signals_blocked.h"
#include "sys/spawn.h"
#include "sys/text_style.h"
#include "trail/state_directory.h"
#include "trail/trail_writer.h"

namespace saker {
namespace {

constexpr std::chrono::seconds kConsolePatience{2};

struct Ending {
  int status = 0;
  bool was_ctrl_c = false;
};

// Once there are threads, each doubling of the table waits for an RCU grace period.
void widen_descriptor_table() {
  constexpr int kHighestNeeded = 255;
  const UniqueFd high(fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, kHighestNeeded));
}

// One run, from its first check to its summary. Each step of the start fills in the members that
// later ones use, and whatever has been set up is undone when the object dies.
class Run {
 public:
  explicit Run(const RunOptions& options)
      : options_(options), inheritance_(Inheritance::capture()) {}
  Run(const Run&) = delete;
  Run& operator=(const Run&) = delete;

  ~Run() {
    if (plan_) (void)end_confinement();
    outputs_.stop();
    if (trail_ && !has_begun_) {
      trail_->discard();
      forget_cursors_of_a_new_trail();
    }
    if (reporter_) reporter_->flush(kConsolePatience);
  }

  Result<Ending> perform() {
    SAKER_TRY(choose_user());
    begin_loading_probes();
    SAKER_TRY(load_rules());
    SAKER_TRY(read_outputs());
    SAKER_TRY(read_policy());
    SAKER_TRY(read_baseline());
    SAKER_TRY(take_signals());
    SAKER_TRY(create_cgroup());
    SAKER_TRY(create_trail());
    SAKER_TRY(await_probes());
    SAKER_TRY(open_outputs());
    SAKER_TRY(enforce_policy());
    if (const int signal = signal_that_cancels(); signal != 0) {
      return Ending{.status = kExitSignalBase + signal};
    }
    forget_cursors_of_a_new_trail();
    SAKER_TRY(outputs_.start(trail_directory_, header_));
    return watch();
  }

 private:
  Result<> choose_user() {
    if (getuid() != 0 || geteuid() != 0) {
      return fail(
          "`saker run` needs root to load its probes; use sudo, and the command will "
          "still run as you");
    }
    SAKER_LET(invoker, invoking_account());
    if (invoker) reader_ = invoker->uid;
    SAKER_LET(account, command_account(options_.user));
    launch_ = {
        .command = options_.command, .environment = current_environment(), .account = account};
    if (launch_.account)
      launch_.environment = environment_for(*launch_.account, launch_.environment);
    SAKER_LET(header, describe_session(options_, launch_.account));
    header_ = std::move(header);
    return {};
  }

  // It is the slowest step, so the others run beside it. Until a session opens, the probes are
  // idle.
  void begin_loading_probes() {
    widen_descriptor_table();
    const AllSignalsBlocked blocked;
    loading_ = std::async(std::launch::async, KernelSource::start,
                          KernelSourceOptions{.ring_bytes = options_.ring_bytes});
  }

  Result<> load_rules() {
    SAKER_LET(rules, RuleSet::load(options_.rule_paths));
    rules_ = std::move(rules);
    header_.rules_sha256 = rules_->sha256();
    SAKER_LET(redaction, load_redaction_settings(options_.redaction_file));
    redaction_ = std::move(redaction);
    return {};
  }

  Result<> read_outputs() {
    if (options_.outputs_file.empty()) return {};
    SAKER_TRY(outputs_.load(options_.outputs_file));
    outputs_.remove_credentials(launch_.environment);
    return {};
  }

  PolicySubject policy_subject() const {
    std::set<std::string> own = written_files(outputs_.settings());
    own.insert({trail_directory_, options_.alerts_file, options_.outputs_file});
    return {.session_id = header_.id,
            .workspace = header_.workspace,
            .account = launch_.account,
            .own_files = {own.begin(), own.end()},
            .credential_files = credential_files(outputs_.settings()),
            .key_file = options_.key_file};
  }

  Result<> read_policy() {
    if (options_.policy.request.source.empty()) return {};
    SAKER_LET(policy, load_policy_for(options_.policy, policy_subject()));
    policy_ = std::move(policy);
    header_.policy_name = policy_->name;
    header_.policy_sha256 = policy_->sha256;
    judge_ = std::make_unique<Judge>(*policy_, [this](const Violation& violation) {
      return plan_ ? plan_->coverage().strength_of(violation) : Strength::kNone;
    });
    return {};
  }

  Result<> read_baseline() {
    header_.labels.erase(kBaselineLabel);
    if (options_.baseline_file.empty()) return {};
    SAKER_LET(fitted, load_fitted_baseline(options_.baseline_file));
    // It was learnt from redacted labels.
    const Event start{.type = EventType::kSessionStart, .header = &header_};
    SAKER_TRY(fitted->check_fits(*Redactor(redaction_).redacted(start).header));
    header_.labels[kBaselineLabel] = fitted->sha256;
    baseline_ = std::move(fitted);
    return {};
  }

  // After the trail and the alerts file exist, since they are among what is protected.
  Result<> enforce_policy() {
    if (!policy_) return {};
    for (const std::string& line : policy_->warnings) reporter_->note(line);
    if (options_.mode == Mode::kAudit) {
      const Result<> accepted = check_requirements(*policy_, {}, header_.isolation);
      if (!accepted) reporter_->note("would refuse to start: " + accepted.error().message);
      return {};
    }
    if (policy_->on_violation == Action::kAlert) {
      return check_requirements(*policy_, {}, header_.isolation);
    }
    SAKER_LET(plan, plan_for(*policy_, options_.policy, policy_subject()));
    SAKER_TRY(check_requirements(*policy_, plan.coverage(), header_.isolation));
    plan_ = std::move(plan);
    SAKER_TRY(plan_->bind(cgroup_->cgroup()));
    plan_->prepare(launch_);

    header_.is_confined = true;
    header_.capabilities = 0;
    for (const Coverage& row : plan_->coverage().rows()) {
      header_.policy_coverage.push_back(coverage_line(row));
    }
    for (const std::string& line : plan_->coverage().weaker_than(Strength::kPrevent)) {
      reporter_->note(line);
    }
    for (const std::string& line : plan_->warnings()) reporter_->note(line);
    return {};
  }

  // A session that cannot be emptied keeps its confinement.
  Result<> end_confinement() {
    if (!plan_) return {};
    if (!cgroup_->cgroup().is_empty()) SAKER_TRY(cgroup_->remove());
    return plan_->release();
  }

  // From here on there are things to undo, so no signal may end us unseen.
  Result<> take_signals() {
    SAKER_LET(signals, SignalQueue::open());
    signals_ = std::move(signals);
    return {};
  }

  Result<> create_cgroup() {
    const std::string parent = policy_ ? cgroup_parent_for(policy_->limits) : "";
    SAKER_LET(cgroup, GuardedCgroup::create(header_.id, parent));
    cgroup_ = std::move(cgroup);
    return {};
  }

  Result<> create_trail() {
    trail_directory_ = options_.trail_directory.empty() ? default_trail_directory(header_.id)
                                                        : options_.trail_directory;
    SAKER_LET(trail, TrailWriter::create({.directory = trail_directory_,
                                          .key_file = options_.key_file,
                                          .reader = reader_,
                                          .append = options_.appends_to_trail,
                                          .limits = options_.trail_limits}));
    trail_ = std::move(trail);
    trail_->abandon_unfinished_sessions();
    return {};
  }

  Result<> await_probes() {
    SAKER_LET(source, loading_.get());
    source_ = std::move(source);
    const EventTypeSet denied_types = policy_ ? types_denied_by(*policy_) : EventTypeSet();
    source_->record({.named_types = rules_->named_types() | denied_types,
                     .stream_data = rules_->reads_data(),
                     .waits_for_hashes = rules_->reads_hashes()});
    return {};
  }

  Result<> open_outputs() {
    SAKER_LET(alerts, options_.alerts_file.empty()
                          ? UniqueFd()
                          : open_alerts_file(options_.alerts_file, reader_, inheritance_));
    reporter_.emplace(options_, std::move(alerts));
    for (const std::string& warning : rules_->warnings()) reporter_->note(warning);
    if (baseline_) {
      for (const std::string& warning : baseline_->warnings()) reporter_->note(warning);
    } else if (rules_->reads_baseline()) {
      reporter_->note(kNoBaselineWarning);
    }
    for (const std::string& line : outputs_.notes()) reporter_->note(line);
    if (!trail_->admits_reader()) {
      reporter_->note("only root can read this trail, because its file system has no ACLs");
    }
    return {};
  }

  // An earlier trail may have had the same path.
  void forget_cursors_of_a_new_trail() const {
    if (!options_.outputs_file.empty() && !options_.appends_to_trail) {
      remove_outputs_directory(trail_directory_);
    }
  }

  // A signal that came during the start was meant for a command that does not exist yet.
  int signal_that_cancels() const {
    if (take_pending(SIGTSTP) && !inheritance_.ignores(SIGTSTP)) suffer(SIGTSTP);
    for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGQUIT}) {
      if (take_pending(signal) && !inheritance_.ignores(signal)) return signal;
    }
    return 0;
  }

  Result<Ending> watch() {
    const Cgroup& cgroup = cgroup_->cgroup();
    OneBaseline scores(baseline_);
    Engine engine(*rules_, *trail_, *reporter_, redaction_);
    if (baseline_) engine.set_baselines(&scores);
    ResolvingSink resolver(engine, header_.uid);
    EventSink& intake = judge_ ? static_cast<EventSink&>(resolver) : engine;
    if (judge_) engine.set_judge(std::bind_front(&Judge::judge, judge_.get()));
    SAKER_LET(session, source_->open_session(cgroup.fd(), header_, engine));
    Supervisor supervisor({.options = options_,
                           .inheritance = inheritance_,
                           .signals = *signals_,
                           .cgroup = cgroup,
                           .source = *source_,
                           .session = session,
                           .engine = engine,
                           .intake = intake,
                           .reporter = *reporter_,
                           .outputs = outputs_,
                           .limits = LimitWatch(policy_ ? &*policy_ : nullptr, header_, cgroup)});
    SAKER_LET(child, Child::spawn(launch_, cgroup, inheritance_));
    const RunSummary summary = supervisor.watch(child.pid());
    source_->close_session(session, summary.exit_status, static_cast<int>(summary.leftovers_killed),
                           intake);
    if (const auto failure = child.start_failure(); failure && reporter_->tally().processes == 0) {
      reporter_->insist(failure->message);
      return Ending{.status = summary.exit_status};
    }
    has_begun_ = true;
    const int status = finish(summary);
    return Ending{.status = status,
                  .was_ctrl_c = supervisor.saw_ctrl_c() && summary.fatal_signal == SIGINT &&
                                status == summary.exit_status};
  }

  int finish(RunSummary summary) {
    const Result<TrailTotals> totals = trail_->close();
    const Result<> closed = totals.map([](const TrailTotals&) {});
    const std::optional<std::string> moved_to = totals ? totals->moved_to : std::nullopt;
    for (const Finding& finding : trail_->take_findings()) reporter_->on_finding(finding);
    const bool ran_out_of_room = totals && totals->ran_out_of_room;
    summary.omitted_events = totals ? totals->omitted_events : 0;
    if (summary.omitted_events > 0) {
      reporter_->insist(fmt::format("the trail has only a count of {}, because {}",
                                    counted(summary.omitted_events, "event"),
                                    ran_out_of_room ? "its disk was full" : "of the quota"));
    }
    if (moved_to) {
      reporter_->insist(fmt::format("the trail was moved to {}; do not trust what is now at {}",
                                    *moved_to, trail_directory_));
    }
    if (rules_->evictions() > 0) reporter_->note(eviction_warning(rules_->evictions()));
    bool has_failed = ran_out_of_room;
    for (const Result<>& step :
         {closed, reporter_->finish_alerts(), end_confinement(), cgroup_->remove()}) {
      if (!step) reporter_->insist(step.error().message);
      has_failed = has_failed || !step;
    }
    summary.session_id = header_.id;
    summary.is_audit = options_.mode == Mode::kAudit;
    summary.trail_is_whole = closed.has_value();
    summary.trail_directory = moved_to.value_or(trail_directory_);
    // The reader's shell may not have the SAKER_STATE_DIR that sudo gave us.
    const bool id_suffices =
        !moved_to && options_.trail_directory.empty() && std::getenv("SAKER_STATE_DIR") == nullptr;
    summary.trail_argument = id_suffices ? header_.id : summary.trail_directory;
    reporter_->print_summary(summary);
    const Result<> delivered = outputs_.finish(summary.trail_argument);
    for (const Finding& finding : outputs_.take_findings()) reporter_->insist(finding.message);
    if (!delivered) reporter_->insist(delivered.error().message);

    if (has_failed) return kExitOwnFailure;
    const uint64_t failing =
        options_.fail_on ? reporter_->tally().findings_from(*options_.fail_on) : 0;
    if (failing == 0) return summary.exit_status;
    reporter_->note(fmt::format("exiting with {} for --fail-on: {} at {} or above", kExitFindings,
                                counted(failing, "finding"), name_of(*options_.fail_on)));
    return kExitFindings;
  }

  const RunOptions& options_;
  Inheritance inheritance_;
  std::optional<uid_t> reader_;
  Launch launch_;
  SessionHeader header_;
  std::unique_ptr<RuleSet> rules_;
  RedactionSettings redaction_;
  std::optional<Policy> policy_;
  std::unique_ptr<Judge> judge_;
  SharedBaseline baseline_;
  std::optional<SignalQueue> signals_;
  std::unique_ptr<GuardedCgroup> cgroup_;
  std::future<Result<std::unique_ptr<KernelSource>>> loading_;
  std::unique_ptr<KernelSource> source_;
  std::string trail_directory_;
  std::unique_ptr<TrailWriter> trail_;
  std::optional<Reporter> reporter_;
  RunOutputs outputs_;
  std::optional<EnforcementPlan> plan_;
  bool has_begun_ = false;
};

}  // namespace

Result<int> run_watched(const RunOptions& options) {
  SAKER_LET(ending, Run(options).perform());
  // A shell leaves its loop only for a child that died of SIGINT, and then shows 130 all the same.
  // When we lead the terminal's session, there is no such shell.
  if (ending.was_ctrl_c && getsid(0) != getpid()) suffer(SIGINT);
  return ending.status;
}

}  // namespace saker

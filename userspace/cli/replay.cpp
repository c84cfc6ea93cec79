#include <unistd.h>

#include <algorithm>
#include <map>
#include <memory>

#include "baseline/baseline_file.h"
#include "cli/commands.h"
#include "cli/policy_flags.h"
#include "cli/streamed_output.h"
#include "detect/rule_set.h"
#include "pipeline/baselines/one_baseline.h"
#include "pipeline/finding_printer.h"
#include "pipeline/health.h"
#include "pipeline/run/summary.h"
#include "policy/replay_judge.h"
#include "sources/replay/record_gaps.h"
#include "sources/replay/replay_source.h"
#include "sys/escape.h"
#include "sys/files.h"
#include "sys/text_style.h"

namespace saker {
namespace {

struct ReplayArguments {
  std::string source;
  std::vector<std::string> rules;
  PolicyFlags policy;
  std::string baseline;
  std::string session;
  bool json = false;
  bool explain = false;
};

// The calls that rules name and that the session only counted.
EventTypeSet unrecorded_calls(EventTypeSet named, const SessionHeader& header) {
  if (header.recorded_types.empty()) return {};
  for (const EventType type : header.recorded_types) {
    if (index_of(type) < named.size()) named.reset(index_of(type));
  }
  for (size_t index = kSyscallTypeLimit; index < named.size(); ++index) named.reset(index);
  return named;
}

// So that a baseline for another workload is refused before any finding is printed. Only a trail
// can be read twice, and by its headers alone. That is spared where the first session fits.
Result<> check_fits_trail(const SharedBaseline& baseline, const ReplayArguments& arguments) {
  struct FitCheck : ObservationSink {
    void on_observation(const Observation& observation) override {
      if (has_fitted || observation.event->header == nullptr) return;
      fits = baseline->check_fits(observation.session->header());
      has_fitted = fits.has_value();
    }
    SharedBaseline baseline;
    Result<> fits;
    bool has_fitted = false;
  } check;
  check.baseline = baseline;
  if (names_json_events(arguments.source)) return {};
  EventQuery headers{.types = {}};
  headers.types.set(index_of(EventType::kSessionStart)).set(index_of(EventType::kSessionUpdate));
  // The replay itself reports damage, after the events that precede it.
  if (!replay(arguments.source, check, {.session_id = arguments.session, .query = headers}))
    return {};
  return check.fits;
}

class Replayer : public ObservationSink {
 public:
  Replayer(const ReplayArguments& arguments, RuleSet& rules, ReplayJudge* judge,
           SharedBaseline baseline, StreamedOutput& output)
      : arguments_(arguments),
        rules_(rules),
        judge_(judge),
        baseline_(std::move(baseline)),
        output_(output) {
    if (baseline_) scores_ = std::make_unique<OneBaseline>(baseline_);
  }

  void on_observation(const Observation& recorded) override {
    Observation observation = recorded;
    findings_.clear();
    if (judge_ != nullptr && status_) status_ = judge_->judge(observation, findings_);
    if (scores_ != nullptr && status_ && !std::exchange(has_begun_, true)) {
      status_ = begin_scoring(observation.session->header());
    }
    if (!status_) return;
    const EventType type = observation.event->type;
    if (type == EventType::kSessionStart) warn_of_unrecorded_calls(observation.session->header());
    if (describe(type).category != EventCategory::kBookkeeping) ++events_;
    if (scores_ != nullptr) observation.baseline = scores_->score(recorded, findings_, findings_);
    rules_.evaluate(observation, findings_);
    add_health_findings(observation, findings_);
    for (Finding& finding : findings_) report(finding, observation);
    gaps_.on_observation(observation);
    if (scores_ != nullptr && type == EventType::kSessionEnd) scores_->on_end(recorded);
  }

  Result<> finish() {
    SAKER_TRY(status_);
    if (scores_ != nullptr) SAKER_TRY(scores_->check_used());
    printer_.finish();
    gaps_.finish();
    if (rules_.evictions() > 0) output_.warn(eviction_warning(rules_.evictions()));
    if (arguments_.json) {
      output_.flush();
      std::ignore =
          write_all(STDERR_FILENO, summary(TextStyle::of(STDERR_FILENO)), "standard error");
    } else {
      output_.buffer() += (hits_.empty() ? "" : "\n") + summary(style_);
    }
    return {};
  }

 private:
  struct Hits {
    uint64_t count = 0;
    Priority priority{};
  };

  Result<> begin_scoring(const SessionHeader& first) {
    if (!baseline_->check_fits(first)) {
      SAKER_TRY(check_fits_trail(baseline_, arguments_));
    }
    for (const std::string& warning : baseline_->warnings()) output_.warn("warning: " + warning);
    return {};
  }

  void warn_of_unrecorded_calls(const SessionHeader& header) {
    const EventTypeSet unrecorded = unrecorded_calls(rules_.named_types(), header);
    std::map<std::string, std::string> calls_by_rule;
    for (size_t index = 0; index < unrecorded.size(); ++index) {
      if (!unrecorded[index]) continue;
      for (const std::string& rule : rules_.rules_naming(EventTypeSet().set(index))) {
        std::string& calls = calls_by_rule[rule];
        calls.append(calls.empty() ? "" : ", ").append(all_event_types()[index].name);
      }
    }
    for (const auto& [rule, calls] : calls_by_rule) {
      output_.warn(fmt::format(
          "warning: rule '{}' needs {}, which session {} did not record; give the rule to "
          "`saker run` to record it",
          rule, calls, header.id));
    }
  }

  void report(Finding& finding, const Observation& cause) {
    if (finding.action != Action::kAlert) {
      finding.would_action = std::exchange(finding.action, Action::kAlert);
    }
    Hits& hits = hits_[finding.rule];
    hits = {hits.count + 1, finding.priority};
    if (arguments_.json) {
      append_json(output_.buffer(), finding);
      output_.buffer() += '\n';
    } else {
      printer_.print(finding);
    }
    if (arguments_.explain && finding.kind == FindingKind::kRule) {
      append_explanation(rules_.explain(finding.rule, cause));
    }
    output_.commit();
  }

  // In JSON it becomes the last member of the finding just written.
  void append_explanation(const std::vector<std::string>& lines) {
    std::string& out = output_.buffer();
    if (!arguments_.json) {
      for (const std::string& line : lines) out += "    " + for_terminal(line) + '\n';
      return;
    }
    out.replace(out.rfind('}'), std::string::npos, R"(,"explanation":[)");
    for (const std::string& line : lines) {
      if (out.back() != '[') out += ',';
      append_json_string(out, line);
    }
    out += "]}\n";
  }

  std::string summary(const TextStyle& style) const {
    std::vector<std::pair<std::string, Hits>> rows(hits_.begin(), hits_.end());
    std::ranges::sort(rows, {},
                      [](const auto& row) { return std::tie(row.second.priority, row.first); });
    uint64_t total = 0;
    std::string table;
    for (const auto& [rule, hits] : rows) {
      total += hits.count;
      const std::string priority = fmt::format("{:<13}", name_of(hits.priority));
      table += fmt::format("{:>9}  {}  {}\n", with_commas(hits.count),
                           style.paint(ink_of(hits.priority), priority), for_terminal(rule));
    }
    return fmt::format("{} against {}{}: {}\n{}", counted(events_, "event"),
                       counted(rules_.enabled_rules(), "rule"),
                       judge_ != nullptr ? " and a policy" : "",
                       total == 0 ? "no findings" : counted(total, "finding"), table) +
           scores_line(style);
  }

  std::string scores_line(const TextStyle& style) const {
    if (scores_ == nullptr || scores_->sessions() == 0) return "";
    const std::string score = describe_score(scores_->highest_score(), style);
    if (scores_->sessions() == 1) return fmt::format("baseline: {}\n", score);
    return fmt::format("baseline: it fits {} of {}; the highest has {}\n",
                       with_commas(scores_->scored_sessions()),
                       counted(scores_->sessions(), "session"), score);
  }

  const ReplayArguments& arguments_;
  RuleSet& rules_;
  ReplayJudge* judge_;
  SharedBaseline baseline_;
  std::unique_ptr<OneBaseline> scores_;
  Result<> status_;  // of loading the policy, and of the baseline's fit
  bool has_begun_ = false;
  StreamedOutput& output_;
  TextStyle style_ = TextStyle::of(STDOUT_FILENO);
  RecordGaps gaps_{[this](const std::string& line) { output_.warn(line); }};
  FindingPrinter printer_{
      {.style = style_, .shown_per_rule = arguments_.explain ? 0 : PrintOptions().shown_per_rule},
      [this](std::string_view lines) { output_.buffer() += lines; }};
  std::vector<Finding> findings_;
  std::map<std::string, Hits> hits_;
  uint64_t events_ = 0;
};

Result<int> replay_with_rules(const ReplayArguments& arguments) {
  SAKER_LET(rules, RuleSet::load(arguments.rules));
  StreamedOutput output;
  for (const std::string& warning : rules->warnings()) output.warn(warning);
  SAKER_LET(policy, arguments.policy.options());
  ReplayJudge judge(policy.request, [&](const std::string& line) { output.warn(line); });
  SharedBaseline baseline;
  if (!arguments.baseline.empty()) {
    SAKER_LET(content, baseline::load_baseline(arguments.baseline));
    baseline = fit_baseline(std::move(content), arguments.baseline, {});
  } else if (rules->reads_baseline() && !names_json_events(arguments.source)) {  // may state them
    output.warn(fmt::format("warning: {}", kNoBaselineWarning));
  }
  Replayer replayer(arguments, *rules, policy.request.source.empty() ? nullptr : &judge, baseline,
                    output);
  SAKER_TRY(replay(arguments.source, replayer,
                   {.session_id = arguments.session, .on_idle = [&] { output.flush(); }}));
  SAKER_TRY(replayer.finish());
  return kExitSuccess;
}

}  // namespace

void add_replay_command(Command& root) {
  const auto arguments = std::make_shared<ReplayArguments>();
  Command command = root.subcommand(
      "replay", "Judge recorded events by rules, a policy and a baseline, without acting",
      "saker replay last -r my-rules.yaml");
  command
      .argument("TRAIL", arguments->source,
                "A trail's directory, a session id, `last`, or JSON events (a file or -)")
      .repeated_option("-r,--rules", "RULES", arguments->rules,
                       "A rule file or directory, or `shipped`, which is the default")
      .option("--policy", "POLICY", arguments->policy.request.source,
              "A policy file or a preset's name")
      .option("--baseline", "FILE", arguments->baseline,
              "Score each session that this baseline fits")
      .option("--session", "ID", arguments->session, "Only this session")
      .flag("--json", arguments->json, "Print one JSON object per finding")
      .flag("--explain", arguments->explain,
            "Show the comparisons behind each finding, with their values");
  arguments->policy.declare_for_loading(command);
  command.runs([arguments] { return replay_with_rules(*arguments); });
}

}  // namespace saker

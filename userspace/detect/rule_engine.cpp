#include "detect/rule_engine.h"

#include <absl/hash/hash.h>

#include <map>

#include "detect/match/explain.h"
#include "detect/match/matcher.h"
#include "detect/match/window_table.h"
#include "detect/selection.h"
#include "event/arena_text.h"
#include "event/finding_id.h"

namespace saker::detect {
namespace {

bool tries_resolved_path(const CompiledRule& rule, const RuleOptions& options) {
  const RulePaths paths = rule.definition->paths;
  return paths == RulePaths::kBoth ||
         (paths == RulePaths::kDefault && options.paths == PathMatching::kBoth);
}

class RuleEngine final : public RuleSet {
 public:
  RuleEngine(std::shared_ptr<const Rulebook> book, SelectedRules selected, RuleOptions options)
      : book_(std::move(book)),
        rules_(std::move(selected.rules)),
        sha256_(std::move(selected.sha256)),
        selection_warnings_(std::move(selected.warnings)),
        options_(std::move(options)),
        matcher_(book_->program, list_targets()),
        output_reader_(book_->program.operands) {}

  void evaluate(const Observation& observation, std::vector<Finding>& findings) override {
    const size_t known = findings.size();
    for (const Matcher::Match& match : matcher_.match(observation)) {
      const auto& [rule, step] = targets_[match.target];
      matcher_.reader().show_paths_as(match.form);
      // Windows advance even when an earlier rule has taken the event.
      if (fires(*rule, step, observation) &&
          (options_.matching == RuleMatching::kAll || findings.size() == known)) {
        findings.push_back(make_finding(*rule, observation));
      }
    }
    if (observation.event->type == EventType::kSessionEnd) forget(observation.event->session);
  }

  void set_output_view(OutputView view) override { output_view_ = std::move(view); }

  std::vector<std::string> explain(std::string_view name,
                                   const Observation& observation) const override {
    const auto found = std::ranges::find(rules_, name, &CompiledRule::name);
    if (found == rules_.end()) return {};
    const CompiledRule& rule = **found;
    Explanation last = detect::explain(*book_, rule.steps.back(),
                                       tries_resolved_path(rule, options_), observation);
    if (!rule.definition->sequence) return std::move(last.lines);
    // Only the last step was decided by this event.
    std::vector<std::string> lines = {
        fmt::format("{0:5}  step {1} of {1}; earlier events matched those before it", last.holds,
                    rule.steps.size())};
    for (const std::string& line : last.lines) lines.push_back("  " + line);
    return lines;
  }

  size_t enabled_rules() const override { return rules_.size(); }

  EventTypeSet named_types() const override {
    EventTypeSet types;
    for (const CompiledRule* rule : rules_) types |= rule->named_types;
    return types;
  }

  std::vector<std::string> rules_naming(const EventTypeSet& types) const override {
    std::vector<std::string> names;
    for (const CompiledRule* rule : rules_) {
      if ((rule->named_types & types).any()) names.push_back(rule->name());
    }
    return names;
  }

  bool reads_data() const override {
    return std::ranges::any_of(rules_, &CompiledRule::reads_data);
  }
  bool reads_hashes() const override { return book_->program.operands.has("proc.exe_sha256"); }
  bool reads_baseline() const override {
    const auto& operands = book_->program.operands;
    return operands.has("baseline.score") || operands.has("baseline.added") ||
           operands.has("baseline.reason");
  }
  std::string sha256() const override { return sha256_; }
  uint64_t evictions() const override { return evictions_; }

  std::vector<std::string> warnings() const override {
    std::vector<std::string> lines = selection_warnings_;
    for (const Problem& problem : book_->diagnostics.problems()) {
      if (problem.severity == Severity::kBlindness) lines.push_back(one_line(problem));
    }
    return lines;
  }

 private:
  struct Target {
    const CompiledRule* rule;
    size_t step;
  };

  // A sequence's later steps are tried only while some session has taken its first.
  struct LaterSteps {
    size_t first_target = 0;
    size_t count = 0;
    size_t sessions = 0;
  };

  // The steps of a sequence go from last to first, as its window table wants them.
  std::vector<Matcher::Target> list_targets() {
    std::vector<Matcher::Target> targets;
    for (const CompiledRule* rule : rules_) {
      if (const auto& sequence = rule->definition->sequence) {
        later_steps_[&*sequence] = {targets.size(), rule->steps.size() - 1};
      }
      for (size_t step = rule->steps.size(); step-- > 0;) {
        targets_.push_back({rule, step});
        targets.push_back({rule->steps[step].expression, rule->steps[step].types,
                           tries_resolved_path(*rule, options_), step > 0});
      }
    }
    return targets;
  }

  void count_session(LaterSteps& steps, bool has_begun) {
    steps.sessions = has_begun ? steps.sessions + 1 : steps.sessions - 1;
    for (size_t i = 0; i < steps.count; ++i) {
      matcher_.set_dormant(steps.first_target + i, steps.sessions == 0);
    }
  }

  void forget(SessionKey session) {
    for (const auto& [window, table] : windows_[session]) {
      const auto steps = later_steps_.find(window);
      if (steps != later_steps_.end() && !table.is_empty()) count_session(steps->second, false);
    }
    windows_.erase(session);
  }

  bool fires(const CompiledRule& rule, size_t step, const Observation& observation) {
    const auto table = [&](const WindowDefinition& window) -> WindowTable& {
      return windows_[observation.event->session]
          .try_emplace(&window, window, evictions_)
          .first->second;
    };
    if (const auto& sequence = rule.definition->sequence) {
      WindowTable& begun = table(*sequence);
      const bool was_empty = begun.is_empty();
      const auto key = step > 0 && was_empty ? std::nullopt : key_of(rule.sequence_by);
      const bool is_complete = key && begun.take_step(*key, step, observation.steady_ns);
      if (begun.is_empty() != was_empty) count_session(later_steps_.at(&*sequence), was_empty);
      if (!is_complete) return false;
    }
    if (const auto& threshold = rule.definition->threshold) {
      const auto key = key_of(rule.threshold_by);
      return key && table(*threshold).count(*key, observation.steady_ns);
    }
    return true;
  }

  // A hash, so that long values cost no memory. Nothing when a value is missing.
  std::optional<uint64_t> key_of(const std::vector<const Operand*>& fields) {
    uint64_t key = 0;
    for (const Operand* field : fields) {
      const Value& value = matcher_.reader().read(*field);
      if (value.is_missing()) return {};
      for (const Value& element : value.elements()) {
        key =
            absl::HashOf(key, field->id, text_of(*matcher_.reader().observation().arena, element));
      }
    }
    return key;
  }

  Finding make_finding(const CompiledRule& rule, const Observation& observation) {
    const RuleDefinition& definition = *rule.definition;
    Finding finding =
        identified(observation, {.rule = rule.name(),
                                 .priority = definition.priority,
                                 .tags = {definition.tags.begin(), definition.tags.end()},
                                 .action = definition.action});
    if (output_view_) output_reader_.begin(output_view_(matcher_.reader().observation()));
    rule.output.fill(finding, output_view_ ? output_reader_ : matcher_.reader());
    return finding;
  }

  std::shared_ptr<const Rulebook> book_;
  std::vector<const CompiledRule*> rules_;
  std::string sha256_;
  std::vector<std::string> selection_warnings_;
  RuleOptions options_;
  std::vector<Target> targets_;
  std::map<const WindowDefinition*, LaterSteps> later_steps_;
  Matcher matcher_;
  OutputView output_view_;
  OperandReader output_reader_;
  uint64_t evictions_ = 0;
  std::map<SessionKey, std::map<const WindowDefinition*, WindowTable>> windows_;
};

}  // namespace

std::unique_ptr<RuleSet> make_rule_set(std::shared_ptr<const Rulebook> book,
                                       const std::vector<const CompiledRule*>& rules,
                                       const RuleOptions& options) {
  SelectedRules selected{.rules = rules, .sha256 = book->sha256};
  return std::make_unique<RuleEngine>(std::move(book), std::move(selected), options);
}

std::unique_ptr<RuleSet> make_rule_set(std::shared_ptr<const Rulebook> book,
                                       const RuleOptions& options) {
  SelectedRules selected = select_rules(*book, options);
  return std::make_unique<RuleEngine>(std::move(book), std::move(selected), options);
}

}  // namespace saker::detect

namespace saker {

Result<std::unique_ptr<RuleSet>> RuleSet::load(const std::vector<std::string>& paths,
                                               const RuleOptions& options) {
  SAKER_LET(book,
            paths.empty() ? detect::load_shipped_without_tests() : detect::load_rulebook(paths));
  const detect::Problem* error = book->diagnostics.first_error();
  if (error == nullptr) return detect::make_rule_set(book, options);
  std::string command = "saker rules check";
  for (const std::string& path : paths) command += ' ' + path;
  return fail("{} (`{}` lists every problem)", one_line(*error), command);
}

}  // namespace saker

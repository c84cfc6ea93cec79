#include "detect/compile/rule_compiler.h"

#include "detect/compile/contradiction.h"
#include "detect/compile/slips.h"
#include "detect/load/readers.h"

namespace saker::detect {
namespace {

// Programs make these by the million, and the probes only count them until a rule names one.
constexpr std::array<std::string_view, 26> kFrequentCalls = {
    "read",   "write",      "readv",       "writev",         "pread",      "pwrite", "close",
    "lseek",  "stat",       "fstat",       "lstat",          "newfstatat", "statx",  "mmap",
    "brk",    "munmap",     "mprotect",    "futex",          "ioctl",      "poll",   "ppoll",
    "select", "epoll_wait", "epoll_pwait", "rt_sigprocmask", "sched_yield"};

// Above this many types, a rule has in effect not said which it wants.
constexpr size_t kManyTypes = 100;

struct TypeClasses {
  EventTypeSet ordinary;
  EventTypeSet health;
  EventTypeSet frequent;

  TypeClasses() {
    for (const EventTypeInfo& info : all_event_types()) {
      const size_t index = index_of(info.type);
      health[index] = info.category == EventCategory::kHealth;
      ordinary[index] = !health[index] && info.category != EventCategory::kBookkeeping;
      frequent[index] = info.recording == Recording::kOnDemand &&
                        std::ranges::find(kFrequentCalls, info.name) != kFrequentCalls.end();
    }
  }
};

const TypeClasses& type_classes() {
  static const TypeClasses kClasses;
  return kClasses;
}

void warn_of_reach(const CompiledRule& rule, std::vector<Problem>& problems) {
  const RuleDefinition& definition = *rule.definition;
  const auto warn = [&](std::string_view code, const std::string& what) {
    problems.push_back({Severity::kWarning, code, definition.name,
                        fmt::format("the rule '{}' {}", rule.name(), what)});
  };
  if (!definition.is_enabled) return;
  for (const CompiledRule::Step& step : rule.steps) {
    if (step.types.none()) {
      warn("never-matches", "can never match: its condition is false for every event");
    } else if (const std::string pair = find_contradiction(*step.expression); !pair.empty()) {
      warn("never-matches", "can never match: it needs both " + pair);
    } else if (step.types.count() > kManyTypes && definition.warns_of_event_types) {
      warn("any-event-type", "is tried on every recorded event; add 'evt.type in (...)'");
    }
  }
  const EventTypeSet frequent = rule.named_types & type_classes().frequent;
  if (frequent.any() && definition.warns_of_event_types) {
    std::string names;
    for (const std::string_view name : names_of(frequent)) {
      names.append(names.empty() ? "" : ", ").append(name);
    }
    warn("frequent-call", fmt::format("switches on very frequent calls ({}), which slows the "
                                      "workload; 'warn_evttypes: false' accepts that",
                                      names));
  }
}

}  // namespace

std::vector<CompiledRule> RuleCompiler::compile_changed_after(size_t item_number) {
  for (const MacroDefinition& macro : definitions_.macros.all()) {
    if (macro.last_changed > item_number) expander_.check(macro);
  }
  std::vector<CompiledRule> rules;
  for (const RuleDefinition& definition : definitions_.rules.all()) {
    if (definition.last_changed <= item_number || diagnostics_.is_full()) continue;
    if (!definition.has_known_source()) {
      for (const MappedText& step : definition.steps) expander_.mark_used(step);
    } else if (auto rule = compile(definition)) {
      rules.push_back(std::move(*rule));
    }
  }
  return rules;
}

std::optional<CompiledRule> RuleCompiler::compile(const RuleDefinition& definition) {
  std::vector<Problem> problems;
  CompiledRule rule{&definition, OutputFormat(definition.output, program_.operands, problems)};
  rule.reads_data = rule.output.reads_data();
  rule.sequence_by = compile_key(definition.sequence, problems);
  rule.threshold_by = compile_key(definition.threshold, problems);
  bool is_whole = !definition.is_broken;
  for (const MappedText& step : definition.steps) {
    is_whole &= step.origin(0).node != nullptr && add_step(step, rule, problems);
  }
  if (is_whole) warn_of_reach(rule, problems);
  if (!report(definition, problems) || !is_whole) return {};
  return rule;
}

bool RuleCompiler::add_step(const MappedText& text, CompiledRule& rule,
                            std::vector<Problem>& problems) {
  const RuleDefinition& definition = *rule.definition;
  const auto tree = definition.exceptions.empty() || definition.is_broken
                        ? expander_.expand(text)
                        : expander_.expand(with_exceptions(text, definition.exceptions));
  if (!tree) return false;
  const CompiledCondition compiled = conditions_.compile(*tree);
  for (const Problem* problem : compiled.errors) problems.push_back(*problem);
  for (const Problem* problem : compiled.warnings) problems.push_back(*problem);

  const TypeClasses& classes = type_classes();
  const Reach& reach = compiled.when_true;
  const EventTypeSet types = reach.possible & (classes.ordinary | (classes.health & reach.named));
  rule.steps.push_back({compiled.expression, types});
  rule.named_types |= types & reach.named;
  rule.reads_data |= compiled.reads_data;
  return compiled.errors.empty();
}

std::vector<const Operand*> RuleCompiler::compile_key(const std::optional<WindowDefinition>& window,
                                                      std::vector<Problem>& problems) {
  std::vector<const Operand*> key;
  if (!window) return key;
  for (const YamlNode* field : window->by) {
    const auto operand = program_.operands.compile(*field);
    if (!operand) {
      problems.push_back(operand.error());
    } else if (!(*operand)->is_field("session.id")) {  // windows are kept per session anyway
      warn_of_unfilled(**operand, field, Severity::kBlindness, problems);
      key.push_back(*operand);
    }
  }
  return key;
}

// Returns whether the rule can be used.
bool RuleCompiler::report(const RuleDefinition& definition, std::vector<Problem>& problems) {
  const auto error = std::ranges::find(problems, Severity::kError, &Problem::severity);
  const bool has_error = error != problems.end();
  if (has_error && definition.skips_if_unknown &&
      (error->code == kUnknownField || error->code == kUnknownEventType)) {
    problems = {
        {Severity::kBlindness, "rule-skipped", error->origin,
         fmt::format("the rule '{}' is skipped: {}", definition.name->text, error->message)}};
  }
  for (Problem& problem : problems) {
    if (problem.severity == Severity::kBlindness && !definition.is_enabled) {
      problem.severity = Severity::kWarning;
    }
    diagnostics_.add(std::move(problem));
  }
  return !has_error;
}

}  // namespace saker::detect

#include "detect/match/matcher.h"

namespace saker::detect {
namespace {

// The workload chooses its manners. Beyond these, an open takes its type's general plan.
constexpr size_t kMaxMannersPerType = 1024;
constexpr size_t kMaxMannerClassesPerType = 512;
constexpr size_t kMaxMannerPlans = 48;

// A short process opens fewer files than would pay for a shortlist.
constexpr size_t kOpensBeforeShortlist = 6;

}  // namespace

bool has_other_resolved_path(const Observation& observation) {
  static const FieldRef kName = parse_field("fd.name").value();
  static const FieldRef kRealPath = parse_field("fd.realpath").value();
  const Value resolved = read_field(kRealPath, observation);
  if (resolved.as<std::string_view>() == nullptr) return false;
  const Value spelled = read_field(kName, observation);
  return spelled.as<std::string_view>() == nullptr ||
         *spelled.as<std::string_view>() != *resolved.as<std::string_view>();
}

Matcher::Matcher(const Program& program, std::vector<Target> targets)
    : targets_(std::move(targets)),
      fd_name_(program.operands.find("fd.name")),
      reader_(program.operands),
      plans_(kEventTypeLimit),
      matched_at_(targets_.size()) {
  matches_.reserve(targets_.size());
}

Matcher::Plans Matcher::make_plans(std::span<const Candidate> candidates,
                                   const Operand* whole_path) {
  std::vector<Candidate> spelled;
  std::vector<Candidate> resolved;
  for (const Candidate& candidate : candidates) {
    if (candidate.root == DecisionGraph::kFalse) continue;
    spelled.push_back(candidate);
    if (targets_[candidate.target].tries_resolved_path &&
        graph_.dependence(candidate.root) == Dependence::kPathForm) {
      resolved.push_back(candidate);
    }
  }
  return {make_plan(graph_, spelled, searches_, whole_path),
          make_plan(graph_, resolved, searches_, whole_path)};
}

std::unique_ptr<Matcher::TypePlans> Matcher::plan_for(EventType type) {
  auto plans = std::make_unique<TypePlans>();
  for (uint32_t index = 0; index < targets_.size(); ++index) {
    const Target& target = targets_[index];
    if (!target.types[index_of(type)]) continue;
    plans->candidates.push_back({index, graph_.add(*target.expression, type)});
  }
  plans->general = make_plans(plans->candidates, nullptr);
  if (is_open(type)) plans->decided_by_manner = graph_.predicates_where(is_decided_by_manner);
  return plans;
}

Matcher::MannerClass* Matcher::classify(TypePlans& type) {
  std::vector<bool> outcomes;
  outcomes.reserve(type.decided_by_manner.size());
  for (const auto edge : type.decided_by_manner) outcomes.push_back(graph_.holds(edge, reader_));
  const bool has_room = type.classes.size() < kMaxMannerClassesPerType;
  return has_room || type.classes.contains(outcomes) ? &type.classes[outcomes] : nullptr;
}

Matcher::Plans Matcher::plan_for_this_manner(const TypePlans& type) {
  DecisionGraph::Replacements known;
  for (const auto edge : type.decided_by_manner) {
    known[edge] = graph_.holds(edge, reader_) ? DecisionGraph::kTrue : DecisionGraph::kFalse;
  }
  std::vector<Candidate> candidates = type.candidates;
  for (Candidate& candidate : candidates) candidate.root = graph_.assuming(candidate.root, known);
  Plans plans = make_plans(candidates, fd_name_);
  plans.is_for_manner = true;
  return plans;
}

Matcher::Plans& Matcher::plans_for_manner(TypePlans& type, OpenManner manner) {
  if (std::exchange(type.last_manner, manner) != manner) {
    if (type.class_of.size() == kMaxMannersPerType) type.class_of.clear();
    const auto [found, is_new] = type.class_of.try_emplace(manner);
    if (is_new) found->second = classify(type);
    type.last_class = found->second;
  }
  MannerClass* const alike = type.last_class;
  if (alike == nullptr) return type.general;
  if (++alike->opens == kOpensBeforeOwnPlan && manner_plans_ < kMaxMannerPlans) {
    ++manner_plans_;
    alike->plans = plan_for_this_manner(type);
  }
  return alike->plans ? *alike->plans : type.general;
}

// As `has_other_resolved_path`, but from the name that has been worked out.
bool Matcher::has_other_path() {
  const Observation& observation = reader_.observation();
  if (observation.given != nullptr || fd_name_ == nullptr) {
    return has_other_resolved_path(observation);
  }
  const std::string_view resolved = observation.event->fd.path;
  if (resolved.empty()) return false;
  const auto* const spelled = reader_.read(*fd_name_).as<std::string_view>();
  return spelled == nullptr || *spelled != resolved;
}

std::span<const Matcher::Match> Matcher::match(const Observation& observation) {
  const EventType type = observation.event->type;
  if (index_of(type) >= kEventTypeLimit) return {};
  std::unique_ptr<TypePlans>& of_type = plans_[index_of(type)];
  if (!of_type) of_type = plan_for(type);

  matches_.clear();
  reader_.begin(observation);
  const std::optional<OpenManner> manner = manner_of(observation);
  Plans& plans = manner ? plans_for_manner(*of_type, *manner) : of_type->general;
  run(plans.spelled, plans.is_for_manner);
  if (!plans.resolved.empty() && has_other_path()) {
    reader_.show_paths_as(PathForm::kResolved);
    run(plans.resolved, plans.is_for_manner);
  }
  if (matches_.size() > 1) std::ranges::sort(matches_, {}, &Match::target);
  return matches_;
}

inline void Matcher::run(Plan& plan, bool is_for_manner) {
  if (const Plan::Shortlist* const list = is_for_manner ? shortlist_of(plan) : nullptr) {
    for (const Candidate& candidate : list->always) attempt(candidate);
    for (Plan::Search* const each : list->searches) search(*each);
    return;
  }
  for (const Candidate& candidate : plan.always) attempt(candidate);
  for (Plan::Search& each : plan.searches) search(each);
}

inline const Plan::Shortlist* Matcher::shortlist_of(Plan& plan) {
  Plan::Shortlist& list = plan.shortlists[reader_.lane(Dependence::kTask)];
  const uint64_t now = reader_.stamp(Dependence::kTask);
  if (std::exchange(list.stamp, now) != now) list.events = 0;
  if (++list.events == kOpensBeforeShortlist) fill(list, plan);
  return list.events >= kOpensBeforeShortlist ? &list : nullptr;
}

void Matcher::fill(Plan::Shortlist& list, Plan& plan) {
  list.always.clear();
  list.searches.clear();
  const auto may_hold = [this](DecisionGraph::Edge edge) {
    return graph_.may_hold_for_task(edge, reader_);
  };
  const auto add = [&](const std::vector<Candidate>& candidates) {
    std::ranges::copy_if(candidates, std::back_inserter(list.always), may_hold, &Candidate::root);
  };
  add(plan.always);
  for (Plan::Search& each : plan.searches) {
    if (!std::ranges::all_of(each.guards, may_hold)) continue;
    if (each.operand->dependence != Dependence::kTask) {
      list.searches.push_back(&each);
      continue;
    }
    for (const uint32_t id : scan(each)) add(each.triggers[id].candidates);
  }
}

inline void Matcher::search(Plan::Search& search) {
  for (const DecisionGraph::Edge guard : search.guards) {
    if (!graph_.holds(guard, reader_)) return;
  }
  for (const uint32_t id : scan(search)) {
    for (const Candidate& candidate : search.triggers[id].candidates) attempt(candidate);
  }
}

std::span<const uint32_t> Matcher::scan(Plan::Search& search) {
  const uint64_t now = reader_.stamp(search.operand->dependence);
  Plan::Scan& last = search.last_scans[reader_.lane(search.operand->dependence)];
  if (std::exchange(last.stamp, now) == now) return last.found;
  last.found.clear();
  const auto on_found = [&search, &last](uint32_t id) {
    if (std::exchange(search.triggers[id].stamp, last.stamp) != last.stamp)
      last.found.push_back(id);
  };
  for (const Value& value : reader_.read(*search.operand).elements()) {
    if (const auto* text = value.as<std::string_view>()) search.needles->scan(*text, on_found);
  }
  return last.found;
}

inline void Matcher::attempt(const Candidate& candidate) {
  if (targets_[candidate.target].is_dormant || !graph_.holds(candidate.root, reader_)) return;
  const uint64_t event = reader_.stamp(Dependence::kEvent);
  if (std::exchange(matched_at_[candidate.target], event) == event) return;
  matches_.push_back({candidate.target, reader_.observation().path_form});
}

}  // namespace saker::detect

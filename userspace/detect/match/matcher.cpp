#include "detect/match/matcher.h"

namespace saker::detect {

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
      reader_(program.operands),
      plans_(kEventTypeLimit),
      matched_at_(targets_.size()) {
  matches_.reserve(targets_.size());
}

std::unique_ptr<Matcher::TypePlans> Matcher::plan_for(EventType type) {
  std::vector<Candidate> spelled;
  std::vector<Candidate> resolved;
  for (uint32_t index = 0; index < targets_.size(); ++index) {
    const Target& target = targets_[index];
    if (!target.types[index_of(type)]) continue;
    const Candidate candidate{index, graph_.add(*target.expression, type)};
    if (candidate.root == DecisionGraph::kFalse) continue;
    spelled.push_back(candidate);
    if (target.tries_resolved_path && graph_.dependence(candidate.root) == Dependence::kPathForm) {
      resolved.push_back(candidate);
    }
  }
  return std::make_unique<TypePlans>(
      TypePlans{make_plan(graph_, spelled, searches_), make_plan(graph_, resolved, searches_)});
}

std::span<const Matcher::Match> Matcher::match(const Observation& observation) {
  const EventType type = observation.event->type;
  if (index_of(type) >= kEventTypeLimit) return {};
  std::unique_ptr<TypePlans>& plans = plans_[index_of(type)];
  if (!plans) plans = plan_for(type);

  matches_.clear();
  reader_.begin(observation);
  run(plans->spelled);
  if (!plans->resolved.empty() && has_other_resolved_path(observation)) {
    reader_.show_paths_as(PathForm::kResolved);
    run(plans->resolved);
  }
  if (matches_.size() > 1) std::ranges::sort(matches_, {}, &Match::target);
  return matches_;
}

void Matcher::run(Plan& plan) {
  for (const Candidate& candidate : plan.always) attempt(candidate);
  const auto holds = [this](DecisionGraph::Edge edge) { return graph_.holds(edge, reader_); };
  for (Plan::Search& each : plan.searches) {
    if (std::ranges::all_of(each.guards, holds)) search(each);
  }
}

void Matcher::search(Plan::Search& search) {
  const uint64_t now = reader_.stamp(search.operand->dependence);
  if (std::exchange(search.stamp, now) != now) {
    search.found.clear();
    const auto on_found = [&](uint32_t id) {
      if (std::exchange(search.triggers[id].stamp, now) != now) search.found.push_back(id);
    };
    for (const Value& value : reader_.read(*search.operand).elements()) {
      if (const auto* text = value.as<std::string_view>()) search.needles->scan(*text, on_found);
    }
  }
  for (const uint32_t id : search.found) {
    for (const Candidate& candidate : search.triggers[id].candidates) attempt(candidate);
  }
}

void Matcher::attempt(const Candidate& candidate) {
  if (!graph_.holds(candidate.root, reader_)) return;
  const uint64_t event = reader_.stamp(Dependence::kEvent);
  if (std::exchange(matched_at_[candidate.target], event) == event) return;
  matches_.push_back({candidate.target, reader_.observation().path_form});
}

}  // namespace saker::detect

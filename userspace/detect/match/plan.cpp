#include "detect/match/plan.h"

#include <optional>
#include <set>

namespace saker::detect {
namespace {

using Edge = DecisionGraph::Edge;

// With fewer conditions than this on a field, trying them costs less than searching it.
constexpr size_t kMinCandidatesPerSearch = 4;
// A larger conjunction is not taken apart, as each rule that shares it would pay for that.
constexpr size_t kMaxRequired = 64;
// A longer list is better served by its own hash set.
constexpr size_t kMaxNeedlesPerCondition = 512;

// The longest run of plain text in a pattern, before any bracket or escape.
std::string_view longest_plain_run(std::string_view pattern, std::string_view breaks) {
  pattern = pattern.substr(0, pattern.find_first_of(std::string_view("[\\\0", 3)));
  std::string_view longest;
  while (!pattern.empty()) {
    const std::string_view run = pattern.substr(0, pattern.find_first_of(breaks));
    if (run.size() > longest.size()) longest = run;
    pattern.remove_prefix(std::min(run.size() + 1, pattern.size()));
  }
  return longest;
}

// What a value must contain to agree with the constant. Its text is empty if nothing.
Needle needle_for(Operator op, std::string_view constant) {
  using enum Operator;
  if (is_membership(op)) return {constant, true, true};
  if (op == kStartswith || op == kBstartswith) return {.text = constant, .is_at_start = true};
  if (op == kEndswith) return {.text = constant, .is_at_end = true};
  if (op == kContains || op == kIcontains || op == kBcontains) return {constant};
  if (op == kGlob || op == kIglob) return {longest_plain_run(constant, "*?")};
  if (op == kPmatch) return {longest_plain_run(constant, "*?/")};
  return {};
}

// Predicates of which one must hold for some condition to hold.
struct Cover {
  std::vector<const Predicate*> predicates;
  size_t needles = 0;
  double odds = 0;  // a guess at how often a search finds one: short needles are found most
};

std::optional<Cover> cover_of(const Predicate& predicate) {
  if (!predicate.left->is_text() || predicate.constants.empty() ||
      predicate.constants.size() > kMaxNeedlesPerCondition) {
    return {};
  }
  Cover cover{{&predicate}, predicate.constants.size()};
  for (const Constant& constant : predicate.constants) {
    const auto length = static_cast<double>(needle_for(predicate.op, constant.text).text.size());
    if (length == 0) return {};
    cover.odds += 1 / (length * length);
  }
  return cover;
}

class Planner {
 public:
  Planner(const DecisionGraph& graph, const Operand* whole_path)
      : graph_(graph), whole_path_(whole_path) {}

  Plan make(std::span<const Candidate> candidates, SearchCache& cache) {
    std::vector<Entry> entries;
    for (const Candidate& candidate : candidates) {
      Entry& entry = entries.emplace_back(Entry{candidate});
      std::set<Edge> seen;
      collect_required(candidate.root, seen, entry.required);
      for (const Edge edge : entry.required) ++uses_[edge];
    }
    std::map<size_t, std::vector<const Entry*>> by_operand;
    for (Entry& entry : entries) {
      entry.cover = rarest_cover(entry.required);
      for (const size_t id : operands_of(entry)) by_operand[id].push_back(&entry);
    }

    Plan plan;
    for (Entry& entry : entries) {
      const auto is_shared = [&](size_t id) {
        return by_operand[id].size() >= kMinCandidatesPerSearch;
      };
      if (!std::ranges::any_of(operands_of(entry), is_shared)) {
        entry.cover = nullptr;
        plan.always.push_back(entry.candidate);
      }
    }
    for (auto& [id, members] : by_operand) {
      std::erase_if(members, [](const Entry* entry) { return entry->cover == nullptr; });
      if (!members.empty()) plan.searches.push_back(make_search(id, members, cache));
    }
    return plan;
  }

 private:
  struct Entry {
    Candidate candidate;
    std::vector<Edge> required;  // in the order written
    const Cover* cover = nullptr;
  };

  const Operand* searched_for(const Predicate& predicate) const {
    if (whole_path_ == nullptr) return predicate.left;
    // A name without a slash has the directory "/" too.
    const auto is_root = [&](const Constant& constant) {
      return needle_for(predicate.op, constant.text).text == "/";
    };
    const bool is_part = predicate.left->is_field("fd.filename") ||
                         (predicate.left->is_field("fd.directory") &&
                          std::ranges::none_of(predicate.constants, is_root));
    return is_part ? whole_path_ : predicate.left;
  }

  std::set<size_t> operands_of(const Entry& entry) const {
    std::set<size_t> ids;
    if (entry.cover == nullptr) return ids;
    for (const Predicate* predicate : entry.cover->predicates)
      ids.insert(searched_for(*predicate)->id);
    return ids;
  }

  void collect_required(Edge edge, std::set<Edge>& seen, std::vector<Edge>& required) const {
    if (!seen.insert(edge).second) return;
    if (DecisionGraph::is_negated(edge) || graph_.predicate(edge) != nullptr ||
        required.size() + graph_.conjuncts(edge).size() > kMaxRequired) {
      required.push_back(edge);
      return;
    }
    for (const Edge part : graph_.conjuncts(edge)) collect_required(part, seen, required);
  }

  // A part that many conditions require says little about which of them to try.
  const Cover* rarest_cover(std::span<const Edge> required) {
    const Cover* best = nullptr;
    double best_odds = 0;
    for (const Edge edge : required) {
      const std::optional<Cover>& found = cover(edge);
      if (!found) continue;
      const double odds = found->odds * static_cast<double>(std::max<size_t>(uses_[edge], 1));
      if (best == nullptr || odds < best_odds) {
        best = &*found;
        best_odds = odds;
      }
    }
    return best;
  }

  const std::optional<Cover>& cover(Edge edge) {
    if (const auto known = covers_.find(edge); known != covers_.end()) return known->second;
    std::optional<Cover> found;
    if (const Predicate* predicate = graph_.predicate(edge)) {
      if (!DecisionGraph::is_negated(edge)) found = cover_of(*predicate);
    } else if (DecisionGraph::is_negated(edge)) {
      found = cover_of_alternatives(edge);
    } else if (const Cover* best = rarest_cover(graph_.conjuncts(edge))) {
      found = *best;
    }
    return covers_.emplace(edge, std::move(found)).first->second;
  }

  std::optional<Cover> cover_of_alternatives(Edge edge) {
    Cover all;
    for (const Edge part : graph_.conjuncts(edge)) {
      const std::optional<Cover>& one = cover(DecisionGraph::negation(part));
      if (!one || all.needles + one->needles > kMaxNeedlesPerCondition) return {};
      all.predicates.insert(all.predicates.end(), one->predicates.begin(), one->predicates.end());
      all.needles += one->needles;
      all.odds += one->odds;
    }
    return all;
  }

  // Only what every member requires first, so a guard never costs more than trying one of them.
  static std::vector<Edge> common_guards(std::span<const Entry* const> members) {
    std::vector<Edge> guards = members.front()->required;
    for (const Entry* member : members) {
      guards.erase(std::ranges::mismatch(guards, member->required).in1, guards.end());
    }
    return guards;
  }

  Plan::Search make_search(size_t operand_id, std::span<const Entry* const> members,
                           SearchCache& cache) const {
    Plan::Search search{.guards = common_guards(members)};
    std::vector<const Predicate*> predicates;
    std::unordered_map<const Predicate*, size_t> places;
    for (const Entry* member : members) {
      for (const Predicate* predicate : member->cover->predicates) {
        if (searched_for(*predicate)->id != operand_id) continue;
        const auto [place, is_new] = places.emplace(predicate, predicates.size());
        if (is_new) predicates.push_back(predicate);
        search.triggers.resize(predicates.size());
        search.triggers[place->second].candidates.push_back(member->candidate);
      }
    }
    search.last_scans.front().found.reserve(predicates.size());
    search.operand = searched_for(*predicates.front());
    auto& shared = cache[{search.operand, predicates}];
    if (!shared) shared = std::make_shared<NeedleSearch>(needles_of(predicates, *search.operand));
    search.needles = shared;
    return search;
  }

  static std::vector<Needle> needles_of(std::span<const Predicate* const> predicates,
                                        const Operand& searched) {
    std::vector<Needle> needles;
    for (uint32_t id = 0; id < predicates.size(); ++id) {
      const Operand& compared = *predicates[id]->left;
      for (const Constant& constant : predicates[id]->constants) {
        Needle& needle = needles.emplace_back(needle_for(predicates[id]->op, constant.text));
        needle.id = id;
        if (&compared == &searched) continue;
        (compared.is_field("fd.directory") ? needle.is_at_end : needle.is_at_start) = false;
      }
    }
    return needles;
  }

  const DecisionGraph& graph_;
  const Operand* whole_path_;
  std::unordered_map<Edge, size_t> uses_;
  std::unordered_map<Edge, std::optional<Cover>> covers_;
};

}  // namespace

Plan make_plan(const DecisionGraph& graph, std::span<const Candidate> candidates,
               SearchCache& cache, const Operand* whole_path) {
  return Planner(graph, whole_path).make(candidates, cache);
}

}  // namespace saker::detect

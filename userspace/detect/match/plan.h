#pragma once

#include <map>
#include <memory>
#include <vector>

#include "detect/match/decision_graph.h"
#include "detect/match/needle_search.h"

namespace saker::detect {

struct Candidate {
  uint32_t target = 0;
  DecisionGraph::Edge root = DecisionGraph::kFalse;
};

// Which conditions to try on an event of one type. Most cannot hold unless some field contains one
// of a few texts, so one search of that field picks those worth trying.
struct Plan {
  struct Trigger {
    uint64_t stamp = 0;  // of the last scan that found it
    std::vector<Candidate> candidates;
  };
  struct Search {
    const Operand* operand = nullptr;
    std::vector<DecisionGraph::Edge> guards;  // that all its candidates require
    std::shared_ptr<const NeedleSearch> needles;
    std::vector<Trigger> triggers;  // by needle id
    uint64_t stamp = 0;             // of the last scan
    std::vector<uint32_t> found;    // the triggers that it found
  };

  std::vector<Candidate> always;
  std::vector<Search> searches;

  bool empty() const { return always.empty() && searches.empty(); }
};

// Lets plans for several types share the automaton for the same predicates.
using SearchCache = std::map<std::vector<const Predicate*>, std::shared_ptr<const NeedleSearch>>;

Plan make_plan(const DecisionGraph& graph, std::span<const Candidate> candidates,
               SearchCache& cache);

}  // namespace saker::detect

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
  struct Scan {
    uint64_t stamp = 0;
    std::vector<uint32_t> found;  // triggers
  };
  struct Search {
    const Operand* operand = nullptr;
    std::vector<DecisionGraph::Edge> guards;  // that all its candidates require
    std::shared_ptr<const NeedleSearch> needles;
    std::vector<Trigger> triggers;  // by needle id
    std::array<Scan, OperandReader::kLanes> last_scans;
  };

  // What is left of the plan for one task.
  struct Shortlist {
    uint64_t stamp = 0;
    size_t events = 0;  // under that stamp
    std::vector<Candidate> always;
    std::vector<Search*> searches;
  };

  std::vector<Candidate> always;
  std::vector<Search> searches;
  std::array<Shortlist, OperandReader::kLanes> shortlists;

  bool empty() const { return always.empty() && searches.empty(); }
};

// Lets plans share the automaton for the same field and predicates.
using SearchCache = std::map<std::pair<const Operand*, std::vector<const Predicate*>>,
                             std::shared_ptr<const NeedleSearch>>;

// Give fd.name as `whole_path` where fd.directory and fd.filename are sure to be parts of it. One
// search then serves all three.
Plan make_plan(const DecisionGraph& graph, std::span<const Candidate> candidates,
               SearchCache& cache, const Operand* whole_path = nullptr);

}  // namespace saker::detect

#pragma once

#include <memory>
#include <span>
#include <vector>

#include "detect/match/plan.h"

namespace saker::detect {

// Finds which of many conditions hold for an event. The first event of each type makes that type's
// plan; later ones allocate nothing. The program must outlive it.
class Matcher {
 public:
  struct Target {
    const Expression* expression = nullptr;
    EventTypeSet types;
    bool tries_resolved_path = false;
  };
  struct Match {
    uint32_t target = 0;
    PathForm form = PathForm::kSpelled;
  };

  Matcher(const Program& program, std::vector<Target> targets);

  // In the order of the targets. They hold until the next call.
  std::span<const Match> match(const Observation& observation);

  // Has the values of the last observation.
  OperandReader& reader() { return reader_; }

 private:
  struct TypePlans {
    Plan spelled;
    Plan resolved;
  };

  std::unique_ptr<TypePlans> plan_for(EventType type);
  void run(Plan& plan);
  void search(Plan::Search& search);
  void attempt(const Candidate& candidate);

  std::vector<Target> targets_;
  OperandReader reader_;
  DecisionGraph graph_;
  SearchCache searches_;
  std::vector<std::unique_ptr<TypePlans>> plans_;  // by event type
  std::vector<uint64_t> matched_at_;               // by target: the event's stamp
  std::vector<Match> matches_;
};

// Whether `paths: both` has a second spelling to try.
bool has_other_resolved_path(const Observation& observation);

}  // namespace saker::detect

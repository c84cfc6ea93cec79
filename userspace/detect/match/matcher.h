#pragma once

#include <absl/container/flat_hash_map.h>

#include <map>
#include <memory>
#include <span>
#include <vector>

#include "detect/match/open_manner.h"
#include "detect/match/plan.h"

namespace saker::detect {

// Finds which of many conditions hold for an event. The first event of each type makes that type's
// plan, and a manner of opening that is common gets a shorter one. Once the manners are known and
// the plans' lists have grown, events allocate nothing. The program must outlive it.
class Matcher {
 public:
  struct Target {
    const Expression* expression = nullptr;
    EventTypeSet types;
    bool tries_resolved_path = false;
    bool is_dormant = false;  // it is not tried
  };
  struct Match {
    uint32_t target = 0;
    PathForm form = PathForm::kSpelled;
  };

  // A plan costs about as much to make as it saves on this many events.
  static constexpr size_t kOpensBeforeOwnPlan = 200;

  Matcher(const Program& program, std::vector<Target> targets);

  // In the order of the targets. They hold until the next call.
  std::span<const Match> match(const Observation& observation);

  void set_dormant(size_t target, bool is_dormant) { targets_[target].is_dormant = is_dormant; }

  // Has the values of the last observation.
  OperandReader& reader() { return reader_; }

 private:
  struct Plans {
    Plan spelled;
    Plan resolved;
    bool is_for_manner = false;
  };
  // The manners that give the same outcomes.
  struct MannerClass {
    size_t opens = 0;
    std::optional<Plans> plans;
  };
  struct TypePlans {
    std::vector<Candidate> candidates;
    Plans general;
    std::vector<DecisionGraph::Edge> decided_by_manner;
    std::map<std::vector<bool>, MannerClass> classes;  // by the outcomes of those
    absl::flat_hash_map<OpenManner, MannerClass*> class_of;
    std::optional<OpenManner> last_manner;
    MannerClass* last_class = nullptr;
  };

  std::unique_ptr<TypePlans> plan_for(EventType type);
  Plans make_plans(std::span<const Candidate> candidates, const Operand* whole_path);
  Plans& plans_for_manner(TypePlans& type, OpenManner manner);
  MannerClass* classify(TypePlans& type);
  Plans plan_for_this_manner(const TypePlans& type);
  bool has_other_path();
  void run(Plan& plan, bool is_for_manner);
  const Plan::Shortlist* shortlist_of(Plan& plan);
  void fill(Plan::Shortlist& list, Plan& plan);
  void search(Plan::Search& search);
  std::span<const uint32_t> scan(Plan::Search& search);
  void attempt(const Candidate& candidate);

  std::vector<Target> targets_;
  const Operand* fd_name_;  // null if nothing names it
  OperandReader reader_;
  DecisionGraph graph_;
  SearchCache searches_;
  std::vector<std::unique_ptr<TypePlans>> plans_;  // by event type
  std::vector<uint64_t> matched_at_;               // by target: the event's stamp
  std::vector<Match> matches_;
  size_t manner_plans_ = 0;
};

// Whether `paths: both` has a second spelling to try.
bool has_other_resolved_path(const Observation& observation);

}  // namespace saker::detect

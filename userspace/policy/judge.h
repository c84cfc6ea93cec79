#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "event/finding.h"
#include "event/observation.h"
#include "policy/evaluator.h"

namespace saker {

// Asks the evaluator about each event, and words a finding for each that the policy forbids. The
// kernel has already decided: a denial shows as the call's failure. One thread uses it.
class Judge {
 public:
  // How strongly this host holds the clause. kNone for all in audit mode and replay.
  using StrengthOf = std::function<Strength(const Violation&)>;

  Judge(const Policy& policy, StrengthOf strength_of);
  Judge(const Judge&) = delete;
  Judge& operator=(const Judge&) = delete;
  ~Judge();

  // Sets the observation's policy fields, and appends a finding if the event is forbidden. Its
  // `action` is kDeny for a call that was refused. For one that got through, or under
  // `on_violation: kill`, it is the kill that the engine is to carry out.
  void judge(Observation& observation, std::vector<Finding>& findings);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace saker

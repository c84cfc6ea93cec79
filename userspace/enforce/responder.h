#pragma once

#include "event/finding.h"
#include "event/observation.h"

namespace saker {

// Does to the workload what a finding asks for.
class Responder {
 public:
  virtual ~Responder() = default;

  // Whether the action was really done. It is not when its target has already gone.
  virtual bool carry_out(Action action, const Observation& cause) = 0;
};

}  // namespace saker

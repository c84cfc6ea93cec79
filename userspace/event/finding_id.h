#pragma once

#include "event/finding.h"
#include "event/observation.h"

namespace saker {

// Gives a finding that has its rule its session, host and id. The id is the same for the same
// cause, in a live run, a replay and each retry of an output.
Finding identified(const SessionHeader& session, Finding finding);

// The same, with the number and time of the event that caused it.
Finding identified(const Observation& cause, Finding finding);

}  // namespace saker

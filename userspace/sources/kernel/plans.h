#pragma once

#include <span>

#include "bpf/control.h"
#include "event/event_type.h"

namespace saker {

// The calls that are recorded when rules name these beside the usual ones.
EventTypeSet recorded_types(const EventTypeSet& named_types);

// Tells the probes what to gather for each system call number of this architecture.
void fill_plans(std::span<syscall_plan, PLAN_TOTAL> plans, const EventTypeSet& named_types);

}  // namespace saker

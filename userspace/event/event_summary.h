#pragma once

#include <string>

#include "event/observation.h"

namespace saker {

// Appends what happened in a few words, for people: the call's subject, its telling arguments and
// any failure. The workload's text is escaped for a terminal.
void append_event_summary(std::string& out, const Observation& observation);

}  // namespace saker

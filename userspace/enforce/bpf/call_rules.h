#pragma once

#include <span>

#include "enforce/bpf/automaton.h"

namespace saker {

// Says what the terminating program is to check after each type of call.
void fill_call_rules(std::span<call_rule, WIRE_SYSCALL_TYPES> rules, const Policy& policy,
                     ClauseChoice choice);

}  // namespace saker

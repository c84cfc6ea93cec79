#pragma once

#include <cstdint>
#include <optional>

#include "detect/compile/predicate.h"

namespace saker::detect {

// How an open was asked for and how it ended, but not of what or by whom. A workload has few
// manners, and each rules out most conditions.
enum class OpenManner : uint64_t {};

// Nothing for other events, for one whose fields are given, and for absurd values.
std::optional<OpenManner> manner_of(const Observation& observation);

// Whether it has one outcome for all opens of one type and manner.
bool is_decided_by_manner(const Predicate& predicate);

}  // namespace saker::detect

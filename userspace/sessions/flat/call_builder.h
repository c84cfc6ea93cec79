#pragma once

#include <string_view>

#include "event/event.h"
#include "sessions/flat/given_values.h"

// Each fills in part of an event, whose type is set, from what was given.
namespace saker::flat {

Result<> build_result(const GivenValues& given, Event& event);

// Needs the result. Relative paths start from `cwd` unless a directory descriptor is described.
void build_parameters(const GivenValues& given, std::string_view cwd, Arena& arena, Event& event);

// Needs the parameters.
void build_descriptor(GivenValues& given, Arena& arena, Event& event);

// For a descriptor whose family is set.
void build_socket(GivenValues& given, Arena& arena, Event& event);

}  // namespace saker::flat

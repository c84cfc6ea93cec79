#pragma once

#include <string_view>

#include "event/observation.h"
#include "event/value.h"

// A call's parameters, for evt.arg, evt.rawarg and evt.args.
namespace saker::fields {

Value raw_parameter(const Observation& observation, const Param& param);
Value rendered_parameter(const Observation& observation, const Param& param);

// "name=raw(rendered) ..."
std::string_view all_parameters(const Observation& observation);

// A successful prctl(PR_SET_NAME), whose second argument is then the thread's name.
bool renames_thread(const Event& event);

// The event type's parameters, or those of a call that is recorded with its raw registers.
std::span<const Param> parameters_of(EventType type);

// Every name that may follow `evt.arg.`, sorted.
std::span<const std::string_view> parameter_names();

}  // namespace saker::fields

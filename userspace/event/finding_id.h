#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace saker {

// The same for the same cause, in a live run, a replay and each retry of an output.
std::string finding_id(std::string_view session_id, uint64_t event_number, std::string_view rule);

}  // namespace saker

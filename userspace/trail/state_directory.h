#pragma once

#include <string>

#include "sys/result.h"

namespace saker {

// SAKER_STATE_DIR, or /var/lib/saker.
std::string state_directory();

// A new session id: random, and short enough to type.
std::string new_session_id();

// Where a run without --trail keeps its trail.
std::string default_trail_directory(const std::string& session_id);

// The directory that a TRAIL argument means: a path, a session id or a unique start of one, or
// `last`, the newest trail in the state directory that the caller can read.
Result<std::string> locate_trail(const std::string& argument);

}  // namespace saker

#pragma once

#include "tests/fuzz/harness/parser.h"

namespace saker::fuzz {

// What the probes write for a short script, in a cgroup of its own. They differ from run to run,
// so there are none but in a long run, by root.
Texts real_records();

}  // namespace saker::fuzz

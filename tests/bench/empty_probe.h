#pragma once

#include "sys/handles.h"
#include "sys/result.h"

namespace saker::bench {

// Attaches a tp_btf program that only returns to sys_exit, until the descriptor is closed. No
// monitor that sees every system call can cost less.
Result<UniqueFd> attach_empty_probe();

}  // namespace saker::bench

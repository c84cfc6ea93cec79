// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Enforces one session's file, exec and Unix socket clauses. Saker loads either the LSM programs or
// the terminating ones.

#include "hooks.h"
#include "terminate.h"

char LICENSE[] SEC("license") = "Dual MIT/GPL";

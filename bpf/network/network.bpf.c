// SPDX-License-Identifier: MIT OR GPL-2.0-only
// network.allow and network.listen for one session. It reads no kernel structure, so it needs no
// relocation.

#include "calls.h"
#include "traffic.h"

char LICENSE[] SEC("license") = "Dual MIT/GPL";

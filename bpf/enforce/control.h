// SPDX-License-Identifier: MIT OR GPL-2.0-only
// What Saker tells the enforcing programs. Both compile this file.
#pragma once

#include "../control.h"

enum path_right {
  MAY_READ = 1 << 0,
  MAY_WRITE = 1 << 1,
  MAY_EXECUTE = 1 << 2,
  MAY_RENAME = 1 << 3,  // be either end of a rename or of a new link
  MAY_CONNECT = 1 << 4,
  ALL_RIGHTS = (1 << 5) - 1,
};

// The clauses are one automaton over the bytes of a path with a slash added, or of "@name". A state
// is a row of cells, named by the index of its first cell; the start is 0.
enum automaton_layout {
  // The path's rights. The bits from PATTERNS_SHIFT on number the set of forbidding patterns that
  // could still match something below it.
  COLUMN_VERDICT = 0,
  FIRST_BYTE_COLUMN = 1,
  PATTERNS_SHIFT = 8,
  PAGE_CELLS = 1024,
};

struct automaton_page {
  __u32 cells[PAGE_CELLS];
};

struct path_rules {
  __u16 column_of_byte[256];
  __u32 unresolved_rights;  // of a file whose path is too long, or is not in the session's root
  __u32 pathless_rights;    // of a pipe, a memfd and the like
};

struct session_scope {
  __u64 cgroup_id;
  __u64 own_namespace;      // Saker's mount namespace, in which inherited files were opened
  __u64 session_namespace;  // learnt at the first exec; until then nothing is enforced
  __u32 distrusts_other_namespaces;
  __u32 is_trial;  // enforce without waiting for an exec
};

// Each run of a program claims a slot of scratch memory, trying those of its CPU first.
enum scratch_layout { SLOTS_PER_CPU = 4, SLOTS_TRIED = 64 };

enum call_check {
  CHECK_NOTHING,
  CHECK_FORBIDDEN,
  CHECK_OPEN,
  CHECK_DESCRIPTOR,
  CHECK_PATHS,
  CHECK_BIND,
  CHECK_CONNECT,
  CHECK_MOUNTS,
};

enum { CALL_PATHS = 2 };

// What the terminating program does when one type of call succeeds. Registers are as in a plan.
struct call_rule {
  __u8 check;
  __u8 rights;        // that each path needs
  __u8 follows_link;  // whether its first path may be followed through a last symlink
  __u8 flags_register;
  __u8 path_register[CALL_PATHS];
  __u8 base_register[CALL_PATHS];
};

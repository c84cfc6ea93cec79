#pragma once

#include "sys/result.h"

struct bpf_map;

namespace saker {

// Gives an object that is about to load this process's one map of bpf/socket_notes.h.
Result<> share_socket_notes(bpf_map* map);

}  // namespace saker

// SPDX-License-Identifier: MIT OR GPL-2.0-only
// What the network hooks tell the sensor, so that it reports what a workload asked for and what
// came of it. Both objects use one map, which user space creates.
#pragma once

#include "events.h"

enum note_kind {
  NOTE_REDIRECTED,  // the socket asked for port 53 of `address`, and was given the DNS proxy
  NOTE_DROPPED,     // its last packet to `address` was dropped
};

enum { MAX_NOTES = 4096, DNS_PORT = 53 };

struct note_key {
  __u64 socket_cookie;
  __u64 kind;
};

struct note {
  __u32 address[4];  // IPv4-mapped
  __u32 proxy_port;
};

#ifndef __cplusplus
struct {
  __uint(type, BPF_MAP_TYPE_LRU_HASH);
  __uint(max_entries, MAX_NOTES);
  __type(key, struct note_key);
  __type(value, struct note);
} socket_notes SEC(".maps");

static __always_inline struct note* find_note(__u64 socket_cookie, enum note_kind kind) {
  const struct note_key key = {socket_cookie, kind};
  return bpf_map_lookup_elem(&socket_notes, &key);
}
#endif

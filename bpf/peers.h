// SPDX-License-Identifier: MIT OR GPL-2.0-only
// The datagram peers that have been reported, so that each is reported once for its socket.
#pragma once

#include "common.h"

enum peer_direction { PEER_SENT, PEER_RECEIVED, PEER_REFUSED };

struct peer_key {
  __u64 socket_inode;
  __u32 session;
  __u16 direction;
  __u16 port;
  union {
    __u32 ip[4];                       // IPv4-mapped
    __u8 address[WIRE_ADDRESS_BYTES];  // any other family's sockaddr
  };
};

// An evicted peer is reported again.
struct {
  __uint(type, BPF_MAP_TYPE_LRU_HASH);
  __uint(max_entries, 8192);
  __type(key, struct peer_key);
  __type(value, __u8);
} peers SEC(".maps");

INLINE bool peer_is_known(const struct peer_key* key) { return bpf_map_lookup_elem(&peers, key); }

INLINE void remember_peer(const struct peer_key* key) {
  const __u8 present = 1;
  bpf_map_update_elem(&peers, key, &present, BPF_ANY);
}

// The end that hears first is the server.
INLINE bool serves_peer(struct peer_key* key) {
  const __u16 direction = key->direction;
  const bool is_receiving = direction == PEER_RECEIVED;
  key->direction = is_receiving ? PEER_SENT : PEER_RECEIVED;
  const bool other_way_came_first = peer_is_known(key);
  key->direction = direction;
  return is_receiving != other_way_came_first;
}

// SPDX-License-Identifier: MIT OR GPL-2.0-only
// The sockets that the session made, and what the hooks remember of each.
#pragma once

// clang-format off
#include "lists.h"
#include "../socket_notes.h"
// clang-format on

enum { AF_INET = 2, SOCK_STREAM = 1, SOCK_DGRAM = 2, SOCK_RAW = 3 };
enum { IPPROTO_ICMP = 1, IPPROTO_TCP = 6, IPPROTO_UDP = 17, IPPROTO_ICMPV6 = 58 };

struct own_socket {
  struct note redirect;
  __u32 relies_on_own_peer;  // it was let through to loopback because the session listened there
};

struct {
  __uint(type, BPF_MAP_TYPE_SK_STORAGE);
  __uint(map_flags, BPF_F_NO_PREALLOC | BPF_F_CLONE);
  __type(key, int);
  __type(value, struct own_socket);
} own_sockets SEC(".maps");

struct flow {
  struct endpoint from;
  struct endpoint to;
};

INLINE void leave_note(__u64 socket_cookie, enum note_kind kind, const struct note* note) {
  const struct note_key key = {socket_cookie, kind};
  bpf_map_update_elem(&socket_notes, &key, note, BPF_ANY);
}

// A context is read one word at a time: the verifier allows no pointer into it.
#define READ_WORDS(to, from) \
  ((to)[0] = (from)[0], (to)[1] = (from)[1], (to)[2] = (from)[2], (to)[3] = (from)[3])

INLINE void read_bound_endpoint(struct endpoint* local, const volatile struct bpf_sock* sock) {
  map_ipv4(local->address, sock->src_ip4);
  if (sock->family != AF_INET) READ_WORDS(local->address, sock->src_ip6);
  local->port = sock->src_port;
}

INLINE struct bpf_sock* find_receiver(void* context, const struct flow* flow, __u32 source_port,
                                      bool is_tcp) {
  struct bpf_sock_tuple tuple = {0};
  if (is_mapped(flow->to.address)) {
    tuple.ipv4.saddr = flow->from.address[3];
    tuple.ipv4.daddr = flow->to.address[3];
    tuple.ipv4.sport = bpf_htons(source_port);
    tuple.ipv4.dport = bpf_htons(flow->to.port);
    return is_tcp ? bpf_sk_lookup_tcp(context, &tuple, sizeof(tuple.ipv4), BPF_F_CURRENT_NETNS, 0)
                  : bpf_sk_lookup_udp(context, &tuple, sizeof(tuple.ipv4), BPF_F_CURRENT_NETNS, 0);
  }
  copy_address(tuple.ipv6.saddr, flow->from.address);
  copy_address(tuple.ipv6.daddr, flow->to.address);
  tuple.ipv6.sport = bpf_htons(source_port);
  tuple.ipv6.dport = bpf_htons(flow->to.port);
  return is_tcp ? bpf_sk_lookup_tcp(context, &tuple, sizeof(tuple.ipv6), BPF_F_CURRENT_NETNS, 0)
                : bpf_sk_lookup_udp(context, &tuple, sizeof(tuple.ipv6), BPF_F_CURRENT_NETNS, 0);
}

// Only on loopback: elsewhere a socket can be bound to an address that is another host's.
INLINE bool ends_in_session(void* context, const struct flow* flow, bool is_tcp) {
  if (!is_loopback(flow->to.address)) return false;
  struct bpf_sock* receiver = find_receiver(context, flow, flow->from.port, is_tcp);
  // A connection in TIME_WAIT hides the listener behind it.
  if (!receiver && is_tcp) receiver = find_receiver(context, flow, 0, is_tcp);
  if (!receiver) return false;
  const void* own = bpf_sk_storage_get(&own_sockets, receiver, NULL, 0);
  bpf_sk_release(receiver);
  return own;
}

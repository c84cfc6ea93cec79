// SPDX-License-Identifier: MIT OR GPL-2.0-only
// The hooks on packets, for what no hook on a call can see. They run after NAT, so they do not
// judge again the TCP and UDP peers that a call has named.
#pragma once

#include "own_sockets.h"

enum { IPV4_HEADER_BYTES = 20, IPV6_HEADER_BYTES = 40, MAX_EXTENSION_HEADERS = 3 };
enum { IPV6_HOP_OPTIONS = 0, IPV6_ROUTING = 43, IPV6_DESTINATION_OPTIONS = 60 };

struct packet {
  struct flow flow;
  __u32 protocol;
  __u32 may_be_routed;  // its sender may have chosen other hosts for it to pass
};

// Both return the offset of the transport header.
INLINE __u32 parse_ipv4(struct __sk_buff* skb, struct packet* packet) {
  struct {
    __u8 bytes[12];
    __u32 source;
    __u32 destination;
  } header = {0};
  bpf_skb_load_bytes(skb, 0, &header, sizeof(header));
  map_ipv4(packet->flow.from.address, header.source);
  map_ipv4(packet->flow.to.address, header.destination);
  packet->protocol = header.bytes[9];
  const __u32 size = (header.bytes[0] & 0xF) * 4;
  packet->may_be_routed = size != IPV4_HEADER_BYTES;
  return size;
}

INLINE __u32 parse_ipv6(struct __sk_buff* skb, struct packet* packet) {
  bpf_skb_load_bytes(skb, 8, packet->flow.from.address, 16);
  bpf_skb_load_bytes(skb, 24, packet->flow.to.address, 16);
  __u8 next[2] = {0};  // a header's type, and the length of the one before
  bpf_skb_load_bytes(skb, 6, next, 1);
  __u32 size = IPV6_HEADER_BYTES;
  packet->may_be_routed = true;
  for (int i = 0; i < MAX_EXTENSION_HEADERS; ++i) {
    if (next[0] != IPV6_HOP_OPTIONS && next[0] != IPV6_DESTINATION_OPTIONS) {
      packet->may_be_routed = next[0] == IPV6_ROUTING;
      break;
    }
    bpf_skb_load_bytes(skb, size, next, sizeof(next));
    size += (next[1] + 1) * 8;
  }
  packet->protocol = next[0];
  return size;
}

SUBPROGRAM int parse_packet(struct __sk_buff* skb, struct packet* packet) {
  if (!packet) return 0;
  enum { ETHERTYPE_IPV4 = 0x0800 };
  const __u32 transport = skb->protocol == bpf_htons(ETHERTYPE_IPV4) ? parse_ipv4(skb, packet)
                                                                     : parse_ipv6(skb, packet);
  __u16 ports[2] = {0};
  bpf_skb_load_bytes(skb, transport, ports, sizeof(ports));
  packet->flow.from.port = bpf_ntohs(ports[0]);
  packet->flow.to.port = bpf_ntohs(ports[1]);
  return 0;
}

// The sensor's program runs next, and would otherwise report the packet as sent.
INLINE int drop(struct __sk_buff* skb, const struct packet* packet) {
  struct note note = {0};
  copy_address(note.address, packet->flow.to.address);
  leave_note(bpf_get_socket_cookie(skb), NOTE_DROPPED, &note);
  return REFUSE;
}

INLINE int send_without_port(struct __sk_buff* skb, struct packet* packet) {
  packet->flow.to.port = 0;
  return may_reach(&packet->flow.to) ? PASS : drop(skb, packet);
}

INLINE int send_on_loopback(struct __sk_buff* skb, struct bpf_sock* sock,
                            const struct packet* packet) {
  const struct own_socket* own = bpf_sk_storage_get(&own_sockets, sock, NULL, 0);
  if (!own) return PASS;
  if (own->redirect.proxy_port && own->redirect.proxy_port == packet->flow.to.port) {
    skb->priority = settings.proxy_token;
    leave_note(bpf_get_socket_cookie(skb), NOTE_REDIRECTED, &own->redirect);
    return PASS;
  }
  // The session's listener may have gone since the call, and another process's taken its place.
  const bool is_tcp = sock->type == SOCK_STREAM;
  if (!own->relies_on_own_peer || (is_tcp && sock->state != BPF_TCP_SYN_SENT)) return PASS;
  if (ends_in_session(skb, &packet->flow, is_tcp) || may_reach(&packet->flow.to)) return PASS;
  return drop(skb, packet);
}

INLINE int judge_departure(struct __sk_buff* skb, struct bpf_sock* sock, struct packet* packet) {
  if (packet->may_be_routed) return drop(skb, packet);
  const bool has_ports =
      sock->type != SOCK_RAW && (sock->protocol == IPPROTO_TCP || sock->protocol == IPPROTO_UDP);
  if (!has_ports || (packet->protocol == IPPROTO_UDP && packet->flow.to.port == 0)) {
    return send_without_port(skb, packet);
  }
  return is_loopback(packet->flow.to.address) ? send_on_loopback(skb, sock, packet) : PASS;
}

SEC("cgroup_skb/egress")
int on_departure(struct __sk_buff* skb) {
  struct bpf_sock* common = skb->sk;
  struct bpf_sock* sock = common ? bpf_sk_fullsock(common) : NULL;
  if (!sock) return PASS;
  struct packet packet = {0};
  parse_packet(skb, &packet);
  if (judge_departure(skb, sock, &packet) == REFUSE) return REFUSE;
  if (sock->type == SOCK_STREAM) return PASS;
  const struct note_key key = {bpf_get_socket_cookie(skb), NOTE_DROPPED};
  if (bpf_map_lookup_elem(&socket_notes, &key)) bpf_map_delete_elem(&socket_notes, &key);
  return PASS;
}

// No hook can fail a listen. One on a port that the kernel chose hears only what is addressed to an
// endpoint that the policy lists.
SEC("cgroup_skb/ingress")
int on_arrival(struct __sk_buff* skb) {
  struct bpf_sock* common = skb->sk;
  struct bpf_sock* sock = common ? bpf_sk_fullsock(common) : NULL;
  if (!sock || sock->state != BPF_TCP_LISTEN) return PASS;
  struct endpoint bound;
  read_bound_endpoint(&bound, sock);
  if (may_listen(&bound)) return PASS;
  struct packet packet = {0};
  parse_packet(skb, &packet);
  packet.flow.to.port = bound.port;
  return may_listen(&packet.flow.to) ? PASS : REFUSE;
}

// The filter on the proxy's own sockets: only on_departure knows the token.
SEC("socket")
int admit_to_proxy(struct __sk_buff* skb) {
  return skb->priority == settings.proxy_token ? skb->len : 0;
}

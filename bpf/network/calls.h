// SPDX-License-Identifier: MIT OR GPL-2.0-only
// The hooks on socket calls. They see the kernel's copy of an address, which no thread can rewrite.
#pragma once

#include "own_sockets.h"

enum { EPROTONOSUPPORT = 93 };
enum { SOL_IP = 0, IP_OPTIONS = 4 };
enum { SOL_IPV6 = 41, IPV6_2292RTHDR = 5, IPV6_2292PKTOPTIONS = 6, IPV6_RTHDR = 57 };

enum ip_version { IPV4, IPV6 };

struct proxy_ports proxy_ports;

INLINE void read_endpoint(struct endpoint* endpoint, const volatile struct bpf_sock_addr* call,
                          const enum ip_version version) {
  if (version == IPV4) {
    map_ipv4(endpoint->address, call->user_ip4);
  } else {
    READ_WORDS(endpoint->address, call->user_ip6);
  }
  endpoint->port = bpf_ntohs(call->user_port);
}

INLINE void write_endpoint(volatile struct bpf_sock_addr* call, const __u32 address[4], __u16 port,
                           const enum ip_version version) {
  if (version == IPV4) {
    call->user_ip4 = address[3];
  } else {
    READ_WORDS(call->user_ip6, address);
  }
  call->user_port = bpf_htons(port);
}

INLINE struct own_socket* state_of(struct bpf_sock_addr* call) {
  return bpf_sk_storage_get(&own_sockets, call->sk, NULL, BPF_SK_STORAGE_GET_F_CREATE);
}

INLINE int redirect_to_proxy(struct bpf_sock_addr* call, struct endpoint* peer,
                             const enum ip_version version) {
  const volatile struct proxy_ports* ports = &proxy_ports;
  const bool is_tcp = call->protocol == IPPROTO_TCP;
  const __u16 port = is_mapped(peer->address) ? (is_tcp ? ports->tcp4 : ports->udp4)
                                              : (is_tcp ? ports->tcp6 : ports->udp6);
  struct own_socket* own = state_of(call);
  if (!own || !port) return REFUSE;
  copy_address(own->redirect.address, peer->address);
  own->redirect.proxy_port = port;
  leave_note(bpf_get_socket_cookie(call), NOTE_REDIRECTED, &own->redirect);
  make_loopback(peer->address);
  write_endpoint(call, peer->address, port, version);
  return PASS;
}

INLINE int reach_own_peer(struct bpf_sock_addr* call, struct flow* flow) {
  read_bound_endpoint(&flow->from, call->sk);
  if (is_unspecified(flow->from.address)) {
    copy_address(flow->from.address, flow->to.address);
    make_loopback(flow->from.address);
  }
  if (!ends_in_session(call, flow, call->protocol == IPPROTO_TCP)) return REFUSE;
  struct own_socket* own = state_of(call);
  if (!own) return REFUSE;
  own->relies_on_own_peer = true;
  return PASS;
}

INLINE int reach(struct bpf_sock_addr* call, const enum ip_version version) {
  struct flow flow = {0};
  read_endpoint(&flow.to, call, version);
  const bool has_ports = call->protocol == IPPROTO_TCP || call->protocol == IPPROTO_UDP;
  if (!has_ports) flow.to.port = 0;
  // Either a send on a connected socket, or getaddrinfo asking which source address a peer would
  // get. A packet for port 0 is judged as it leaves.
  if (call->protocol == IPPROTO_UDP && flow.to.port == 0) return PASS;
  if (flow.to.port == DNS_PORT && settings.proxy_token) {
    return redirect_to_proxy(call, &flow.to, version);
  }
  // Left alone, it would stand for whichever address the socket is bound to.
  if (is_unspecified(flow.to.address)) {
    make_loopback(flow.to.address);
    write_endpoint(call, flow.to.address, bpf_ntohs(call->user_port), version);
  }
  if (may_reach(&flow.to)) return PASS;
  return has_ports ? reach_own_peer(call, &flow) : REFUSE;
}

// Resolvers ignore an answer that does not come from the server that they asked.
INLINE int hide_proxy(struct bpf_sock_addr* call, const enum ip_version version) {
  struct endpoint peer;
  read_endpoint(&peer, call, version);
  const struct own_socket* own = bpf_sk_storage_get(&own_sockets, call->sk, NULL, 0);
  if (own && peer.port && peer.port == own->redirect.proxy_port && is_loopback(peer.address)) {
    write_endpoint(call, own->redirect.address, DNS_PORT, version);
  }
  return PASS;
}

// Clients too bind to port 0, so a listener there is held by dropping what comes to it.
INLINE int bind_to(struct bpf_sock_addr* call, const enum ip_version version) {
  struct endpoint local;
  read_endpoint(&local, call, version);
  return local.port == 0 || may_listen(&local) ? PASS : REFUSE;
}

#define ADDRESS_HOOKS(hook, decide)                                            \
  SEC("cgroup/" #hook "4")                                                     \
  int on_##hook##4(struct bpf_sock_addr * call) { return decide(call, IPV4); } \
  SEC("cgroup/" #hook "6")                                                     \
  int on_##hook##6(struct bpf_sock_addr * call) { return decide(call, IPV6); }

ADDRESS_HOOKS(connect, reach)
ADDRESS_HOOKS(sendmsg, reach)
ADDRESS_HOOKS(recvmsg, hide_proxy)
ADDRESS_HOOKS(getpeername, hide_proxy)
ADDRESS_HOOKS(bind, bind_to)

// MPTCP, SCTP and the like choose peers of their own, out of the hooks' sight. Told that the kernel
// lacks them, programs fall back to TCP.
SEC("cgroup/sock_create")
int on_socket(struct bpf_sock* sock) {
  const __u32 protocol = sock->protocol;
  if (sock->type != SOCK_RAW && protocol != IPPROTO_TCP && protocol != IPPROTO_UDP &&
      protocol != IPPROTO_ICMP && protocol != IPPROTO_ICMPV6) {
    bpf_set_retval(-EPROTONOSUPPORT);
    return REFUSE;
  }
  bpf_sk_storage_get(&own_sockets, sock, NULL, BPF_SK_STORAGE_GET_F_CREATE);
  return PASS;
}

// A packet with a source route is dropped anyway, but TCP would only time out.
SEC("cgroup/setsockopt")
int on_setsockopt(struct bpf_sockopt* call) {
  const int name = call->optname;
  const bool is_route = call->level == SOL_IP ? name == IP_OPTIONS
                                              : call->level == SOL_IPV6 &&
                                                    (name == IPV6_RTHDR || name == IPV6_2292RTHDR ||
                                                     name == IPV6_2292PKTOPTIONS);
  if (is_route && call->optlen > 0) return REFUSE;
  call->optlen = 0;  // the kernel is to use the caller's own value, which may exceed our copy
  return PASS;
}

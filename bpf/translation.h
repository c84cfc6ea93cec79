// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Undoes address translation. A cgroup's programs see a packet leave after NAT has rewritten it, as
// Docker does to each DNS question, but see the reply after NAT has been undone.
#pragma once

#include "peers.h"

enum {
  IPS_NAT_MASK = 0x30,
  NFCT_INFO_MASK = 7,
  IP_CT_IS_REPLY = 3,
};

// Gives an outbound packet's ends as its sender named them. `packet` is the address of its sk_buff.
SUBPROGRAM int undo_translation(struct wire_socket* ends, __u64 packet, __u32 is_ipv4) {
  struct sk_buff* skb = (struct sk_buff*)packet;
  if (!ends || !bpf_core_field_exists(skb->_nfct) || !bpf_core_type_exists(struct nf_conn)) {
    return 0;
  }
  const __u64 tracking = BPF_CORE_READ(skb, _nfct);
  struct nf_conn* flow = (struct nf_conn*)(tracking & ~(__u64)NFCT_INFO_MASK);
  if (!flow || !(BPF_CORE_READ(flow, status) & IPS_NAT_MASK)) return 0;

  __u64 address = (__u64)flow + bpf_core_field_offset(struct nf_conn, tuplehash);
  if ((tracking & NFCT_INFO_MASK) >= IP_CT_IS_REPLY) {
    address += bpf_core_type_size(struct nf_conntrack_tuple_hash);
  }
  struct nf_conntrack_tuple_hash* way = (struct nf_conntrack_tuple_hash*)address;
  bpf_core_read(ends->local_address, sizeof(ends->local_address), &way->tuple.src.u3);
  bpf_core_read(ends->remote_address, sizeof(ends->remote_address), &way->tuple.dst.u3);
  if (is_ipv4) {
    map_ipv4(ends->local_address, BPF_CORE_READ(way, tuple.src.u3.ip));
    map_ipv4(ends->remote_address, BPF_CORE_READ(way, tuple.dst.u3.ip));
  }
  if (ends->remote_port == 0) return 0;  // the protocol has none
  ends->local_port = bpf_ntohs(BPF_CORE_READ(way, tuple.src.u.all));
  ends->remote_port = bpf_ntohs(BPF_CORE_READ(way, tuple.dst.u.all));
  return 0;
}

// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Whether the policy lists an endpoint: one lookup for each size of port block, so 17 at most.
#pragma once

// clang-format off
#include <stdbool.h>
#include <linux/bpf.h>
#include <bpf/bpf_helpers.h>
// clang-format on

#include "../addresses.h"
#include "settings.h"

// Weak, so that the compiler assumes no more about a result than the verifier can.
#define SUBPROGRAM __attribute__((noinline, weak))
#define INLINE static __always_inline

enum { REFUSE = 0, PASS = 1 };

const volatile struct network_settings settings;

struct endpoint {
  __u32 address[4];
  __u32 port;  // in host order; 0 for a protocol without ports, which only a rule for all covers
};

struct {
  __uint(type, BPF_MAP_TYPE_LPM_TRIE);
  __uint(map_flags, BPF_F_NO_PREALLOC);
  __type(key, struct rule_key);
  __type(value, __u8);
} rules SEC(".maps");

// The addresses that the DNS proxy has opened, and until when on the boot clock.
struct {
  __uint(type, BPF_MAP_TYPE_LRU_HASH);
  __uint(max_entries, MAX_GRANTS);
  __type(key, struct rule_key);
  __type(value, __u64);
} grants SEC(".maps");

INLINE bool is_listed(const enum rule_list list, const struct endpoint* endpoint) {
  struct rule_key key = {.prefix_bits = RULE_HEAD_BITS + ADDRESS_BITS,
                         .list = 2 * list + is_mapped(endpoint->address)};
  copy_address(key.address, endpoint->address);
  for (__u32 bits = 0; bits <= PORT_BITS; ++bits) {
    if (!(settings.port_bits_in_use[list] >> bits & 1)) continue;
    key.port_bits = bits;
    key.port = endpoint->port & 0xFFFF0000 >> bits;
    if (bpf_map_lookup_elem(&rules, &key)) return true;
    if (list != LIST_REACH || !settings.proxy_token) continue;
    const __u64* expiry_ns = bpf_map_lookup_elem(&grants, &key);
    if (expiry_ns && *expiry_ns > bpf_ktime_get_boot_ns()) return true;
  }
  return false;
}

SUBPROGRAM int may_reach(const struct endpoint* peer) {
  return peer && is_listed(LIST_REACH, peer);
}

SUBPROGRAM int may_listen(const struct endpoint* local) {
  return local && is_listed(LIST_LISTEN, local);
}

// SPDX-License-Identifier: MIT OR GPL-2.0-only
// What user space tells the network hooks. Both compile this file.
#pragma once

#include "../events.h"

enum rule_list { LIST_REACH, LIST_LISTEN, LIST_TOTAL };
enum { PORT_BITS = 16, RULE_HEAD_BITS = 32, ADDRESS_BITS = 128, MAX_GRANTS = 8192 };

// A range of addresses, on the block of ports that share their first `port_bits` with `port`.
struct rule_key {
  __u32 prefix_bits;  // RULE_HEAD_BITS, for the next three fields, and those of the range
  __u8 list;          // twice the rule_list, and 1 for IPv4, which no IPv6 range holds
  __u8 port_bits;
  __u16 port;
  __u32 address[4];  // IPv4-mapped
};
static_assert(sizeof(struct rule_key) == 24, "");

// Fixed before the programs load.
struct network_settings {
  __u32 port_bits_in_use[LIST_TOTAL];  // bit N: some rule or grant has `port_bits` N
  __u32 proxy_token;                   // a secret; 0 when DNS is not redirected
};

// On loopback. 0 for a family that the host lacks.
struct proxy_ports {
  __u16 udp4;
  __u16 tcp4;
  __u16 udp6;
  __u16 tcp6;
};

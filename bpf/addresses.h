// SPDX-License-Identifier: MIT OR GPL-2.0-only
// IP addresses as four words in network order, with IPv4 in its mapped form.
#pragma once

#include <bpf/bpf_endian.h>

enum { IPV4_LOOPBACK = 0x7F000001 };

static __always_inline void map_ipv4(__u32 mapped[4], __u32 address) {
  mapped[0] = mapped[1] = 0;
  mapped[2] = bpf_htonl(0xFFFF);
  mapped[3] = address;
}

static __always_inline void copy_address(__u32 to[4], const __u32 from[4]) {
  __builtin_memcpy(to, from, 4 * sizeof(__u32));
}

static __always_inline _Bool same_address(const __u32 a[4], const __u32 b[4]) {
  return ((a[0] ^ b[0]) | (a[1] ^ b[1]) | (a[2] ^ b[2]) | (a[3] ^ b[3])) == 0;
}

static __always_inline _Bool is_mapped(const __u32 address[4]) {
  return (address[0] | address[1] | (address[2] ^ bpf_htonl(0xFFFF))) == 0;
}

static __always_inline _Bool is_unspecified(const __u32 address[4]) {
  return address[3] == 0 && (is_mapped(address) || (address[0] | address[1] | address[2]) == 0);
}

static __always_inline _Bool is_loopback(const __u32 address[4]) {
  if (is_mapped(address)) return bpf_ntohl(address[3]) >> 24 == IPV4_LOOPBACK >> 24;
  return (address[0] | address[1] | address[2]) == 0 && address[3] == bpf_htonl(1);
}

// Makes it 127.0.0.1 or ::1, keeping its family.
static __always_inline void make_loopback(__u32 address[4]) {
  if (is_mapped(address)) {
    address[3] = bpf_htonl(IPV4_LOOPBACK);
  } else {
    address[0] = address[1] = address[2] = 0;
    address[3] = bpf_htonl(1);
  }
}

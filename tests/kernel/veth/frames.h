#pragma once

#include <netinet/in.h>

#include <cstdint>
#include <string>

namespace saker::testing {

constexpr uint8_t kSyn = 0x02;
constexpr uint8_t kReset = 0x04;
constexpr uint8_t kAck = 0x10;

// An Ethernet frame to all stations. Only an IPv4 header's checksum is filled in.
struct Frame {
  std::string from;
  uint16_t from_port = 0;
  std::string to;
  uint16_t to_port = 0;
  uint8_t protocol = IPPROTO_TCP;
  uint8_t flags = kSyn;  // or the type of an ICMP message
  uint8_t hop_limit = 255;
  std::string ipv4_options;
  uint16_t ipv4_fragment = 0;
  int ipv6_header = -1;  // the type of one extension header, of eight bytes
  bool has_vlan_tag = false;
  std::string data;

  std::string bytes() const;
  Frame answer(uint8_t answer_flags) const;  // between the same ends, the other way
};

// What the kernel says when it runs the filter on a frame: passed, dropped or reset.
std::string verdict_of(int filter_fd, const std::string& bytes);

}  // namespace saker::testing

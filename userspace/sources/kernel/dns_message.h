#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "event/ip_address.h"

namespace saker {

inline constexpr size_t kMaxDnsAddresses = 256;

struct DnsMessage {
  uint16_t id = 0;
  bool is_answer = false;
  uint8_t response_code = 0;
  std::string name;  // of its first question: lower case, odd bytes as \DDD, "." for the root
  uint16_t query_type = 0;
  uint32_t ttl_seconds = 0;  // the shortest among its answers
  std::vector<IpAddress> addresses;
  bool is_cut = false;  // its answers end early, or hold more addresses than the limit
};

// Overwrites `message`, reusing its memory. Returns false when there is no whole question. What
// follows the answers is ignored, as servers ignore it.
bool parse_dns(std::string_view bytes, DnsMessage& message);

}  // namespace saker

#pragma once

#include <string_view>

#include "event/ip_address.h"

namespace saker {

inline bool is_loopback(const IpAddress& address) {
  static const IpAddress kLoopbackV6 = IpAddress::parse("::1").value();
  return address.is_v4() ? address.bytes[12] == 127 : address == kLoopbackV6;
}

// Of a host as a URL spells it, with IPv6 in brackets. No name is resolved.
inline bool is_loopback_host(std::string_view host) {
  return host == "localhost" || host == "[::1]" ||
         (host.starts_with("127.") && IpAddress::parse(host).has_value());
}

}  // namespace saker

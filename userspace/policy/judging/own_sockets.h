#pragma once

#include <string>
#include <string_view>
#include <tuple>

#include "event/event.h"
#include "event/recent_map.h"

namespace saker::judging {

// Where one session has bound sockets. Closes are not recorded, so a place stays the session's
// until newer ones push it out.
class OwnSockets {
 public:
  void learn_from(const Event& event);

  bool has_ip_peer_of(const Socket& socket);
  bool has_unix(std::string_view name) { return names_.find(wanted_.assign(name)) != nullptr; }

 private:
  static constexpr size_t kMaxEndpoints = 16384;
  static constexpr size_t kMaxNames = 2048;

  RecentMap<std::tuple<IpAddress, uint16_t, bool>, bool> endpoints_{kMaxEndpoints};
  RecentMap<std::string, bool> names_{kMaxNames};
  std::string wanted_;
};

// The socket's peer as the network hooks see it: without a port unless its protocol has one, and
// with loopback for the unspecified address.
Endpoint peer_of(const Socket& socket);

}  // namespace saker::judging

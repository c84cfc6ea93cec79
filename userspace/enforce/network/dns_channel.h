#pragma once

#include <poll.h>
#include <sys/socket.h>

#include <optional>
#include <string>
#include <string_view>

#include "sys/handles.h"

namespace saker {

struct SocketAddress {
  sockaddr_storage storage{};
  socklen_t size = sizeof(storage);

  sockaddr* get() { return reinterpret_cast<sockaddr*>(&storage); }
  const sockaddr* get() const { return reinterpret_cast<const sockaddr*>(&storage); }
};

// DNS messages over a connected socket that never blocks. It holds one message each way at most.
class DnsChannel {
 public:
  DnsChannel() = default;
  DnsChannel(UniqueFd socket, int type) : socket_(std::move(socket)), type_(type) {}
  static DnsChannel connect_to(const SocketAddress& server, int type);

  bool is_open() const { return static_cast<bool>(socket_); }  // until an error, or the peer's end
  pollfd awaited() const;

  void send(std::string_view message);
  // Goes on with a send that is unfinished, and otherwise reads.
  std::optional<std::string> receive();

 private:
  void flush();
  size_t missing_bytes() const;
  void close_unless_busy(ssize_t result);

  UniqueFd socket_;
  int type_ = SOCK_DGRAM;
  std::string unsent_;
  std::string received_;
};

}  // namespace saker

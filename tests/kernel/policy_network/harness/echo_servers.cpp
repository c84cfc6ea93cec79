#include "tests/kernel/policy_network/harness/echo_servers.h"

#include <netinet/in.h>
#include <poll.h>

#include <array>
#include <stdexcept>
#include <string_view>

namespace saker::testing {
namespace {

void echo(int fd) {
  std::array<char, 4096> bytes{};
  sockaddr_in6 peer{};
  auto* const address = reinterpret_cast<sockaddr*>(&peer);
  socklen_t address_size = sizeof(peer);
  const ssize_t size = recvfrom(fd, bytes.data(), bytes.size(), 0, address, &address_size);
  if (size <= 0) return;
  std::string_view reply(bytes.data(), size);
  if (reply.starts_with("GET ")) reply = "HTTP/1.1 200 OK\r\nContent-Length: 5\r\n\r\nhello";
  sendto(fd, reply.data(), reply.size(), MSG_NOSIGNAL, address_size != 0 ? address : nullptr,
         address_size);
}

}  // namespace

EchoServers::EchoServers(std::initializer_list<uint16_t> ports) {
  for (const uint16_t port : ports) {
    for (const int type : {SOCK_STREAM, SOCK_DGRAM}) {
      const int fd = sockets_.emplace_back(socket(AF_INET6, type | SOCK_CLOEXEC, 0)).get();
      const sockaddr_in6 any{.sin6_family = AF_INET6, .sin6_port = htons(port)};
      if (bind(fd, reinterpret_cast<const sockaddr*>(&any), sizeof(any)) != 0 ||
          (type == SOCK_STREAM && listen(fd, SOMAXCONN) != 0)) {
        throw std::runtime_error("cannot start an echo server");
      }
    }
  }
  thread_ = std::jthread([this](const std::stop_token& token) { serve(token); });
}

void EchoServers::serve(const std::stop_token& token) const {
  std::vector<pollfd> polled;
  for (const UniqueFd& socket : sockets_) polled.push_back({.fd = socket.get(), .events = POLLIN});
  while (!token.stop_requested()) {
    if (poll(polled.data(), polled.size(), 100) <= 0) continue;
    for (size_t i = 0; i < polled.size(); ++i) {
      if (polled[i].revents == 0) continue;
      const bool is_tcp = i % 2 == 0;
      const UniqueFd client(is_tcp ? accept4(polled[i].fd, nullptr, nullptr, SOCK_CLOEXEC) : -1);
      echo(is_tcp ? client.get() : polled[i].fd);
    }
  }
}

}  // namespace saker::testing

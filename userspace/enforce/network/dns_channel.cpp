#include "enforce/network/dns_channel.h"

#include <cerrno>
#include <cstdint>

namespace saker {
namespace {

constexpr size_t kLengthBytes = 2;
constexpr size_t kMaxDatagramBytes = 4096;

}  // namespace

DnsChannel DnsChannel::connect_to(const SocketAddress& server, int type) {
  UniqueFd socket(::socket(server.storage.ss_family, type | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  if (connect(socket.get(), server.get(), server.size) != 0 && errno != EINPROGRESS) return {};
  return {std::move(socket), type};
}

pollfd DnsChannel::awaited() const {
  return {.fd = socket_.get(), .events = static_cast<short>(unsent_.empty() ? POLLIN : POLLOUT)};
}

void DnsChannel::send(std::string_view message) {
  if (type_ == SOCK_STREAM) {
    unsent_ += {static_cast<char>(message.size() >> 8), static_cast<char>(message.size())};
  }
  unsent_ += message;
  flush();
}

std::optional<std::string> DnsChannel::receive() {
  flush();
  while (is_open() && unsent_.empty()) {
    const size_t had = received_.size();
    received_.resize(had + missing_bytes());
    const ssize_t size = recv(socket_.get(), received_.data() + had, received_.size() - had, 0);
    received_.resize(had + (size > 0 ? size : 0));
    if (size <= 0) {
      close_unless_busy(size);
      break;
    }
    if (type_ == SOCK_DGRAM) return std::exchange(received_, {});
    if (missing_bytes() == 0) return std::exchange(received_, {}).substr(kLengthBytes);
  }
  return {};
}

void DnsChannel::flush() {
  if (unsent_.empty()) return;
  const ssize_t size = ::send(socket_.get(), unsent_.data(), unsent_.size(), MSG_NOSIGNAL);
  if (size > 0) {
    unsent_.erase(0, size);
  } else {
    close_unless_busy(size);
  }
}

size_t DnsChannel::missing_bytes() const {
  if (type_ == SOCK_DGRAM) return kMaxDatagramBytes;
  if (received_.size() < kLengthBytes) return kLengthBytes - received_.size();
  const size_t length =
      static_cast<uint8_t>(received_[0]) << 8 | static_cast<uint8_t>(received_[1]);
  return kLengthBytes + length - received_.size();
}

void DnsChannel::close_unless_busy(ssize_t result) {
  if (result == 0 || errno != EAGAIN) socket_.reset();
}

}  // namespace saker

#pragma once

#include <cstdint>
#include <string_view>

#include "event/ip_address.h"

// Trails store the numbers of these enumerators: add to them, and never renumber.
namespace saker {

enum class FdKind : uint8_t {
  kNone,  // the event has no descriptor, or it was not open
  kFile,
  kDirectory,
  kSocket,
  kPipe,
  kMemfd,
  kOther,  // eventfd, epoll, pidfd, a namespace and the like; `path` holds the kernel's name
};

enum class OverlayLayer : uint8_t { kNone, kUpper, kLower };

struct Endpoint {
  IpAddress address;
  uint16_t port = 0;
  bool operator==(const Endpoint&) const = default;
};

struct Socket {
  uint16_t family = 0;     // AF_*, as created; AF_INET6 even when the peer is IPv4
  uint16_t type = 0;       // SOCK_*
  uint16_t protocol = 0;   // IPPROTO_*
  bool is_server = false;  // the local end listens, was accepted, or answers a datagram peer
  bool is_connected = false;
  bool has_local = false;    // `local` is bound, or a failed bind asked for it
  bool has_remote = false;   // `remote` is the peer, or a failed call asked for it
  bool peer_is_new = false;  // this event gave the socket its name: fd.name_changed
  Endpoint local;
  Endpoint remote;
  std::string_view unix_name;  // of the server end; "@name" when abstract
  uint64_t peer_inode = 0;     // Unix sockets
  bool operator==(const Socket&) const = default;
};

// The descriptor that a call took or returned, as the kernel saw it when the call ended.
struct Descriptor {
  FdKind kind = FdKind::kNone;
  OverlayLayer layer = OverlayLayer::kNone;
  bool was_created = false;      // this open made the file
  bool is_deleted = false;       // it has no name left, as with O_TMPFILE
  bool is_outside_root = false;  // it lies outside the task's root; `path` starts higher up
  int32_t number = -1;
  uint32_t device = 0;  // as st_dev
  uint64_t inode = 0;
  // Resolved from the task's root. A path cut at the limit keeps its end, after "...". For a Unix
  // socket, the socket file. For a memfd, "memfd:NAME". Empty when there is none.
  std::string_view path;
  Socket socket;  // when `kind` is kSocket
  bool operator==(const Descriptor&) const = default;
};

}  // namespace saker

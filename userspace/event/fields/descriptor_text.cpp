#include "event/fields/descriptor_text.h"

#include <netinet/in.h>
#include <sys/socket.h>

#include "event/arena_text.h"
#include "event/constant_names.h"
#include "event/file_call.h"

namespace saker::fields {
namespace {

constexpr FdType kFile = {"file", "f"};
constexpr FdType kDirectory = {"directory", "d"};
constexpr FdType kUnknown = {"<NA>", "o"};

struct AnonymousFile {
  std::string_view kernel_name;
  FdType type;
};

constexpr AnonymousFile kAnonymousFiles[] = {
    {"eventfd", {"event", "e"}},     {"eventpoll", {"eventpoll", "l"}},
    {"signalfd", {"signalfd", "s"}}, {"inotify", {"inotify", "i"}},
    {"timerfd", {"timerfd", "t"}},   {"userfaultfd", {"userfaultfd", "u"}},
    {"io_uring", {"io_uring", "r"}}, {"pidfd", {"pidfd", "P"}},
    {"bpf", {"bpf", "b"}},
};

FdType socket_type(const Descriptor& fd) {
  if (is_unix_socket(fd)) return {"unix", "u"};
  if (fd.socket.family == AF_NETLINK) return {"netlink", "n"};
  if (!is_ip_socket(fd)) return kUnknown;
  const Endpoint* const server = end_of(fd, End::kServer);
  const bool is_v4 = fd.socket.family == AF_INET || (server != nullptr && server->address.is_v4());
  return is_v4 ? FdType{"ipv4", "4"} : FdType{"ipv6", "6"};
}

FdType anonymous_type(std::string_view kernel_name) {
  for (const AnonymousFile& file : kAnonymousFiles) {
    if (kernel_name.find(file.kernel_name) != std::string_view::npos) return file.type;
  }
  return kUnknown;
}

std::string_view ip_socket_name(Arena& arena, const Descriptor& fd) {
  const Endpoint* const client = end_of(fd, End::kClient);
  const Endpoint* const server = end_of(fd, End::kServer);
  if (server == nullptr) return "";
  if (client == nullptr) return endpoint_text(arena, *server);
  return concat(arena, {endpoint_text(arena, *client), "->", endpoint_text(arena, *server)});
}

std::string_view unix_socket_name(Arena& arena, const Event& event, std::string_view path) {
  const Socket& socket = event.fd.socket;
  const bool has_peer = socket.is_connected || socket.has_remote || socket.peer_inode != 0;
  if (!has_peer) return path;
  const std::string_view own = in_base(arena, event.fd.inode, 16);
  const std::string_view peer = in_base(arena, socket.peer_inode, 16);
  return concat(arena,
                {socket.is_server ? peer : own, "->", socket.is_server ? own : peer, " ", path});
}

}  // namespace

bool is_ip_socket(const Descriptor& fd) {
  return fd.kind == FdKind::kSocket &&
         (fd.socket.family == AF_INET || fd.socket.family == AF_INET6);
}

bool is_unix_socket(const Descriptor& fd) {
  return fd.kind == FdKind::kSocket && fd.socket.family == AF_UNIX;
}

FdType type_of(const Event& event) {
  // Falco goes by the flags and not by what was opened, and its rules count on that.
  if (is_open(event.type)) {
    return (open_flags(event) & open_flag::kDirectory) != 0 ? kDirectory : kFile;
  }
  switch (event.fd.kind) {
    case FdKind::kFile:
      return kFile;
    case FdKind::kDirectory:
      return kDirectory;
    case FdKind::kSocket:
      return socket_type(event.fd);
    case FdKind::kPipe:
      return {"pipe", "p"};
    case FdKind::kMemfd:
      return {"memfd", "m"};
    case FdKind::kOther:
      return anonymous_type(event.fd.path);
    case FdKind::kNone:
      break;
  }
  return kUnknown;
}

std::string_view descriptor_name(const Observation& observation) {
  const Event& event = *observation.event;
  const Descriptor& fd = event.fd;
  Arena& arena = *observation.arena;
  const bool resolved = observation.path_form == PathForm::kResolved && !fd.path.empty();
  if (is_open(event.type)) {
    return resolved || !event.texts[0].is_present ? fd.path : path_in_slot(arena, event, 0);
  }
  if (is_ip_socket(fd)) return ip_socket_name(arena, fd);
  if (is_unix_socket(fd)) {
    return unix_socket_name(arena, event, resolved ? fd.path : fd.socket.unix_name);
  }
  constexpr std::string_view kMemfdPrefix = "memfd:";
  const bool has_prefix = fd.kind == FdKind::kMemfd && fd.path.starts_with(kMemfdPrefix);
  return fd.path.substr(has_prefix ? kMemfdPrefix.size() : 0);
}

const Endpoint* end_of(const Descriptor& fd, End end) {
  const Socket& socket = fd.socket;
  if (!is_ip_socket(fd)) return nullptr;
  if (!socket.has_remote) return end == End::kServer && socket.has_local ? &socket.local : nullptr;
  const bool is_local =
      end == End::kLocal || end == (socket.is_server ? End::kServer : End::kClient);
  if (!is_local) return &socket.remote;
  static const Endpoint kUnboundV4 = {IpAddress::from_v4(std::array<uint8_t, 4>{})};
  return !socket.has_local && socket.remote.address.is_v4() ? &kUnboundV4 : &socket.local;
}

std::string_view endpoint_text(Arena& arena, const Endpoint& endpoint) {
  return concat(arena, {text_of(arena, endpoint.address), ":", decimal(arena, endpoint.port)});
}

std::string_view transport_of(const Descriptor& fd) {
  const Socket& socket = fd.socket;
  if (!is_ip_socket(fd)) return {};
  const bool is_icmp = socket.protocol == IPPROTO_ICMP || socket.protocol == IPPROTO_ICMPV6;
  if (socket.type == SOCK_RAW && !is_icmp) return "raw";
  if (!socket.has_local && !socket.has_remote) return {};
  if (is_icmp) return "icmp";
  if (socket.type == SOCK_STREAM) return "tcp";
  return socket.type == SOCK_DGRAM ? "udp" : "";
}

}  // namespace saker::fields

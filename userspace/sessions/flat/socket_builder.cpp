#include <sys/socket.h>

#include "event/arena_text.h"
#include "event/file_call.h"
#include "event/loopback.h"
#include "sessions/flat/call_builder.h"

namespace saker::flat {
namespace {

using enum EventType;
using Text = std::string_view;

constexpr Text kArrow = "->";
constexpr uint16_t kUsualClientPort = 49152;

struct GivenEnd {
  std::optional<IpAddress> address;
  std::optional<int64_t> port;

  bool is_empty() const { return !address && !port; }
  void fill_from(const GivenEnd& other) {
    if (!address) address = other.address;
    if (!port) port = other.port;
  }
};

GivenEnd given_end(const GivenValues& given, Arena& arena, Text side) {
  const auto field = [&](Text suffix) { return concat(arena, {"fd.", side, suffix}); };
  return {given.first_of<IpAddress>({field("ip"), field("net")}), given.number(field("port"))};
}

GivenEnd parse_end(Text text) {
  const size_t colon = text.rfind(':');
  if (colon == Text::npos) return {};
  return {IpAddress::parse(text.substr(0, colon)),
          parse_parameter({.kind = ParamKind::kInt}, text.substr(colon + 1))};
}

// An address for an end that was not given: from the range for benchmarks, which rules never name.
IpAddress stand_in(const std::optional<IpAddress>& other_end, uint16_t family) {
  static const IpAddress kV4 = *IpAddress::parse("198.18.0.2");
  static const IpAddress kV6 = *IpAddress::parse("2001:2::2");
  if (!other_end) return family == AF_INET ? kV4 : kV6;
  if (is_loopback(*other_end)) return *other_end;
  return other_end->is_v4() ? kV4 : kV6;
}

bool only_listens(EventType type) { return type == kBind || type == kListen; }

void build_unix(const GivenValues& given, Event& event) {
  Descriptor& fd = event.fd;
  Socket& socket = fd.socket;
  Text name = given.first_of<Text>({"fd.name", "fd.realpath"}).value_or("");
  const size_t arrow = name.find(kArrow);
  const size_t space = name.find(' ');
  if (arrow < space && space != Text::npos) {
    const auto inode = [](Text digits) {
      return parse_parameter({.kind = ParamKind::kHex}, digits).value_or(0);
    };
    const size_t second = arrow + kArrow.size();
    fd.inode = inode(name.substr(0, arrow));
    socket.peer_inode = inode(name.substr(second, space - second));
    if (socket.is_server) std::swap(fd.inode, socket.peer_inode);
    socket.has_remote = true;
    name.remove_prefix(space + 1);
  }
  socket.unix_name = name;
}

void build_ends(const GivenValues& given, Arena& arena, Event& event) {
  Socket& socket = event.fd.socket;
  GivenEnd client = given_end(given, arena, "c");
  GivenEnd server = given_end(given, arena, "s");
  const Text name = given.text("fd.name").value_or("");
  const size_t arrow = name.find(kArrow);
  if (arrow != Text::npos) client.fill_from(parse_end(name.substr(0, arrow)));
  server.fill_from(parse_end(name.substr(arrow == Text::npos ? 0 : arrow + kArrow.size())));
  (socket.is_server ? server : client).fill_from(given_end(given, arena, "l"));
  (socket.is_server ? client : server).fill_from(given_end(given, arena, "r"));
  server.fill_from(given_end(given, arena, ""));
  const bool has_domain = given.has_any({"fd.domain", "fd.sip.name", "fd.rip.name", "fd.cip.name"});
  if (client.is_empty() && server.is_empty() && !has_domain) return;

  const Endpoint server_end{server.address.value_or(stand_in(client.address, socket.family)),
                            static_cast<uint16_t>(server.port.value_or(0))};
  const Endpoint client_end{client.address.value_or(stand_in(server.address, socket.family)),
                            static_cast<uint16_t>(client.port.value_or(kUsualClientPort))};
  if (!server_end.address.is_v4()) socket.family = AF_INET6;
  const bool is_accept = (event.type == kAccept || event.type == kAccept4) && succeeded(event);
  socket.has_local = true;
  socket.has_remote = !socket.is_server || !client.is_empty() || is_accept;
  socket.local = socket.is_server ? server_end : client_end;
  socket.remote = socket.is_server ? client_end : server_end;
}

void imply_domains(GivenValues& given, Arena& arena, const Socket& socket) {
  const Text peer_names = socket.is_server ? "fd.cip.name" : "fd.sip.name";
  for (const Text field :
       {Text("fd.domains"), peer_names, Text("fd.rip.name"), Text("fd.domain")}) {
    const std::span<const Value> given_names = given.list(field);
    if (given_names.empty()) continue;
    const std::span<Value> names = arena.allocate<Value>(given_names.size());
    std::ranges::copy(given_names, names.begin());
    given.imply("fd.domain", names.front());
    for (const Text other : {Text("fd.domains"), peer_names, Text("fd.rip.name")}) {
      given.imply(other, list_of(names));
    }
    return;
  }
}

}  // namespace

void build_socket(GivenValues& given, Arena& arena, Event& event) {
  Socket& socket = event.fd.socket;
  const EventType type = event.type;
  socket.is_server = given.get<bool>("fd.is_server")
                         .value_or(only_listens(type) || type == kAccept || type == kAccept4);
  if (socket.family == AF_UNIX) {
    build_unix(given, event);
  } else if (socket.family != AF_NETLINK) {
    build_ends(given, arena, event);
    imply_domains(given, arena, socket);
  }
  const bool is_message = type == kDns || find_param(type, ParamKind::kData) != nullptr ||
                          find_param(type, ParamKind::kMessage) != nullptr;
  const bool is_usually_udp = is_message && describe(type).category == EventCategory::kNetwork;
  const Text transport = given.text("fd.l4proto").value_or(is_usually_udp ? "udp" : "tcp");
  socket.type = transport == "tcp" ? SOCK_STREAM : SOCK_DGRAM;
  if (transport == "raw") socket.type = SOCK_RAW;
  if (transport == "icmp") socket.protocol = 1;
  const bool is_datagram = is_usually_udp && socket.type != SOCK_STREAM;
  socket.is_connected = given.get<bool>("fd.connected")
                            .value_or(socket.has_remote && !is_datagram && succeeded(event));
  socket.peer_is_new = given.get<bool>("fd.name_changed")
                           .value_or(socket.has_remote && (is_datagram || type == kConnect));
}

}  // namespace saker::flat

// fd.* for sockets, and dns.*.

#include <cerrno>

#include "event/constant_names.h"
#include "event/fields/descriptor_text.h"
#include "event/fields/rows.h"

namespace saker::fields {
namespace {

using enum End;

constexpr Form kAddress{FieldType::kAddress};
constexpr Form kNetwork{FieldType::kNetwork};
constexpr Form kNames{FieldType::kText, FieldShape::kNames};
constexpr Form both_ends(FieldType type) { return {type, FieldShape::kBothEnds}; }

using EndReader = Value (*)(Seen, const Endpoint&);

Value address(Seen /*seen*/, const Endpoint& end) { return end.address; }
Value port(Seen /*seen*/, const Endpoint& end) { return integer(end.port); }
Value port_text(Seen seen, const Endpoint& end) { return decimal(*seen.arena, end.port); }

Value names(Seen seen, const Endpoint& end) {
  if (!seen.event->fd.socket.has_remote) return {};
  return list_of(*seen.arena, seen.session->domains_of(end.address));
}

Value known_names(Seen seen, const Endpoint& end) {
  const Value all = names(seen, end);
  return all.elements().empty() ? Value() : all;
}

Value latest_name(Seen seen, const Endpoint& end) {
  const std::span<const std::string> all = seen.session->domains_of(end.address);
  return all.empty() ? Value() : Value(all.front());
}

template <End Which, EndReader Read>
Value at(Seen seen, Argument /*argument*/) {
  const Endpoint* const end = end_of(seen.event->fd, Which);
  return end == nullptr ? Value() : Read(seen, *end);
}

template <EndReader Read>
Value at_both(Seen seen, Argument /*argument*/) {
  const std::span<Value> values = seen.arena->allocate<Value>(2);
  size_t count = 0;
  for (const End which : {kClient, kServer}) {
    if (const Endpoint* end = end_of(seen.event->fd, which)) values[count++] = Read(seen, *end);
  }
  return count == 0 ? Value() : Value(list_of(values.first(count)));
}

Value if_open(const Event& event, const Value& value) {
  return event.fd.kind == FdKind::kNone ? Value() : value;
}

Value if_answer(const Event& event, const Value& value) {
  return event.type == EventType::kDns && event.args[1] != 0 ? value : Value();
}

Value name_or_number(Seen seen, ParamKind kind, int64_t number) {
  if (seen.event->type != EventType::kDns) return {};
  const std::string_view name = constant_name(*seen.arena, kind, number);
  return name.empty() ? decimal(*seen.arena, number) : name;
}

constexpr Field kNetworkFields[] = {
    row("fd.ip", both_ends(FieldType::kAddress), "The address of either end.", at_both<address>),
    row("fd.cip", kAddress, "The client's address.", at<kClient, address>),
    row("fd.sip", kAddress, "The server's address, or a listener's own.", at<kServer, address>),
    row("fd.lip", kAddress, "The address of this process's end.", at<kLocal, address>),
    row("fd.rip", kAddress, "The peer's address.", at<kRemote, address>),
    row("fd.net", both_ends(FieldType::kNetwork), "fd.ip, compared with ranges.", at_both<address>),
    row("fd.cnet", kNetwork, "fd.cip, compared with ranges.", at<kClient, address>),
    row("fd.snet", kNetwork, "fd.sip, compared with ranges.", at<kServer, address>),
    row("fd.lnet", kNetwork, "fd.lip, compared with ranges.", at<kLocal, address>),
    row("fd.rnet", kNetwork, "fd.rip, compared with ranges.", at<kRemote, address>),
    row("fd.port", both_ends(FieldType::kInteger), "The port of either end.", at_both<port>),
    row("fd.cport", kInteger, "The client's port.", at<kClient, port>),
    row("fd.sport", kInteger, "The server's port, or a listener's own.", at<kServer, port>),
    row("fd.lport", kInteger, "The port of this process's end.", at<kLocal, port>),
    row("fd.rport", kInteger, "The peer's port.", at<kRemote, port>),
    row("fd.proto", both_ends(FieldType::kText), "fd.port as text.", at_both<port_text>),
    row("fd.cproto", kText, "fd.cport as text.", at<kClient, port_text>),
    row("fd.sproto", kText, "fd.sport as text.", at<kServer, port_text>),
    row("fd.lproto", kText, "fd.lport as text.", at<kLocal, port_text>),
    row("fd.rproto", kText, "fd.rport as text.", at<kRemote, port_text>),
    row("fd.cip.name", kNames, "The names that the session looked up for fd.cip.",
        at<kClient, names>),
    row("fd.sip.name", kNames, "The names that the session looked up for fd.sip.",
        at<kServer, names>),
    row("fd.lip.name", kNames, "The names that the session looked up for fd.lip.",
        at<kLocal, names>),
    row("fd.rip.name", kNames, "The names that the session looked up for fd.rip.",
        at<kRemote, names>),
    row("fd.domain", kText, "The name that the session last looked up for the peer.",
        at<kRemote, latest_name>),
    row("fd.domains", kTextList, "The names that it looked up for the peer, the latest first.",
        at<kRemote, known_names>),
    row("fd.l4proto", kText, "tcp, udp, icmp or raw; the text `<NA>` for other descriptors.",
        [](const Event& event) {
          const std::string_view transport = transport_of(event.fd);
          return if_open(event, transport.empty() ? kUnknownText : transport);
        }),
    row("fd.sockfamily", kText, "ip or unix.",
        [](const Event& event) -> Value {
          if (is_ip_socket(event.fd)) return "ip";
          return is_unix_socket(event.fd) ? Value("unix") : Value();
        }),
    row("fd.is_server", kBool, "This process's end is the server.",
        [](const Event& event) {
          const Socket& socket = event.fd.socket;
          return if_open(event, socket.is_server || (socket.has_local && !socket.has_remote));
        }),
    row("fd.connected", kBool, "The socket is connected, or a connect is under way.",
        [](const Event& event) {
          const bool is_pending = event.type == EventType::kConnect && event.result == -EINPROGRESS;
          return if_open(event, event.fd.socket.is_connected || is_pending);
        }),
    row("fd.name_changed", kBool, "This call gave the socket its fd.name, as a new UDP peer does.",
        [](const Event& event) { return if_open(event, event.fd.socket.peer_is_new); }),
    row("dns.name", kText, "The name asked for, in lower case and without the last dot.",
        [](const Event& event) {
          return event.type == EventType::kDns ? Value(event.texts[0].text) : Value();
        }),
    row("dns.type", kText, "The type of record asked for: A, AAAA, TXT and so on.",
        [](Seen seen) { return name_or_number(seen, ParamKind::kDnsType, seen.event->args[0]); }),
    row("dns.is_answer", kBool, "The message is an answer and not a question.",
        [](const Event& event) {
          return event.type == EventType::kDns ? Value(event.args[1] != 0) : Value();
        }),
    row("dns.rcode", kText, "An answer's response code: NOERROR, NXDOMAIN and so on.",
        [](Seen seen) {
          const Event& event = *seen.event;
          return if_answer(event, name_or_number(seen, ParamKind::kDnsResponseCode, event.args[2]));
        }),
    row("dns.ttl", kInteger, "The shortest lifetime in an answer, in seconds.",
        [](const Event& event) { return if_answer(event, event.args[3]); }),
    row("dns.answers", {FieldType::kAddress, FieldShape::kList},
        "The addresses that an answer gives for the name, through any aliases.",
        [](Seen seen) -> Value {
          const std::span<const IpAddress> addresses = seen.event->addresses;
          const std::span<Value> values = seen.arena->allocate<Value>(addresses.size());
          std::ranges::copy(addresses, values.begin());
          return values.empty() ? Value() : Value(list_of(values));
        }),
};

}  // namespace

std::span<const Field> network_fields() { return kNetworkFields; }

}  // namespace saker::fields

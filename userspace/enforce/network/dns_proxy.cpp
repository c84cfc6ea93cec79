#include "enforce/network/dns_proxy.h"

#include <arpa/nameser.h>
#include <netinet/in.h>

#include <array>
#include <list>

#include "enforce/network/dns_lookup.h"
#include "enforce/network/namespace_visit.h"

namespace saker {
namespace {

using Clock = DnsLookup::Clock;

constexpr std::chrono::seconds kIdlePatience{30};
constexpr size_t kMaxQuestionBytes = 512;  // any name fits; only options are cut off

struct Listener {
  UniqueFd socket;
  int type = 0;
};

// A TCP client. Its next question waits for the answer to the last.
struct Connection {
  DnsChannel channel;
  Clock::time_point deadline;
  bool awaits_answer = false;
};

struct Asker {
  Connection* connection = nullptr;
  int socket = -1;  // otherwise, where its datagram came in, and from where
  SocketAddress address;

  void reply(std::string_view message) const {
    if (connection == nullptr) {
      sendto(socket, message.data(), message.size(), 0, address.get(), address.size);
      return;
    }
    connection->channel.send(message);
    connection->awaits_answer = false;
    connection->deadline = Clock::now() + kIdlePatience;
  }
};

struct Exchange {
  Asker asker;
  DnsLookup lookup;
};

// For a `port` of 0 the kernel chooses. The socket is invalid after a failure, which errno names.
UniqueFd listen_on_loopback(int family, int type, int filter_fd, uint16_t& port) {
  union {
    sockaddr any;
    sockaddr_in v4;
    sockaddr_in6 v6;
  } address{
      .v6 = {.sin6_family = AF_INET6, .sin6_port = htons(port), .sin6_addr = in6addr_loopback}};
  if (family == AF_INET)
    address.v4 = {
        .sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof(address);
  UniqueFd listener(socket(family, type | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  const int fd = listener.get();
  const int on = 1;  // a runtime may bring a container's loopback up later
  setsockopt(fd, IPPROTO_IP, IP_FREEBIND, &on, sizeof(on));
  if (!listener || setsockopt(fd, SOL_SOCKET, SO_ATTACH_BPF, &filter_fd, sizeof(filter_fd)) != 0 ||
      bind(fd, &address.any, size) != 0 || getsockname(fd, &address.any, &size) != 0 ||
      (type == SOCK_STREAM && listen(fd, SOMAXCONN) != 0)) {
    return {};
  }
  port = ntohs(family == AF_INET ? address.v4.sin_port : address.v6.sin6_port);
  return listener;
}

}  // namespace

struct DnsProxy::State {
  Result<> open_listeners(int filter_fd);
  void serve();
  void take_from(const Listener& listener);
  void take_question(std::string_view bytes, const Asker& asker);
  void finish(const Exchange& exchange) const;

  const DomainGate& gate;
  Place place;
  bool can_ask = true;
  std::vector<Listener> listeners;
  std::list<Connection> connections;
  std::list<Exchange> exchanges;
  std::vector<pollfd> polled;  // the exchanges, the connections and the listeners
};

Result<> DnsProxy::State::open_listeners(int filter_fd) {
  proxy_ports& ports = place.ports;
  const struct {
    int family;
    int type;
    uint16_t& port;
  } wanted[] = {{AF_INET, SOCK_DGRAM, ports.udp4},
                {AF_INET, SOCK_STREAM, ports.tcp4},
                {AF_INET6, SOCK_DGRAM, ports.udp6},
                {AF_INET6, SOCK_STREAM, ports.tcp6}};
  for (const auto& [family, type, port] : wanted) {
    UniqueFd socket = listen_on_loopback(family, type, filter_fd, port);
    if (!socket && std::exchange(port, 0) != 0) {
      socket = listen_on_loopback(family, type, filter_fd, port);
    }
    if (socket) {
      listeners.push_back({std::move(socket), type});
    } else if (family == AF_INET) {
      return fail_system(errno, "cannot start the DNS proxy on 127.0.0.1");
    }
  }
  return {};
}

Clock::time_point DnsProxy::add_awaited(std::vector<pollfd>& polled) const {
  Clock::time_point deadline = Clock::time_point::max();
  for (const Exchange& exchange : state_->exchanges) {
    polled.push_back(exchange.lookup.awaited());
    deadline = std::min(deadline, exchange.lookup.deadline());
  }
  for (const Connection& connection : state_->connections) {
    polled.push_back(connection.awaits_answer ? pollfd{.fd = -1} : connection.channel.awaited());
    if (!connection.awaits_answer) deadline = std::min(deadline, connection.deadline);
  }
  return deadline;
}

void DnsProxy::take_turn() {
  std::vector<pollfd>& polled = state_->polled;
  polled.clear();
  const Clock::time_point deadline = add_awaited(polled);
  for (const Listener& listener : state_->listeners) {
    polled.push_back({.fd = listener.socket.get(), .events = POLLIN});
  }
  if (poll(polled.data(), polled.size(), 0) <= 0 && Clock::now() < deadline) return;
  const NamespaceVisit visit(state_->place.network_namespace.get());
  // No question may leave from a network that is not the session's.
  state_->can_ask = visit.has_arrived();
  state_->serve();
}

void DnsProxy::State::serve() {
  const Clock::time_point now = Clock::now();
  const pollfd* next = polled.data();
  const auto next_is_ready = [&next] { return (next++)->revents != 0; };
  exchanges.remove_if([&](Exchange& exchange) {
    const bool is_due = next_is_ready() || now >= exchange.lookup.deadline();
    if (is_due && can_ask) exchange.lookup.advance();
    const bool is_over = exchange.lookup.is_over() || !can_ask;
    if (is_over) finish(exchange);
    return is_over;
  });
  connections.remove_if([&](Connection& connection) {
    if (next_is_ready()) {
      const std::optional<std::string> bytes = connection.channel.receive();
      if (bytes) take_question(*bytes, {.connection = &connection});
    }
    return !connection.awaits_answer &&
           (!connection.channel.is_open() || now >= connection.deadline);
  });
  for (const Listener& listener : listeners) {
    if (next_is_ready()) take_from(listener);
  }
}

void DnsProxy::State::take_from(const Listener& listener) {
  if (listener.type == SOCK_STREAM) {
    UniqueFd client(accept4(listener.socket.get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
    if (!client || connections.size() == kMaxConnections) return;
    connections.push_back({{std::move(client), SOCK_STREAM}, Clock::now() + kIdlePatience});
    return;
  }
  Asker asker{.socket = listener.socket.get()};
  std::array<char, kMaxQuestionBytes> bytes{};
  const ssize_t size = recvfrom(asker.socket, bytes.data(), bytes.size(), 0, asker.address.get(),
                                &asker.address.size);
  if (size > 0) take_question({bytes.data(), static_cast<size_t>(size)}, asker);
}

void DnsProxy::State::take_question(std::string_view bytes, const Asker& asker) {
  std::optional<DnsQuestion> question = DnsQuestion::parse(bytes);
  if (!question) return;
  // Not REFUSED, on which musl waits for a better answer and glibc abandons its search list.
  if (!question->is_plain() || !gate.admits(question->name())) {
    asker.reply(question->reply_with_error(ns_r_nxdomain));
    return;
  }
  const std::span<const SocketAddress> usable(
      place.resolvers.data(),
      can_ask && exchanges.size() < kMaxLookups ? place.resolvers.size() : 0);
  Exchange exchange{
      asker,
      {std::move(*question), usable, asker.connection != nullptr ? SOCK_STREAM : SOCK_DGRAM}};
  if (exchange.lookup.is_over()) {
    finish(exchange);
    return;
  }
  if (asker.connection != nullptr) asker.connection->awaits_answer = true;
  exchanges.push_back(std::move(exchange));
}

void DnsProxy::State::finish(const Exchange& exchange) const {
  const DnsQuestion& question = exchange.lookup.question();
  const std::optional<DnsLookup::Answer>& answer = exchange.lookup.answer();
  exchange.asker.reply(answer && gate.open(answer->message)
                           ? question.reply_with(answer->bytes)
                           : question.reply_with_error(ns_r_servfail));
}

DnsProxy::DnsProxy(const DomainGate& gate, Place place)
    : state_(new State{.gate = gate, .place = std::move(place)}) {}

Result<std::unique_ptr<DnsProxy>> DnsProxy::open(const DomainGate& gate, int filter_fd,
                                                 Place place) {
  const NamespaceVisit visit(place.network_namespace.get());
  if (!visit.has_arrived()) {
    return fail_system(errno, "cannot enter the session's network to answer its DNS",
                       "Saker needs CAP_SYS_ADMIN and setns");
  }
  std::unique_ptr<DnsProxy> proxy(new DnsProxy(gate, std::move(place)));
  SAKER_TRY(proxy->state_->open_listeners(filter_fd));
  return proxy;
}

DnsProxy::~DnsProxy() = default;

const proxy_ports& DnsProxy::ports() const { return state_->place.ports; }

std::vector<int> DnsProxy::listener_fds() const {
  std::vector<int> fds;
  fds.reserve(state_->listeners.size());
  for (const Listener& listener : state_->listeners) fds.push_back(listener.socket.get());
  return fds;
}

bool DnsProxy::is_busy() const {
  return !state_->exchanges.empty() || !state_->connections.empty();
}

}  // namespace saker

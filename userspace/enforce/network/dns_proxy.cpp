#include "enforce/network/dns_proxy.h"

#include <arpa/nameser.h>
#include <netinet/in.h>
#include <sys/eventfd.h>

#include <array>
#include <csignal>
#include <list>
#include <thread>

#include "enforce/network/dns_lookup.h"

namespace saker {
namespace {

using Clock = DnsLookup::Clock;

constexpr std::chrono::seconds kIdlePatience{30};
constexpr size_t kMaxQuestionBytes = 512;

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

// On a port that the kernel chooses. The socket is invalid after a failure, which errno names.
UniqueFd listen_on_loopback(int family, int type, int filter_fd, uint16_t& port) {
  union {
    sockaddr any;
    sockaddr_in v4;
    sockaddr_in6 v6;
  } address{.v6 = {.sin6_family = AF_INET6, .sin6_addr = in6addr_loopback}};
  if (family == AF_INET) address.v4 = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof(address);
  UniqueFd listener(socket(family, type | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  const int fd = listener.get();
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
  void wait();
  void take_from(const Listener& listener);
  void take_question(std::string_view bytes, const Asker& asker);
  void finish(const Exchange& exchange) const;

  const DomainGate& gate;
  std::vector<SocketAddress> resolvers;
  proxy_ports ports{};
  UniqueFd stop;
  std::vector<Listener> listeners;
  std::list<Connection> connections;
  std::list<Exchange> exchanges;
  std::vector<pollfd> polled;  // `stop`, the exchanges, the connections and the listeners
  std::thread thread;
};

Result<> DnsProxy::State::open_listeners(int filter_fd) {
  const struct {
    int family;
    int type;
    uint16_t& port;
  } wanted[] = {{AF_INET, SOCK_DGRAM, ports.udp4},
                {AF_INET, SOCK_STREAM, ports.tcp4},
                {AF_INET6, SOCK_DGRAM, ports.udp6},
                {AF_INET6, SOCK_STREAM, ports.tcp6}};
  for (const auto& [family, type, port] : wanted) {
    if (UniqueFd socket = listen_on_loopback(family, type, filter_fd, port)) {
      listeners.push_back({std::move(socket), type});
    } else if (family == AF_INET) {
      return fail_system(errno, "cannot start the DNS proxy on 127.0.0.1",
                         "bring the loopback interface up");
    }
  }
  return {};
}

void DnsProxy::State::wait() {
  Clock::time_point deadline = Clock::time_point::max();
  polled.assign({{.fd = stop.get(), .events = POLLIN}});
  for (const Exchange& exchange : exchanges) {
    polled.push_back(exchange.lookup.awaited());
    deadline = std::min(deadline, exchange.lookup.deadline());
  }
  for (const Connection& connection : connections) {
    polled.push_back(connection.awaits_answer ? pollfd{.fd = -1} : connection.channel.awaited());
    if (!connection.awaits_answer) deadline = std::min(deadline, connection.deadline);
  }
  for (const Listener& listener : listeners) {
    polled.push_back({.fd = listener.socket.get(), .events = POLLIN});
  }
  const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - Clock::now());
  poll(polled.data(), polled.size(),
       deadline == Clock::time_point::max() ? -1 : std::max(0, static_cast<int>(left.count())));
}

void DnsProxy::State::serve() {
  for (wait(); polled[0].revents == 0; wait()) {
    const Clock::time_point now = Clock::now();
    const pollfd* next = &polled[1];
    const auto next_is_ready = [&next] { return (next++)->revents != 0; };
    exchanges.remove_if([&](Exchange& exchange) {
      if (next_is_ready() || now >= exchange.lookup.deadline()) exchange.lookup.advance();
      if (exchange.lookup.is_over()) finish(exchange);
      return exchange.lookup.is_over();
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
      resolvers.data(), exchanges.size() < kMaxLookups ? resolvers.size() : 0);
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

DnsProxy::DnsProxy(const DomainGate& gate) : state_(new State{.gate = gate}) {}

Result<std::unique_ptr<DnsProxy>> DnsProxy::start(const DomainGate& gate, int filter_fd) {
  std::unique_ptr<DnsProxy> proxy(new DnsProxy(gate));
  State& state = *proxy->state_;
  SAKER_LET(resolvers, host_resolvers());
  state.resolvers = std::move(resolvers);
  state.stop.reset(eventfd(0, EFD_CLOEXEC));
  if (!state.stop) return fail_system(errno, "cannot start the DNS proxy");
  SAKER_TRY(state.open_listeners(filter_fd));
  state.thread = std::thread([&state] {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, nullptr);
    state.serve();
  });
  return proxy;
}

DnsProxy::~DnsProxy() {
  if (!state_->thread.joinable()) return;
  eventfd_write(state_->stop.get(), 1);
  state_->thread.join();
}

const proxy_ports& DnsProxy::ports() const { return state_->ports; }

}  // namespace saker

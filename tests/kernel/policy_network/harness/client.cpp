// The workload of the network tests. Each line of its input is VERB HOST PORT [WORD], and it prints
// <<ok>>, or the name of the error.

#include <arpa/nameser.h>
#include <netdb.h>
#include <netinet/icmp6.h>
#include <netinet/in.h>
#include <netinet/ip_icmp.h>
#include <poll.h>
#include <resolv.h>

#include <array>
#include <atomic>
#include <cstring>
#include <iostream>
#include <map>
#include <sstream>
#include <thread>

#include "sys/handles.h"

namespace saker::testing {
namespace {

using Outcome = std::runtime_error;  // any but "ok"

template <typename T>
T must(T result) {
  if (result < 0) throw Outcome(strerrorname_np(errno));
  return result;
}

struct Address {
  union {
    sockaddr any;
    sockaddr_in v4;
    sockaddr_in6 v6{};
  };
  socklen_t size = sizeof(v6);

  bool is_v4() const { return any.sa_family == AF_INET; }
  bool operator==(const Address& other) const {
    return size == other.size && std::memcmp(&any, &other.any, size) == 0;
  }
};

Address resolve(const std::string& host, const std::string& port) {
  addrinfo* found = nullptr;
  const int status = getaddrinfo(host.c_str(), port.c_str(), nullptr, &found);
  if (status != 0) throw Outcome(status == EAI_NONAME ? "no such name" : gai_strerror(status));
  const Handle<addrinfo, freeaddrinfo> owner(found);
  Address address{.size = found->ai_addrlen};
  std::memcpy(&address.v6, found->ai_addr, address.size);
  return address;
}

struct Request {
  Address address;
  std::string word;

  UniqueFd open(int type, int protocol = 0) const {
    UniqueFd fd(must(socket(address.any.sa_family, type, protocol)));
    const timeval patience{.tv_sec = 60};
    for (const int option : {SO_RCVTIMEO, SO_SNDTIMEO}) {
      must(setsockopt(fd.get(), SOL_SOCKET, option, &patience, sizeof(patience)));
    }
    return fd;
  }

  UniqueFd connected(int type) const {
    UniqueFd fd = open(type);
    must(connect(fd.get(), &address.any, address.size));
    return fd;
  }

  UniqueFd bound(int type) const {
    UniqueFd fd = open(type);
    const int reuses = type == SOCK_STREAM ? 1 : 0;
    must(setsockopt(fd.get(), SOL_SOCKET, SO_REUSEADDR, &reuses, sizeof(reuses)));
    must(bind(fd.get(), &address.any, address.size));
    if (type == SOCK_STREAM) must(listen(fd.get(), 8));
    return fd;
  }

  void send_from(const UniqueFd& fd, std::string_view bytes, int flags = 0) const {
    must(sendto(fd.get(), bytes.data(), bytes.size(), flags, &address.any, address.size));
  }
};

std::string receive(const UniqueFd& fd, Address* sender = nullptr) {
  std::array<char, 4096> bytes{};
  const ssize_t size =
      must(recvfrom(fd.get(), bytes.data(), bytes.size(), 0,
                    sender != nullptr ? &sender->any : nullptr, sender ? &sender->size : nullptr));
  return {bytes.data(), static_cast<size_t>(size)};
}

void send_on(const UniqueFd& fd, std::string_view bytes) {
  must(send(fd.get(), bytes.data(), bytes.size(), 0));
}

void expect_echo(const UniqueFd& fd) {
  if (receive(fd) != "hello") throw Outcome("no echo");
}

void talk(const UniqueFd& fd) {
  send_on(fd, "hello");
  expect_echo(fd);
}

// At `host`, on the port that the socket is bound to.
Request towards(const UniqueFd& server, const std::string& host) {
  Address own;
  must(getsockname(server.get(), &own.any, &own.size));
  return {resolve(host, std::to_string(ntohs(own.v4.sin_port)))};
}

void serve_one(const UniqueFd& listener) {
  const UniqueFd accepted(must(accept(listener.get(), nullptr, nullptr)));
  send_on(accepted, receive(accepted));
}

void call_own(const UniqueFd& listener, const std::string& host) {
  const UniqueFd client = towards(listener, host).connected(SOCK_STREAM);
  send_on(client, "hello");
  serve_one(listener);
  expect_echo(client);
}

void tcp(const Request& request) { talk(request.connected(SOCK_STREAM)); }

// All go through one socket, so that no earlier destination can vouch for a later.
void udp(const Request& request) {
  static std::map<int, UniqueFd> sockets;
  UniqueFd& fd = sockets[request.address.any.sa_family];
  if (!fd) fd = request.open(SOCK_DGRAM);
  request.send_from(fd, "hello");
  expect_echo(fd);
}

void fast_open(const Request& request) {
  const UniqueFd fd = request.open(SOCK_STREAM);
  request.send_from(fd, "hello", MSG_FASTOPEN);
  expect_echo(fd);
}

void send_with_option(const UniqueFd& fd, int level, int name, std::string_view value) {
  std::string text = "hello";
  iovec data{text.data(), text.size()};
  alignas(cmsghdr) std::array<char, 128> control{};
  msghdr message{.msg_iov = &data,
                 .msg_iovlen = 1,
                 .msg_control = control.data(),
                 .msg_controllen = CMSG_SPACE(value.size())};
  cmsghdr* const option = CMSG_FIRSTHDR(&message);
  *option = {.cmsg_len = CMSG_LEN(value.size()), .cmsg_level = level, .cmsg_type = name};
  std::memcpy(CMSG_DATA(option), value.data(), value.size());
  must(sendmsg(fd.get(), &message, 0));
}

std::string bytes_of(const auto& value) {
  return {reinterpret_cast<const char*>(&value), sizeof(value)};
}

// With ancillary data, the kernel shows its hook a send that has no address.
void connected_udp(const Request& request) {
  const UniqueFd fd = request.connected(SOCK_DGRAM);
  send_with_option(fd, SOL_IP, IP_TTL, bytes_of(9));
  expect_echo(fd);
}

void ping(const Request& request, int type) {
  const bool is_v4 = request.address.is_v4();
  const icmphdr echo{.type = static_cast<uint8_t>(is_v4 ? ICMP_ECHO : ICMP6_ECHO_REQUEST)};
  request.send_from(request.open(type, is_v4 ? int{IPPROTO_ICMP} : int{IPPROTO_ICMPV6}),
                    bytes_of(echo));
}

// By way of the host in the request's word.
std::string source_route(const Request& request) {
  const Address hop = resolve(request.word, "0");
  if (hop.is_v4()) return std::string("\x01\x83\x07\x04") + bytes_of(hop.v4.sin_addr);
  return std::string("\0\x04\x04\x01\x01\0\0\0", 8) + bytes_of(request.address.v6.sin6_addr) +
         bytes_of(hop.v6.sin6_addr);
}

void routed_socket(const Request& request) {
  const std::string route = source_route(request);
  const bool is_v4 = request.address.is_v4();
  must(setsockopt(request.open(SOCK_STREAM).get(), is_v4 ? SOL_IP : SOL_IPV6,
                  is_v4 ? IP_OPTIONS : IPV6_RTHDR, route.data(), route.size()));
}

void own_udp(const Request& request) {
  const UniqueFd server = request.bound(SOCK_DGRAM);
  const UniqueFd client = towards(server, request.word).connected(SOCK_DGRAM);
  send_on(client, "hello");
  Request reply;
  const std::string text = receive(server, &reply.address);
  reply.send_from(server, text);
  expect_echo(client);
}

void outlive_own_peer(const Request& request) {
  UniqueFd server = request.bound(SOCK_DGRAM);
  const UniqueFd client = towards(server, request.word).connected(SOCK_DGRAM);
  server.reset();
  send_on(client, "hello");
}

// The call to the request's host is made first, so it would be accepted first.
void listen_unbound(const Request& request) {
  const UniqueFd listener = request.open(SOCK_STREAM);
  must(listen(listener.get(), 8));
  Request far = towards(listener, "127.0.0.1");
  far.address.v4.sin_addr = request.address.v4.sin_addr;
  const UniqueFd first = far.open(SOCK_STREAM | SOCK_NONBLOCK);
  if (connect(first.get(), &far.address.any, far.address.size) != 0 && errno != EINPROGRESS)
    must(-1);
  const UniqueFd second = towards(listener, "127.0.0.1").connected(SOCK_STREAM);
  const UniqueFd accepted(must(accept(listener.get(), nullptr, nullptr)));
  Address local;
  must(getsockname(accepted.get(), &local.any, &local.size));
  if (local == far.address) throw Outcome("heard");
}

void serve(const Request& request) {
  const UniqueFd listener = request.bound(SOCK_STREAM);
  std::cout << "<<listening>>" << std::endl;
  serve_one(listener);
}

std::string question_about(const std::string& name) {
  std::array<uint8_t, NS_PACKETSZ> query{};
  const int size = must(res_mkquery(ns_o_query, name.c_str(), ns_c_in, ns_t_a, nullptr, 0, nullptr,
                                    query.data(), query.size()));
  return {query.begin(), query.begin() + size};
}

void expect_success(std::string_view answer) {
  if (const int code = answer[3] & 0xF; code != 0) throw Outcome("rcode " + std::to_string(code));
}

// Asks until an answer is an error.
void flood(const Request& request) {
  const UniqueFd fd = request.connected(SOCK_DGRAM);
  for (pollfd answer{.fd = fd.get(), .events = POLLIN};;) {
    for (int i = 0; i < 64; ++i) send_on(fd, question_about(request.word));
    while (poll(&answer, 1, 1) > 0) expect_success(receive(fd));
  }
}

// Puts the request's word to that server, and checks who seems to answer.
void ask(const Request& request, int type) {
  const std::string question = question_about(request.word);
  const auto size = static_cast<uint16_t>(question.size());
  const UniqueFd fd = type == SOCK_STREAM ? request.connected(type) : request.open(type);
  Address server;
  std::string answer;
  if (type == SOCK_STREAM) {
    send_on(fd, bytes_of(htons(size)) + question);
    answer = receive(fd).substr(NS_INT16SZ);
    must(getpeername(fd.get(), &server.any, &server.size));
  } else {
    request.send_from(fd, question);
    answer = receive(fd, &server);
  }
  if (server != request.address) throw Outcome("another server");
  if (answer.substr(NS_HFIXEDSZ, size - NS_HFIXEDSZ) != question.substr(NS_HFIXEDSZ)) {
    throw Outcome("another question");
  }
  expect_success(answer);
}

// A thread flips the address between the request's host and its word, while this one connects.
void race(const Request& request) {
  const in_addr_t permitted = request.address.v4.sin_addr.s_addr;
  const in_addr_t forbidden = resolve(request.word, "0").v4.sin_addr.s_addr;
  Address shared = request.address;
  const std::jthread flipper([&](const std::stop_token& token) {
    const std::atomic_ref<in_addr_t> host(shared.v4.sin_addr.s_addr);
    while (!token.stop_requested()) host = host == permitted ? forbidden : permitted;
  });
  const UniqueFd fd = request.open(SOCK_DGRAM);
  int passed = 0;
  int refused = 0;
  while (passed + refused < 100'000 || passed == 0 || refused == 0) {
    Address peer;
    if (connect(fd.get(), &shared.any, shared.size) != 0) {
      ++refused;
      continue;
    }
    ++passed;
    must(getpeername(fd.get(), &peer.any, &peer.size));
    if (peer != request.address) throw Outcome("the thread won");
  }
}

const std::map<std::string, void (*)(const Request&)> kVerbs = {
    {"tcp", tcp},
    {"udp", udp},
    {"fast-open", fast_open},
    {"connected-udp", connected_udp},
    {"aim", [](const Request& r) { r.connected(SOCK_DGRAM); }},
    {"send", [](const Request& r) { r.send_from(r.open(SOCK_DGRAM), "hello"); }},
    {"aim-and-send", [](const Request& r) { send_on(r.connected(SOCK_DGRAM), "hello"); }},
    {"bind", [](const Request& r) { r.bound(SOCK_DGRAM); }},
    {"ping", [](const Request& r) { ping(r, SOCK_DGRAM); }},
    {"raw", [](const Request& r) { ping(r, SOCK_RAW); }},
    {"mptcp", [](const Request& r) { r.open(SOCK_STREAM, IPPROTO_MPTCP); }},
    {"sctp", [](const Request& r) { r.open(SOCK_STREAM, IPPROTO_SCTP); }},
    {"udp-lite", [](const Request& r) { r.open(SOCK_DGRAM, IPPROTO_UDPLITE); }},
    {"routed-socket", routed_socket},
    {"routed-send",
     [](const Request& r) {
       send_with_option(r.connected(SOCK_DGRAM), SOL_IP, IP_RETOPTS, source_route(r));
     }},
    {"own-tcp", [](const Request& r) { call_own(r.bound(SOCK_STREAM), r.word); }},
    {"own-udp", own_udp},
    {"outlive-own-peer", outlive_own_peer},
    {"listen-unbound", listen_unbound},
    {"serve", serve},
    {"resolve", [](const Request&) {}},
    {"ask-udp", [](const Request& r) { ask(r, SOCK_DGRAM); }},
    {"ask-tcp", [](const Request& r) { ask(r, SOCK_STREAM); }},
    {"flood", flood},
    {"race", race},
};

std::string perform(const std::string& line) {
  std::string verb;
  std::string host;
  std::string port;
  std::string word;
  std::istringstream(line) >> verb >> host >> port >> word;
  try {
    kVerbs.at(verb)({resolve(host, port), word});
    return "ok";
  } catch (const Outcome& outcome) {
    return outcome.what();
  }
}

}  // namespace
}  // namespace saker::testing

int main() {
  for (std::string line; std::getline(std::cin, line) && line != "exit";) {
    std::cout << "<<" + saker::testing::perform(line) + ">>" << std::endl;
  }
}

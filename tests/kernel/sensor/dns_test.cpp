#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "tests/kernel/sensor/harness/watch.h"

namespace saker::testing {
namespace {

using Dns = SensorTest;
using namespace std::string_literals;

constexpr size_t kHeaderBytes = 12;
constexpr char kTypeAaaa = 28;

std::string question_for(const std::string& label) {
  return "\x12\x34\1\0\0\1\0\0\0\0\0\0"s + static_cast<char>(label.size()) + label +
         "\4test\0\0\1\0\1"s;
}

// A name that holds "missing" does not exist. Any other is an alias, for 300 s, of edge.test, which
// is 127.0.0.7 and ::1 for 60 s.
std::string answer_to(const std::string& question) {
  std::string answer = question.substr(0, question.find('\0', kHeaderBytes) + 5);
  if (answer.find("missing") != std::string::npos) {
    return answer.replace(2, 10, "\x81\x83\0\1\0\0\0\0\0\0"s);
  }
  const bool wants_ipv6 = answer[answer.size() - 3] == kTypeAaaa;
  answer.replace(2, 10, "\x81\x80\0\1\0\2\0\0\0\0"s);
  answer += "\xc0\x0c\0\5\0\1\0\0\1\x2c\0\x0b"s;
  const std::string alias_pointer = "\xc0"s + static_cast<char>(answer.size());
  answer += "\4edge\4test\0"s + alias_pointer;
  return answer + (wants_ipv6 ? "\0\x1c\0\1\0\0\0\x3c\0\x10"s + std::string(15, '\0') + '\1'
                              : "\0\1\0\1\0\0\0\x3c\0\4\x7f\0\0\7"s);
}

std::string framed(const std::string& message) {
  return "\0"s + static_cast<char>(message.size()) + message;
}

std::string receive(int fd, size_t bytes, int flags = 0) {
  std::string received(bytes, '\0');
  received.resize(must(recv(fd, received.data(), bytes, flags)));
  return received;
}

void answer_datagram(int fd) {
  std::string question(512, '\0');
  SocketAddress client("::", 0);
  socklen_t size = client.size();
  question.resize(must(recvfrom(fd, question.data(), question.size(), 0, client.get(), &size)));
  const std::string answer = question.size() > kHeaderBytes ? answer_to(question) : question;
  must(sendto(fd, answer.data(), answer.size(), 0, client.get(), size));
}

void answer_stream(int fd) {
  for (std::string length; (length = receive(fd, 2, MSG_WAITALL)).size() == 2;) {
    const std::string answer = framed(answer_to(receive(fd, length[1], MSG_WAITALL)));
    must(write(fd, answer.data(), answer.size()));
  }
}

// The server shares the scenario's network namespace but not its session, and ends with it.
void start_server(uint16_t port) {
  std::array<pollfd, 2> sockets = {
      {{serve({"::", port}, SOCK_DGRAM), POLLIN}, {serve({"::", port}), POLLIN}}};
  const pid_t scenario = getpid();
  if (must(fork()) == 0) {
    must(prctl(PR_SET_PDEATHSIG, SIGKILL));
    while (getppid() == scenario) {
      must(poll(sockets.data(), sockets.size(), -1));
      if (sockets[0].revents != 0) answer_datagram(sockets[0].fd);
      if (sockets[1].revents != 0) answer_stream(must(accept(sockets[1].fd, nullptr, nullptr)));
    }
    _exit(0);
  }
  for (const pollfd& socket : sockets) close(socket.fd);
}

// As Docker does for its own resolver.
void start_server_behind_nat() {
  start_server(5300);
  in_child([] {
    exec({"/usr/sbin/nft",
          "table inet dns { chain out { type nat hook output priority -100; "
          "udp dport 53 redirect to :5300; tcp dport 53 redirect to :5300; }; }"});
  });
}

const WatchOptions kWithServer = {.prepare = [] { start_server(53); }};
const WatchOptions kWithServerBehindNat = {.prepare = start_server_behind_nat};

void connect_to_the_answer() {
  serve({"127.0.0.7", 443});
  connect_to({"127.0.0.7", 443});
}

void expect_lookup(const Transcript& seen, const std::string& protocol) {
  seen.expect(
      {"dns dns.name=api.test evt.arg.answer=false evt.arg.type=A proc.pid=$pid "
       "fd.sport=53 fd.l4proto=" +
           protocol,
       "dns dns.name=api.test evt.arg.answer=true raw.arg2=0 evt.arg.ttl=60",
       "connect fd.sip=127.0.0.7 fd.domain=api.test fd.sip.name=api.test"});
}

void resolve_through_libc(const std::string& options) {
  create_file("resolv.conf", "nameserver 127.0.0.1\noptions timeout:30 " + options + "\n");
  create_file("nsswitch.conf", "hosts: dns\n");
  must(mount("resolv.conf", "/etc/resolv.conf", nullptr, MS_BIND, nullptr));
  must(mount("nsswitch.conf", "/etc/nsswitch.conf", nullptr, MS_BIND, nullptr));
  addrinfo* found = nullptr;
  const addrinfo hints = {.ai_socktype = SOCK_STREAM};
  must(getaddrinfo("API.test", nullptr, &hints, &found));
  freeaddrinfo(found);
  connect_to_the_answer();
  serve({"::1", 443});
  connect_to({"::1", 443});
}

TEST_F(Dns, TheCLibrarysLookupsOverUdpNameConnections) {
  const Transcript seen = watch([] { resolve_through_libc(""); }, kWithServer);
  expect_lookup(seen, "udp");
  seen.expect({"dns evt.arg.type=AAAA evt.arg.answer=false",
               "connect fd.sip=::1 fd.sport=443 fd.domain=api.test"});
  EXPECT_EQ(seen.count("dns"), 4);
}

TEST_F(Dns, TheCLibrarysLookupsOverTcpNameConnections) {
  const Transcript seen = watch([] { resolve_through_libc("use-vc"); }, kWithServer);
  expect_lookup(seen, "tcp");
  EXPECT_EQ(seen.count("dns"), 4);
}

TEST_F(Dns, LookupsThatNatRedirectsNameConnections) {
  expect_lookup(watch([] { resolve_through_libc(""); }, kWithServerBehindNat), "udp");
  expect_lookup(watch([] { resolve_through_libc("use-vc"); }, kWithServerBehindNat), "tcp");
}

TEST_F(Dns, ARedirectedDatagramHasThePeerThatItsSenderNamed) {
  const auto scenario = [] {
    for (SocketAddress server : {SocketAddress("127.0.0.11", 53), SocketAddress("::1", 53)}) {
      const int fd = must(socket(server.family(), SOCK_DGRAM, 0));
      const std::string question = question_for("api");
      must(sendto(fd, question.data(), question.size(), 0, server.get(), server.size()));
      receive(fd, 512);
    }
  };
  const Transcript seen = watch(scenario, kWithServerBehindNat);
  seen.expect({"sendto fd.sip=127.0.0.11 fd.sport=53", "dns evt.arg.answer=true fd.sip=127.0.0.11",
               "sendto fd.sip=::1 fd.sport=53", "dns evt.arg.answer=true fd.sip=::1"});
  EXPECT_EQ(seen.count("sendto"), 2);
}

TEST_F(Dns, ALookupByPlainReadAndWriteIsSeen) {
  expect_lookup(watch(
                    [] {
                      const int fd = connect_to({"::1", 53}, SOCK_DGRAM);
                      std::string message = question_for("api");
                      must(write(fd, message.data(), message.size()));
                      message.resize(512);
                      must(read(fd, message.data(), message.size()));
                      connect_to_the_answer();
                    },
                    kWithServer),
                "udp");
}

TEST_F(Dns, ALookupOnAnUnconnectedSocketInScatteredBuffersIsSeen) {
  const auto scenario = [] {
    const int fd = must(socket(AF_INET, SOCK_DGRAM, 0));
    SocketAddress server("127.0.0.1", 53);
    std::string bytes = question_for("api");
    const size_t question_bytes = bytes.size();
    bytes.resize(512);
    std::array<iovec, 2> parts = {{{bytes.data(), 15}, {&bytes[15], question_bytes - 15}}};
    msghdr message = {server.get(), server.size(), parts.data(), parts.size()};
    must(sendmsg(fd, &message, 0));
    parts[1].iov_len = bytes.size() - 15;
    must(recvmsg(fd, &message, 0));
    connect_to_the_answer();
  };
  expect_lookup(watch(scenario, kWithServer), "udp");
}

TEST_F(Dns, ALookupOverTcpSplitIntoSingleBytesIsSeen) {
  const auto scenario = [] {
    const int fd = connect_to({"127.0.0.1", 53});
    const int on = 1;
    must(setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on));
    for (const char byte : framed(question_for("api"))) must(write(fd, &byte, 1));
    receive(fd, 5, MSG_PEEK | MSG_WAITALL);
    for (size_t left = framed(answer_to(question_for("api"))).size(); left > 0; --left) {
      receive(fd, 1);
    }
    connect_to_the_answer();
  };
  const Transcript seen = watch(scenario, kWithServer);
  expect_lookup(seen, "tcp");
  EXPECT_EQ(seen.count("dns"), 2);
}

void ask(int fd, const std::string& question) {
  must(send(fd, question.data(), question.size(), 0));
  receive(fd, 512);
}

TEST_F(Dns, EveryLookupOnOneSocketIsSeenAndTheLatestNameWins) {
  const auto scenario = [] {
    const int fd = connect_to({"127.0.0.1", 53}, SOCK_DGRAM);
    ask(fd, question_for("first"));
    ask(fd, "garbage");
    ask(fd, question_for("second"));
    ask(fd, question_for("missing"));
    connect_to_the_answer();
    serve({"127.0.0.8", 443});
    connect_to({"127.0.0.8", 443});
  };
  watch(scenario, kWithServer)
      .expect({"dns dns.name=first.test", "dns dns.name=second.test",
               "dns dns.name=missing.test evt.arg.answer=true raw.arg2=3",
               "connect fd.sip=127.0.0.7 fd.domain=second.test fd.domains=(second.test,first.test)",
               "connect fd.sip=127.0.0.8 fd.domain=<NA>"});
}

}  // namespace
}  // namespace saker::testing

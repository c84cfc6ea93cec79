#include <fcntl.h>
#include <netinet/in.h>
#include <unistd.h>

#include <array>

#include "tests/kernel/sensor/harness/watch.h"

namespace saker::testing {
namespace {

using Network = SensorTest;

void note_local_port(int fd) {
  sockaddr_in6 local{};
  socklen_t size = sizeof local;
  must(getsockname(fd, reinterpret_cast<sockaddr*>(&local), &size));
  note("port", ntohs(local.sin6_port));
}

void try_connect(SocketAddress address, int type = SOCK_STREAM) {
  connect(must(socket(address.family(), type, 0)), address.get(), address.size());
}

void send_to(int fd, SocketAddress address) {
  sendto(fd, "hello", 5, 0, address.get(), address.size());
}

TEST_F(Network, ATcpConnectionIsNamedAlikeFromBothEnds) {
  watch([] {
    const int server = serve({"127.0.0.2", 8080});
    note("server", server);
    note_local_port(connect_to({"127.0.0.2", 8080}));
    note("accepted", must(accept(server, nullptr, nullptr)));
  })
      .expect({
          "socket evt.arg.domain=AF_INET evt.arg.type=1 fd.num=$server fd.type=ipv4",
          "bind fd.name=127.0.0.2:8080 evt.arg.addr=127.0.0.2:8080 evt.res=SUCCESS",
          "listen fd.name=127.0.0.2:8080 fd.sport=8080 evt.arg.backlog=5 fd.l4proto=tcp",
          "connect fd.name=127.0.0.1:$port->127.0.0.2:8080 fd.sip=127.0.0.2 fd.rport=8080 "
          "fd.lport=$port fd.connected=true fd.is_server=false fd.l4proto=tcp",
          "accept fd.name=127.0.0.1:$port->127.0.0.2:8080 fd.num=$accepted fd.cip=127.0.0.1 "
          "fd.rport=$port fd.lport=8080 fd.is_server=true",
      });
}

TEST_F(Network, AServerWithNoBacklogIsStillTheServer) {
  watch([] {
    SocketAddress address("127.0.0.2", 8080);
    const int server = must(socket(AF_INET, SOCK_STREAM, 0));
    must(bind(server, address.get(), address.size()));
    must(listen(server, 0));
    const int client = connect_to(address);
    must(dup2(must(accept(server, nullptr, nullptr)), STDIN_FILENO));
    must(dup2(client, STDIN_FILENO));
    must(dup2(server, STDIN_FILENO));
  })
      .expect({"dup2 fd.is_server=true fd.sport=8080 fd.lport=8080 fd.connected=true",
               "dup2 fd.is_server=false fd.sport=8080 fd.rport=8080",
               "dup2 fd.is_server=true fd.sport=8080 fd.connected=false"});
}

TEST_F(Network, ARawSocketHasNoPort) {
  watch([] {
    const int fd = must(socket(AF_INET, SOCK_RAW, IPPROTO_ICMP));
    SocketAddress peer("127.0.0.1", 0);
    socklen_t size = peer.size();
    std::array<uint8_t, 8> echo = {8, 0, 0xF7, 0xFF};
    must(sendto(fd, echo.data(), echo.size(), 0, peer.get(), size));
    must(recvfrom(fd, echo.data(), echo.size(), 0, peer.get(), &size));
  }).expect({"recvfrom fd.l4proto=icmp fd.name=0.0.0.0:0->127.0.0.1:0"});
}

TEST_F(Network, Ipv6IsSeenAsIpv6) {
  watch([] {
    const int server = serve({"::1", 8443});
    note_local_port(connect_to({"::1", 8443}));
    must(accept4(server, nullptr, nullptr, SOCK_CLOEXEC));
  })
      .expect({"socket evt.arg.domain=AF_INET6", "bind fd.sip=::1 fd.sport=8443",
               "connect fd.type=ipv6 fd.sip=::1 fd.sport=8443 fd.cip=::1 fd.cport=$port",
               "accept4 fd.type=ipv6 fd.sport=8443 fd.cport=$port"});
}

TEST_F(Network, AnIpv4PeerOfADualStackSocketIsIpv4) {
  watch([] {
    const int server = serve({"::", 8080});
    note_local_port(connect_to({"::ffff:127.0.0.9", 8080}));
    must(accept(server, nullptr, nullptr));
    try_connect({"::ffff:127.0.0.9", 1});
    send_to(must(socket(AF_INET6, SOCK_DGRAM, 0)), {"::ffff:127.0.0.8", 9});
  })
      .expect({"connect fd.name=127.0.0.1:$port->127.0.0.9:8080 fd.sip=127.0.0.9 fd.type=ipv4",
               "accept fd.cip=127.0.0.1 fd.sip=127.0.0.9 fd.type=ipv4",
               "connect evt.res=ECONNREFUSED fd.sip=127.0.0.9", "sendto fd.sip=127.0.0.8"});
}

TEST_F(Network, AFailedCallShowsWhatItAskedFor) {
  watch([] {
    serve({"127.0.0.1", 8080});
    try_connect({"127.0.0.3", 1});
    try_connect({"::1", 2});
    try_connect({"127.0.0.1", 8080}, SOCK_STREAM | SOCK_NONBLOCK);
    try_connect(SocketAddress("/no/such.sock"));
    SocketAddress taken("127.0.0.1", 8080);
    bind(must(socket(AF_INET, SOCK_STREAM, 0)), taken.get(), taken.size());
    connect(999, taken.get(), taken.size());
    must(setuid(65534));
    socket(AF_PACKET, SOCK_RAW, 0);
  })
      .expect({"connect evt.res=ECONNREFUSED fd.sip=127.0.0.3 fd.sport=1 fd.connected=false",
               "connect evt.res=ECONNREFUSED fd.sip=::1 fd.sport=2",
               "connect evt.res=EINPROGRESS fd.sip=127.0.0.1 fd.sport=8080",
               "connect evt.res=ENOENT fd.type=unix fd.name~/no/such.sock",
               "bind evt.res=EADDRINUSE evt.arg.addr=127.0.0.1:8080", "connect evt.res=EBADF",
               "socket evt.res=EPERM evt.arg.domain=AF_PACKET"});
}

TEST_F(Network, AUnixSocketIsNamedByItsServer) {
  watch([] {
    const int server = serve(SocketAddress("tool.sock"));
    must(symlink("tool.sock", "alias"));
    connect_to(SocketAddress("alias"));
    must(accept(server, nullptr, nullptr));
    serve(SocketAddress("@hidden"));
    connect_to(SocketAddress("@hidden"));
    serve(SocketAddress("log.sock"), SOCK_DGRAM);
    send_to(must(socket(AF_UNIX, SOCK_DGRAM, 0)), SocketAddress("log.sock"));
  })
      .expect({"bind fd.type=unix fd.name~tool.sock fd.realpath=$dir/tool.sock",
               "connect fd.type=unix fd.name~tool.sock fd.realpath=$dir/tool.sock",
               "accept fd.type=unix fd.name~tool.sock", "bind fd.name~@hidden",
               "connect fd.name~@hidden fd.realpath=<NA>", "sendto fd.type=unix fd.name~log.sock"});
}

TEST_F(Network, EachPeerOfADatagramSocketIsReportedOnce) {
  constexpr int kPeers = 100;
  const Transcript seen = watch([] {
    const int fd = must(socket(AF_INET, SOCK_DGRAM, 0));
    for (int round = 0; round < 3; ++round) {
      for (int peer = 1; peer <= kPeers; ++peer) {
        send_to(fd, {("127.0.1." + std::to_string(peer)).c_str(), 9});
      }
    }
    send_to(fd, {"127.0.1.1", 10});
    send_to(must(socket(AF_INET, SOCK_DGRAM, 0)), {"127.0.1.1", 10});
  });
  for (int peer = 1; peer <= kPeers; ++peer) {
    seen.one("sendto fd.sport=9 fd.l4proto=udp fd.name_changed=true fd.sip=127.0.1." +
             std::to_string(peer));
  }
  EXPECT_EQ(seen.count("sendto fd.sip=127.0.1.1 fd.sport=10"), 2);
}

TEST_F(Network, ANewSocketDoesNotInheritThePeersOfAClosedOne) {
  const Transcript seen = watch([] {
    for (int round = 0; round < 20; ++round) {
      const int fd = must(socket(AF_INET, SOCK_DGRAM, 0));
      send_to(fd, {"127.0.0.5", 9});
      close(fd);
    }
  });
  EXPECT_EQ(seen.count("sendto fd.sip=127.0.0.5"), 20);
}

TEST_F(Network, EveryWayToSendADatagramNamesItsPeer) {
  watch([] {
    std::array<SocketAddress, 4> peers = {
        {{"127.0.0.11", 9}, {"127.0.0.12", 9}, {"127.0.0.13", 9}, {"127.0.0.14", 9}}};
    char byte = 'x';
    iovec content = {&byte, 1};
    std::array<mmsghdr, 4> messages{};
    for (size_t i = 0; i < peers.size(); ++i) {
      messages[i].msg_hdr = {peers[i].get(), peers[i].size(), &content, 1};
    }
    const int fd = must(socket(AF_INET, SOCK_DGRAM, 0));
    must(sendmsg(fd, &messages[0].msg_hdr, 0));
    must(sendmmsg(fd, &messages[1], 3, 0));
    send_to(must(socket(AF_INET6, SOCK_DGRAM, 0)), {"::1", 9});
    send_to(connect_to({"127.0.0.15", 9}, SOCK_DGRAM), {"127.0.0.16", 9});
  })
      .expect({"sendmsg fd.sip=127.0.0.11 fd.sport=9", "sendmmsg fd.sip=127.0.0.12",
               "sendmmsg fd.sip=127.0.0.13", "sendmmsg fd.sip=127.0.0.14",
               "sendto fd.sip=::1 fd.type=ipv6", "connect fd.sip=127.0.0.15 fd.l4proto=udp",
               "sendto fd.sip=127.0.0.16"});
}

TEST_F(Network, ADatagramServerSeesWhoWroteToIt) {
  watch([] {
    const int server = serve({"127.0.0.2", 7000}, SOCK_DGRAM);
    const int client = connect_to({"127.0.0.2", 7000}, SOCK_DGRAM);
    note_local_port(client);
    must(send(client, "ping", 4, 0));
    std::array<char, 8> buffer{};
    SocketAddress sender("0.0.0.0", 0);
    socklen_t size = sender.size();
    must(recvfrom(server, buffer.data(), buffer.size(), 0, sender.get(), &size));
  }).expect({"recvfrom fd.name=127.0.0.1:$port->127.0.0.2:7000 evt.buffer=ping fd.is_server=true"});
}

TEST_F(Network, AConnectionOpenedByItsFirstSendIsSeen) {
  watch([] {
    serve({"127.0.0.2", 8080});
    SocketAddress server("127.0.0.2", 8080);
    must(sendto(must(socket(AF_INET, SOCK_STREAM, 0)), "hello", 5, MSG_FASTOPEN, server.get(),
                server.size()));
  }).expect({"sendto fd.l4proto=tcp fd.sip=127.0.0.2 fd.sport=8080"});
}

void exchange_on_a_stream() {
  const int server = serve({"127.0.0.1", 8080});
  must(send(connect_to({"127.0.0.1", 8080}), "hello", 5, 0));
  std::array<char, 8> buffer{};
  must(recv(must(accept(server, nullptr, nullptr)), buffer.data(), buffer.size(), 0));
}

TEST_F(Network, StreamDataIsRecordedOnlyOnRequest) {
  EXPECT_EQ(watch(exchange_on_a_stream).count("* evt.buffer=hello"), 0);
  const auto source = start_source({.stream_data = true});
  watch(exchange_on_a_stream, {.source = source.get()})
      .expect({"sendto evt.buffer=hello fd.sport=8080", "recvfrom evt.buffer=hello fd.sport=8080"});
}

TEST_F(Network, ASocketPutOnTheStandardStreamsIsSeen) {
  watch([] {
    serve({"127.0.0.1", 4444});
    in_child([] {
      const int fd = connect_to({"127.0.0.1", 4444});
      must(dup2(fd, STDIN_FILENO));
      must(dup3(fd, STDOUT_FILENO, 0));
      close(STDERR_FILENO);
      must(dup(fd));
      close(STDIN_FILENO);
      must(fcntl(fd, F_DUPFD, 0));
    });
  })
      .expect({"dup2 evt.rawres=0 fd.type=ipv4 fd.sport=4444", "dup3 evt.rawres=1 fd.sport=4444",
               "dup evt.rawres=2 fd.sport=4444",
               "fcntl evt.rawres=0 evt.arg.cmd=F_DUPFD fd.sport=4444"});
}

}  // namespace
}  // namespace saker::testing

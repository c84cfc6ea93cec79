#pragma once

#include <sys/socket.h>

#include "sys/unix_sockets.h"
#include "tests/support/temp_directory.h"
#include "tests/unit/gvisor/harness/recorder.h"
#include "tests/unit/gvisor/packets.h"

namespace saker::testing {

// It notes its arguments, waits while the file `hang` names one of them, and fails when `fail`
// does.
inline constexpr const char* kRunsc = R"sh(#!/bin/sh
cd "${0%/*}" || exit
echo "$@" >> calls
for word; do
  while [ -e hang ] && [ "$word" = "$(cat hang)" ]; do sleep 0.05; done
  if [ -e fail ] && [ "$word" = "$(cat fail)" ]; then echo broken >&2; exit 1; fi
done
)sh";

// The test plays both runsc's part in a connection, and the Sentry's.
struct PlayedRunsc {
  PlayedRunsc() { std::filesystem::permissions(runsc, std::filesystem::perms{0700}); }

  UniqueFd dial() const {
    UniqueFd connection(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0));
    const sockaddr_un address = unix_address(work / "socket").value();
    EXPECT_EQ(
        connect(connection.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address), 0);
    return connection;
  }

  static void send(const UniqueFd& connection, std::string_view packet) {
    EXPECT_EQ(::send(connection.get(), packet.data(), packet.size(), MSG_NOSIGNAL), packet.size());
  }

  static std::string reply(const UniqueFd& connection) {
    std::string packet(100, '\0');
    packet.resize(std::max<ssize_t>(recv(connection.get(), packet.data(), packet.size(), 0), 0));
    return packet;
  }

  void list(const std::string& id, const std::string& sandbox) const {
    work.write(
        fmt::format("root/{}_sandbox:{}.state", id, sandbox),
        fmt::format(
            R"({{"status": "running", "bundleDir": "/bundle", "createdAt": "today", "goferPid": {}}})",
            gofer_pid));
  }

  UniqueFd create(const std::string& id) const {
    const std::string lock = work.write(fmt::format("root/{0}_sandbox:{0}.lock", id), "");
    const UniqueFd held(open(lock.c_str(), O_RDONLY | O_CLOEXEC));
    UniqueFd connection = dial();
    send(connection, gvisor::kHandshake);
    EXPECT_EQ(reply(connection), gvisor::kHandshake);
    list(id, id);
    return connection;
  }

  UniqueFd start(const std::string& id) {
    UniqueFd connection = create(id);
    send(connection, Sender{id}.start());
    EXPECT_TRUE(record.awaits({"[" + id + "] execve"}));
    return connection;
  }

  pid_t gofer_pid = 0;
  TempDirectory work;
  std::string runsc = work.write("runsc", kRunsc);
  ServedSource served{{.socket = work / "socket", .runsc = runsc, .roots = {}}};
  Recorder& record = served.record;
};

}  // namespace saker::testing

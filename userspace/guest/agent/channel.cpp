#include "guest/agent/channel.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/un.h>
// It needs <sys/socket.h> before it.
#include <linux/vm_sockets.h>

#include <charconv>

#include "event/arena_text.h"
#include "sys/directory_entries.h"
#include "sys/files.h"

namespace saker::guest {
namespace {

using Kind = ChannelAddress::Kind;

// The links in /dev/virtio-ports are udev's, which a small guest lacks.
std::string find_serial_port(const std::string& name) {
  constexpr const char* kPorts = "/sys/class/virtio-ports";
  constexpr size_t kMaxPortNameBytes = 4096;
  if (name.starts_with('/')) return name;
  const UniqueFd ports(open(kPorts, O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  for (const std::string& port : entry_names(ports.get())) {
    if (read_file(fmt::format("{}/{}/name", kPorts, port), kMaxPortNameBytes) == name + '\n') {
      return "/dev/" + port;
    }
  }
  return {};
}

Result<HostChannel> open_serial(const std::string& device) {
  UniqueFd port(open(device.c_str(), O_RDWR | O_NONBLOCK | O_NOCTTY | O_CLOEXEC));
  if (port) return HostChannel{std::move(port), true};
  const int code = errno;
  return fail_system(code, "cannot open " + device, code == EBUSY ? "stop what holds it" : "");
}

Result<HostChannel> connect_to(int family, int flags, const auto& address,
                               const std::string& name) {
  UniqueFd stream(socket(family, SOCK_STREAM | SOCK_CLOEXEC | flags, 0));
  if (stream &&
      connect(stream.get(), reinterpret_cast<const sockaddr*>(&address), sizeof(address)) == 0 &&
      fcntl(stream.get(), F_SETFL, O_NONBLOCK) == 0) {
    return HostChannel{std::move(stream)};
  }
  const int code = errno;
  return fail_system(code, "cannot reach the host at " + name,
                     "check the daemon's `guests.channels` and the VM's devices");
}

}  // namespace

Result<ChannelAddress> ChannelAddress::parse(std::string_view text) {
  std::string_view rest = text;
  const std::string_view kind = take_until(rest, ':');
  ChannelAddress address;
  if (text == "auto") return address;
  if (kind == "vsock") {
    address.kind = Kind::kVsock;
    const auto [end, error] = std::from_chars(rest.begin(), rest.end(), address.port);
    if (rest.empty() || (error == std::errc() && end == rest.end())) return address;
  }
  if (!rest.empty()) address.name = rest;
  if (kind == "serial") {
    address.kind = Kind::kSerial;
    return address;
  }
  if (kind == "unix" && !rest.empty() && rest.size() < sizeof(sockaddr_un::sun_path)) {
    address.kind = Kind::kUnix;
    return address;
  }
  return fail("give auto, vsock[:PORT], serial[:NAME] or unix:PATH, of at most 107 bytes");
}

Result<HostChannel> open_channel(const ChannelAddress& address) {
  if (address.kind == Kind::kUnix) {
    sockaddr_un path{.sun_family = AF_UNIX};
    address.name.copy(path.sun_path, sizeof(path.sun_path) - 1);
    return connect_to(AF_UNIX, SOCK_NONBLOCK, path, address.name);
  }
  if (const std::string device = channel_file(address); !device.empty()) return open_serial(device);
  if (address.kind == Kind::kSerial) {
    return fail("no virtio-serial port is named {}; add one to the VM", address.name);
  }
  const sockaddr_vm host{
      .svm_family = AF_VSOCK, .svm_port = address.port, .svm_cid = VMADDR_CID_HOST};
  return connect_to(AF_VSOCK, 0, host, fmt::format("vsock port {}", address.port));
}

std::string channel_file(const ChannelAddress& address) {
  if (address.kind == Kind::kVsock) return {};
  return address.kind == Kind::kUnix ? address.name : find_serial_port(address.name);
}

}  // namespace saker::guest

#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "sources/guest/protocol/messages.h"
#include "sys/handles.h"
#include "sys/result.h"

namespace saker::guest {

struct ChannelAddress {
  enum class Kind : uint8_t { kAuto, kVsock, kSerial, kUnix };

  // "auto", "vsock[:PORT]", "serial[:NAME]", "serial:/DEVICE" or "unix:PATH".
  static Result<ChannelAddress> parse(std::string_view text);

  Kind kind = Kind::kAuto;
  uint32_t port = kDefaultPort;
  std::string name{kSerialPortName};  // or a path
};

// A byte stream to the host, which never waits.
struct HostChannel {
  UniqueFd fd;
  // It stays open while the host is away, since only one process at a time can have it.
  bool is_serial = false;
};

// May wait for the two seconds that the kernel gives a vsock connection.
Result<HostChannel> open_channel(const ChannelAddress& address);

// The file through which the host is reached, or nothing.
std::string channel_file(const ChannelAddress& address);

}  // namespace saker::guest

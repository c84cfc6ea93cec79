#include "event/ip_address.h"

#include <arpa/inet.h>

#include <charconv>

namespace saker {

std::optional<IpAddress> IpAddress::parse(std::string_view text) {
  TextBuffer terminated{};
  if (text.size() >= terminated.size() || text.find('\0') != std::string_view::npos) return {};
  text.copy(terminated.data(), text.size());
  std::array<uint8_t, 4> v4{};
  if (inet_pton(AF_INET, terminated.data(), v4.data()) == 1) return from_v4(v4);
  IpAddress address;
  if (inet_pton(AF_INET6, terminated.data(), address.bytes.data()) == 1) return address;
  return {};
}

std::string_view IpAddress::format(TextBuffer& buffer) const {
  const auto size = static_cast<socklen_t>(buffer.size());
  return is_v4() ? inet_ntop(AF_INET, &bytes[12], buffer.data(), size)
                 : inet_ntop(AF_INET6, bytes.data(), buffer.data(), size);
}

std::string IpAddress::to_string() const {
  TextBuffer buffer;
  return std::string(format(buffer));
}

std::optional<IpNetwork> IpNetwork::parse(std::string_view text) {
  const size_t slash = text.find('/');
  const std::optional<IpAddress> address = IpAddress::parse(text.substr(0, slash));
  if (!address) return {};
  if (slash == std::string_view::npos) return IpNetwork{*address};
  const char* const end = text.data() + text.size();
  unsigned bits = 0;
  const auto [stop, error] = std::from_chars(text.data() + slash + 1, end, bits);
  const unsigned width = text.find(':') == std::string_view::npos ? 32 : 128;
  if (error != std::errc() || stop != end || bits > width) return {};
  return IpNetwork{*address, bits + 128 - width};
}

bool IpNetwork::contains(const IpAddress& candidate) const {
  if (candidate.is_v4() != address.is_v4()) return false;
  const unsigned whole = prefix_bits / 8;
  const unsigned rest = prefix_bits % 8;
  return std::equal(address.bytes.begin(), address.bytes.begin() + whole,
                    candidate.bytes.begin()) &&
         (rest == 0 || (address.bytes[whole] ^ candidate.bytes[whole]) >> (8 - rest) == 0);
}

}  // namespace saker

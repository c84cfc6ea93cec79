#pragma once

#include <algorithm>
#include <array>
#include <compare>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace saker {

// An IPv4 or IPv6 address. IPv4 is held in its IPv4-mapped form, so a peer reached over a
// dual-stack socket equals, matches and prints as the same peer reached over IPv4.
struct IpAddress {
  std::array<uint8_t, 16> bytes{};

  static IpAddress from_v4(std::span<const uint8_t, 4> v4) {
    IpAddress address;
    address.bytes[10] = address.bytes[11] = 0xFF;
    std::copy(v4.begin(), v4.end(), address.bytes.begin() + 12);
    return address;
  }
  static IpAddress from_v6(std::span<const uint8_t, 16> v6) {
    IpAddress address;
    std::copy(v6.begin(), v6.end(), address.bytes.begin());
    return address;
  }
  static std::optional<IpAddress> parse(std::string_view text);

  bool is_v4() const {
    constexpr std::array<uint8_t, 12> kPrefix = {0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xFF, 0xFF};
    return std::equal(kPrefix.begin(), kPrefix.end(), bytes.begin());
  }

  using TextBuffer = std::array<char, 46>;
  std::string_view format(TextBuffer& buffer) const;
  std::string to_string() const;

  bool operator==(const IpAddress&) const = default;
  auto operator<=>(const IpAddress&) const = default;

  template <typename Hash>
  friend Hash AbslHashValue(Hash hash, const IpAddress& address) {  // NOLINT: Abseil's name
    return Hash::combine(std::move(hash), address.bytes);
  }
};

// A CIDR range. An IPv4 range holds only IPv4 addresses, and an IPv6 range only IPv6 ones.
struct IpNetwork {
  IpAddress address;
  unsigned prefix_bits = 128;  // of the 128-bit form

  // Takes ADDRESS/BITS, or an address alone.
  static std::optional<IpNetwork> parse(std::string_view text);
  bool contains(const IpAddress& candidate) const;
};

}  // namespace saker

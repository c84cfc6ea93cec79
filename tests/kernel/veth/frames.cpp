#include "tests/kernel/veth/frames.h"

#include <bpf/bpf.h>

#include <map>
#include <stdexcept>

#include "event/ip_address.h"

namespace saker::testing {
namespace {

using namespace std::string_literals;

std::string two_bytes(size_t value) {
  return {static_cast<char>(value >> 8), static_cast<char>(value)};
}

std::string address_bytes(const std::string& text) {
  const auto bytes = IpAddress::parse(text).value().bytes;
  return {bytes.end() - (text.find(':') == std::string::npos ? 4 : 16), bytes.end()};
}

std::string transport_of(const Frame& frame) {
  const std::string ports = two_bytes(frame.from_port) + two_bytes(frame.to_port);
  const auto flags = static_cast<char>(frame.flags);
  if (frame.protocol == IPPROTO_TCP) {
    return ports + std::string(8, '\1') + '\x50' + flags + std::string(6, '\0') + frame.data;
  }
  if (frame.protocol != IPPROTO_UDP) return flags + std::string(23, '\0') + frame.data;
  return ports + two_bytes(8 + frame.data.size()) + two_bytes(0) + frame.data;
}

std::string ipv4_packet(const Frame& frame, const std::string& payload) {
  const size_t size = 20 + frame.ipv4_options.size();
  std::string header = two_bytes((0x40 + size / 4) << 8) + two_bytes(size + payload.size()) +
                       two_bytes(1) + two_bytes(frame.ipv4_fragment) +
                       two_bytes(frame.hop_limit << 8 | frame.protocol) + two_bytes(0) +
                       address_bytes(frame.from) + address_bytes(frame.to) + frame.ipv4_options;
  size_t sum = 0;
  for (size_t i = 0; i < size; ++i) sum += static_cast<uint8_t>(header[i]) << (i % 2 == 0 ? 8 : 0);
  return header.replace(10, 2, two_bytes(~(sum % 0xFFFF))) + payload;
}

std::string ipv6_packet(const Frame& frame, std::string payload) {
  int next = frame.protocol;
  if (frame.ipv6_header >= 0) {
    payload.insert(0, static_cast<char>(next) + std::string(7, '\0'));
    next = frame.ipv6_header;
  }
  return "\x60\0\0\0"s + two_bytes(payload.size()) + two_bytes(next << 8 | frame.hop_limit) +
         address_bytes(frame.from) + address_bytes(frame.to) + payload;
}

}  // namespace

std::string Frame::bytes() const {
  std::string head = std::string(6, '\xFF') + "\x02\0\0\0\0\x01"s;
  if (has_vlan_tag) head += two_bytes(0x8100) + two_bytes(0);  // of no VLAN, so hosts accept it
  if (address_bytes(to).size() == 4) {
    return head + two_bytes(0x0800) + ipv4_packet(*this, transport_of(*this));
  }
  return head + two_bytes(0x86DD) + ipv6_packet(*this, transport_of(*this));
}

Frame Frame::answer(uint8_t answer_flags) const {
  return {to, to_port, from, from_port, protocol, answer_flags};
}

std::string verdict_of(int filter_fd, const std::string& bytes) {
  bpf_test_run_opts run{.sz = sizeof(run),
                        .data_in = bytes.data(),
                        .data_size_in = static_cast<uint32_t>(bytes.size())};
  if (bpf_prog_test_run_opts(filter_fd, &run) != 0)
    throw std::runtime_error("cannot run the filter");
  const std::map<int, std::string> names = {{-1, "passed"}, {2, "dropped"}, {7, "reset"}};
  return names.at(static_cast<int>(run.retval));
}

}  // namespace saker::testing

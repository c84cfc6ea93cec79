#include "event/call_values.h"

#include <netinet/in.h>
#include <sys/wait.h>

#include <algorithm>
#include <bit>
#include <cerrno>
#include <cstring>

#include "event/constant_names.h"
#include "event/file_call.h"

namespace saker {

ArgumentCutter::Width ArgumentCutter::width_of(ParamKind kind) {
  using enum ParamKind;
  // Pointers say nothing, and would spoil the trail's compression.
  if (kind < kSubjectFd) return Width::kDropped;
  if (kind == kLong || kind == kHex || kind == kResolveFlags) return Width::kWhole;
  const bool is_signed = kind == kSubjectFd || kind == kFd || kind == kDirFd || kind == kInt ||
                         kind == kPid || kind == kSignal;
  return is_signed ? Width::kSigned32 : Width::kUnsigned32;
}

ArgumentCutter::ArgumentCutter() {
  for (size_t number = 0; number < widths_.size(); ++number) {
    const std::span<const Param> params = describe(static_cast<EventType>(number)).params;
    if (params.empty()) widths_[number].fill(Width::kWhole);
    for (const Param& param : params) {
      if (param.reg < widths_[number].size()) widths_[number][param.reg] = width_of(param.kind);
    }
  }
  widths_[index_of(EventType::kClone3)][0] = Width::kWhole;
}

Arguments ArgumentCutter::cut(EventType call, std::span<const uint64_t, 6> registers) const {
  Arguments arguments{};
  const auto& widths = widths_[index_of(call)];
#pragma GCC unroll 6
  for (size_t reg = 0; reg < widths.size(); ++reg) {
    if (widths[reg] == Width::kDropped) continue;
    const uint64_t raw = registers[reg];
    if (widths[reg] == Width::kSigned32) arguments[reg] = static_cast<int32_t>(raw);
    if (widths[reg] == Width::kUnsigned32) arguments[reg] = static_cast<uint32_t>(raw);
    if (widths[reg] == Width::kWhole) arguments[reg] = static_cast<int64_t>(raw);
  }
#ifdef __aarch64__
  if (const Param* flags = find_param(call, ParamKind::kOpenFlags)) {
    arguments[flags->reg] = open_flags_from_arm64(arguments[flags->reg]);
  }
#endif
  return arguments;
}

int64_t visible_result(int64_t result) {
  constexpr int64_t kFirstRestartCode = 512;
  constexpr int64_t kLastRestartCode = 516;
  return result <= -kFirstRestartCode && result >= -kLastRestartCode ? -EINTR : result;
}

Arguments exit_arguments(int wait_status) {
  return {wait_status, WIFEXITED(wait_status) ? WEXITSTATUS(wait_status) : 0,
          WIFSIGNALED(wait_status) ? WTERMSIG(wait_status) : 0, WCOREDUMP(wait_status) != 0};
}

uint16_t address_family(std::string_view address) {
  sa_family_t family = AF_UNSPEC;
  if (address.size() >= sizeof(family)) std::memcpy(&family, address.data(), sizeof(family));
  return family;
}

std::string_view unix_name(std::string_view address, Arena& arena) {
  if (address.size() <= sizeof(sa_family_t)) return {};
  address.remove_prefix(sizeof(sa_family_t));
  if (address.front() != '\0') return address.substr(0, address.find('\0'));
  const std::span<char> name = arena.allocate<char>(address.size());
  std::ranges::replace_copy(address, name.begin(), '\0', '@');
  return {name.data(), name.size()};
}

std::optional<Endpoint> ip_endpoint(std::string_view address) {
  if (address.empty()) return {};
  sockaddr_in6 v6{};
  sockaddr_in v4{};
  std::memcpy(&v6, address.data(), std::min(address.size(), sizeof(v6)));
  std::memcpy(&v4, address.data(), std::min(address.size(), sizeof(v4)));
  if (v4.sin_family == AF_INET && address.size() >= offsetof(sockaddr_in, sin_zero)) {
    return Endpoint{IpAddress::from_v4(std::bit_cast<std::array<uint8_t, 4>>(v4.sin_addr)),
                    ntohs(v4.sin_port)};
  }
  if (v6.sin6_family == AF_INET6 && address.size() >= offsetof(sockaddr_in6, sin6_scope_id)) {
    return Endpoint{std::bit_cast<IpAddress>(v6.sin6_addr), ntohs(v6.sin6_port)};
  }
  return {};
}

}  // namespace saker

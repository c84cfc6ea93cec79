#pragma once

#include <memory>

#include "bpf/network/settings.h"
#include "enforce/network/domain_gate.h"
#include "sys/result.h"

namespace saker {

// Answers a session's DNS questions on loopback, on a thread of its own, until it is destroyed. It
// asks the resolvers that the host had when it started.
class DnsProxy {
 public:
  static constexpr size_t kMaxLookups = 256;     // further questions get SERVFAIL
  static constexpr size_t kMaxConnections = 32;  // further ones are closed

  // `gate` must outlive it. `filter_fd` is the BPF program that decides who may reach it.
  static Result<std::unique_ptr<DnsProxy>> start(const DomainGate& gate, int filter_fd);
  DnsProxy(const DnsProxy&) = delete;
  DnsProxy& operator=(const DnsProxy&) = delete;
  ~DnsProxy();

  const proxy_ports& ports() const;

 private:
  struct State;
  explicit DnsProxy(const DomainGate& gate);

  std::unique_ptr<State> state_;
};

}  // namespace saker

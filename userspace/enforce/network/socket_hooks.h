#pragma once

#include <chrono>
#include <memory>

#include "bpf/network/settings.h"
#include "policy/policy.h"
#include "sys/cgroup.h"

struct network;  // NOLINT(readability-identifier-naming): bpftool names it

namespace saker {

// The programs in bpf/network/, loaded with one policy's ranges.
class SocketHooks {
 public:
  static Result<std::unique_ptr<SocketHooks>> load(const Policy& policy);
  SocketHooks(const SocketHooks&) = delete;
  SocketHooks& operator=(const SocketHooks&) = delete;
  ~SocketHooks();

  bool redirects_dns() const;
  // A socket filter that admits only what these hooks have redirected.
  int proxy_filter_fd() const;
  void set_proxy_ports(const proxy_ports& ports);

  // They stay until the cgroup is removed, whatever becomes of this process.
  Result<> attach(const Cgroup& cgroup) const;

  // Opens the address on the ports of one of the policy's domain clauses, or keeps it open for
  // longer. Beyond MAX_GRANTS, those least recently used close. One thread may call it.
  Result<> grant(const IpAddress& address, const NetworkClause& clause,
                 std::chrono::seconds lifetime) const;

 private:
  explicit SocketHooks(network* skeleton) : skeleton_(skeleton) {}

  network* skeleton_;
};

}  // namespace saker

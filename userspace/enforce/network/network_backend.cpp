#include "enforce/network/network_backend.h"

#include "enforce/network/dns_proxy.h"
#include "enforce/network/domain_gate.h"
#include "enforce/network/socket_hooks.h"

namespace saker {
namespace {

constexpr const char* kHooks = "cgroup socket hooks";
constexpr const char* kHooksAndProxy = "cgroup socket hooks, DNS proxy";

void cover(PolicyKey key, const AllowList<NetworkClause>& list, std::vector<Coverage>& rows) {
  if (!list) return;
  rows.push_back({.key = key, .mechanism = kHooks, .strength = Strength::kPrevent});
  for (const NetworkClause& clause : *list) {
    if (clause.kind == NetworkClause::Kind::kUnix) continue;
    rows.push_back(
        {.key = key,
         .entry = clause.entry,
         .mechanism = clause.kind == NetworkClause::Kind::kDomain ? kHooksAndProxy : kHooks,
         .strength = Strength::kPrevent});
  }
}

class NetworkBackend final : public Backend {
 public:
  explicit NetworkBackend(const Policy& policy) : policy_(policy) {}

  std::vector<Coverage> coverage() const override {
    std::vector<Coverage> rows;
    cover(PolicyKey::kNetworkAllow, policy_.network_allow, rows);
    cover(PolicyKey::kNetworkListen, policy_.network_listen, rows);
    return rows;
  }

  Result<> bind(const Cgroup& cgroup) override {
    SAKER_LET(hooks, SocketHooks::load(policy_));
    hooks_ = std::move(hooks);
    if (hooks_->redirects_dns()) {
      gate_ = std::make_unique<DomainGate>(policy_, *hooks_);
      SAKER_LET(proxy, DnsProxy::start(*gate_, hooks_->proxy_filter_fd()));
      proxy_ = std::move(proxy);
      hooks_->set_proxy_ports(proxy_->ports());
    }
    return hooks_->attach(cgroup);
  }

  // The hooks go with the cgroup.
  Result<> release() override {
    proxy_.reset();
    return {};
  }

 private:
  const Policy& policy_;
  std::unique_ptr<SocketHooks> hooks_;
  std::unique_ptr<DomainGate> gate_;
  std::unique_ptr<DnsProxy> proxy_;
};

}  // namespace

Result<std::unique_ptr<Backend>> make_network_backend(const Confinement& confinement) {
  const Policy& policy = confinement.policy;
  if (!policy.network_allow && !policy.network_listen) return nullptr;
  return std::make_unique<NetworkBackend>(policy);
}

}  // namespace saker

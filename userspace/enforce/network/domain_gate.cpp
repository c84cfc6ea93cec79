#include "enforce/network/domain_gate.h"

#include "enforce/network/socket_hooks.h"
#include "policy/endpoint_index.h"

namespace saker {

DomainGate::DomainGate(const Policy& policy, const SocketHooks& hooks)
    : evaluator_(policy), hooks_(hooks) {
  for (const NetworkClause& clause : policy.network_allow.value()) {
    if (clause.kind == NetworkClause::Kind::kDomain) clauses_.emplace(clause.domain, &clause);
  }
}

Result<> DomainGate::open(const DnsMessage& answer) const {
  const std::string& name = answer.name;
  SAKER_TRY(open_for(name, answer));
  for (size_t dot = 0; (dot = name.find('.', dot + 1)) != std::string::npos;) {
    SAKER_TRY(open_for("*" + name.substr(dot), answer));
  }
  return {};
}

Result<> DomainGate::open_for(std::string_view domain, const DnsMessage& answer) const {
  const auto lifetime = std::min(std::chrono::seconds(answer.ttl_seconds), kMaxLifetime) + kGrace;
  for (auto [next, end] = clauses_.equal_range(domain); next != end; ++next) {
    for (const IpAddress& address : answer.addresses) {
      if (is_public(address)) SAKER_TRY(hooks_.grant(address, *next->second, lifetime));
    }
  }
  return {};
}

}  // namespace saker

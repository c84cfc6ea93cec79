#include "policy/network_intersection.h"

#include <algorithm>

#include "event/ports.h"

namespace saker {
namespace {

using Clauses = std::vector<NetworkClause>;
using Kind = NetworkClause::Kind;

bool is_domain(const NetworkClause& clause) { return clause.kind == Kind::kDomain; }

// The default, which a domain clause has as it is read.
bool is_blank(const IpNetwork& range) {
  return range.address == IpAddress() && range.prefix_bits == IpNetwork().prefix_bits;
}

bool covers(std::string_view wider, std::string_view name) {
  return wider == name || (wider.starts_with('*') && name.ends_with(wider.substr(1)));
}

// Each of these narrows `clause` to what `other` has too, and says whether anything is left.
bool narrow_ports(NetworkClause& clause, const NetworkClause& other) {
  clause.first_port = std::max(clause.first_port, other.first_port);
  clause.last_port = std::min(clause.last_port, other.last_port);
  return clause.first_port <= clause.last_port;
}

bool narrow_domain(NetworkClause& clause, const NetworkClause& other) {
  if (covers(clause.domain, other.domain)) clause.domain = other.domain;
  return covers(other.domain, clause.domain);
}

bool narrow_range(NetworkClause& clause, const NetworkClause& other) {
  if (is_domain(other) && is_blank(other.range)) return true;
  const IpNetwork own = clause.range;
  if (is_domain(clause) && is_blank(own)) {
    clause.range = other.range;
    return !is_blank(other.range);
  }
  if (own.prefix_bits >= other.range.prefix_bits) return other.range.contains(own.address);
  clause.range = other.range;
  return own.contains(other.range.address);
}

bool may_look_up(const Clauses& list) {
  return std::ranges::any_of(list, [](const NetworkClause& clause) {
    return is_domain(clause) || (clause.kind == Kind::kRange && clause.first_port <= kDnsPort &&
                                 kDnsPort <= clause.last_port);
  });
}

// What the other list allows of a domain by its ranges. If it has domains, they bound the names.
void add_by_ranges(const NetworkClause& domain, const Clauses& others, Clauses& common) {
  Clauses names;
  if (std::ranges::none_of(others, is_domain)) names.push_back(domain);
  for (const NetworkClause& other : others) {
    if (is_domain(other) && !narrow_domain(names.emplace_back(domain), other)) names.pop_back();
  }
  for (const NetworkClause& name : names) {
    for (const NetworkClause& other : others) {
      if (other.kind != Kind::kRange) continue;
      NetworkClause& both = common.emplace_back(name);
      if (!narrow_ports(both, other) || !narrow_range(both, other)) common.pop_back();
    }
  }
}

void add_alike(const NetworkClause& clause, const Clauses& others, Clauses& common) {
  for (const NetworkClause& other : others) {
    if (other.kind != clause.kind) continue;
    NetworkClause& both = common.emplace_back(NetworkClause{
        {}, clause.kind, clause.domain, clause.range, clause.first_port, clause.last_port, {}});
    if (!narrow_ports(both, other) || !narrow_range(both, other) || !narrow_domain(both, other)) {
      common.pop_back();
    }
  }
}

Clauses common_to(const Clauses& left, const Clauses& right) {
  Clauses common;
  for (const NetworkClause& clause : left) {
    if (clause.kind != Kind::kUnix) add_alike(clause, right, common);
  }
  if (!may_look_up(left) || !may_look_up(right)) return common;
  bool had_domains = false;
  for (const auto& [one, other] : {std::pair(&left, &right), std::pair(&right, &left)}) {
    for (const NetworkClause& clause : *one) {
      if (is_domain(clause)) add_by_ranges(clause, *other, common);
      had_domains = had_domains || is_domain(clause);
    }
  }
  // Lookups must still be filtered, so it keeps a name that no resolver knows (RFC 6761).
  if (had_domains && std::ranges::none_of(common, is_domain)) {
    common.push_back({{}, Kind::kDomain, "invalid", {}, 0, 0, {}});
  }
  return common;
}

void narrow(AllowList<NetworkClause>& list, const AllowList<NetworkClause>& other) {
  if (other) list = list ? common_to(*list, *other) : *other;
}

}  // namespace

Policy network_intersection(std::span<const Policy* const> policies) {
  Policy common;
  for (const Policy* policy : policies) {
    narrow(common.network_allow, policy->network_allow);
    narrow(common.network_listen, policy->network_listen);
  }
  return common;
}

bool may_open(const NetworkClause& domain, const IpAddress& address) {
  return is_blank(domain.range) || domain.range.contains(address);
}

}  // namespace saker

#include <algorithm>
#include <set>

#include "enforce/veth/veth_fence.h"
#include "event/ports.h"
#include "policy/endpoint_index.h"

namespace saker {
namespace {

constexpr unsigned kByteBits = 8;

std::vector<IpNetwork> all_addresses() {
  return {IpNetwork::parse("0.0.0.0/0").value(), IpNetwork::parse("::/0").value()};
}

// Halves each range until it holds no local address, or only such.
std::vector<IpNetwork> public_ranges() {
  std::vector<IpNetwork> found;
  for (std::vector<IpNetwork> pending = all_addresses(); !pending.empty();) {
    IpNetwork range = pending.back();
    pending.pop_back();
    const auto is_part = [&range](const IpNetwork& local) {
      return local.prefix_bits > range.prefix_bits && range.contains(local.address);
    };
    if (std::ranges::none_of(local_ranges(), is_part)) {
      if (is_public(range.address)) found.push_back(range);
      continue;
    }
    const unsigned bit = range.prefix_bits++;
    pending.push_back(range);
    range.address.bytes[bit / kByteBits] |= 0x80U >> bit % kByteBits;
    pending.push_back(range);
  }
  return found;
}

void add_as_ranges(NetworkClause clause, const std::vector<IpNetwork>& ranges,
                   std::vector<NetworkClause>& list) {
  clause.kind = NetworkClause::Kind::kRange;
  clause.domain.clear();
  for (const IpNetwork& range : ranges) list.emplace_back(clause).range = range;
}

}  // namespace

Policy with_domains_as_ranges(Policy policy) {
  if (!policy.network_allow) return policy;
  static const std::vector<IpNetwork> kPublic = public_ranges();
  std::vector<NetworkClause> list;
  std::set<std::pair<uint16_t, uint16_t>> opened_ports;
  for (NetworkClause& clause : *policy.network_allow) {
    if (clause.kind != NetworkClause::Kind::kDomain) {
      list.push_back(std::move(clause));
    } else if (opened_ports.emplace(clause.first_port, clause.last_port).second) {
      add_as_ranges(clause, kPublic, list);
      clause.first_port = clause.last_port = kDnsPort;
      if (opened_ports.size() == 1) add_as_ranges(clause, all_addresses(), list);
    }
  }
  policy.network_allow = std::move(list);
  return policy;
}

}  // namespace saker

#include <algorithm>

#include "baseline/facts/domains.h"
#include "baseline/generate/path_tree.h"
#include "event/loopback.h"
#include "event/ports.h"
#include "policy/load/entries.h"

namespace saker::baseline::generate {
namespace {

using Text = std::string_view;

constexpr uint16_t kHttpPort = 80;
constexpr uint16_t kHttpsPort = 443;
constexpr const char* kEphemeralPorts = ":32768-65535";

class NetworkList {
 public:
  NetworkList(const Evidence& evidence, PolicyKey key, Entries& granted, Draft& draft)
      : evidence_(evidence), key_(key), granted_(granted), draft_(draft) {}

  bool add(Entry entry, bool is_risky) {
    const Clause clause{.key = key_, .entry = entry.text};
    if (!policy_load::parse_network(clause, {{"WORKSPACE", "/w"}, {"HOME", "/h"}})) {
      withhold(std::move(entry), kUnwritable);
    } else if (is_risky && !evidence_.is_shared(entry.tally)) {
      withhold(std::move(entry), kTooRare);
    } else {
      granted_.push_back(std::move(entry));
      return true;
    }
    return false;
  }

  void withhold(Entry entry, const char* why) {
    entry.remark = why;
    draft_.withheld.push_back({name_of(key_), std::move(entry)});
  }

  // Returns the hosts that got an entry.
  std::set<Text> add_endpoints(Use use) {
    std::map<Text, std::map<uint16_t, const Tally*>> hosts;
    for (const auto& [need, tally] : evidence_.of(use)) hosts[need.text][need.port] = &tally;
    for (const auto& [need, tally] : evidence_.of(use)) {
      if (evidence_.is_shared(tally)) usual_domains_.insert(domain_of(need.text));
    }
    std::set<Text> granted;
    for (const auto& [host, ports] : hosts) {
      const size_t before = granted_.size();
      add_host(std::string(host), ports);
      if (granted_.size() > before) granted.insert(host);
    }
    return granted;
  }

 private:
  // A web server whose owner the sessions deal with anyway, as a mirror beside the git host.
  bool is_rare_neighbour(Text host, uint16_t port, const Tally& tally) const {
    return (port == kHttpPort || port == kHttpsPort) && domain_of(host) != host &&
           usual_domains_.contains(domain_of(host)) && !evidence_.is_shared(tally) &&
           evidence_.is_nearly_shared(tally);
  }

  void add_host(const std::string& host, const std::map<uint16_t, const Tally*>& ports) {
    const bool listens = key_ == PolicyKey::kNetworkListen;
    const bool is_risky = !listens || !is_loopback_host(host);
    Tally all;
    Tally high;
    Tally low_bringers;
    Tally high_bringers;
    for (const auto& [port, tally] : ports) {
      const bool is_high = port >= kFirstEphemeralPort;
      all.add(*tally);
      if (is_high) high.add(*tally);
      if (tally->sessions.size() == 1) (is_high ? high_bringers : low_bringers).add(*tally);
    }
    if (!is_risky && evidence_.varies(low_bringers)) {
      add({host + ":*", all, "ports vary"}, is_risky);
      return;
    }
    // A bind does not show whether the kernel chose its port; one that nobody shares suggests so.
    const bool has_range = listens ? !high_bringers.sessions.empty() &&
                                         (!is_risky || evidence_.is_shared(high_bringers))
                                   : evidence_.varies(high_bringers);
    for (const auto& [port, tally] : ports) {
      if (has_range && port >= kFirstEphemeralPort) break;
      Entry entry{fmt::format("{}:{}", host, port), *tally,
                  port == 0 ? "without a port, as by ping" : ""};
      const bool is_neighbour = is_rare_neighbour(host, port, *tally);
      if (is_neighbour) entry.remark = "rare, but in a usual domain: check it";
      add(std::move(entry), is_risky && !is_neighbour);
    }
    if (has_range) add({host + kEphemeralPorts, high, "ports vary"}, is_risky);
  }

  const Evidence& evidence_;
  PolicyKey key_;
  Entries& granted_;
  Draft& draft_;
  std::set<Text> usual_domains_;
};

}  // namespace

void draft_network(const Evidence& evidence, const Layout& layout, Draft& draft) {
  NetworkList peers(evidence, PolicyKey::kNetworkAllow, draft.peers, draft);
  std::set<Text> tried;
  for (const auto& [need, tally] : evidence.of(Use::kPeer)) tried.insert(need.text);
  const std::set<Text> granted = peers.add_endpoints(Use::kPeer);
  for (const auto& [need, tally] : evidence.of(Use::kLookup)) {
    if (granted.contains(need.text) || (tried.contains(need.text) && !evidence.is_shared(tally)))
      continue;
    peers.add({need.text + ":0", tally, "only looked up"}, true);
  }
  Tally failers;
  for (const auto& [need, tally] : evidence.of(Use::kFailedLookup)) {
    if (evidence.tally_of(Use::kLookup, need.text).sessions.empty()) failers.add(tally);
  }
  if (!failers.sessions.empty())
    draft.withheld.push_back({"", {"lookups that failed", failers, ""}});
  for (const auto& [need, tally] : evidence.of(Use::kSocket)) {
    Entry entry{"unix:" + need.text, tally, ""};
    // An abstract name may hold a NUL, and an entry for a directory covers all in it.
    const bool is_abstract = need.text.starts_with('@');
    if (!can_be_written(need.text) || need.text.find(kAnyText) != Text::npos ||
        (!is_abstract && ((layout.is_wall(need.text) && !layout.is_secret(need.text)) ||
                          leads_to_wall(layout, evidence, need.text)))) {
      std::ranges::replace(entry.text, kAnyText, '@');
      peers.withhold(std::move(entry), kUnwritable);
    } else {
      peers.add(std::move(entry), true);
    }
  }
  NetworkList(evidence, PolicyKey::kNetworkListen, draft.listeners, draft)
      .add_endpoints(Use::kListener);
}

}  // namespace saker::baseline::generate

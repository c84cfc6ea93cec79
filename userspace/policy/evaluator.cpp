#include "policy/evaluator.h"

#include <algorithm>
#include <unordered_set>

#include "event/ports.h"
#include "policy/endpoint_index.h"
#include "policy/path_index.h"

namespace saker {
namespace {

using enum PolicyKey;

Verdict forbidden_by(const Clause* clause) {
  return clause == nullptr ? Verdict() : Violation{clause->key, clause};
}

Verdict unless_listed(bool is_listed, PolicyKey key) {
  return is_listed ? Verdict() : Violation{key};
}

template <typename T>
std::span<const T> entries_of(const AllowList<T>& list) {
  return list ? std::span<const T>(*list) : std::span<const T>();
}

}  // namespace

struct Evaluator::Index {
  explicit Index(const Policy& indexed) : policy(indexed) {
    for (const auto* list : {&policy.read, &policy.write, &policy.exec_allow}) {
      for (const PathClause& clause : entries_of(*list)) add(clause);
    }
    for (const NetworkClause& clause : entries_of(policy.network_allow)) add_peer(clause);
    // A path that is not known lies below the root, and may be anything that is forbidden.
    of_unknown_path = paths.find("/");
    for (const auto* list : {&policy.deny, &policy.readonly, &policy.exec_deny}) {
      for (const PathClause& clause : *list) {
        add(clause);
        of_unknown_path.add(clause);
      }
    }
    for (const NetworkClause& clause : entries_of(policy.network_listen)) listeners.add(clause);
    for (const SyscallClause& clause : policy.syscalls_deny) {
      denied_calls.emplace(clause.type, &clause);
    }
  }

  void add(const PathClause& clause) { paths.add(clause, clause.prefix, clause.pattern); }

  void add_peer(const NetworkClause& clause) {
    if (clause.kind != NetworkClause::Kind::kUnix) {
      peers.add(clause);
    } else if (clause.unix_name.starts_with('@')) {
      abstract_names.insert(clause.unix_name);
    } else {
      paths.add(clause, clause.unix_name, {});
    }
  }

  PathMatches find(std::string_view path) const {
    return path.starts_with('/') ? paths.find(path) : of_unknown_path;
  }

  Verdict decide(const PathMatches& matches, FileAccess access) const {
    if (matches[kFilesDeny] != nullptr) return forbidden_by(matches[kFilesDeny]);
    if (matches[kExecDeny] != nullptr) return forbidden_by(matches[kExecDeny]);
    if (access == FileAccess::kWrite) {
      if (matches[kFilesReadonly] != nullptr) return forbidden_by(matches[kFilesReadonly]);
      return unless_listed(!policy.write || matches[kFilesWrite], kFilesWrite);
    }
    if (access == FileAccess::kExecute && policy.exec_allow) {
      return unless_listed(matches[kExecAllow] != nullptr, kExecAllow);
    }
    return unless_listed(
        !policy.read || matches[kFilesRead] || matches[kFilesWrite] || matches[kExecAllow],
        kFilesRead);
  }

  const Policy& policy;
  PathIndex paths;
  PathMatches of_unknown_path;
  EndpointIndex peers;
  EndpointIndex listeners;
  std::unordered_set<std::string_view> abstract_names;
  std::unordered_map<EventType, const Clause*> denied_calls;
};

Evaluator::Evaluator(const Policy& policy) : index_(std::make_unique<Index>(policy)) {}

Evaluator::~Evaluator() = default;

Verdict Evaluator::file(std::string_view path, FileAccess access) const {
  return index_->decide(index_->find(path), access);
}

Verdict Evaluator::rename(std::string_view from, std::string_view to) const {
  for (const std::string_view path : {from, to}) {
    const PathMatches matches = index_->find(path);
    if (const Verdict verdict = index_->decide(matches, FileAccess::kWrite)) return verdict;
    if (matches.guard_below != nullptr) return forbidden_by(matches.guard_below);
  }
  return {};
}

Verdict Evaluator::link(std::string_view from, std::string_view to) const {
  return rename(from, to);
}

Verdict Evaluator::reach(const Endpoint& peer, std::span<const std::string> domains,
                         bool is_inside_session) const {
  const EndpointIndex& peers = index_->peers;
  if (!index_->policy.network_allow || is_inside_session || peers.lists(peer)) return {};
  if (peer.port == kDnsPort && peers.has_domains()) return {};
  const auto is_listed = [&](const std::string& domain) { return peers.lists(domain, peer.port); };
  return unless_listed(is_public(peer.address) && std::ranges::any_of(domains, is_listed),
                       kNetworkAllow);
}

Verdict Evaluator::reach_unix(std::string_view name, bool is_inside_session) const {
  if (!index_->policy.network_allow || is_inside_session) return {};
  const bool is_listed = name.starts_with('@') ? index_->abstract_names.contains(name)
                                               : index_->find(name)[kNetworkAllow] != nullptr;
  return is_listed ? Verdict() : Violation{.key = kNetworkAllow, .is_unix_socket = true};
}

Verdict Evaluator::look_up(std::string_view domain) const {
  const EndpointIndex& peers = index_->peers;
  return unless_listed(!peers.has_domains() || peers.lists(domain, {}), kNetworkAllow);
}

Verdict Evaluator::listen(const Endpoint& local) const {
  return unless_listed(!index_->policy.network_listen || index_->listeners.lists(local),
                       kNetworkListen);
}

Verdict Evaluator::syscall(EventType type) const {
  const auto denied = index_->denied_calls.find(type);
  if (denied != index_->denied_calls.end()) return forbidden_by(denied->second);
  static const EventType kUringSetup = find_event_type("io_uring_setup").value();
  const auto& allowed = index_->policy.syscalls_allow;
  return unless_listed(type != kUringSetup ||
                           std::ranges::find(allowed, type, &SyscallClause::type) != allowed.end(),
                       kSyscallsDeny);
}

}  // namespace saker

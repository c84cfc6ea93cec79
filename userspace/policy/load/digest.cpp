#include "policy/load/digest.h"

#include <fmt/core.h>

#include <set>

#include "sys/sha256.h"

namespace saker::policy_load {
namespace {

std::string meaning_of(const PathClause& clause) {
  std::string text = fmt::format("{}:{}", clause.prefix.size(), clause.prefix);
  for (const std::string& name : clause.pattern) text.append("/").append(name);
  if (clause.key == PolicyKey::kFilesWrite && clause.entry.ends_with('/')) text += '/';
  return text;
}

std::string meaning_of(const NetworkClause& clause) {
  return fmt::format("{} {}/{} {}-{} {}", clause.domain, clause.range.address.to_string(),
                     clause.range.prefix_bits, clause.first_port, clause.last_port,
                     clause.unix_name);
}

std::string meaning_of(const SyscallClause& clause) {
  return std::string(describe(clause.type).name);
}

std::string meaning_of(Isolation isolation) { return std::to_string(static_cast<int>(isolation)); }

using Facts = std::set<std::string>;

template <typename T>
void add(Facts& facts, std::string_view key, const std::vector<T>& list) {
  for (const T& item : list) facts.insert(fmt::format("{} {}", key, meaning_of(item)));
}

template <typename T>
void add(Facts& facts, std::string_view key, const AllowList<T>& list) {
  if (!list) return;
  facts.emplace(key);
  add(facts, key, *list);
}

}  // namespace

std::string digest_of(const Policy& policy) {
  const Limits& limits = policy.limits;
  Facts facts = {fmt::format("{} {} {} {} {}", name_of(policy.require),
                             name_of(policy.on_violation), limits.pids.value_or(0),
                             limits.memory_bytes.value_or(0), limits.time_ns.value_or(0))};
  for (const auto& [field, value] : policy.match) {
    facts.insert(fmt::format("match {}={}", field, value));
  }
  add(facts, "isolation", policy.isolation);
  add(facts, "files.read", policy.read);
  add(facts, "files.write", policy.write);
  add(facts, "files.readonly", policy.readonly);
  add(facts, "files.deny", policy.deny);
  add(facts, "files.private", policy.private_directories);
  add(facts, "exec.allow", policy.exec_allow);
  add(facts, "exec.deny", policy.exec_deny);
  add(facts, "network.allow", policy.network_allow);
  add(facts, "network.listen", policy.network_listen);
  add(facts, "syscalls.deny", policy.syscalls_deny);
  add(facts, "syscalls.allow", policy.syscalls_allow);
  Sha256 hash;
  for (const std::string& fact : facts) hash.update({fact.c_str(), fact.size() + 1});
  return to_hex(bytes_of(hash.finish()));
}

}  // namespace saker::policy_load

#include "pipeline/node/binding/choice.h"

#include <algorithm>

#include "pipeline/node/binding/matching.h"
#include "pipeline/node/binding/policy_set.h"

namespace saker {
namespace {

Match match_now(const Policy& policy, const BindRequest& request) {
  return match_of(policy, request.header, request.identity_problem.empty());
}

// An earlier answer stands while the runtime gives none.
Match settle(const Policy& policy, const BindRequest& request, BindingRecord& record) {
  std::string key;
  for (const auto& [field, value] : policy.match) key += fmt::format("{}={}\n", field, value);
  const Match match = match_now(policy, request);
  if (match != Match::kUnknown) {
    record.matches[key] = match == Match::kYes ? "yes" : "no";
    return match;
  }
  if (const auto earlier = record.matches.find(key); earlier != record.matches.end()) {
    return earlier->second == "yes" ? Match::kYes : Match::kNo;
  }
  if (!request.has_started) record.matches[key] = "yes";
  return Match::kUnknown;
}

Result<> add(const PolicySet& set, const Policy& spelled, SessionRoot& root, Binding& binding) {
  SAKER_LET(policy, set.place(spelled, root));
  const bool is_enforced = policy.on_violation != Action::kAlert;
  binding.policies.push_back({std::move(policy), is_enforced, {}});
  return {};
}

// A pod's first container only holds its namespaces, with the node's pause program, which no list
// of the workload's would name. No pod can claim to be one, as the runtime draws the id.
void spare_pause_program(const ContainerInfo& container, Policy& policy) {
  if (container.id.empty() || container.id != container.pod.sandbox_id) return;
  policy.read.reset();
  policy.exec_allow.reset();
}

// The files are kept, since a pool's manager may write one for each session and then remove it.
Result<std::optional<Policy>> load_extra(const PolicySet& set, const std::string& source,
                                         BindingRecord& record) {
  if (!source.empty()) {
    record.facts[BindingRecord::kExtraPolicy] = source;
    record.texts.clear();
  }
  const std::string kept = record.fact(BindingRecord::kExtraPolicy);
  if (kept.empty()) return std::nullopt;
  Result<Policy> policy = set.load(kept, record.texts);
  if (policy) return std::move(*policy);
  return Failure(Error{std::move(policy.error().message), source.empty() ? 0 : EINVAL});
}

}  // namespace

bool may_have_policies(const PolicySet& set, const BindRequest& request,
                       const BindingRecord& record) {
  const auto may_match = [&](const Policy& one) { return match_now(one, request) != Match::kNo; };
  return !request.extra_policy.empty() || !record.fact(BindingRecord::kExtraPolicy).empty() ||
         std::ranges::any_of(set.policies, may_match);
}

void add_notice(Binding& binding, const std::string& notice) {
  binding.notice.append(binding.notice.empty() ? "" : "; ").append(notice);
  binding.coverage_lines.push_back(notice);
}

Result<Binding> choose_policies(const PolicySet& set, const BindRequest& request, SessionRoot& root,
                                BindingRecord& record) {
  Binding binding;
  for (const Policy& spelled : set.policies) {
    const Match match = settle(spelled, request, record);
    if (match == Match::kNo) continue;
    SAKER_TRY(add(set, spelled, root, binding));
    spare_pause_program(request.header.container, binding.policies.back().policy);
    if (match == Match::kYes) continue;
    // A guess could kill a stranger that is at work, but costs one that has yet to start little.
    if (request.has_started) binding.policies.back().is_enforced = false;
    add_notice(binding, fmt::format("the policy {} is {}, since it may match and the session's "
                                    "identity is incomplete: {}",
                                    spelled.name, request.has_started ? "only audited" : "applied",
                                    request.identity_problem));
  }
  SAKER_LET(extra, load_extra(set, request.extra_policy, record));
  if (extra) SAKER_TRY(add(set, *extra, root, binding));
  return binding;
}

}  // namespace saker

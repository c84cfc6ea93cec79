#include "policy/judging/wording.h"

#include "event/container_output.h"
#include "event/field.h"
#include "event/finding_id.h"
#include "policy/load/entries.h"
#include "policy/presets.h"
#include "sys/escape.h"

namespace saker::judging {
namespace {

using enum PolicyKey;

constexpr const char* kRule = "Policy violation";

// YAML reads JSON's strings.
std::string quoted(std::string_view entry) {
  std::string text;
  append_json_string(text, entry);
  return text;
}

std::string flag_for(PolicyKey key, std::string_view entry) {
  constexpr std::string_view kSafeInShell =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789/._-+:@";
  if (key != kFilesWrite && key != kNetworkAllow) return {};
  if (entry.find_first_not_of(kSafeInShell) != std::string_view::npos) return {};
  return fmt::format(", or pass {} {}", key == kFilesWrite ? "--allow-write" : "--allow-net",
                     entry);
}

// The first file is the one that extends the others.
std::string home_of(const Policy& policy) {
  return policy.files.empty() ? " of the policy " + policy.name : " in " + policy.files.front();
}

std::string remedy_for(const Offence& offence, const Policy& policy, Judge::Remedy remedy) {
  const PolicyKey key = offence.violation.key;
  const Clause* const clause = offence.violation.clause;
  if (clause != nullptr && is_from_preset(*clause)) {
    return fmt::format("use a copy of the preset {} without {} in {}", clause->policy,
                       quoted(clause->entry), name_of(key));
  }
  if (clause != nullptr) {
    return fmt::format("remove {} from {} at {}", quoted(clause->entry), name_of(key),
                       policy_load::place_of(*clause));
  }
  if (offence.entry.empty()) return {};
  return fmt::format(
      "add {} to {}{}", quoted(offence.entry),
      key == kSyscallsDeny ? "syscalls.allow" : name_of(key),
      remedy == Judge::Remedy::kEntryInFile ? home_of(policy) : flag_for(key, offence.entry));
}

std::vector<OutputField> output_fields_of(const Observation& observation) {
  static const std::vector<FieldRef> kFields = [] {
    std::vector<FieldRef> fields;
    for (const char* name :
         {"evt.type", "evt.res", "proc.name", "proc.pid", "proc.exepath", "proc.pname",
          "policy.clause", "policy.outcome", "policy.target", "policy.remedy"}) {
      fields.push_back(parse_field(name).value());
    }
    return fields;
  }();
  std::vector<OutputField> output;
  output.reserve(kFields.size());
  for (const FieldRef& field : kFields) {
    append_json(output.emplace_back(field.spelling).json, read_field(field, observation));
  }
  add_container_fields(output, observation);
  return output;
}

}  // namespace

void describe_offence(const Offence& offence, const Policy& policy, Judge::Remedy remedy,
                      PolicyVerdict& verdict) {
  const PolicyKey key = offence.violation.key;
  const Clause* const clause = offence.violation.clause;
  verdict.clause = fmt::format("{}:{}:{}", clause != nullptr ? clause->policy : policy.name,
                               name_of(key), clause != nullptr ? clause->entry : "");
  verdict.target = offence.target;
  verdict.remedy = remedy_for(offence, policy, remedy);
}

Finding finding_for(const Offence& offence, const Observation& observation) {
  const PolicyVerdict& verdict = *observation.verdict;
  std::string_view clause = verdict.clause;
  if (offence.violation.clause == nullptr) clause.remove_suffix(1);
  return identified(
      observation,
      {.kind = FindingKind::kPolicy,
       .rule = kRule,
       .priority = Priority::kWarning,
       .tags = {std::string(name_of(offence.violation.key))},
       .message = fmt::format(
           "{} may not {} {} ({}){}{}",
           observation.process != nullptr ? observation.process->main_thread.name : "a process",
           offence.verb, offence.target, clause, verdict.remedy.empty() ? "" : "; to allow it, ",
           verdict.remedy),
       .output_fields = output_fields_of(observation)});
}

}  // namespace saker::judging

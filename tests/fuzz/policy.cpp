#include "enforce/bpf/automaton.h"
#include "enforce/network/rule_table.h"
#include "policy/judge.h"
#include "policy/placement.h"
#include "sources/guest/protocol/codec.h"
#include "tests/fuzz/harness/checks.h"
#include "tests/fuzz/harness/consumers.h"
#include "tests/fuzz/harness/seeds.h"

namespace saker::fuzz {
namespace {

constexpr size_t kMaxComparedClauses = 8;  // of each list

struct SampleLinks final : LinkReader {
  Text target_of(Text path) override {
    if (path == "/bin" || path == "/lib") return "usr/bin";
    if (path == "/work/link") return "../home/alice";
    return path == "/work/loop" ? "loop" : "";
  }
};

// A path that the clause covers.
std::string path_under(const PathClause& clause) {
  std::string path = clause.prefix == "/" ? "" : clause.prefix;
  for (const std::string& component : clause.pattern) path += "/" + component;
  return path + "/x";
}

// What the kernel would do must be what the evaluator says.
void compare_with_kernel(const Policy& policy) {
  const Result<Automaton> automaton = Automaton::compile({.policy = policy}, ClauseChoice::kAll);
  if (!is_accepted(automaton)) return;
  const Evaluator evaluator(policy);
  const std::vector<PathClause> none;
  for (const auto& list : {policy.read.value_or(none), policy.write.value_or(none), policy.readonly,
                           policy.deny, policy.exec_allow.value_or(none), policy.exec_deny}) {
    for (const PathClause& clause :
         std::span(list).first(std::min(list.size(), kMaxComparedClauses))) {
      const std::string path = path_under(clause);
      const uint32_t rights = automaton->verdict(path);
      const auto agrees = [&](uint32_t right, FileAccess access) {
        return ((rights & right) == 0) == evaluator.file(path, access).has_value();
      };
      require(agrees(MAY_READ, FileAccess::kRead) && agrees(MAY_WRITE, FileAccess::kWrite) &&
                  agrees(MAY_EXECUTE, FileAccess::kExecute),
              "the automaton and the evaluator disagree", path);
    }
  }
}

Policy as_a_guest_gets(const Policy& spelled) {
  std::string frames;
  must(guest::append_from_host(frames, guest::Hold{.policies = {spelled}}));
  guest::FrameReader reader;
  Text rest = frames;
  require(reader.read(rest) == guest::FrameReader::Status::kFrame, "a Hold is no frame");
  Policy sent = std::get<guest::Hold>(must(guest::decode_from_host(reader.frame()))).policies.at(0);
  // These stay with the host.
  sent.match = spelled.match;
  sent.isolation = spelled.isolation;
  if (spelled.on_violation > Action::kDeny) sent.on_violation = spelled.on_violation;
  return sent;
}

void run_policy(Text input) {
  const Pieces files(input);
  PolicyTexts texts = {{"p.yaml", std::string(files[0])}, {"base.yaml", std::string(files[1])}};
  const PolicyRequest request{
      .source = "p.yaml",
      .variables = {
          {"WORKSPACE", "/work"}, {"HOME", "/home/alice"}, {"GIT_COMMON_DIR", "/work/.git"}}};
  const Result<Policy> spelled = load_spelled_policy(request, texts);
  if (!is_accepted(spelled)) return require_printable(spelled.error().message);
  SampleLinks links;
  const Result<Policy> policy = place_policy(*spelled, "/work", links);
  if (!is_accepted(policy)) return require_printable(policy.error().message);
  require_same(policy->sha256,
               must(place_policy(as_a_guest_gets(*spelled), "/work", links)).sha256);
  compare_with_kernel(*policy);
  const RuleTable network(*policy);
  types_denied_by(*policy);

  Judge judge(*policy, [](const Violation&) { return Strength::kPrevent; });
  std::vector<Finding> findings;
  for_each_sample([&](Observation seen) { judge.judge(seen, findings); });
  if (!findings.empty()) check_views(findings.back());
}

Texts policy_seeds() {
  return contents_of({"rules/policies"}) + examples_in({"docs/policy.md"}, "yaml") +
         literals_in({"tests/unit/policy"}, ": ") +
         Texts{join_pieces({"extends: [base.yaml, dev-servers]", "files: {deny: [~/.ssh]}"})};
}

}  // namespace

Target policy_target() {
  return {
      {"files", run_policy, policy_seeds, {"userspace/policy/load", "tests/unit/policy"}, true}};
}

}  // namespace saker::fuzz

#include <unistd.h>

#include <algorithm>
#include <memory>

#include "cli/commands.h"
#include "cli/policy_flags.h"
#include "pipeline/run/session_description.h"
#include "sys/escape.h"
#include "sys/files.h"
#include "sys/text_style.h"
#include "trail/state_directory.h"

namespace saker {
namespace {

struct ExplainArguments {
  PolicyFlags policy;
  std::string workspace;
  std::string user;
  bool wants_json = false;
};

struct Explanation {
  const Policy& policy;
  const std::vector<Coverage>& rows;
  std::vector<std::string> caveats;
  std::vector<std::string> warnings;
  Result<> admission;
};

std::string first_column(const Coverage& row) {
  return for_terminal(row.part.empty() ? clause_text(row) : "  " + row.part);
}

std::string as_text(const Explanation& explanation) {
  constexpr size_t kWidestColumn = 64;
  const TextStyle style = TextStyle::of(STDOUT_FILENO);
  size_t clause_width = std::string_view("CLAUSE").size();
  size_t mechanism_width = std::string_view("MECHANISM").size();
  for (const Coverage& row : explanation.rows) {
    clause_width = std::max(clause_width, std::min(first_column(row).size(), kWidestColumn));
    mechanism_width = std::max(mechanism_width, row.mechanism.size());
  }
  const auto line = [&](std::string_view clause, std::string_view mechanism, std::string_view end) {
    return fmt::format("{:{}}  {:{}}  {}\n", clause, clause_width, mechanism, mechanism_width, end);
  };
  std::string text = line("CLAUSE", "MECHANISM", "STRENGTH");
  for (const Coverage& row : explanation.rows) {
    const Ink ink = row.strength == Strength::kPrevent ? Ink::kGreen : Ink::kYellow;
    text += line(first_column(row), row.mechanism, style.paint(ink, name_of(row.strength)));
  }
  for (const std::string& caveat : explanation.caveats) text += "caveat: " + caveat + "\n";
  for (const std::string& warning : explanation.warnings) {
    text += fmt::format("{} {}\n", style.paint(Ink::kYellow, "warning:"), for_terminal(warning));
  }
  if (!explanation.admission) {
    text += fmt::format("{} {}\n", style.paint(Ink::kRed, "refused:"),
                        for_terminal(explanation.admission.error().message));
  }
  return text;
}

std::string as_json(const Explanation& explanation) {
  std::string json;
  const auto add = [&](std::string_view before, std::string_view text) {
    if (!json.empty() && json.back() != '[') json += ',';
    append_json_string(json += before, text);
  };
  add(R"({"policy":)", explanation.policy.name);
  json += R"(,"clauses":[)";
  for (const Coverage& row : explanation.rows) {
    add(R"({"key":)", name_of(row.key));
    add(R"("entry":)", row.entry);
    add(R"("part":)", row.part);
    add(R"("mechanism":)", row.mechanism);
    add(R"("strength":)", name_of(row.strength));
    json += '}';
  }
  json += R"(],"caveats":[)";
  for (const std::string& caveat : explanation.caveats) add("", caveat);
  json += R"(],"warnings":[)";
  for (const std::string& warning : explanation.warnings) add("", warning);
  json += ']';
  if (!explanation.admission) add(R"("refused":)", explanation.admission.error().message);
  return json + "}\n";
}

Result<int> explain(const ExplainArguments& arguments) {
  SAKER_LET(options, arguments.policy.options());
  SAKER_LET(workspace, resolve_workspace(arguments.workspace));
  SAKER_LET(account, command_account(arguments.user));
  const PolicySubject subject{
      .session_id = new_session_id(), .workspace = workspace, .account = account};
  SAKER_LET(policy, load_policy_for(options, subject));
  SAKER_LET(plan, plan_for(policy, options, subject));
  Explanation explanation{policy, plan.coverage().rows(), plan.caveats(), plan.warnings(),
                          check_requirements(policy, plan.coverage(), Isolation::kNone)};
  explanation.warnings.insert(explanation.warnings.begin(), policy.warnings.begin(),
                              policy.warnings.end());
  if (policy.on_violation == Action::kAlert) {
    explanation.warnings.emplace_back("with `on_violation: alert`, none of this is enforced");
  }
  if (geteuid() != 0) {
    explanation.warnings.emplace_back(
        "BPF was not tried without root; use sudo for the true table");
  }
  SAKER_TRY(write_all(STDOUT_FILENO, (arguments.wants_json ? as_json : as_text)(explanation),
                      "standard output"));
  return explanation.admission ? kExitSuccess : kExitNegative;
}

}  // namespace

void add_policy_explain_command(Command& policy) {
  auto arguments = std::make_shared<ExplainArguments>();
  Command command = policy.subcommand("explain", "Show how strongly this host holds each clause",
                                      "sudo saker policy explain coding-agent");
  command.argument("POLICY", arguments->policy.request.source, "A policy file or a preset's name")
      .option("--workspace", "DIR", arguments->workspace,
              "The agent's project (default: the current directory)")
      .option("--user", "USER", arguments->user, "For this user (default: whoever ran sudo)")
      .flag("--json", arguments->wants_json, "Print one JSON object");
  arguments->policy.declare(command);
  command.runs([arguments] { return explain(*arguments); });
}

}  // namespace saker

#include <unistd.h>

#include <memory>

#include "cli/commands.h"
#include "cli/policy_flags.h"
#include "pipeline/run/session_description.h"
#include "sys/escape.h"
#include "sys/files.h"

namespace saker {
namespace {

struct CheckArguments {
  std::vector<std::string> sources;
  PolicyFlags policy;
  std::string workspace;
  bool wants_json = false;
};

std::string verdict_as_text(const std::string& source, const Result<Policy>& policy) {
  if (!policy) return policy.error().message + '\n';
  std::string text;
  for (const std::string& warning : policy->warnings) text += "warning: " + warning + '\n';
  return text + for_terminal(source) + ": ok\n";
}

std::string verdict_as_json(const std::string& source, const Result<Policy>& policy) {
  std::string json = R"({"source":)";
  append_json_string(json, source);
  if (!policy) {
    append_json_string(json += R"(,"valid":false,"error":)", policy.error().message);
    return json + "}\n";
  }
  append_json_string(json += R"(,"valid":true,"name":)", policy->name);
  append_json_string(json += R"(,"sha256":)", policy->sha256);
  json += R"(,"warnings":[)";
  for (const std::string& warning : policy->warnings) {
    append_json_string(json += json.back() == '[' ? "" : ",", warning);
  }
  return json + "]}\n";
}

Result<int> check(CheckArguments arguments) {
  if (arguments.sources.empty()) {
    return fail("no policy to check; name a file, or a preset such as coding-agent");
  }
  SAKER_LET(workspace, resolve_workspace(arguments.workspace));
  SAKER_LET(account, command_account(""));
  int status = kExitSuccess;
  for (const std::string& source : arguments.sources) {
    arguments.policy.request.source = source;
    SAKER_LET(options, arguments.policy.options());
    const Result<Policy> policy =
        load_policy_for(options, {.workspace = workspace, .account = account});
    if (!policy) status = std::max(status, policy.error().code != 0 ? kExitError : kExitNegative);
    SAKER_TRY(write_all(STDOUT_FILENO,
                        (arguments.wants_json ? verdict_as_json : verdict_as_text)(source, policy),
                        "standard output"));
  }
  return status;
}

}  // namespace

void add_policy_command(Command& root) {
  const auto arguments = std::make_shared<CheckArguments>();
  Command policy =
      root.subcommand("policy", "Generate and check policies, and see how this host holds them",
                      "saker policy check agent.yaml");
  Command command = policy.subcommand("check", "Load each policy; exit 1 if one is invalid",
                                      "saker policy check agent.yaml coding-agent+git-hosts");
  command.arguments("POLICY", arguments->sources, "Policy files or presets' names")
      .option("--workspace", "DIR", arguments->workspace,
              "The agent's project (default: the current directory)")
      .flag("--json", arguments->wants_json, "Print one JSON object per policy");
  arguments->policy.declare_for_loading(command);
  command.runs([arguments] { return check(*arguments); });
  add_policy_explain_command(policy);
  add_policy_generate_command(policy);
}

}  // namespace saker

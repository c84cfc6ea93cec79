#include <memory>

#include "api/client/views.h"
#include "cli/commands.h"
#include "cli/daemon_flags.h"
#include "cli/streamed_output.h"
#include "sys/escape.h"
#include "sys/text_style.h"

namespace saker {
namespace {

struct OrderArguments {
  DaemonFlags daemon;
  std::string workload;
  bool is_forced = false;
  bool json = false;
};

Result<int> print_outcome(const Result<api::v1::Baseline>& answer, std::string_view outcome,
                          const OrderArguments& arguments) {
  if (!answer && answer.error().code != ECANCELED) return Failure(answer.error());
  if (!answer) {
    std::fputs(fmt::format("saker: {}\n", for_terminal(answer.error().message)).c_str(), stderr);
    return kExitNegative;
  }
  const std::string text = fmt::format("{} ({}, {}): {}", answer->id(), answer->name(),
                                       counted(answer->sessions(), "session"), outcome);
  StreamedOutput().buffer() +=
      arguments.json ? json_line(*answer) : for_terminal(bytes_from_json_text(text)) + '\n';
  return kExitSuccess;
}

}  // namespace

void add_baseline_promote_commands(Command& baseline) {
  const auto arguments = std::make_shared<OrderArguments>();
  const auto add = [&](const std::string& name, const char* summary, const char* outcome,
                       auto send) {
    Command command =
        arguments->daemon
            .add_to(baseline.subcommand(name, summary,
                                        "sudo saker baseline " + name + " example.com/reviewer"))
            .argument("WORKLOAD", arguments->workload,
                      "Its id in `saker status`, or its image, name or label's value")
            .flag("--json", arguments->json, "Print one JSON object");
    command.runs([arguments, outcome, send]() -> Result<int> {
      SAKER_LET(client, arguments->daemon.client());
      return print_outcome(send(client, *arguments), outcome, *arguments);
    });
    return command;
  };
  add("promote", "Freeze what the daemon has learnt of a workload, and alert by it",
      "promoted; it alerts from now on",
      [](const DaemonClient& client, const OrderArguments& given) {
        return client.promote(given.workload, given.is_forced);
      })
      .flag("--force", arguments->is_forced, "Even if the baseline is incomplete");
  add("demote", "Stop a promoted baseline from alerting", "demoted; it no longer alerts",
      [](const DaemonClient& client, const OrderArguments& given) {
        return client.demote(given.workload);
      });
  add("forget", "Delete what the daemon has learnt of a workload; a promoted copy stays",
      "forgotten", [](const DaemonClient& client, const OrderArguments& given) {
        return client.forget(given.workload);
      });
}

}  // namespace saker

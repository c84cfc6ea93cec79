#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <memory>

#include "api/client/views.h"
#include "cli/commands.h"
#include "cli/daemon_flags.h"
#include "cli/label_flags.h"
#include "cli/streamed_output.h"
#include "policy/loader.h"
#include "sys/escape.h"

namespace saker {
namespace {

struct SessionArguments {
  DaemonFlags daemon;
  std::string session;
  std::string policy;
  std::vector<std::string> labels;
  bool json = false;
};

struct Order {
  const char* name;
  const char* summary;
  const char* outcome;
  Result<api::v1::Session> (DaemonClient::*send)(const std::string&) const;
};

constexpr Order kOrders[] = {
    {"kill", "Kill every process of a session", "killed", &DaemonClient::kill},
    {"freeze", "Stop a session until it is thawed", "frozen", &DaemonClient::freeze},
    {"thaw", "Let a frozen session go on", "thawed", &DaemonClient::thaw},
};

int print_outcome(const api::v1::Session& session, const std::string& outcome, bool is_json) {
  const std::string text = fmt::format("{} ({}): {}", session.id(), session.name(), outcome);
  StreamedOutput().buffer() +=
      is_json ? json_line(session) : for_terminal(bytes_from_json_text(text)) + '\n';
  return kExitSuccess;
}

Result<int> send_order(const Order& order, const SessionArguments& arguments) {
  SAKER_LET(client, arguments.daemon.client());
  SAKER_LET(session, (client.*order.send)(arguments.session));
  return print_outcome(session, order.outcome, arguments.json);
}

// The daemon has a current directory of its own. As in `run`, a plus joins policies.
std::string with_absolute_paths(const std::string& source) {
  const size_t plus = access(source.c_str(), F_OK) == 0 ? std::string::npos : source.find('+');
  if (plus != std::string::npos) {
    return with_absolute_paths(source.substr(0, plus)) + '+' +
           with_absolute_paths(source.substr(plus + 1));
  }
  if (source.empty() || std::ranges::count(preset_names(), source) != 0) return source;
  std::error_code error;
  const std::string path = std::filesystem::absolute(source, error);
  return error ? source : path;
}

Result<int> bind_session(const SessionArguments& arguments) {
  SAKER_LET(labels, parse_labels(arguments.labels));
  if (labels.empty() && arguments.policy.empty()) {
    return fail("there is nothing to bind; give --policy, --label or both");
  }
  SAKER_LET(client, arguments.daemon.client());
  SAKER_LET(session, client.bind(arguments.session, with_absolute_paths(arguments.policy), labels));
  const std::string policy = session.policy().empty() ? "no policy" : "policy " + session.policy();
  print_outcome(session, "bound, with " + policy, arguments.json);
  if (arguments.json) return kExitSuccess;
  StreamedOutput output;
  for (const std::string& line : session.policy_coverage()) {
    output.buffer() += "  " + for_terminal(bytes_from_json_text(line)) + '\n';
  }
  return kExitSuccess;
}

Result<int> list_sessions(const SessionArguments& arguments) {
  SAKER_LET(client, arguments.daemon.client());
  SAKER_LET(list, client.sessions());
  StreamedOutput output;
  if (!arguments.json) {
    output.buffer() += sessions_text(list);
    return kExitSuccess;
  }
  for (const api::v1::Session& session : list.sessions()) output.buffer() += json_line(session);
  return kExitSuccess;
}

}  // namespace

void add_session_command(Command& root) {
  const auto arguments = std::make_shared<SessionArguments>();
  Command session = root.subcommand("session", "List and control the daemon's live sessions",
                                    "sudo saker session list");
  const auto add = [&](const std::string& name, const char* summary, const std::string& example) {
    return arguments->daemon
        .add_to(session.subcommand(name, summary, "sudo saker session " + name + example))
        .flag("--json", arguments->json, "Print one JSON object per session");
  };
  const char* const id_help = "A session's or container's id, a unique start of one, or a name";
  add("list", "List the live sessions, the newest last", " --json").runs([arguments] {
    return list_sessions(*arguments);
  });
  add("bind", "Give a running session labels and a policy",
      " warm-3 --policy coding-agent --label task=review")
      .argument("ID", arguments->session, id_help)
      .option("--policy", "POLICY", arguments->policy, "A policy's file, or a preset's name")
      .repeated_option("--label", "K=V", arguments->labels, "A label for the session")
      .runs([arguments] { return bind_session(*arguments); });
  for (const Order& order : kOrders) {
    add(order.name, order.summary, " 3f9a")
        .argument("ID", arguments->session, id_help)
        .runs([arguments, &order] { return send_order(order, *arguments); });
  }
}

}  // namespace saker

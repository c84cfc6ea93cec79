#include <fcntl.h>
#include <sys/utsname.h>

#include <algorithm>
#include <csignal>
#include <future>
#include <memory>

#include "cli/commands.h"
#include "event/event.h"
#include "event/finding_id.h"
#include "outputs/sinks/sink.h"
#include "pipeline/node/config.h"
#include "sys/files.h"
#include "sys/json_object.h"
#include "trail/log_state.h"
#include "trail/state_directory.h"

namespace saker {
namespace {

using outputs::OutputSettings;

struct TestArguments {
  ConfigRequest request;
  std::vector<std::string> names;
  bool json = false;
};

// A finding of a session that never was, with the same id for every output.
struct Sample {
  explicit Sample(const std::string& version) {
    utsname host{};
    uname(&host);
    session.id = new_session_id();
    session.name = "saker outputs test";
    session.hostname = host.nodename;
    session.saker_version = version;
    finding = identified(
        session, {.event_number = 1,
                  .time_ns = wall_clock_ns(),
                  .kind = FindingKind::kHealth,
                  .rule = "Saker output test",
                  .priority = Priority::kInformational,
                  .source = "internal",
                  .tags = {"test"},
                  .message = "This is a test from `saker outputs test`. Nothing has happened.",
                  .output_fields = {{.name = "session.name", .json = R"("saker outputs test")"}}});
  }

  SessionHeader session;
  Finding finding;
};

Result<> send(const outputs::SinkSettings& settings, const Sample& sample) {
  SAKER_LET(sink, outputs::make_sink(settings));
  const std::optional<outputs::Document> document = outputs::format_record(
      settings.format,
      outputs::FindingRecord{.finding = sample.finding, .session = &sample.session},
      sink->limits().body_bytes);
  if (!document) return fail("the format has no place for a finding; choose another");
  const outputs::Receipt receipt = sink->send({&*document, 1}, {});
  if (!receipt.refused.empty())
    return fail("the sample was refused: {}", receipt.refused[0].reason);
  if (receipt.settled == 0) return fail("{}", receipt.problem);
  return {};
}

Result<std::vector<OutputSettings>> choose(const TestArguments& arguments) {
  SAKER_LET(config, load_outputs_config(arguments.request));
  std::string known;
  for (const OutputSettings& each : config.outputs)
    known += (known.empty() ? "" : ", ") + each.name;
  for (const std::string& name : arguments.names) {
    if (std::ranges::count(config.outputs, name, &OutputSettings::name) > 0) continue;
    return fail("no output is named '{}'; choose from {}", name, known);
  }
  std::erase_if(config.outputs, [&](const OutputSettings& output) {
    return !arguments.names.empty() && std::ranges::count(arguments.names, output.name) == 0;
  });
  return std::move(config.outputs);
}

std::string result_as_json(const OutputSettings& output, const Sample& sample,
                           const Result<>& sent) {
  return JsonObject()
             .text("name", output.name)
             .text("type", name_of(output.sink.type))
             .text("format", name_of(output.sink.format))
             .text("id", sample.finding.id)
             .flag("delivered", sent.has_value())
             .unless_empty("problem", sent ? "" : sent.error().message)
             .str() +
         '\n';
}

std::string result_as_text(const OutputSettings& output, const Sample& sample,
                           const Result<>& sent) {
  return fmt::format(
      "{:<7}{} ({}, {}): {}\n", sent ? "ok" : "FAILED", output.name, name_of(output.sink.type),
      name_of(output.sink.format),
      sent ? "took the sample " + sample.finding.id : for_terminal(sent.error().message));
}

Result<int> test_outputs(const TestArguments& arguments, const std::string& version) {
  SAKER_LET(chosen, choose(arguments));
  std::signal(SIGPIPE, SIG_IGN);
  const UniqueFd results(fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0));
  if (arguments.json) dup2(STDERR_FILENO, STDOUT_FILENO);  // for an output of type stdout
  const Sample sample(version);
  std::vector<std::future<Result<>>> attempts;
  attempts.reserve(chosen.size());
  for (const OutputSettings& output : chosen) {
    attempts.push_back(std::async(std::launch::async, [&] { return send(output.sink, sample); }));
  }
  int status = kExitSuccess;
  for (size_t i = 0; i < chosen.size(); ++i) {
    const Result<> sent = attempts[i].get();
    if (!sent) status = kExitNegative;
    SAKER_TRY(write_all(results.get(),
                        (arguments.json ? result_as_json : result_as_text)(chosen[i], sample, sent),
                        "standard output"));
  }
  return status;
}

}  // namespace

void add_outputs_command(Command& root) {
  const auto arguments = std::make_shared<TestArguments>();
  root.subcommand("outputs", "Check the outputs that deliver findings to a SIEM",
                  "sudo saker outputs test")
      .subcommand("test", "Send one sample to each output; exit with 1 if one fails",
                  "sudo saker outputs test -c saker.yaml splunk")
      .arguments("NAME", arguments->names, "Only these outputs (default: all)")
      .option("-c,--config", "FILE", arguments->request.file,
              fmt::format("The configuration (default: {})", kDefaultConfigFile))
      .repeated_option("-o,--option", "KEY=VALUE", arguments->request.overrides,
                       "Set a key, as in outputs[0].url=https://siem.example.com")
      .flag("--json", arguments->json, "Print one JSON object for each output")
      .runs([arguments, version = root.version()] { return test_outputs(*arguments, version); });
}

}  // namespace saker

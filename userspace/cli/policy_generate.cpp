#include <unistd.h>

#include <charconv>
#include <memory>

#include "baseline/generate/generate.h"
#include "cli/baseline_flags.h"
#include "cli/commands.h"
#include "sys/files.h"
#include "sys/staged_file.h"
#include "sys/text_style.h"

namespace saker {
namespace {

using baseline::generate::Format, baseline::generate::Generated, baseline::generate::Options;

struct GenerateArguments {
  std::vector<std::string> trails;
  std::string file;
  std::string format = "saker";
  std::string min_sessions;
  std::vector<std::string> match;
  std::vector<std::string> variables;
  Options options;
};

Result<Options> options_of(const GenerateArguments& arguments) {
  Options options = arguments.options;
  options.format = arguments.format == "seccomp" ? Format::kSeccomp : Format::kSaker;
  SAKER_LET(match, parse_match(arguments.match));
  options.match = std::move(match);
  if (const std::string_view text = arguments.min_sessions; !text.empty()) {
    const auto [end, error] = std::from_chars(text.begin(), text.end(), options.min_sessions);
    if (error != std::errc() || end != text.end() || options.min_sessions == 0) {
      return fail("--min-sessions is '{}'; give a whole number from 1 up", text);
    }
  }
  for (const std::string& variable : arguments.variables) {
    const bool is_home = variable.starts_with("HOME=/");
    if (!is_home && !variable.starts_with("WORKSPACE=/")) {
      return fail("--var is '{}'; give WORKSPACE=/PATH or HOME=/PATH", variable);
    }
    (is_home ? options.variables.home : options.variables.workspace) =
        variable.substr(variable.find('=') + 1);
  }
  return options;
}

Result<Generated> read_and_generate(const GenerateArguments& arguments, StreamedOutput& output) {
  SAKER_LET(options, options_of(arguments));
  std::vector<std::string> warnings;
  Result<Generated> generated = [&] {
    ProgressBar progress("Reading");
    options.reading.on_progress = progress.handler();
    return generate(arguments.trails, options, warnings);
  }();
  for (const std::string& warning : warnings) output.warn(warning);
  return generated;
}

Result<int> generate_policy(const GenerateArguments& arguments) {
  if (arguments.trails.empty()) {
    return fail("no trail to generate from; name trails, or a directory of them");
  }
  StreamedOutput output;
  if (arguments.file == "-") {
    SAKER_LET(generated, read_and_generate(arguments, output));
    return print_answer(generated.text);
  }
  SAKER_LET(file, StagedFile::create(arguments.file));
  SAKER_LET(generated, read_and_generate(arguments, output));
  SAKER_TRY(file.set_mode(0644));
  SAKER_TRY(file.write(generated.text));
  SAKER_TRY(file.publish());
  output.warn(fmt::format(
      "wrote {} from {}{}", arguments.file, counted(generated.sessions, "session"),
      generated.withheld == 0 ? ""
                              : fmt::format("; its last comment is on {} that it does not allow",
                                            counted(generated.withheld, "thing"))));
  return kExitSuccess;
}

}  // namespace

void add_policy_generate_command(Command& policy) {
  const auto arguments = std::make_shared<GenerateArguments>();
  Options& options = arguments->options;
  policy
      .subcommand("generate", "Write a policy or a seccomp profile that allows what sessions did",
                  "saker policy generate trails/ -o agent.yaml")
      .arguments("TRAIL", arguments->trails,
                 "Trails, directories of them, session ids, `last`, or JSON events")
      .required_option("-o,--output", "FILE", arguments->file, "The file to write, or -")
      .choice("--format", {"saker", "seccomp"}, arguments->format,
              "A Saker policy, which is the default, or an OCI seccomp profile")
      .option("--session", "ID", options.reading.session_id, "Only this session")
      .repeated_option("--match", "FIELD=VALUE", arguments->match, "Only these sessions")
      .repeated_option("--key", "PUBLIC", options.reading.key_files,
                       "Only trails that this key signed")
      .repeated_option("--accept", "RULE", options.accepted_rules,
                       "Do not leave a session out for this rule's findings")
      .option("--min-sessions", "N", arguments->min_sessions,
              "How many must share something risky (default: 2, or 1 among fewer than 5)")
      .repeated_option("--var", "K=V", arguments->variables,
                       "The directory to write as ${WORKSPACE} or ${HOME}")
      .runs([arguments] { return generate_policy(*arguments); });
}

}  // namespace saker

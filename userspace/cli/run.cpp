#include "pipeline/run/run.h"

#include <bit>
#include <memory>

#include "cli/commands.h"
#include "cli/label_flags.h"
#include "cli/policy_flags.h"
#include "cli/retention_flags.h"
#include "event/time_text.h"
#include "sys/byte_size.h"
#include "sys/spawn.h"

namespace saker {
namespace {

constexpr size_t kMinRingBytes = size_t{1} << 20;
constexpr size_t kMaxRingBytes = size_t{1} << 30;

// The flags that need parsing, as they were typed.
struct RunWords {
  std::string mode = "enforce";
  std::string overload = "pause";
  std::vector<std::string> labels;
  std::string fail_on;
  std::string linger;
  std::string ring_size;
  PolicyFlags policy;
  RetentionFlags retention;
};

Result<size_t> parse_ring_size(std::string_view text) {
  const size_t bytes = parse_byte_size(text).value_or(0);
  if (std::has_single_bit(bytes) && bytes >= kMinRingBytes && bytes <= kMaxRingBytes) return bytes;
  return fail("--ring-size is '{}'; give a power of two from 1MiB to 1GiB, such as 16MiB", text);
}

Result<RunOptions> complete(RunOptions options, const RunWords& words) {
  if (options.command.empty()) return fail("no command to run; try `saker run -- COMMAND`");
  SAKER_LET(policy, words.policy.options());
  options.policy = policy;
  SAKER_LET(trail_limits, words.retention.limits());
  options.trail_limits = trail_limits;
  if (options.appends_to_trail && options.trail_directory.empty()) {
    return fail("--append needs a trail to continue; name it with --trail");
  }
  options.mode = words.mode == "audit" ? Mode::kAudit : Mode::kEnforce;
  options.overload = words.overload == "drop" ? Overload::kDrop : Overload::kPause;
  SAKER_LET(labels, parse_labels(words.labels));
  options.labels = labels;
  options.fail_on = parse_priority(words.fail_on);
  if (!words.fail_on.empty() && !options.fail_on) {
    return fail(
        "--fail-on is '{}'; give emergency, alert, critical, error, warning, notice, info or debug",
        words.fail_on);
  }
  if (!words.linger.empty()) {
    const std::optional<int64_t> ns = words.linger == "0" ? 0 : parse_duration(words.linger);
    if (!ns) return fail("--linger is '{}'; give a duration, such as 500ms or 10s", words.linger);
    options.linger = std::chrono::nanoseconds(*ns);
  }
  if (!words.ring_size.empty()) {
    SAKER_LET(bytes, parse_ring_size(words.ring_size));
    options.ring_bytes = bytes;
  }
  return options;
}

}  // namespace

void add_run_command(Command& root) {
  auto options = std::make_shared<RunOptions>();
  auto words = std::make_shared<RunWords>();
  options->saker_version = root.version();
  Command command =
      root.subcommand("run", "Run a command, watch all that it starts, and leave a signed trail",
                      "sudo saker run --fail-on critical -- make test");
  command.option("--policy", "POLICY", words->policy.request.source,
                 "Confine the command: a policy file or a preset, such as coding-agent");
  words->policy.declare(command);
  command
      .repeated_option("-r,--rules", "RULES", options->rule_paths,
                       "A rule file or directory, or `shipped`, which is the default")
      .option("--baseline", "FILE", options->baseline_file,
              "Flag what departs from this baseline, and give rules its score")
      .choice("--mode", {"enforce", "audit"}, words->mode,
              "Enforce the policy and take the rules' actions (the default), or only report")
      .option("--workspace", "DIR", options->workspace,
              "The agent's project (default: the current directory)")
      .option("--trail", "DIR", options->trail_directory,
              "Where to write the trail (default: under the state directory)")
      .flag("--append", options->appends_to_trail, "Continue the trail that --trail holds, if any");
  words->retention.declare_for_writing(command);
  command.option("--alerts", "FILE", options->alerts_file, "Append each finding as a line of JSON")
      .option("--outputs", "FILE", options->outputs_file,
              "Deliver findings to the outputs of this configuration, such as the daemon's")
      .option("--key", "FILE", options->key_file, "The signing key (default: this host's)")
      .option("--redaction", "FILE", options->redaction_file,
              "More secret patterns, variables to keep, and built-in patterns to switch off")
      .option("--name", "NAME", options->name, "The session's name (default: the command's)")
      .repeated_option("--label", "K=V", words->labels, "A label for the session")
      .option("--user", "USER", options->user, "Run as this user (default: whoever ran sudo)")
      .option("--fail-on", "PRIORITY", words->fail_on,
              "Exit with 123 after a finding this severe or more")
      .choice("--overload", {"pause", "drop"}, words->overload,
              "When events outrun Saker, pause the session (the default) or count the loss")
      .option("--linger", "DURATION", words->linger,
              "How long descendants may outlive the command (default: 2s)")
      .option("--ring-size", "SIZE", words->ring_size,
              "The kernel's event buffer, such as 16MiB (default: by the number of CPUs)")
      .flag("-q,--quiet", options->is_quiet, "Print no findings and no summary")
      .trailing_command(options->command, "The command and its arguments")
      .runs([options,
             words]() -> Result<int> { return complete(*options, *words).and_then(run_watched); },
            kExitOwnFailure);
}

}  // namespace saker

#include <unistd.h>

#include <memory>

#include "cli/commands.h"
#include "cli/retention_flags.h"
#include "event/time_text.h"
#include "pipeline/outputs/output_setup.h"
#include "sys/escape.h"
#include "sys/files.h"
#include "sys/text_style.h"
#include "trail/finished_trails.h"
#include "trail/state_directory.h"

namespace saker {
namespace {

struct PruneArguments {
  RetentionFlags retention;
  bool is_dry_run = false;
};

Result<> print_line(const std::string& line) {
  return write_all(STDOUT_FILENO, for_terminal(line) + '\n', "standard output");
}

Result<int> prune(const PruneArguments& arguments) {
  SAKER_LET(limits, arguments.retention.limits());
  if (limits.retain_age_ns == 0 && limits.retain_bytes == 0) {
    return fail("say what to keep, with --retain-age or --retain-size");
  }
  SAKER_LET(trails, choose_trails_to_prune(limits.retain_age_ns, limits.retain_bytes));
  const char* const verb = arguments.is_dry_run ? "would remove" : "removed";
  uint64_t bytes = 0;
  for (const StoredTrail& trail : trails) {
    if (!arguments.is_dry_run) {
      SAKER_TRY(remove_stored_trail(trail.id));
      remove_outputs_directory(default_trail_directory(trail.id));
    }
    bytes += trail.bytes;
    TimeBuffer time;
    SAKER_TRY(print_line(fmt::format(
        "{} {} by {}: {}, last written {}", verb, trail.id, trail.is_too_old ? "age" : "size",
        counted(trail.bytes, "byte"), format_rfc3339(trail.written_ns, time))));
  }
  SAKER_TRY(print_line(
      fmt::format("{} {}, {}", verb, counted(trails.size(), "trail"), counted(bytes, "byte"))));
  return kExitSuccess;
}

}  // namespace

void add_trail_prune_command(Command& trail) {
  const auto arguments = std::make_shared<PruneArguments>();
  trail
      .subcommand("prune", "Remove finished trails from the state directory, oldest first",
                  "sudo saker trail prune --retain-age 30d --retain-size 2GiB")
      .option("--retain-age", "DURATION", arguments->retention.retain_age,
              "Keep trails written within this time, such as 30d")
      .option("--retain-size", "SIZE", arguments->retention.retain_size,
              "Keep at most this much in all, such as 2GiB")
      .flag("--dry-run", arguments->is_dry_run, "Only say what would be removed")
      .runs([arguments] { return prune(*arguments); });
}

}  // namespace saker

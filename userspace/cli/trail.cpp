#include <memory>
#include <set>

#include "cli/commands.h"
#include "sys/escape.h"
#include "sys/files.h"
#include "sys/text_style.h"
#include "trail/block_headers.h"
#include "trail/block_scanner.h"
#include "trail/checkpoint.h"
#include "trail/extract/extract_writer.h"
#include "trail/state_directory.h"
#include "trail/text_forms.h"

namespace saker {
namespace {

// Escaping would break the signature, so a note that needs it is refused. Saker writes none.
bool is_plain_text(std::string_view note) {
  while (const auto line = take_terminated(note, '\n')) {
    if (for_terminal(*line) != *line) return false;
  }
  return true;
}

Result<int> print_checkpoint(const std::string& argument) {
  SAKER_LET(directory, locate_trail(argument));
  SAKER_LET(trail, open_trail(directory));
  SAKER_LET(note, trail.read_file(kCheckpointFile, kMaxCheckpointBytes));
  if (!Checkpoint::parse(note) || !is_plain_text(note)) {
    return fail("the checkpoint of {0} is damaged; see `saker verify {0}`", directory);
  }
  return print_answer(note);
}

struct ExtractArguments {
  std::string trail;
  std::string session;
  std::string output;
  std::vector<std::string> checkpoint_files;
};

Result<TrailSelection> session_to_extract(const ExtractArguments& arguments) {
  SAKER_LET(selection, locate_session(arguments.trail, arguments.session));
  if (!selection.session_id.empty()) return std::move(selection);
  std::set<std::string> ids;
  SAKER_TRY(read_block_headers(selection.directory, [&ids](const BlockHeader& header) {
    if (header.session != 0 && ids.size() < 2) ids.insert(header.session_id);
  }));
  if (ids.size() == 1) return TrailSelection{selection.directory, *ids.begin()};
  return fail("name a session of {0} with --session; `saker sessions {0}` lists them",
              selection.directory);
}

Result<TrailVerdict> write_with_progress(const ExtractArguments& arguments) {
  SAKER_LET(selection, session_to_extract(arguments));
  ProgressBar bar("Extracting");
  ExtractOptions options{.trail = selection.directory,
                         .session_id = selection.session_id,
                         .directory = arguments.output,
                         .on_progress = bar.handler()};
  for (const std::string& path : arguments.checkpoint_files) {
    SAKER_LET(checkpoint, read_saved_checkpoint(path));
    options.outside.push_back(std::move(checkpoint));
  }
  return write_extract(options);
}

std::string summary_of(const ExtractArguments& arguments, const TrailVerdict& verdict) {
  std::string text =
      fmt::format("Wrote session {} to {}: {} and {}.\n",
                  for_terminal(verdict.session_id.value_or("")), for_terminal(arguments.output),
                  counted(verdict.events, "event"), counted(verdict.findings, "finding"));
  if (!verdict.is_sealed())
    text += "It is unsealed: the trail's checkpoint does not cover its end.\n";
  if (verdict.extract && verdict.extract->is_start_pruned) {
    text += "Its start had been pruned from the trail.\n";
  }
  return text;
}

Result<int> extract(const ExtractArguments& arguments) {
  if (arguments.output.empty()) return fail("-o is empty; name a new directory");
  SAKER_LET(verdict, write_with_progress(arguments));
  if (const std::optional<Alteration>& alteration = verdict.alteration) {
    const std::string line =
        fmt::format("saker: {0} is altered, so nothing was extracted: {1}; see `saker verify {0}`",
                    arguments.trail, problem_of(*alteration));
    SAKER_TRY(write_all(STDERR_FILENO, for_terminal(line) + '\n', "standard error"));
    return kExitNegative;
  }
  return print_answer(summary_of(arguments, verdict));
}

}  // namespace

void add_trail_command(Command& root) {
  const auto trail = std::make_shared<std::string>();
  Command group = root.subcommand("trail", "Work with trails and their proofs",
                                  "saker trail checkpoint last > run.checkpoint");
  add_trail_prune_command(group);
  group
      .subcommand("checkpoint",
                  "Print a trail's latest signed checkpoint, to keep for `verify --checkpoint`",
                  "saker trail checkpoint last > run.checkpoint")
      .argument("TRAIL", *trail, "A trail's directory, a session id, or `last`")
      .runs([trail] { return print_checkpoint(*trail); });

  const auto arguments = std::make_shared<ExtractArguments>();
  group
      .subcommand(
          "extract", "Copy one session with its proofs, showing only hashes of the others",
          "saker trail extract /var/lib/saker/trails/daemon --session 3f9c2a71d0be -o evidence")
      .argument("TRAIL", arguments->trail, "A trail's directory, a session id, or `last`")
      .option("--session", "ID", arguments->session,
              "The session, if TRAIL leaves a choice; `saker sessions` lists them")
      .required_option("-o,--output", "DIR", arguments->output,
                       "The directory to make, which must not exist")
      .repeated_option(
          "--checkpoint", "FILE", arguments->checkpoint_files,
          "An earlier checkpoint that `verify --checkpoint` is to accept for the extract")
      .runs([arguments] { return extract(*arguments); });
}

}  // namespace saker

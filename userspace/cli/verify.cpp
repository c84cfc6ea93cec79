#include "trail/verify.h"

#include <memory>

#include "cli/commands.h"
#include "sys/escape.h"
#include "sys/files.h"
#include "sys/text_style.h"
#include "trail/host_key.h"
#include "trail/state_directory.h"
#include "trail/text_forms.h"

namespace saker {
namespace {

constexpr int kExitUnproven = 3;  // nothing is altered, but it is unsealed or its signer unknown

struct VerifyArguments {
  std::string trail;
  std::string key_file;
  std::string checkpoint_file;
  bool json = false;
};

struct Outcome {
  std::string directory;
  TrailVerdict verdict;
  std::optional<uint64_t> outside_blocks;
  std::string key_file;  // empty: this host's key
  bool is_signer_trusted = false;
};

Result<std::optional<PublicKey>> trusted_key(const std::string& key_file) {
  Result<PublicKey> key = read_public_key(key_file.empty() ? host_public_key_path() : key_file);
  if (key) return std::move(*key);
  const int code = key.error().code;
  if (key_file.empty() && (code == ENOENT || code == EACCES)) return std::nullopt;
  return Failure(std::move(key.error()));
}

Result<std::optional<Checkpoint>> outside_checkpoint(const std::string& path) {
  if (path.empty()) return std::nullopt;
  SAKER_LET(note, read_file(path, kMaxCheckpointBytes));
  if (std::optional<Checkpoint> checkpoint = Checkpoint::parse(tidy_text(note))) return checkpoint;
  return fail("{} is not a checkpoint; save one, in UTF-8, with `saker trail checkpoint TRAIL`",
              path);
}

std::string problem_of(const Alteration& alteration) {
  if (!alteration.block) return alteration.reason;
  return fmt::format("block {}: {}", *alteration.block, alteration.reason);
}

std::string why_unsealed(const TrailVerdict& verdict) {
  if (verdict.is_closed) return counted(verdict.unsealed_sessions, "session") + " never ended";
  std::string reason = verdict.has_live_writer
                           ? "it is still being written"
                           : "its writer died, or its newest records were removed";
  if (verdict.unsigned_bytes > 0) {
    reason +=
        fmt::format("; no signature covers the last {}", counted(verdict.unsigned_bytes, "byte"));
  }
  return reason;
}

class TextReport {
 public:
  explicit TextReport(const Outcome& outcome) {
    const TrailVerdict& verdict = outcome.verdict;
    text_ = style_.paint(Ink::kBold, for_terminal(outcome.directory)) + '\n';
    if (verdict.alteration) {
      row("intact", Ink::kRed, "NO", "altered: " + problem_of(*verdict.alteration));
      for (const char* name : {"sealed", "complete"}) row(name, Ink::kDim, "?", "not checked");
      return;
    }
    add_answers(outcome);
    add_notes(verdict);
  }

  const std::string& text() const { return text_; }

 private:
  void row(std::string_view name, Ink ink, std::string_view answer, std::string_view detail) {
    text_ += fmt::format("  {:<9} {} {}\n", name, style_.paint(ink, fmt::format("{:<4}", answer)),
                         for_terminal(detail));
  }

  void answer(std::string_view name, bool is_yes, std::string_view detail) {
    row(name, is_yes ? Ink::kGreen : Ink::kYellow, is_yes ? "yes" : "no", detail);
  }

  void add_answers(const Outcome& outcome) {
    const TrailVerdict& verdict = outcome.verdict;
    answer("intact", true,
           fmt::format("{} and {} in {}", counted(verdict.events, "event"),
                       counted(verdict.findings, "finding"), counted(verdict.blocks, "block")));
    if (outcome.outside_blocks) {
      row("", Ink::kDim, "",
          "agrees with the outside checkpoint of " + counted(*outcome.outside_blocks, "block"));
    }
    const std::string sessions = verdict.session_id ? "session " + *verdict.session_id
                                                    : counted(verdict.sessions, "session");
    answer("sealed", verdict.is_sealed(),
           verdict.is_sealed() ? sessions + ", recorded to the end" : why_unsealed(verdict));
    answer("complete", verdict.is_complete(),
           verdict.is_complete() ? "no loss recorded"
                                 : counted(verdict.lost_events, "event") + " lost");
    const std::string expected =
        outcome.key_file.empty() ? "this host's key" : "the key in " + outcome.key_file;
    answer("trusted", outcome.is_signer_trusted,
           outcome.is_signer_trusted
               ? fmt::format("signed by {}, {}", expected, verdict.signer->label())
               : fmt::format("unknown signer {} is not {}; give its public key with --key",
                             verdict.signer->label(), expected));
  }

  void add_notes(const TrailVerdict& verdict) {
    const auto note = [this](std::string_view kind, std::string_view text) {
      text_ += fmt::format("  {} {}\n", style_.paint(Ink::kYellow, kind), for_terminal(text));
    };
    for (const BlindSpot& spot : verdict.blind_spots) {
      note("blind spot:", spot.why.empty() ? spot.what : spot.what + ": " + spot.why);
    }
    if (verdict.has_unlisted_blind_spots)
      note("blind spot:", "and more, which `saker events` lists");
    for (const std::string& name : verdict.foreign_files) note("not part of the trail:", name);
  }

  TextStyle style_ = TextStyle::of(STDOUT_FILENO);
  std::string text_;
};

std::string json_string(std::string_view bytes) {
  std::string json;
  append_json_string(json, bytes);
  return json;
}

std::string json_array(const auto& items, const auto& to_json) {
  std::string json;
  for (const auto& item : items) json += (json.empty() ? "" : ",") + to_json(item);
  return '[' + json + ']';
}

std::string json_report(const Outcome& outcome) {
  const TrailVerdict& verdict = outcome.verdict;
  const std::optional<Alteration>& alteration = verdict.alteration;
  std::string json;
  const auto member = [&json](std::string_view name, const auto& value) {
    json += fmt::format("{}\"{}\":{}", json.empty() ? "{" : ",", name, value);
  };
  member("trail", json_string(outcome.directory));
  member("intact", verdict.is_intact());
  member("sealed", verdict.is_sealed());
  member("complete", verdict.is_complete());
  member("trusted", outcome.is_signer_trusted);
  member("problem", alteration ? json_string(problem_of(*alteration)) : "null");
  member("first_bad_block",
         alteration && alteration->block ? std::to_string(*alteration->block) : "null");
  member("signer", verdict.signer ? json_string(verdict.signer->text()) : "null");
  member("origin", verdict.signer ? json_string(verdict.origin) : "null");
  member("session_id", verdict.session_id ? json_string(*verdict.session_id) : "null");
  member("blocks", verdict.blocks);
  member("events", verdict.events);
  member("findings", verdict.findings);
  member("sessions", verdict.sessions);
  member("unsealed_sessions", verdict.unsealed_sessions);
  member("unsigned_bytes", verdict.unsigned_bytes);
  member("lost_events", verdict.lost_events);
  member("blind_spots", json_array(verdict.blind_spots, [](const BlindSpot& spot) {
           return fmt::format(R"({{"what":{},"why":{}}})", json_string(spot.what),
                              json_string(spot.why));
         }));
  member("blind_spots_truncated", verdict.has_unlisted_blind_spots);
  member("foreign_files", json_array(verdict.foreign_files, json_string));
  return json + "}\n";
}

Result<int> verify(const VerifyArguments& arguments) {
  SAKER_LET(directory, locate_trail(arguments.trail));
  SAKER_LET(key, trusted_key(arguments.key_file));
  SAKER_LET(outside, outside_checkpoint(arguments.checkpoint_file));
  SAKER_LET(verdict, verify_trail(directory, outside));
  const Outcome outcome{
      .directory = directory,
      .verdict = verdict,
      .outside_blocks = outside ? std::optional(outside->head.size) : std::nullopt,
      .key_file = arguments.key_file,
      .is_signer_trusted = verdict.is_intact() && key && key == verdict.signer};
  SAKER_TRY(write_all(STDOUT_FILENO,
                      arguments.json ? json_report(outcome) : TextReport(outcome).text(),
                      "standard output"));
  if (!verdict.is_intact()) return kExitNegative;
  return verdict.is_sealed() && outcome.is_signer_trusted ? kExitSuccess : kExitUnproven;
}

}  // namespace

void add_verify_command(Command& root) {
  const auto arguments = std::make_shared<VerifyArguments>();
  root.subcommand("verify", "Check that a trail is intact, sealed and complete",
                  "saker verify last\n\nExit status: 0 intact and sealed by a trusted key, "
                  "1 altered, 2 could not check,\n3 unsealed or signed by an unknown key.")
      .argument("TRAIL", arguments->trail, "A trail's directory, a session id, or `last`")
      .option("--key", "PUBLIC", arguments->key_file,
              "The public key to trust (default: this host's)")
      .option("--checkpoint", "FILE", arguments->checkpoint_file,
              "A checkpoint kept elsewhere, which the trail must contain")
      .flag("--json", arguments->json, "Print one JSON object")
      .runs([arguments] { return verify(*arguments); });
}

}  // namespace saker

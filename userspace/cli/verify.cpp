#include "trail/verify.h"

#include <algorithm>
#include <memory>

#include "cli/commands.h"
#include "event/time_text.h"
#include "sys/escape.h"
#include "sys/files.h"
#include "sys/text_style.h"
#include "trail/host_key.h"
#include "trail/state_directory.h"

namespace saker {
namespace {

constexpr int kExitUnproven = 3;  // nothing is altered, but it is unsealed or its signer unknown

struct VerifyArguments {
  std::string trail;
  std::string session;
  std::vector<std::string> key_files;
  std::string checkpoint_file;
  bool json = false;
};

struct TrustedKey {
  PublicKey key;
  std::string description;
};

struct Outcome {
  std::string directory;
  bool is_of_one_session = false;  // in a trail that may have others
  TrailVerdict verdict;
  std::optional<uint64_t> outside_blocks;
  std::vector<std::string> key_files;  // empty: this host's key
  std::vector<TrustedKey> keys;

  const TrustedKey* trust_in(const PublicKey& signer) const {
    const auto found = std::ranges::find(keys, signer, &TrustedKey::key);
    return found == keys.end() ? nullptr : &*found;
  }
  bool is_trusted() const {
    return verdict.is_intact() && std::ranges::all_of(verdict.signers, [this](const auto& period) {
             return trust_in(period.key) != nullptr;
           });
  }
};

Result<std::vector<TrustedKey>> trusted_keys(const std::vector<std::string>& key_files) {
  std::vector<TrustedKey> keys;
  for (const std::string& file : key_files) {
    SAKER_LET(key, read_public_key(file));
    keys.push_back({key, "the key in " + file});
  }
  if (!keys.empty()) return keys;
  const Result<PublicKey> key = read_public_key(host_public_key_path());
  if (key) keys.push_back({*key, "this host's key"});
  if (key || key.error().code == ENOENT || key.error().code == EACCES) return keys;
  return Failure(key.error());
}

Result<std::optional<Checkpoint>> outside_checkpoint(const std::string& path) {
  if (path.empty()) return std::nullopt;
  SAKER_LET(checkpoint, read_saved_checkpoint(path));
  return std::move(checkpoint);
}

std::string why_unsealed(const Outcome& outcome) {
  const TrailVerdict& verdict = outcome.verdict;
  if (verdict.extract) return "the session had not ended, or its newest records were left out";
  if (outcome.is_of_one_session) {
    return verdict.has_live_writer ? "the session has not ended"
                                   : "the session never ended, or its newest records were removed";
  }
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

std::string describe_completeness(const TrailVerdict& verdict) {
  const Absences& absences = verdict.absences;
  if (verdict.is_complete())
    return absences.pruned || (verdict.extract && verdict.extract->is_start_pruned)
               ? "no loss in what is left"
               : "no loss recorded";
  std::string text;
  const auto add = [&text](const std::string& part) { text += (text.empty() ? "" : ", ") + part; };
  if (verdict.has_loss) add(counted(verdict.lost_events, "event") + " lost");
  if (verdict.lost_findings > 0) add(counted(verdict.lost_findings, "finding") + " lost");
  if (absences.gap_count > 0) add(counted(absences.gap_count, "gap"));
  if (absences.abandoned_sessions > 0) {
    add(counted(absences.abandoned_sessions, "session") + " abandoned");
  }
  return text;
}

std::string describe_signer(const Outcome& outcome, const SignerPeriod& period) {
  const std::string label = period.key.label();
  if (const TrustedKey* trusted = outcome.trust_in(period.key)) {
    return fmt::format("signed by {}, {}", trusted->description, label);
  }
  const std::vector<std::string>& files = outcome.key_files;
  std::string expected = files.empty() ? "this host's key" : "the key in " + files[0];
  if (files.size() > 1) expected = "among the keys given";
  return fmt::format("unknown signer {} is not {}; give its public key with --key", label,
                     expected);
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
    if (verdict.extract) {
      row("", Ink::kDim, "",
          "an extract: hashes stand for " + counted(verdict.extract->hidden_blocks, "other block"));
    } else if (outcome.is_of_one_session) {
      row("", Ink::kDim, "",
          "the blocks are the whole trail's; events and findings are the session's");
    }
    if (verdict.is_outside_pruned && verdict.extract) {
      row("", Ink::kDim, "",
          "has no proof for the outside checkpoint; make it again with `saker trail extract "
          "--checkpoint FILE`");
    } else if (verdict.is_outside_pruned) {
      row("", Ink::kDim, "",
          "cannot be compared with the outside checkpoint, whose blocks were pruned; give a newer "
          "one");
    } else if (outcome.outside_blocks) {
      row("", Ink::kDim, "",
          "agrees with the outside checkpoint of " + counted(*outcome.outside_blocks, "block"));
    }
    const std::string sessions = verdict.session_id ? "session " + *verdict.session_id
                                                    : counted(verdict.sessions, "session");
    std::string ending =
        verdict.absences.abandoned_sessions > 0 ? ", ended or abandoned" : ", recorded to the end";
    if (verdict.suspended_sessions > 0) {
      ending = fmt::format(", {} still running when the daemon stopped",
                           with_commas(verdict.suspended_sessions));
    }
    answer("sealed", verdict.is_sealed(),
           verdict.is_sealed() ? sessions + ending : why_unsealed(outcome));
    answer("complete", verdict.is_complete(), describe_completeness(verdict));
    if (verdict.signers.size() == 1) {
      answer("trusted", outcome.is_trusted(), describe_signer(outcome, verdict.signers[0]));
      return;
    }
    answer("trusted", outcome.is_trusted(), "the key changed");
    for (const SignerPeriod& period : verdict.signers) {
      row("", Ink::kDim, "",
          fmt::format("from block {}: {}", period.first_block, describe_signer(outcome, period)));
    }
  }

  void add_notes(const TrailVerdict& verdict) {
    const auto note = [this](std::string_view kind, std::string_view text) {
      text_ += fmt::format("  {} {}\n", style_.paint(Ink::kYellow, kind), for_terminal(text));
    };
    const Absences& absences = verdict.absences;
    if (absences.pruned) note("pruned:", absences.pruned->describe());
    if (verdict.extract && verdict.extract->is_start_pruned) {
      note("pruned:", "the session's first " + counted(verdict.extract->pruned_events, "event"));
    }
    for (const TrailGap& gap : absences.gaps) {
      note("gap:",
           fmt::format("from {} to {}{}: {}", rfc3339_text(gap.from_ns), rfc3339_text(gap.to_ns),
                       gap.session_id.empty() ? "" : " in session " + gap.session_id, gap.why));
    }
    if (absences.gap_count > absences.gaps.size()) note("gap:", "and more");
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

std::string json_of(const PrunedPart& pruned) {
  const BlockTotals& totals = pruned.totals;
  const auto time = [&](int64_t ns) {
    return totals.events > 0 ? json_string(rfc3339_text(ns)) : "null";
  };
  return fmt::format(R"({{"blocks":{},"bytes":{},"events":{},"findings":{},"from":{},"to":{},)"
                     R"("blocks_by_age":{},"blocks_by_size":{},"time":"{}"}})",
                     pruned.blocks, totals.bytes, totals.events, totals.findings,
                     time(totals.earliest_time_ns), time(totals.latest_time_ns),
                     pruned.record.blocks_by_age, pruned.record.blocks_by_size,
                     rfc3339_text(pruned.record.time_ns));
}

std::string json_of_gap(const TrailGap& gap) {
  return fmt::format(R"({{"from":"{}","to":"{}","session_id":{},"why":{}}})",
                     rfc3339_text(gap.from_ns), rfc3339_text(gap.to_ns),
                     gap.session_id.empty() ? "null" : json_string(gap.session_id),
                     json_string(gap.why));
}

std::string outside_answer(const Outcome& outcome) {
  if (!outcome.outside_blocks || !outcome.verdict.is_intact()) return "null";
  if (!outcome.verdict.is_outside_pruned) return R"("agrees")";
  return outcome.verdict.extract ? R"("unproven")" : R"("pruned")";
}

std::string json_of(const ExtractFacts& extract) {
  return fmt::format(R"({{"hidden_blocks":{},"pruned_events":{}}})", extract.hidden_blocks,
                     extract.pruned_events);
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
  member("trusted", outcome.is_trusted());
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
  member("suspended_sessions", verdict.suspended_sessions);
  member("unsigned_bytes", verdict.unsigned_bytes);
  member("lost_events", verdict.lost_events);
  member("blind_spots", json_array(verdict.blind_spots, [](const BlindSpot& spot) {
           return fmt::format(R"({{"what":{},"why":{}}})", json_string(spot.what),
                              json_string(spot.why));
         }));
  member("blind_spots_truncated", verdict.has_unlisted_blind_spots);
  member("foreign_files", json_array(verdict.foreign_files, json_string));
  const Absences& absences = verdict.absences;
  member("lost_findings", verdict.lost_findings);
  member("abandoned_sessions", absences.abandoned_sessions);
  member("gaps", json_array(absences.gaps, json_of_gap));
  member("gaps_truncated", absences.gap_count > absences.gaps.size());
  member("pruned", absences.pruned ? json_of(*absences.pruned) : "null");
  if (verdict.extract) member("extract", json_of(*verdict.extract));
  member("outside_checkpoint", outside_answer(outcome));
  member("signers", json_array(verdict.signers, [&](const SignerPeriod& period) {
           return fmt::format(R"({{"key":{},"first_block":{},"trusted":{}}})",
                              json_string(period.key.text()), period.first_block,
                              outcome.trust_in(period.key) != nullptr);
         }));
  return json + "}\n";
}

Result<int> verify(const VerifyArguments& arguments) {
  SAKER_LET(selection, locate_session(arguments.trail, arguments.session));
  SAKER_LET(keys, trusted_keys(arguments.key_files));
  SAKER_LET(outside, outside_checkpoint(arguments.checkpoint_file));
  SAKER_LET(verdict, verify_trail(selection.directory, outside, ProgressBar("Verifying").handler(),
                                  selection.session_id));
  const Outcome outcome{
      .directory = selection.directory,
      .is_of_one_session = !selection.session_id.empty(),
      .verdict = verdict,
      .outside_blocks = outside ? std::optional(outside->head.size) : std::nullopt,
      .key_files = arguments.key_files,
      .keys = keys};
  SAKER_TRY(write_all(STDOUT_FILENO,
                      arguments.json ? json_report(outcome) : TextReport(outcome).text(),
                      "standard output"));
  if (!verdict.is_intact()) return kExitNegative;
  const bool is_proven = verdict.is_sealed() && outcome.is_trusted() && !verdict.is_outside_pruned;
  return is_proven ? kExitSuccess : kExitUnproven;
}

}  // namespace

void add_verify_command(Command& root) {
  const auto arguments = std::make_shared<VerifyArguments>();
  root.subcommand("verify", "Check that a trail is intact, sealed and complete",
                  "saker verify last\n\nExit status: 0 intact and sealed by a trusted key, "
                  "1 altered, 2 could not check,\n3 unsealed, signed by an unknown key, or pruned "
                  "past the --checkpoint.")
      .argument("TRAIL", arguments->trail, "A trail's directory, a session id, or `last`")
      .option("--session", "ID", arguments->session,
              "Say whether this session is sealed and complete, whatever the others are")
      .repeated_option("--key", "PUBLIC", arguments->key_files,
                       "A public key to trust; give each that signed (default: this host's)")
      .option("--checkpoint", "FILE", arguments->checkpoint_file,
              "A checkpoint kept elsewhere, which the trail must contain")
      .flag("--json", arguments->json, "Print one JSON object")
      .runs([arguments] { return verify(*arguments); });
}

}  // namespace saker

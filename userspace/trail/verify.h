#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "event/blind_spot.h"
#include "sys/progress_bar.h"
#include "sys/result.h"
#include "trail/absences.h"
#include "trail/checkpoint.h"
#include "trail/keys.h"

namespace saker {

struct Alteration {
  std::optional<uint64_t> block;  // the first bad one, when the fault lies in a block
  std::string reason;
};

std::string problem_of(const Alteration& alteration);

inline constexpr size_t kMaxListedBlindSpots = 100;

struct SignerPeriod {
  PublicKey key;
  uint64_t first_block = 0;
};

struct ExtractFacts {
  uint64_t hidden_blocks = 0;  // for which hashes stand
  bool is_start_pruned = false;
  uint64_t pruned_events = 0;
};

// The counts are of what is there and the checkpoint covers, and stop at an alteration.
struct TrailVerdict {
  std::optional<Alteration> alteration;
  // As the trail names them: the caller decides whether to trust them.
  std::optional<PublicKey> signer;    // the latest
  std::vector<SignerPeriod> signers;  // of all blocks that are there, in order
  std::string origin;
  std::optional<ExtractFacts> extract;

  uint64_t blocks = 0;
  uint64_t events = 0;
  uint64_t findings = 0;
  uint64_t sessions = 0;
  std::optional<std::string> session_id;  // when there is exactly one

  bool is_closed = false;
  bool has_live_writer = false;
  uint64_t unsealed_sessions = 0;
  uint64_t suspended_sessions = 0;  // running when the trail was closed; not among the unsealed
  uint64_t unsigned_bytes = 0;      // after the last checkpoint

  bool has_loss = false;
  uint64_t lost_events = 0;
  uint64_t lost_findings = 0;
  Absences absences;
  std::set<BlindSpot> blind_spots;
  bool has_unlisted_blind_spots = false;

  bool is_outside_pruned =
      false;  // the outside checkpoint is too old, or an extract has no proof for it

  std::vector<std::string> foreign_files;  // in the directory, but no part of the trail

  bool is_intact() const { return !alteration; }
  bool is_sealed() const { return is_intact() && is_closed && unsealed_sessions == 0; }
  bool is_complete() const {
    return is_intact() && !has_loss && absences.gap_count == 0 && absences.abandoned_sessions == 0;
  }
};

// Checks every signed byte, one block at a time. `outside` is a checkpoint kept elsewhere, which
// the trail must contain. An error means that there is no answer, never that the trail is altered.
// With a `session_id`, all is checked as before, but the counts, sealed and complete are its own.
Result<TrailVerdict> verify_trail(const std::string& directory,
                                  const std::optional<Checkpoint>& outside = std::nullopt,
                                  const ProgressHandler& on_progress = {},
                                  const std::string& session_id = {});

}  // namespace saker

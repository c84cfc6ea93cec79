#include "trail/verify.h"

#include <algorithm>
#include <map>

#include "event/schema/records.h"
#include "trail/block_scanner.h"

namespace saker {
namespace {

constexpr size_t kMaxBlindSpotTextBytes = 1024;

class LossCounter final : public EventSink {
 public:
  explicit LossCounter(TrailVerdict& verdict) : verdict_(&verdict) {}

  void on_event(const Event& event) override {
    if (event.type == EventType::kLoss) {
      verdict_->has_loss = true;
      verdict_->lost_events +=
          std::min<uint64_t>(std::max<int64_t>(event.args[0], 0), ~verdict_->lost_events);
    } else if (event.type == EventType::kBlindSpot) {
      add({.what = std::string(event.texts[0].text.substr(0, kMaxBlindSpotTextBytes)),
           .why = std::string(event.texts[1].text.substr(0, kMaxBlindSpotTextBytes))});
    }
  }

 private:
  void add(BlindSpot spot) {
    if (verdict_->blind_spots.size() < kMaxListedBlindSpots) {
      verdict_->blind_spots.insert(std::move(spot));
    } else if (!verdict_->blind_spots.contains(spot)) {
      verdict_->has_unlisted_blind_spots = true;
    }
  }

  TrailVerdict* verdict_;
};

// Each step fails in order to stop. It has set the verdict's alteration if that is the cause.
class Verifier {
 public:
  Verifier(const Directory& trail, const std::optional<Checkpoint>& outside)
      : trail_(&trail), outside_(outside ? &*outside : nullptr) {}

  Result<TrailVerdict> run() {
    const Result<> checked = check_all();
    if (!checked && verdict_.is_intact()) return Failure(checked.error());
    verdict_.unsealed_sessions = open_sessions_.size();
    return std::move(verdict_);
  }

 private:
  Failure altered(std::string reason, std::optional<uint64_t> block = std::nullopt) {
    verdict_.alteration = {.block = block, .reason = std::move(reason)};
    return Failure(Error{});
  }

  Failure bad_block(std::string reason) { return altered(std::move(reason), verdict_.blocks); }

  template <typename T>
  Result<T> in_block(Result<T> result) {
    if (!result && is_damage(result.error())) return bad_block(result.error().message);
    return result;
  }

  template <typename T>
  Result<T> in_file(Result<T> result, std::string_view name) {
    if (result) return result;
    if (result.error().code == ENOENT) return altered(fmt::format("the file {} is missing", name));
    if (is_damage(result.error())) return altered(result.error().message);
    return result;
  }

  Result<> check_all() {
    // The checkpoint is read first, so that all it covers is already in the file.
    SAKER_TRY(read_checkpoint());
    SAKER_LET(scanner, in_file(BlockScanner::open(*trail_), kFirstSegmentFile));
    verdict_.has_live_writer = scanner.has_live_writer();
    do {
      SAKER_TRY(check_next_block(scanner));
      ++verdict_.blocks;
      SAKER_TRY(check_against_outside(scanner.tree()));
    } while (verdict_.blocks < checkpoint_.head.size);
    if (scanner.tree().head() != checkpoint_.head) {
      return altered("the blocks were rewritten: they do not give the root that was signed");
    }
    verdict_.unsigned_bytes =
        scanner.file_bytes() - std::min(scanner.file_bytes(), scanner.offset());
    if (verdict_.is_closed && verdict_.unsigned_bytes > 0) {
      return bad_block("it was added after the trail was closed");
    }
    if (outside_ != nullptr && outside_->head.size > verdict_.blocks) {
      return bad_block(fmt::format("the trail was cut back: the outside checkpoint has {} blocks",
                                   outside_->head.size));
    }
    return check_other_files();
  }

  Result<> read_checkpoint() {
    SAKER_LET(note,
              in_file(trail_->read_file(kCheckpointFile, kMaxCheckpointBytes), kCheckpointFile));
    std::optional<Checkpoint> checkpoint = Checkpoint::parse(note);
    // Further signatures would be bytes that nothing checks.
    if (!checkpoint || checkpoint->signatures.size() != 1) {
      return altered("the checkpoint is malformed");
    }
    checkpoint_ = std::move(*checkpoint);
    return {};
  }

  Result<> check_next_block(BlockScanner& scanner) {
    SAKER_LET(block, in_block(scanner.next()));
    if (!block) return bad_block("it is missing or cut short");
    const BlockHeader& header = block->header;
    if (verdict_.is_closed) return bad_block("it follows the end of the trail");
    if (header.index == 0) SAKER_TRY(check_signer(*header.segment_start));
    SAKER_TRY(require_known_format(*block, *trail_));
    SAKER_LET(records, in_block(scanner.read_records(*block)));
    if (header.records) {
      SAKER_TRY(in_block(decode_records(records, {}, loss_counter_, [](const Finding&) {})));
      verdict_.events += header.records->events;
      verdict_.findings += header.records->findings;
    }
    verdict_.is_closed = header.segment_end.has_value();
    return header.session == 0 ? Result<>() : check_session(*block);
  }

  Result<> check_signer(const SegmentStart& start) {
    verdict_.origin = start.origin;
    verdict_.signer = PublicKey::parse(start.signer);
    if (!verdict_.signer) return bad_block("it names no signer");
    if (!checkpoint_.is_signed_by(*verdict_.signer)) {
      return altered("the checkpoint does not have the signature of the trail's key");
    }
    if (checkpoint_.origin != start.origin) return altered("the checkpoint is another trail's");
    if (outside_ == nullptr) return {};
    if (outside_->origin != start.origin) {
      return altered("the outside checkpoint is another trail's, or this trail was replaced");
    }
    if (!outside_->is_signed_by(*verdict_.signer)) {
      return altered("the outside checkpoint does not have the signature of the trail's key");
    }
    return {};
  }

  Result<> check_session(const Block& block) {
    const auto [entry, is_new] = open_sessions_.try_emplace(block.header.session);
    if (is_new) {
      verdict_.session_id.reset();
      if (++verdict_.sessions == 1) verdict_.session_id = block.header.session_id;
    }
    MerkleTree& tree = entry->second;
    const std::optional<Seal>& seal = block.header.seal;
    if (!seal) {
      tree.append(block.leaf_hash);
      return {};
    }
    if (seal->blocks != tree.size() || seal->root != bytes_of(tree.head().root)) {
      return bad_block("its seal does not match the session's blocks");
    }
    open_sessions_.erase(entry);
    return {};
  }

  Result<> check_against_outside(const MerkleTree& tree) {
    if (outside_ == nullptr || outside_->head.size != tree.size() ||
        outside_->head == tree.head()) {
      return {};
    }
    return altered(fmt::format(
        "history was rewritten: the first {} blocks differ from the outside checkpoint's",
        tree.size()));
  }

  Result<> check_other_files() {
    SAKER_LET(names, trail_->list());
    for (std::string& name : names) {
      if (name == kCheckpointFile || name == kFirstSegmentFile) continue;
      if (name.ends_with(kSegmentSuffix)) return altered("no checkpoint covers the file " + name);
      if (name == kDraftCheckpointFile && !verdict_.is_closed) continue;
      verdict_.foreign_files.push_back(std::move(name));
    }
    return {};
  }

  const Directory* trail_;
  const Checkpoint* outside_;
  Checkpoint checkpoint_;
  TrailVerdict verdict_;
  LossCounter loss_counter_{verdict_};
  std::map<uint64_t, MerkleTree> open_sessions_;
};

}  // namespace

Result<TrailVerdict> verify_trail(const std::string& directory,
                                  const std::optional<Checkpoint>& outside) {
  SAKER_LET(trail, open_trail(directory));
  return Verifier(trail, outside).run();
}

}  // namespace saker

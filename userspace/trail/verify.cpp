#include "trail/verify.h"

#include <algorithm>
#include <map>

#include "trail/alteration_finder.h"
#include "trail/extract/layout.h"
#include "trail/extract/verify_extract.h"

namespace saker {
namespace {

constexpr int kMaxAttempts = 10;

struct UnsealedSession {
  MerkleTree tree;
  bool is_counted = false;
};

class Verifier : AlterationFinder {
 public:
  Verifier(const Directory& trail, const std::optional<Checkpoint>& outside,
           const ProgressHandler& on_progress, std::string_view session_id)
      : trail_(&trail),
        outside_(outside ? &*outside : nullptr),
        on_progress_(&on_progress),
        session_id_(session_id) {}

  // Whether a writer has since removed the segment that this began with.
  bool was_overtaken() const {
    const Result<std::vector<uint64_t>> segments = list_segments(*trail_);
    return !entered_.empty() && segments && !segments->empty() && segments->front() > entered_[0];
  }

  Result<TrailVerdict> run() {
    const Result<> checked = check_all();
    if (!checked && verdict.is_intact()) return Failure(checked.error());
    if (verdict.is_intact() && verdict.is_closed && is_suspended_) {
      verdict.suspended_sessions = std::exchange(verdict.unsealed_sessions, 0);
    }
    if (!session_id_.empty()) verdict.is_closed = true;  // a seal needs no end of the trail
    return std::move(verdict);
  }

 private:
  Failure bad_block(std::string reason) { return altered(std::move(reason), index_); }

  bool is_asked_about(const BlockHeader& header) const {
    return session_id_.empty() || header.session == 0 || header.session_id == session_id_;
  }

  template <typename T>
  Result<T> in_file(Result<T> result, std::string_view name) {
    if (!result && result.error().code == ENOENT)
      return altered(fmt::format("the file {} is missing", name));
    return unless_damaged(std::move(result));
  }

  Result<> check_all() {
    // In this order, the checkpoint covers the pruning of what is missing, and nothing unwritten.
    Result<BlockScanner> opened = BlockScanner::open(*trail_);
    SAKER_TRY(read_checkpoint());
    SAKER_LET(scanner, in_file(std::move(opened), kFirstSegmentFile));
    verdict.has_live_writer = scanner.has_live_writer();
    index_ = scanner.segment();
    entered_.push_back(index_);
    do {
      SAKER_TRY(check_next_block(scanner));
      ++index_;
      ++verdict.blocks;
      SAKER_TRY(check_against_outside(scanner.tree(), signer_));
      if (*on_progress_) (*on_progress_)(scanner.bytes_passed(), scanner.bytes_in_all());
    } while (index_ < checkpoint_.head.size);
    SAKER_TRY(check_head(scanner.tree().head()));
    verdict.unsigned_bytes =
        scanner.file_bytes() - std::min(scanner.file_bytes(), scanner.offset());
    if (verdict.is_closed && verdict.unsigned_bytes > 0) {
      return bad_block("it was added after the trail was closed");
    }
    if (outside_ != nullptr && outside_->head.size > index_) {
      return bad_block(fmt::format("the trail was cut back: the outside checkpoint has {} blocks",
                                   outside_->head.size));
    }
    return check_other_files();
  }

  Result<> check_head(const TreeHead& head) {
    if (!checkpoint_.is_signed_by(signer_)) {
      return altered("the checkpoint does not have the signature of the trail's key");
    }
    if (head != checkpoint_.head) {
      return altered("the blocks were rewritten: they do not give the root that was signed");
    }
    Absences& absences = verdict.absences;
    if (absences.is_pruning_recorded()) return {};
    const PrunedPart removed = std::exchange(absences.pruned, {}).value_or(PrunedPart{});
    return altered(
        fmt::format("it and all before block {} were removed without a record of pruning",
                    removed.blocks),
        removed.record.blocks);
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
    SAKER_LET(block, unless_damaged(scanner.next(), index_));
    if (!block || block->header.index != index_) return bad_block("it is missing or cut short");
    const BlockHeader& header = block->header;
    SAKER_TRY(require_known_format(*block, *trail_));
    if (header.segment_start) {
      SAKER_TRY(check_start(*header.segment_start));
    } else if (verdict.is_closed) {
      return bad_block("it follows the end of the trail");
    }
    note_absences(header);
    TrailVerdict unasked;
    SAKER_TRY(check_records(scanner, *block, is_asked_about(header) ? verdict : unasked));
    verdict.is_closed = header.segment_end.has_value();
    is_suspended_ = header.segment_end && header.segment_end->is_suspended;
    return header.session == 0 ? Result<>() : check_session(*block);
  }

  void note_absences(BlockHeader header) {
    // A crash leaves no gap in a session that had ended or not begun.
    if (header.segment_start && !session_id_.empty() && verdict.unsealed_sessions == 0) {
      header.segment_start->crash.reset();
    }
    if (is_asked_about(header)) verdict.absences.note(header, index_ > 0 && verdict.blocks == 0);
  }

  Result<> check_start(const SegmentStart& start) {
    const std::optional<PublicKey> signer = PublicKey::parse(start.signer);
    if (!signer) return bad_block("it names no signer");
    const MerkleTree before = MerkleTree::resume(index_, start.subtrees).value_or(MerkleTree());
    const bool is_first = verdict.blocks == 0;
    if (!is_first) entered_.push_back(index_);
    if (!is_first && *signer != signer_) SAKER_TRY(check_handover(start, before.head()));
    if (*signer != signer_) verdict.signers.push_back({.key = *signer, .first_block = index_});
    verdict.signer = signer_ = *signer;
    verdict.origin = start.origin;
    if (checkpoint_.origin != start.origin) return altered("the checkpoint is another trail's");
    if (!is_first || outside_ == nullptr) return {};
    SAKER_TRY(require_same_trail(*outside_, checkpoint_));
    verdict.is_outside_pruned = outside_->head.size < index_;
    return check_against_outside(
        before,
        start.handover ? PublicKey::parse(start.handover->signer).value_or(signer_) : signer_);
  }

  Result<> check_handover(const SegmentStart& start, const TreeHead& before) {
    const std::optional<Checkpoint> last =
        Checkpoint::parse(start.handover.value_or(Handover{}).checkpoint);
    if (last && last->origin == start.origin && last->head == before &&
        last->is_signed_by(signer_)) {
      return {};
    }
    return bad_block("it changes the key, but the old key did not sign the blocks before it");
  }

  Result<> check_session(const Block& block) {
    const BlockHeader& header = block.header;
    const auto [entry, is_new] = open_sessions_.try_emplace(header.session);
    if (is_new) begin(entry->second, header);
    MerkleTree& tree = entry->second.tree;
    if (const std::optional<Restatement>& restated = header.restatement) {
      const std::optional<MerkleTree> stated =
          MerkleTree::resume(restated->blocks, restated->subtrees);
      if (stated && is_new && entered_.back() > 0 && entered_.size() == 1) tree = *stated;
      if (!stated || stated->head() != tree.head()) {
        return bad_block("it does not continue the session's blocks");
      }
    }
    SAKER_TRY(extend_or_seal(tree, block));
    if (!header.seal) return {};
    if (entry->second.is_counted) --verdict.unsealed_sessions;
    open_sessions_.erase(entry);
    return {};
  }

  void begin(UnsealedSession& session, const BlockHeader& header) {
    session.is_counted = is_asked_about(header);
    if (!session.is_counted) return;
    ++verdict.unsealed_sessions;
    verdict.session_id.reset();
    if (++verdict.sessions == 1 || !session_id_.empty()) verdict.session_id = header.session_id;
  }

  Result<> check_against_outside(const MerkleTree& tree, const PublicKey& signer) {
    if (outside_ == nullptr || outside_->head.size != tree.size()) return {};
    if (outside_->is_signed_by(signer)) return require_same_history(*outside_, tree);
    return altered("the outside checkpoint does not have the signature of the trail's key");
  }

  Result<> check_other_files() {
    SAKER_LET(names, trail_->list());
    for (std::string& name : names) {
      const std::optional<uint64_t> segment = parse_segment_name(name);
      if (segment && *segment >= index_) {  // of a writer that is starting it, or died doing so
        verdict.unsigned_bytes += trail_->size_of(name);
        verdict.is_closed = false;
      } else if (name.ends_with(kSegmentSuffix)) {
        if (segment && std::ranges::binary_search(entered_, *segment)) continue;
        return altered("no checkpoint covers the file " + name);
      } else if (name != kCheckpointFile && name != kLockFile &&
                 (name != kDraftCheckpointFile || verdict.is_closed)) {
        verdict.foreign_files.push_back(std::move(name));
      }
    }
    return {};
  }

  const Directory* trail_;
  const Checkpoint* outside_;
  const ProgressHandler* on_progress_;
  std::string_view session_id_;  // empty: every session
  Checkpoint checkpoint_;
  uint64_t index_ = 0;             // of the block being checked
  std::vector<uint64_t> entered_;  // the segments so far
  PublicKey signer_;               // of the last of them
  std::map<uint64_t, UnsealedSession> open_sessions_;
  bool is_suspended_ = false;  // by the last block so far
};

Result<TrailVerdict> verify_despite_pruning(const Directory& trail,
                                            const std::optional<Checkpoint>& outside,
                                            const ProgressHandler& on_progress,
                                            std::string_view session_id) {
  for (int attempt = 0; attempt < kMaxAttempts; ++attempt) {
    Verifier verifier(trail, outside, on_progress, session_id);
    Result<TrailVerdict> verdict = verifier.run();
    if (!verdict || verdict->is_intact() || !verifier.was_overtaken()) return verdict;
  }
  return fail("{} is pruned faster than it can be checked; try again when it is quieter",
              trail.path());
}

}  // namespace

std::string problem_of(const Alteration& alteration) {
  if (!alteration.block) return alteration.reason;
  return fmt::format("block {}: {}", *alteration.block, alteration.reason);
}

Result<TrailVerdict> verify_trail(const std::string& directory,
                                  const std::optional<Checkpoint>& outside,
                                  const ProgressHandler& on_progress,
                                  const std::string& session_id) {
  SAKER_LET(trail, open_trail(directory));
  SAKER_LET(verdict, is_extract(trail)
                         ? verify_extract(trail, outside, on_progress)
                         : verify_despite_pruning(trail, outside, on_progress, session_id));
  if (verdict.is_intact() && !session_id.empty() && verdict.session_id != session_id) {
    return fail("{0} has no signed block of session '{1}'; `saker sessions {0}` lists them",
                directory, session_id);
  }
  return std::move(verdict);
}

}  // namespace saker

#include "trail/block_log.h"

#include <fcntl.h>
#include <zstd.h>

#include <cstdio>

#include "sys/files.h"
#include "trail/checkpoint.h"
#include "trail/retention.h"
#include "trail/text_forms.h"

namespace saker {
namespace {

constexpr int kCompressionLevel = 3;

}  // namespace

void BlockLog::release(ZSTD_CCtx_s* context) { ZSTD_freeCCtx(context); }

BlockLog::BlockLog(TrailDirectory directory, PrivateKey key, const TrailLimits& limits,
                   LogState state)
    : directory_(std::move(directory)),
      key_(std::move(key)),
      limits_(limits),
      state_(std::move(state)),
      compressor_(ZSTD_createCCtx()) {
  if (!compressor_) throw std::bad_alloc();
  if (state_.segments.empty()) {
    state_.origin = key_.public_key().name + '/' + to_hex(random_bytes(16));
  }
}

Result<BlockLog> BlockLog::open(TrailDirectory directory, PrivateKey key, const TrailLimits& limits,
                                Resumption resumed, const std::vector<NewBlock>& restatements) {
  const bool is_new = resumed.state.segments.empty();
  BlockLog log(std::move(directory), std::move(key), limits, std::move(resumed.state));
  log.directory_.release_room();  // which a writer that died has left
  Result<> started =
      log.start_segment({.crash = resumed.crash, .handover = resumed.handover}, restatements);
  if (started) return log;
  if (is_new) log.directory_.discard();  // so that it is accepted once the cause is mended
  return Failure(std::move(started.error()));
}

Result<> BlockLog::rotate(const std::vector<NewBlock>& restatements) {
  SAKER_TRY(synced(fdatasync(segment_.get())));
  state_.segments.back().end_time_ns = wall_clock_ns();
  return start_segment({}, restatements);
}

bool BlockLog::is_rotation_due() const {
  return has_session_blocks_ && (state_.totals.bytes - preamble_end_ >= limits_.segment_bytes ||
                                 wall_clock_ns() - started_ns_ >= limits_.segment_age_ns);
}

Result<> BlockLog::start_segment(SegmentStart start, const std::vector<NewBlock>& restatements) {
  const std::string name = segment_name(state_.tree.size());
  SAKER_LET(file, directory_.create_file(name));
  // Tells readers that the writer lives. Where locks fail, they take it for dead.
  struct flock lock{.l_type = F_WRLCK, .l_whence = SEEK_SET};
  fcntl(file.get(), F_OFD_SETLK, &lock);
  LogState old_state = state_;
  UniqueFd old_segment = std::exchange(segment_, std::move(file));
  const uint64_t old_bytes = std::exchange(segment_bytes_, 0);
  Result<> written = write_start(std::move(start), restatements);
  if (written) {
    preamble_end_ = state_.totals.bytes;
    started_ns_ = wall_clock_ns();
    has_session_blocks_ = false;
  } else if (is_lack_of_room(written.error())) {
    unlinkat(directory_.directory().fd(), name.c_str(), 0);
    state_ = std::move(old_state);
    segment_ = std::move(old_segment);
    segment_bytes_ = old_bytes;
  }
  return written;
}

Result<> BlockLog::write_start(SegmentStart start, const std::vector<NewBlock>& restatements) {
  start.format_version = kTrailFormatVersion;
  start.origin = state_.origin;
  start.signer = key_.public_key().text();
  start.time_ns = wall_clock_ns();
  if (!state_.segments.empty()) {
    start.subtrees = state_.tree.subtrees();
    start.before = state_.totals;
    start.previous = {.first_block = state_.segments.back().first_block,
                      .start_hash = std::string(bytes_of(state_.start_hash)),
                      .end_time_ns = state_.segments.back().end_time_ns};
    start.pruning = state_.pruning;
    start.signer_since = start.handover ? state_.tree.size() : state_.signer_since;
  }
  SAKER_TRY(append({.segment_start = std::move(start)}));
  for (const NewBlock& block : restatements) SAKER_TRY(append(block.header, block.records));
  // No checkpoint may outlast a power cut that the segment's name does not.
  if (state_.segments.size() > 1) SAKER_TRY(sync_directory());
  return checkpoint();
}

Result<> BlockLog::compress(std::string_view records) {
  payload_.clear();
  if (records.empty()) return {};
  if (records.size() > kMaxRecordsBytes) {
    return fail("a block of {} bytes is over the limit of {}", records.size(), kMaxRecordsBytes);
  }
  // Not filled, because zstd mostly touches a tenth of it.
  const size_t bound = ZSTD_compressBound(records.size());
  const auto room = std::make_unique_for_overwrite<char[]>(bound);
  const size_t size = ZSTD_compressCCtx(compressor_.get(), room.get(), bound, records.data(),
                                        records.size(), kCompressionLevel);
  if (ZSTD_isError(size) != 0) return fail("cannot compress a block: {}", ZSTD_getErrorName(size));
  payload_.assign(room.get(), size);
  return {};
}

void BlockLog::describe_session(BlockHeader& header) const {
  const auto found = state_.session_trees.find(header.session);
  if (found == state_.session_trees.end()) return;
  const MerkleTree& tree = found->second;
  header.previous_block = state_.last_blocks.at(header.session);
  if (header.seal) {
    header.seal->blocks = tree.size();
    header.seal->root = bytes_of(tree.head().root);
  } else if (header.restatement) {
    header.restatement->blocks = tree.size();
    header.restatement->subtrees = tree.subtrees();
  }
}

Result<> BlockLog::append(BlockHeader header, std::string_view records) {
  SAKER_TRY(compress(records));
  header.index = state_.tree.size();
  header.payload_bytes = payload_.size();
  if (!payload_.empty()) header.payload_sha256 = bytes_of(sha256({payload_}));
  if (header.records) header.records->bytes = records.size();
  if (header.restatement) header.restatement->bytes = records.size();
  describe_session(header);
  const std::string leaf = encode_block_header(header);
  if (leaf.size() > kMaxBlockHeaderBytes) return fail("a session's id is too long for the trail");
  const Sha256Digest leaf_hash = hash_leaf(leaf);
  MerkleTree grown = state_.tree;
  grown.append(leaf_hash);

  frame_ = header.segment_start ? kSegmentMagic : "";
  append_frame(frame_, grown.head().root, leaf, payload_);
  SAKER_TRY(write_frame());
  state_.add(header, leaf_hash, frame_.size());
  has_session_blocks_ = has_session_blocks_ || header.records || header.seal;
  return {};
}

Result<> BlockLog::write_frame() {
  Result<> written = write_all(segment_.get(), frame_, directory_.directory().path());
  if (written) {
    segment_bytes_ += frame_.size();
  } else if (is_lack_of_room(written.error())) {
    const auto whole = static_cast<off_t>(segment_bytes_);
    SAKER_TRY(synced(ftruncate(segment_.get(), whole)));
    lseek(segment_.get(), whole, SEEK_SET);
  }
  return written;
}

// Never a lack of room: after a failed sync, the kernel may have dropped the bytes.
Result<> BlockLog::synced(int status) const {
  const int code = errno;
  if (status == 0) return {};
  Failure failure = fail_system(code, "cannot sync " + directory_.directory().path());
  failure.value().code = EIO;
  return failure;
}

Result<> BlockLog::sync_directory() const {
  // Some shared file systems cannot sync a directory.
  return synced(fsync(directory_.directory().fd()) == 0 || errno == EINVAL ? 0 : -1);
}

Result<> BlockLog::replace_checkpoint(std::string_view note) const {
  const Directory& directory = directory_.directory();
  unlinkat(directory.fd(), kDraftCheckpointFile, 0);
  SAKER_LET(draft, directory_.create_file(kDraftCheckpointFile));
  SAKER_TRY(write_all(draft.get(), note, directory.path_of(kCheckpointFile)));
  if (fdatasync(draft.get()) == 0 &&
      renameat(directory.fd(), kDraftCheckpointFile, directory.fd(), kCheckpointFile) == 0) {
    return {};
  }
  const int code = errno;
  return fail_system(code, "cannot write " + directory.path_of(kCheckpointFile));
}

Result<> BlockLog::checkpoint() {
  if (signed_blocks_ == state_.tree.size()) return {};
  SAKER_TRY(synced(fdatasync(segment_.get())));
  SAKER_LET(note, sign_checkpoint(state_.origin, state_.tree.head(), key_, state_.signer_since));
  if (Result<> replaced = directory_.with_room([&] { return replace_checkpoint(note); });
      !replaced) {
    unlinkat(directory_.directory().fd(), kDraftCheckpointFile, 0);
    return replaced;
  }
  signed_blocks_ = state_.tree.size();
  checkpoint_bytes_ = note.size();
  return sync_directory();
}

Result<> BlockLog::prune() {
  if (const std::optional<Pruning> plan = plan_pruning(state_, limits_, wall_clock_ns())) {
    SAKER_TRY(directory_.with_room([&] { return append({.pruning = plan}); }));
  }
  if (!state_.pruning || state_.segments.front().first_block >= state_.pruning->blocks) return {};
  SAKER_TRY(checkpoint());
  return remove_pruned_segments();
}

Result<> BlockLog::remove_pruned_segments() {
  const Directory& directory = directory_.directory();
  const uint64_t first_kept = state_.pruning.value_or(Pruning{}).blocks;
  SAKER_LET(names, directory.list());
  for (const std::string& name : names) {
    const std::optional<uint64_t> segment = segment_of_file(name);
    if (!segment || *segment >= first_kept) continue;
    if (unlinkat(directory.fd(), name.c_str(), 0) != 0) {
      const int code = errno;
      return fail_system(code, "cannot remove " + directory.path_of(name));
    }
    SAKER_TRY(sync_directory());  // so that a power cut leaves no hole among the segments
  }
  while (state_.segments.front().first_block < first_kept) state_.segments.pop_front();
  return {};
}

Result<> BlockLog::close() {
  const SegmentEnd end{.time_ns = wall_clock_ns(), .is_suspended = is_suspending_};
  if (!has_ended_) SAKER_TRY(append({.segment_end = end}));
  has_ended_ = true;
  SAKER_TRY(checkpoint());
  segment_.reset();
  return {};
}

uint64_t BlockLog::bytes() const {
  return state_.totals.bytes - state_.segments.front().bytes_before + checkpoint_bytes_;
}

}  // namespace saker

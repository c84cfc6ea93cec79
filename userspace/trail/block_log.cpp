#include "trail/block_log.h"

#include <fcntl.h>
#include <zstd.h>

#include <chrono>
#include <cstdio>

#include "sys/files.h"
#include "trail/checkpoint.h"
#include "trail/text_forms.h"

namespace saker {
namespace {

constexpr int kCompressionLevel = 3;

int64_t wall_clock_ns() {
  return std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count();
}

void append_length(std::string& out, size_t length) {
  for (size_t i = 0; i < kFrameLengthBytes; ++i) out += static_cast<char>(length >> (8 * i));
}

}  // namespace

void BlockLog::release(ZSTD_CCtx_s* context) { ZSTD_freeCCtx(context); }

BlockLog::BlockLog(TrailDirectory directory, PrivateKey key)
    : directory_(std::move(directory)),
      key_(std::move(key)),
      origin_(key_.public_key().name + '/' + to_hex(random_bytes(16))),
      compressor_(ZSTD_createCCtx()) {
  if (!compressor_) throw std::bad_alloc();
}

Result<BlockLog> BlockLog::create(TrailDirectory directory, PrivateKey key) {
  BlockLog log(std::move(directory), std::move(key));
  SAKER_LET(segment, log.directory_.create_file(kFirstSegmentFile));
  log.segment_ = std::move(segment);
  if (Result<> started = log.start(); !started) {
    log.discard();  // so that the directory is accepted once the cause is mended
    return Failure(std::move(started.error()));
  }
  return log;
}

Result<> BlockLog::start() {
  // Tells readers that the writer lives. Where locks fail, they take it for dead.
  struct flock lock{.l_type = F_WRLCK, .l_whence = SEEK_SET};
  fcntl(segment_.get(), F_OFD_SETLK, &lock);
  SAKER_TRY(write(kSegmentMagic));
  SAKER_TRY(append({.segment_start = SegmentStart{.format_version = kTrailFormatVersion,
                                                  .origin = origin_,
                                                  .signer = key_.public_key().text(),
                                                  .time_ns = wall_clock_ns()}}));
  return checkpoint();
}

Result<> BlockLog::compress(std::string_view records) {
  payload_.clear();
  if (records.empty()) return {};
  if (records.size() > kMaxRecordsBytes) {
    return fail("a block of {} bytes is over the limit of {}", records.size(), kMaxRecordsBytes);
  }
  payload_.resize(ZSTD_compressBound(records.size()));
  const size_t size = ZSTD_compressCCtx(compressor_.get(), payload_.data(), payload_.size(),
                                        records.data(), records.size(), kCompressionLevel);
  if (ZSTD_isError(size) != 0) return fail("cannot compress a block: {}", ZSTD_getErrorName(size));
  payload_.resize(size);
  return {};
}

Result<> BlockLog::append(BlockHeader header, std::string_view records) {
  SAKER_TRY(compress(records));
  header.index = tree_.size();
  header.payload_bytes = payload_.size();
  if (!payload_.empty()) header.payload_sha256 = bytes_of(sha256({payload_}));
  if (header.records) header.records->bytes = records.size();
  if (header.seal) {
    const TreeHead session = session_trees_[header.session].head();
    header.seal = {.blocks = session.size, .root = std::string(bytes_of(session.root))};
    session_trees_.erase(header.session);
  }
  const std::string leaf = encode_block_header(header);
  if (leaf.size() > kMaxBlockHeaderBytes) return fail("a session's id is too long for the trail");
  const Sha256Digest leaf_hash = hash_leaf(leaf);
  tree_.append(leaf_hash);
  if (header.session != 0 && !header.seal) session_trees_[header.session].append(leaf_hash);

  frame_.clear();
  append_length(frame_, leaf.size());
  append_length(frame_, payload_.size());
  frame_.append(bytes_of(tree_.head().root)).append(leaf).append(payload_);
  return write(frame_);
}

Result<> BlockLog::write(std::string_view bytes) {
  segment_bytes_ += bytes.size();
  return write_all(segment_.get(), bytes, directory().path_of(kFirstSegmentFile));
}

Result<> BlockLog::checkpoint() {
  const Directory& directory = this->directory();
  const auto require = [&directory](int status) -> Result<> {
    const int code = errno;
    if (status == 0) return {};
    return fail_system(code, "cannot sync " + directory.path());
  };
  const auto replace = [&](std::string_view note) -> Result<> {
    SAKER_LET(draft, directory_.create_file(kDraftCheckpointFile));
    SAKER_TRY(write_all(draft.get(), note, directory.path_of(kCheckpointFile)));
    SAKER_TRY(require(fdatasync(draft.get())));
    return require(renameat(directory.fd(), kDraftCheckpointFile, directory.fd(), kCheckpointFile));
  };
  SAKER_TRY(require(fdatasync(segment_.get())));
  SAKER_LET(note, sign_checkpoint(origin_, tree_.head(), key_));
  if (Result<> replaced = replace(note); !replaced) {
    unlinkat(directory.fd(), kDraftCheckpointFile, 0);
    return replaced;
  }
  checkpoint_bytes_ = note.size();
  // Some shared file systems cannot sync a directory.
  return require(fsync(directory.fd()) == 0 || errno == EINVAL ? 0 : -1);
}

Result<> BlockLog::close() {
  SAKER_TRY(append({.segment_end = SegmentEnd{.time_ns = wall_clock_ns()}}));
  SAKER_TRY(checkpoint());
  segment_.reset();
  return {};
}

}  // namespace saker

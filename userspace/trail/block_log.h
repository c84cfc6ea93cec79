#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include "trail/block.h"
#include "trail/keys.h"
#include "trail/merkle.h"
#include "trail/trail_directory.h"

struct ZSTD_CCtx_s;

namespace saker {

// The files of a trail being written. Nothing is ever rewritten but the checkpoint, and that by a
// rename, so a failure leaves all that was checkpointed whole. Do not use it after a failure.
class BlockLog {
 public:
  // Writes the first block and the first checkpoint.
  static Result<BlockLog> create(TrailDirectory directory, PrivateKey key);

  // Compresses the records. It fills in the header's index, what it says of the payload, and what
  // a seal commits to.
  Result<> append(BlockHeader header, std::string_view records = {});

  // Syncs the blocks, then signs them.
  Result<> checkpoint();

  // Writes the last block and the last checkpoint.
  Result<> close();

  void discard() const { directory_.discard(); }

  const Directory& directory() const { return directory_.directory(); }
  uint64_t blocks() const { return tree_.size(); }
  uint64_t bytes() const { return segment_bytes_ + checkpoint_bytes_; }

 private:
  BlockLog(TrailDirectory directory, PrivateKey key);

  Result<> start();
  Result<> compress(std::string_view records);
  Result<> write(std::string_view bytes);
  static void release(ZSTD_CCtx_s* context);

  TrailDirectory directory_;
  PrivateKey key_;
  std::string origin_;
  UniqueFd segment_;
  Handle<ZSTD_CCtx_s, release> compressor_;
  MerkleTree tree_;
  std::map<uint64_t, MerkleTree> session_trees_;  // of the unsealed sessions
  std::string payload_;
  std::string frame_;
  uint64_t segment_bytes_ = 0;
  uint64_t checkpoint_bytes_ = 0;
};

}  // namespace saker

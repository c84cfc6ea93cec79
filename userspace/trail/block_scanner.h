#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "trail/block.h"
#include "trail/directory.h"
#include "trail/merkle.h"

struct ZSTD_DCtx_s;

namespace saker {

struct Block {
  BlockHeader header;
  Sha256Digest leaf_hash{};
  uint64_t offset = 0;  // of the frame in its file
  uint64_t payload_offset = 0;
};

// Fails with a line for the user unless the directory has one of a trail's files.
Result<Directory> open_trail(const std::string& path);

// An Error without a code describes damage, in words that follow "block N: ". One with a code is
// the system's failure to read.
inline bool is_damage(const Error& error) { return error.code == 0; }

// Walks the blocks of a trail, which may still be growing, and rebuilds its tree. It holds one
// block at a time, and checks every length before it allocates.
class BlockScanner {
 public:
  static Result<BlockScanner> open(const Directory& trail);

  // Empty when the file holds no further whole block. A later call may find one.
  Result<std::optional<Block>> next();

  // The block's payload, checked and decompressed. It holds until the next call.
  Result<std::string_view> read_records(const Block& block);

  const MerkleTree& tree() const { return tree_; }
  uint64_t offset() const { return offset_; }  // where the next frame starts
  uint64_t file_bytes() const;
  bool has_live_writer() const;

 private:
  BlockScanner(UniqueFd file, std::string path);

  Result<> skip_magic();
  Result<BlockHeader> check_header(uint64_t payload_bytes) const;
  static void release(ZSTD_DCtx_s* context);

  UniqueFd file_;
  std::string path_;
  Handle<ZSTD_DCtx_s, release> decompressor_;
  MerkleTree tree_;
  uint64_t offset_ = 0;
  std::string prefix_;
  std::string leaf_;
  std::string payload_;
  std::string records_;
};

// Fails with a line for the user if the block starts a segment in a format from a later release.
Result<> require_known_format(const Block& block, const Directory& trail);

}  // namespace saker

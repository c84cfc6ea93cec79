#include "trail/block_scanner.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <zstd.h>

#include <algorithm>

namespace saker {
namespace {

size_t length_at(std::string_view bytes, size_t offset) {
  size_t length = 0;
  for (size_t i = 0; i < kFrameLengthBytes; ++i) {
    length |= size_t{static_cast<unsigned char>(bytes[offset + i])} << (8 * i);
  }
  return length;
}

}  // namespace

Result<Directory> open_trail(const std::string& path) {
  SAKER_LET(trail, Directory::open(path));
  SAKER_LET(names, trail.list());
  if (std::ranges::none_of(names, [](const std::string& name) {
        return name == kCheckpointFile || name.ends_with(kSegmentSuffix);
      })) {
    return fail("{} is not a trail; give the directory that `saker run --trail` wrote", path);
  }
  return std::move(trail);
}

void BlockScanner::release(ZSTD_DCtx_s* context) { ZSTD_freeDCtx(context); }

BlockScanner::BlockScanner(UniqueFd file, std::string path)
    : file_(std::move(file)), path_(std::move(path)), decompressor_(ZSTD_createDCtx()) {
  if (!decompressor_) throw std::bad_alloc();
}

Result<BlockScanner> BlockScanner::open(const Directory& trail) {
  SAKER_LET(file, trail.open_file(kFirstSegmentFile));
  return BlockScanner(std::move(file), trail.path_of(kFirstSegmentFile));
}

Result<> BlockScanner::skip_magic() {
  SAKER_TRY(read_at(file_.get(), 0, kSegmentMagic.size(), prefix_, path_));
  if (!kSegmentMagic.starts_with(prefix_)) return fail("the file does not start as a trail does");
  if (prefix_ == kSegmentMagic) offset_ = kSegmentMagic.size();
  return {};
}

Result<std::optional<Block>> BlockScanner::next() {
  if (offset_ == 0) SAKER_TRY(skip_magic());
  if (offset_ == 0) return std::nullopt;
  SAKER_TRY(read_at(file_.get(), offset_, kFramePrefixBytes, prefix_, path_));
  if (prefix_.size() < kFramePrefixBytes) return std::nullopt;
  const size_t header_bytes = length_at(prefix_, 0);
  const size_t payload_bytes = length_at(prefix_, kFrameLengthBytes);
  if (header_bytes > kMaxBlockHeaderBytes || payload_bytes > kMaxPayloadBytes) {
    return fail("its length is impossible");
  }
  SAKER_TRY(read_at(file_.get(), offset_ + kFramePrefixBytes, header_bytes, leaf_, path_));
  if (leaf_.size() < header_bytes) return std::nullopt;
  SAKER_LET(header, check_header(payload_bytes));

  Block block{.header = std::move(header),
              .leaf_hash = hash_leaf(leaf_),
              .offset = offset_,
              .payload_offset = offset_ + kFramePrefixBytes + header_bytes};
  MerkleTree grown = tree_;
  grown.append(block.leaf_hash);
  if (!prefix_.ends_with(bytes_of(grown.head().root))) {
    return fail("its header does not match the tree");
  }
  if (block.payload_offset + payload_bytes > file_bytes()) return std::nullopt;
  tree_ = std::move(grown);
  offset_ = block.payload_offset + payload_bytes;
  return block;
}

Result<BlockHeader> BlockScanner::check_header(uint64_t payload_bytes) const {
  std::optional<BlockHeader> header = decode_block_header(leaf_);
  if (!header) return fail("its header is malformed");
  if (header->index != tree_.size()) return fail("a block numbered {} is there", header->index);
  if (header->payload_bytes != payload_bytes) return fail("its length does not match its header");
  if (header->index == 0 && !header->segment_start) return fail("it does not start a trail");
  return std::move(*header);
}

Result<std::string_view> BlockScanner::read_records(const Block& block) {
  const BlockHeader& header = block.header;
  if (header.payload_bytes == 0) return std::string_view();
  SAKER_TRY(read_at(file_.get(), block.payload_offset, header.payload_bytes, payload_, path_));
  if (bytes_of(sha256({payload_})) != header.payload_sha256) {
    return fail("its content does not match its hash");
  }
  if (!header.records) return std::string_view();
  if (header.records->bytes > kMaxRecordsBytes) return fail("its records are over the size limit");
  records_.resize(header.records->bytes);
  // In one step, zstd writes only to this buffer, whatever window the frame asks for.
  const size_t size = ZSTD_decompressDCtx(decompressor_.get(), records_.data(), records_.size(),
                                          payload_.data(), payload_.size());
  if (size != records_.size()) return fail("its content does not decompress to the stated size");
  return records_;
}

uint64_t BlockScanner::file_bytes() const {
  struct stat status{};
  return fstat(file_.get(), &status) == 0 ? status.st_size : 0;
}

bool BlockScanner::has_live_writer() const {
  struct flock lock{.l_type = F_RDLCK, .l_whence = SEEK_SET};
  return fcntl(file_.get(), F_OFD_GETLK, &lock) == 0 && lock.l_type == F_WRLCK;
}

Result<> require_known_format(const Block& block, const Directory& trail) {
  const std::optional<SegmentStart>& start = block.header.segment_start;
  if (!start || start->format_version == kTrailFormatVersion) return {};
  return fail("{} has format version {}, and this release reads version {}; upgrade Saker",
              trail.path(), start->format_version, kTrailFormatVersion);
}

}  // namespace saker

#include "sys/arena.h"

namespace saker {
namespace {

[[gnu::noinline]] size_t next_with_room(std::vector<std::vector<std::byte>>& blocks, size_t block,
                                        size_t size) {
  constexpr size_t kFirstBlockBytes = 16384;
  while (block < blocks.size() && blocks[block].size() < size) ++block;
  if (block == blocks.size()) {
    blocks.emplace_back(
        std::max(size, blocks.empty() ? kFirstBlockBytes : 2 * blocks.back().size()));
  }
  return block;
}

}  // namespace

void* Arena::allocate_bytes(size_t size) {
  constexpr size_t kAlignment = alignof(std::max_align_t);
  size = (size + kAlignment - 1) / kAlignment * kAlignment;
  if (blocks_.empty() || blocks_[block_].size() - used_ < size) {
    block_ = next_with_room(blocks_, blocks_.empty() ? 0 : block_ + 1, size);
    used_ = 0;
  }
  void* const start = blocks_[block_].data() + used_;
  used_ += size;
  return start;
}

}  // namespace saker

#include "sys/arena.h"

namespace saker {

void* Arena::allocate_bytes(size_t size) {
  constexpr size_t kAlignment = alignof(std::max_align_t);
  constexpr size_t kFirstBlockBytes = 16384;
  size = (size + kAlignment - 1) / kAlignment * kAlignment;
  while (block_ < blocks_.size() && blocks_[block_].size() - used_ < size) {
    ++block_;
    used_ = 0;
  }
  if (block_ == blocks_.size()) {
    blocks_.emplace_back(
        std::max(size, blocks_.empty() ? kFirstBlockBytes : 2 * blocks_.back().size()));
  }
  void* const start = blocks_[block_].data() + used_;
  used_ += size;
  return start;
}

}  // namespace saker

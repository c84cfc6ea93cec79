#include "trail/merkle.h"

#include <bit>
#include <optional>

namespace saker {
namespace {

Sha256Digest hash_children(const Sha256Digest& left, const Sha256Digest& right) {
  return sha256({"\x01", bytes_of(left), bytes_of(right)});
}

}  // namespace

Sha256Digest hash_leaf(std::string_view data) { return sha256({std::string_view("\0", 1), data}); }

std::optional<MerkleTree> MerkleTree::resume(uint64_t size, std::string_view subtrees) {
  MerkleTree tree;
  tree.size_ = size;
  tree.subtrees_.resize(std::popcount(size));
  if (subtrees.size() != tree.subtrees_.size() * sizeof(Sha256Digest)) return std::nullopt;
  for (Sha256Digest& root : tree.subtrees_) {
    subtrees.remove_prefix(subtrees.copy(root.data(), root.size()));
  }
  return tree;
}

std::string MerkleTree::subtrees() const {
  std::string joined;
  for (const Sha256Digest& root : subtrees_) joined += bytes_of(root);
  return joined;
}

void MerkleTree::append_subtree(const Sha256Digest& root, int height) {
  Sha256Digest node = root;
  for (int merges = std::countr_one(size_ >> height); merges > 0; --merges) {
    node = hash_children(subtrees_.back(), node);
    subtrees_.pop_back();
  }
  subtrees_.push_back(node);
  size_ += uint64_t{1} << height;
}

TreeHead MerkleTree::head() const {
  if (subtrees_.empty()) return {.size = 0, .root = sha256({})};
  Sha256Digest root = subtrees_.back();
  for (size_t i = subtrees_.size() - 1; i > 0; --i) root = hash_children(subtrees_[i - 1], root);
  return {.size = size_, .root = root};
}

}  // namespace saker

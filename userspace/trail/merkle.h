#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "sys/sha256.h"

// The Merkle tree of RFC 6962, over SHA-256.
namespace saker {

struct TreeHead {
  uint64_t size = 0;
  Sha256Digest root{};
  bool operator==(const TreeHead&) const = default;
};

Sha256Digest hash_leaf(std::string_view data);

// A growing tree. It keeps one hash for each set bit of its size.
class MerkleTree {
 public:
  // A tree that can grow on without its leaves. Empty if `subtrees` does not fit the size.
  static std::optional<MerkleTree> resume(uint64_t size, std::string_view subtrees);
  // The roots of the full subtrees, largest first, joined. They are also the left siblings in the
  // next leaf's inclusion proof.
  std::string subtrees() const;

  void append(const Sha256Digest& leaf_hash) { append_subtree(leaf_hash, 0); }
  // Adds 2^height leaves by their root. The size must be a multiple of that number.
  void append_subtree(const Sha256Digest& root, int height);
  uint64_t size() const { return size_; }
  TreeHead head() const;

 private:
  uint64_t size_ = 0;
  std::vector<Sha256Digest> subtrees_;  // the roots of the full ones, largest first
};

}  // namespace saker

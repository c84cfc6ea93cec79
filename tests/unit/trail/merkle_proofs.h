#pragma once

#include <algorithm>
#include <bit>
#include <optional>
#include <span>
#include <vector>

#include "trail/merkle.h"

// The proofs of RFC 6962, through which published vectors and other tools check Saker's tree.
namespace saker::testing {

using Leaves = std::span<const Sha256Digest>;
using MerkleProof = std::vector<Sha256Digest>;

struct TreeLeaf {
  uint64_t index = 0;
  Sha256Digest hash{};
};

inline Sha256Digest hash_children(const Sha256Digest& left, const Sha256Digest& right) {
  return sha256({"\x01", bytes_of(left), bytes_of(right)});
}

inline Sha256Digest root_of(Leaves leaves) {
  MerkleTree tree;
  for (const Sha256Digest& leaf : leaves) tree.append(leaf);
  return tree.head().root;
}

// Narrows `leaves` to the child that holds leaf `index`, and returns the other child's root.
inline Sha256Digest descend(Leaves& leaves, uint64_t& index) {
  const size_t split = std::bit_floor(leaves.size() - 1);
  const Leaves left = leaves.first(split);
  const Leaves right = leaves.subspan(split);
  const bool goes_left = index < split;
  leaves = goes_left ? left : right;
  if (!goes_left) index -= split;
  return root_of(goes_left ? right : left);
}

struct Roots {
  Sha256Digest prefix;  // of the tree that ends with the starting node
  Sha256Digest whole;
};

// Hashes from a node up to the root. `node` and `last` are places within the node's level.
inline std::optional<Roots> climb(Leaves siblings, const Sha256Digest& start, uint64_t node,
                                  uint64_t last) {
  Roots roots{.prefix = start, .whole = start};
  for (const Sha256Digest& sibling : siblings) {
    if (last == 0) return std::nullopt;
    while (node == last && node % 2 == 0) {  // no sibling at this level
      node /= 2;
      last /= 2;
    }
    if (node % 2 == 1) {
      roots.prefix = hash_children(sibling, roots.prefix);
      roots.whole = hash_children(sibling, roots.whole);
    } else {
      roots.whole = hash_children(roots.whole, sibling);
    }
    node /= 2;
    last /= 2;
  }
  return last == 0 ? std::optional(roots) : std::nullopt;
}

// `index` must be below the number of leaves.
inline MerkleProof prove_inclusion(Leaves leaf_hashes, uint64_t index) {
  MerkleProof proof;
  while (leaf_hashes.size() > 1) proof.push_back(descend(leaf_hashes, index));
  std::reverse(proof.begin(), proof.end());
  return proof;
}

// `old_size` is from 1 to the number of leaves.
inline MerkleProof prove_consistency(Leaves leaf_hashes, uint64_t old_size) {
  MerkleProof proof;
  uint64_t last_old = old_size - 1;
  while (last_old + 1 < leaf_hashes.size()) proof.push_back(descend(leaf_hashes, last_old));
  if (leaf_hashes.size() != old_size) proof.push_back(root_of(leaf_hashes));
  std::reverse(proof.begin(), proof.end());
  return proof;
}

inline bool proves_inclusion(const MerkleProof& proof, const TreeLeaf& leaf, const TreeHead& head) {
  if (leaf.index >= head.size) return false;
  const std::optional<Roots> roots = climb(proof, leaf.hash, leaf.index, head.size - 1);
  return roots && roots->whole == head.root;
}

// False for an empty old tree, of which a proof says nothing.
inline bool proves_consistency(const MerkleProof& proof, const TreeHead& old_head,
                               const TreeHead& head) {
  if (old_head.size == 0 || old_head.size > head.size) return false;
  if (old_head.size == head.size) return proof.empty() && old_head.root == head.root;
  if (proof.empty()) return false;
  // The climb starts at the old tree's last full subtree, which is left out when it is the root.
  const bool starts_at_root = std::has_single_bit(old_head.size);
  const int level = std::countr_zero(old_head.size);
  const std::optional<Roots> roots = climb(Leaves(proof).subspan(starts_at_root ? 0 : 1),
                                           starts_at_root ? old_head.root : proof[0],
                                           (old_head.size - 1) >> level, (head.size - 1) >> level);
  return roots && roots->prefix == old_head.root && roots->whole == head.root;
}

}  // namespace saker::testing

#include "tests/fuzz/harness/forged_trail.h"

#include <zstd.h>

#include <map>

#include "containers/transport/message_view.h"
#include "tests/fuzz/harness/checks.h"
#include "tests/fuzz/harness/scratch.h"
#include "trail/block.h"
#include "trail/checkpoint.h"

namespace saker::fuzz {
namespace {

constexpr uint32_t kHeaderField = 1;
constexpr uint32_t kRecordsField = 2;

class Forger {
 public:
  void add(BlockHeader header, Text records) {
    if (segments_.empty() && header.segment_start) {
      tree_ = MerkleTree::resume(header.index, header.segment_start->subtrees).value_or(tree_);
    }
    header.index = tree_.size();
    if (header.segment_start) start_segment(*header.segment_start);
    if (header.segment_start || segments_.empty()) segments_[header.index] = kSegmentMagic;
    if (header.records) header.records->bytes = records.size();
    if (header.restatement) header.restatement->bytes = records.size();
    MerkleTree& session = follow_session(header);

    std::string payload(records.empty() ? 0 : ZSTD_compressBound(records.size()), '\0');
    if (!records.empty()) {
      payload.resize(
          ZSTD_compress(payload.data(), payload.size(), records.data(), records.size(), 1));
      header.payload_sha256 = bytes_of(sha256({payload}));
    }
    header.payload_bytes = payload.size();
    const std::string leaf = encode_block_header(header);
    tree_.append(hash_leaf(leaf));
    session.append(hash_leaf(leaf));
    append_frame(segments_.rbegin()->second, tree_.head().root, leaf, payload);
  }

  void write(const std::string& name) const {
    write_scratch(name + "/" + kCheckpointFile, checkpoint());
    for (const auto& [first, bytes] : segments_)
      write_scratch(name + "/" + segment_name(first), bytes);
  }

 private:
  const PrivateKey& key() const {
    static const PrivateKey kKeys[] = {must(PrivateKey::generate()), must(PrivateKey::generate())};
    return kKeys[handovers_ % 2];
  }

  std::string checkpoint() const {
    return sign_checkpoint(origin_, tree_.head(), key(), signer_since_).value_or("");
  }

  void start_segment(SegmentStart& start) {
    origin_ = start.origin;
    start.subtrees = tree_.subtrees();
    if (start.handover) {
      start.handover = {key().public_key().text(), checkpoint()};
      ++handovers_;
    }
    start.signer = key().public_key().text();
    signer_since_ = start.signer_since;
  }

  MerkleTree& follow_session(BlockHeader& header) {
    const auto [entry, is_new] = sessions_.try_emplace(header.session);
    MerkleTree& tree = entry->second;
    if (std::optional<Restatement>& restated = header.restatement) {
      if (is_new) tree = MerkleTree::resume(restated->blocks, restated->subtrees).value_or(tree);
      restated->blocks = tree.size();
      restated->subtrees = tree.subtrees();
    }
    if (header.seal) {
      header.seal->blocks = tree.size();
      header.seal->root = bytes_of(tree.head().root);
    }
    return tree;
  }

  MerkleTree tree_;
  std::map<uint64_t, MerkleTree> sessions_;
  std::map<uint64_t, std::string> segments_;
  std::string origin_;
  size_t handovers_ = 0;
  uint64_t signer_since_ = 0;
};

}  // namespace

std::string block_piece(Text header, Text records) {
  return containers::text_field(kHeaderField, header) +
         containers::text_field(kRecordsField, records);
}

void forge_trail(const std::string& name, const Pieces& blocks) {
  Forger forger;
  for (const Text piece : blocks) {
    const containers::MessageView block(piece);
    if (auto header = decode_block_header(block[kHeaderField].bytes())) {
      forger.add(std::move(*header), block[kRecordsField].bytes());
    }
  }
  remove_scratch(name);
  forger.write(name);
}

}  // namespace saker::fuzz

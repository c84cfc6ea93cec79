#include <gtest/gtest.h>

#include <bit>
#include <nlohmann/json.hpp>

#include "tests/support/command.h"
#include "tests/support/locations.h"
#include "tests/unit/trail/eventful_trail.h"
#include "tests/unit/trail/merkle_proofs.h"
#include "tests/unit/trail/mutator.h"
#include "trail/block_scanner.h"
#include "trail/text_forms.h"

namespace saker::testing {
namespace {

// Straight from the definition.
TreeHead naive_head(Leaves leaves) {
  if (leaves.size() == 1) return {1, leaves[0]};
  const size_t split = std::bit_floor(leaves.size() - 1);
  return {leaves.size(), sha256({"\x01", bytes_of(naive_head(leaves.first(split)).root),
                                 bytes_of(naive_head(leaves.subspan(split)).root)})};
}

TEST(Merkle, EveryProofInSmallTreesHoldsAndOnlyWhereItShould) {
  MerkleTree tree;
  EXPECT_TRUE(to_hex(bytes_of(tree.head().root)).starts_with("e3b0c44298fc1c14"));
  std::vector<Sha256Digest> leaves;
  for (size_t size = 1; size <= 35; ++size) {
    tree.append(leaves.emplace_back(hash_leaf(std::to_string(size))));
    const TreeHead head = tree.head();
    ASSERT_EQ(head, naive_head(leaves));
    for (size_t i = 0; i < size; ++i) {
      SCOPED_TRACE(fmt::format("{} of {}", i, size));
      const MerkleProof inclusion = prove_inclusion(leaves, i);
      EXPECT_TRUE(proves_inclusion(inclusion, {i, leaves[i]}, head));
      EXPECT_FALSE(proves_inclusion(inclusion, {i + 1, leaves[i]}, head));
      const MerkleProof consistency = prove_consistency(leaves, i + 1);
      EXPECT_TRUE(proves_consistency(consistency, naive_head(Leaves(leaves).first(i + 1)), head));
      EXPECT_FALSE(proves_consistency(consistency, {i + 1, hash_leaf("other")}, head));
    }
  }
}

// Some vectors have hashes of the wrong length, which a digest cannot hold. Such a leaf or proof is
// refused; such a root is only ever compared, so it stands in as its own hash.
bool accepts(const nlohmann::json& vector) {
  bool is_well_formed = true;
  const auto digest = [&is_well_formed](const std::string& text, bool is_root = false) {
    const std::string bytes = from_base64(text).value();
    Sha256Digest hash = sha256({bytes});
    if (bytes.size() == hash.size()) std::ranges::copy(bytes, hash.begin());
    is_well_formed &= is_root || bytes.size() == hash.size();
    return hash;
  };
  MerkleProof proof;
  for (const auto& hash : vector["proof"]) proof.push_back(digest(hash));
  const bool holds =
      vector.contains("leafIdx")
          ? proves_inclusion(proof, {vector["leafIdx"], digest(vector["leafHash"])},
                             {vector["treeSize"], digest(vector["root"], true)})
          : proves_consistency(proof, {vector["size1"], digest(vector["root1"], true)},
                               {vector["size2"], digest(vector["root2"], true)});
  return holds && is_well_formed;
}

TEST(Merkle, PublishedVectorsGetTheirAnswers) {
  const std::filesystem::path vectors = reference_data() / "merkle-vectors/testdata";
  if (!exists(vectors)) GTEST_SKIP() << vectors << " is absent";
  int count = 0;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(vectors)) {
    if (entry.path().extension() != ".json") continue;
    const auto vector = nlohmann::json::parse(content_of(entry.path()));
    EXPECT_NE(accepts(vector), vector["wantErr"].get<bool>()) << entry.path();
    ++count;
  }
  EXPECT_GT(count, 100);
}

TEST(Checkpoint, OnlyTheRightKeyVerifiesAndCosignaturesAreIgnored) {
  const PrivateKey key = must(PrivateKey::generate());
  const PrivateKey witness = must(PrivateKey::generate());
  const TreeHead head{12, hash_leaf("root")};
  const std::string note = must(sign_checkpoint("example.com/log", head, key));
  const std::string other = must(sign_checkpoint("example.com/log", head, witness));
  const Checkpoint checkpoint = Checkpoint::parse(note).value();
  EXPECT_EQ(checkpoint.head, head);
  EXPECT_TRUE(checkpoint.is_signed_by(key.public_key()));
  EXPECT_FALSE(checkpoint.is_signed_by(witness.public_key()));
  const std::string cosigned = other + note.substr(note.find("\n\n") + 2);
  EXPECT_TRUE(Checkpoint::parse(cosigned).value().is_signed_by(key.public_key()));

  for (const char* size : {"012", "+12", "-1", "", "12 ", "18446744073709551616"}) {
    EXPECT_FALSE(Checkpoint::parse(std::string(note).replace(note.find("\n12\n") + 1, 2, size)));
  }
}

class GoVerifier : public ::testing::Test {
 protected:
  void SetUp() override {
    if (run_command({"go", "version"}).status != 0 ||
        !std::filesystem::exists("/usr/share/gocode/src/golang.org/x/mod/sumdb")) {
      GTEST_SKIP() << "golang-go and golang-golang-x-mod-dev are not installed";
    }
  }

  static std::string run(const std::vector<std::string>& arguments, const std::string& input = {}) {
    std::vector<std::string> argv = {"go", "run", "."};
    argv.insert(argv.end(), arguments.begin(), arguments.end());
    const CommandResult go = run_command(
        argv, {.input = input,
               .directory = source_directory() / "tests/unit/trail",
               .environment = {"GO111MODULE=off", "GOPATH=/usr/share/gocode", "CGO_ENABLED=0",
                               "GOCACHE=" + (build_directory() / "go-cache").string()}});
    EXPECT_EQ(go.status, 0) << go.err;
    return go.out;
  }

  // Each place is a directory, or DIRECTORY=OUTSIDE_CHECKPOINT.
  static std::string verify(const EventfulTrail& trail, std::vector<std::string> places) {
    const std::string keys =
        content_of(trail.key_files[0] + ".pub") + content_of(trail.key_files[1] + ".pub");
    places.insert(places.begin(), {"verify", trail.temp.write("keys", keys)});
    return run(places);
  }

  // Saker's answer in the Go program's words, without a reason.
  static std::string own_answer(const EventfulTrail& trail, const std::string& directory) {
    const Result<TrailVerdict> verdict = verify_trail(directory);
    if (!verdict) return "no answer";
    if (!verdict->is_intact()) return "altered";
    return fmt::format("intact sealed={} trusted={} events={}", verdict->is_sealed(),
                       trail.trusts(*verdict), verdict->events);
  }

  static void expect_agreement(const EventfulTrail& trail, const std::vector<std::string>& places) {
    const std::string answers = verify(trail, places);
    std::string_view rest = answers;
    for (const std::string& place : places) {
      const std::string_view line = take_terminated(rest, '\n').value_or("nothing");
      EXPECT_EQ(line.substr(0, line.find(':')), own_answer(trail, place)) << place << ' ' << line;
    }
  }
};

TEST_F(GoVerifier, AcceptsOurKeysCheckpointsAndProofs) {
  const SampleTrail trail;
  trail.write_sessions(10);
  std::vector<Sha256Digest> leaves;
  BlockScanner scanner = must(BlockScanner::open(must(open_trail(trail.directory))));
  while (const auto block = must(scanner.next())) leaves.push_back(block->leaf_hash);
  std::string proofs;
  for (size_t i = 0; i < leaves.size(); ++i) {
    for (const MerkleProof& proof :
         {prove_inclusion(leaves, i), prove_consistency(leaves, i + 1)}) {
      for (const Sha256Digest& hash : proof) proofs += to_base64(bytes_of(hash)) + ' ';
      proofs += '\n';
    }
  }
  EXPECT_EQ(run({"proofs", trail.key_file, trail.directory}, proofs),
            "22 blocks and their proofs are good\n");
}

TEST_F(GoVerifier, AcceptsAPrunedTrailOfTwoKeysAndItsExtracts) {
  const EventfulTrail trail;
  const std::string early = '=' + trail.early_checkpoint;
  const std::string proved =
      trail.extract("build", {must(read_saved_checkpoint(trail.early_checkpoint))});
  const std::string whole = own_answer(trail, trail.directory);
  ASSERT_TRUE(whole.starts_with("intact sealed=true trusted=true"));
  EXPECT_EQ(verify(trail,
                   {trail.directory, trail.directory + early, proved + early, trail.extract("long"),
                    trail.extract("crashed"), trail.extract("late"), trail.temp / "late" + early}),
            whole + '\n' + whole + '\n' +
                "intact sealed=true trusted=true events=7\n"
                "intact sealed=true trusted=true events=6\n"
                "intact sealed=true trusted=true events=4\n"
                "intact sealed=true trusted=true events=5\n"
                "no answer: the outside checkpoint cannot be compared\n");
}

TEST_F(GoVerifier, GivesSakersAnswerForEachMutation) {
  const EventfulTrail trail;
  const EventfulTrail twin(trail.key_files);
  std::vector<std::string> places;
  for (const std::string session : {"", "long", "late"}) {
    Mutator mutator(load_files(session.empty() ? trail.directory : trail.extract(session)),
                    load_files(session.empty() ? twin.directory : twin.extract(session)), 2);
    for (int i = 0; i < 144; ++i) {
      const Mutant mutant = mutator.next();
      places.push_back(trail.temp / fmt::format("{}-{} {}", session, i, mutant.kind));
      save_files(mutant.files, places.back());
    }
  }
  expect_agreement(trail, places);
}

}  // namespace
}  // namespace saker::testing

#include <fcntl.h>
#include <gtest/gtest.h>
#include <sys/mount.h>

#include "enforce/bpf/enforcer.h"
#include "tests/guest/policy/harness/test_node.h"
#include "tests/unit/limits/harness/limit_cases.h"

namespace saker::testing {
namespace {

namespace fs = std::filesystem;

class NodeTest : public ::testing::Test {
 protected:
  void SetUp() override {
    if (geteuid() != 0) GTEST_SKIP() << "loading BPF programs needs root";
    node_ = std::make_unique<TestNode>(TestNode::Choice::kTerminate);
  }

  TestNode& opened() {
    node_->open();
    return *node_;
  }

  Resident reader_in(const Cgroup& cgroup) const {
    return {cgroup, [this] { return open(secret_.c_str(), O_RDONLY); }};
  }

  TempDirectory files_;
  std::string secret_ = files_.write("secret", "dummy");
  std::unique_ptr<TestNode> node_;
};

TEST_F(NodeTest, HoldsThroughACrashAndATakeOver) { check_crash_and_take_over(*node_); }

TEST_F(NodeTest, EachCgroupHasItsOwnPoliciesAndItsAncestors) {
  check_policies_of_cgroups(opened());
}
TEST_F(NodeTest, RebindingHasNoOpenMoment) { check_rebinding(opened()); }
TEST_F(NodeTest, TheWorkloadCannotShedItsPolicy) { check_ways_out(opened()); }
TEST_F(NodeTest, RuncSetsUpAndItsWorkloadIsJudged) { check_containers(opened()); }

TEST_F(NodeTest, ThousandsComeAndGoAndNoneInheritsAPolicy) {
  TestNode& node = opened();
  const std::vector<Policy> policies[] = {{denying(secret_)}, {denying("/other")}};
  for (int wave = 0; wave < 9; ++wave) {
    std::vector<std::string> paths;
    for (int number = 0; number < 2000; ++number) {
      const Cgroup cgroup = node.add_cgroup(std::to_string(number));
      paths.push_back(cgroup.path());
      const int kind = (wave + number) % 2;
      const auto reader = number % 999 == 0 ? std::optional(reader_in(cgroup)) : std::nullopt;
      node.confine(cgroup, policies[kind]);
      if (reader) EXPECT_EQ(reader->outcome(), kind == 0 ? kKilled : 0);
    }
    const std::vector<uint64_t> ids = node.enforcer().confined_cgroups();
    ASSERT_EQ(ids.size(), paths.size());
    for (const uint64_t id : ids) node.enforcer().release(id);
    for (const std::string& path : paths) fs::remove(path);
  }
  EXPECT_TRUE(node.enforcer().confined_cgroups().empty());
}

TEST_F(NodeTest, AProcessUnderTooManyBindingsIsRefusedEverything) {
  TestNode& node = opened();
  std::string name = "level";
  for (int level = 1; level <= MAX_HOLDS + 1; ++level, name += "/level") {
    const Cgroup cgroup = node.add_cgroup(name);
    const Resident reader = reader_in(cgroup);
    for (fs::path path = cgroup.path(); path != node.top().path(); path = path.parent_path()) {
      node.confine(Cgroup::open(path).value(), {denying("/other")});
    }
    EXPECT_EQ(reader.outcome(), level <= MAX_HOLDS ? 0 : kKilled) << level;
  }
}

TEST_F(NodeTest, AnotherLayoutStaysUntilItsCgroupsAreRebound) {
  TestNode& node = opened();
  const Cgroup rebound = node.add_cgroup("rebound");
  const Cgroup ended = node.add_cgroup("ended");
  const Resident before = reader_in(rebound);
  const Resident after = reader_in(rebound);
  const Resident waiting = reader_in(ended);
  node.confine(rebound, {denying(secret_)});
  node.confine(ended, {denying(secret_)});
  node.close();
  const std::string older = node.pins() + "/layout-0";
  fs::rename(node.pins() + "/layout-1", older);

  node.open();
  EXPECT_EQ(node.enforcer().confined_cgroups(), (std::vector{id_of(rebound), id_of(ended)}));
  EXPECT_EQ(before.outcome(), kKilled);
  node.confine(rebound, {denying(secret_)}, TestNode::From::kFirstExec);
  EXPECT_EQ(waiting.outcome(), kKilled);
  node.enforcer().release(id_of(ended));
  EXPECT_FALSE(fs::exists(older));
  EXPECT_EQ(after.outcome(), kKilled);
}

TEST_F(NodeTest, RemovingEndsItAll) {
  TestNode& node = opened();
  const Cgroup cgroup = node.add_cgroup("held");
  const Resident before = reader_in(cgroup);
  const Resident after = reader_in(cgroup);
  node.confine(cgroup, {denying(secret_)});
  EXPECT_EQ(node.enforcer().warnings().size(), 1U);
  node.close();
  EXPECT_EQ(before.outcome(), kKilled);
  EXPECT_TRUE(NodeEnforcer::remove(node.pins()));
  EXPECT_EQ(after.outcome(), 0);
  EXPECT_FALSE(fs::exists(node.pins()));
}

TEST_F(NodeTest, SharesAFileSystemThatIsThere) {
  const std::string shared = files_ / "bpf";
  fs::create_directory(shared);
  ASSERT_EQ(mount("bpf", shared.c_str(), "bpf", 0, nullptr), 0);
  fs::create_directory(shared + "/others");
  const std::string pins = shared + "/saker/files";
  EXPECT_TRUE(value_of(NodeEnforcer::open(pins, node_->choice))->warnings().empty());
  EXPECT_TRUE(fs::exists(pins + "/layout-1/links-1/link0"));
  EXPECT_TRUE(NodeEnforcer::remove(pins));
  EXPECT_FALSE(fs::exists(pins));
  EXPECT_TRUE(fs::exists(shared + "/others"));
  EXPECT_EQ(umount(shared.c_str()), 0);
}

TEST_F(NodeTest, NoticesALostPin) {
  for (const char* pin : {"/layout-1/links-1/link1", "/layout-1/maps/bindings"}) {
    TestNode& node = opened();
    EXPECT_TRUE(node.enforcer().check());
    fs::remove(node.pins() + pin);
    const Result<> checked = node.enforcer().check();
    ASSERT_FALSE(checked);
    EXPECT_NE(checked.error().message.find(pin), std::string::npos);
  }
}

const std::vector<LimitCase> kNodeLimits = {
    {"Cgroups that the daemon confines", "which is the limit",
     [](size_t n) -> std::string {
       TestNode node(TestNode::Choice::kTerminate);
       node.open();
       const Policy policy = denying("/no");
       repeat(n - 1,
              [&](uint32_t nth) { node.confine(node.add_cgroup(std::to_string(nth)), {policy}); });
       return refusal_of(node.enforcer().confine(node.add_cgroup("last"),
                                                 std::vector<Confinement>{{.policy = policy}},
                                                 TestNode::From::kNow));
     },
     kUsualMebibytes, Runs::kOnlyWhenLong},
};
const LimitTests kNodeLimitTests("NodeLimits", kNodeLimits, Needs::kRoot);

}  // namespace
}  // namespace saker::testing

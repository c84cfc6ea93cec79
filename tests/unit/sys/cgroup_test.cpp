#include "sys/cgroup.h"

#include <gtest/gtest.h>

namespace saker {
namespace {

TEST(CgroupDirectories, FollowTheMountTable) {
  const std::string v1 = "37 36 0:33 / /sys/fs/cgroup/cpu rw - cgroup cgroup rw,cpu\n";
  const auto v2 = [](const std::string& root_and_mount_point) {
    return "46 36 0:42 " + root_and_mount_point + " rw shared:4 - cgroup2 cgroup2 rw\n";
  };
  const struct {
    std::string mountinfo;
    std::string membership;
    std::vector<std::string> directories;
  } cases[] = {
      {v2("/ /sys/fs/cgroup"), "0::/user.slice/a b\n", {"/sys/fs/cgroup/user.slice/a b"}},
      {v1 + v2("/ /sys/fs/cgroup/unified"), "1:cpu:/x\n0::/\n", {"/sys/fs/cgroup/unified"}},
      {v2("/pod /my\\040mount"), "0::/pod/app\n", {"/my mount/app"}},
      {v2("/pod /a") + v2("/ /b"), "0::/pod2\n", {"/b/pod2"}},
      {v1, "1:cpu:/\n0::/\n", {}},
      {v2("/ /a"), "1:cpu:/\n", {}},
  };
  for (const auto& [mountinfo, membership, directories] : cases) {
    EXPECT_EQ(cgroup_directories(mountinfo, membership), directories) << mountinfo << membership;
  }
}

}  // namespace
}  // namespace saker

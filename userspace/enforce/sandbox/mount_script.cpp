#include "enforce/sandbox/mount_script.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/mount.h>

#include <algorithm>
#include <array>
#include <climits>
#include <tuple>

#include "enforce/sandbox/paths.h"
#include "sys/descriptor_limit.h"

namespace saker {
namespace {

constexpr const char* kFileMask = "file";
constexpr const char* kDirectoryMask = "directory";
constexpr unsigned kCopy = OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC | AT_EMPTY_PATH;

bool is_gone() { return errno == ENOENT || errno == ENOTDIR; }

// Runs `change` on a descriptor of the path, unless there is no such path.
bool with_existing(const char* path, const auto& change) {
  const UniqueFd place(open_resolved(path, O_PATH));
  return place ? change(place.get()) : is_gone();
}

bool attach(int tree, int place) {
  return move_mount(tree, "", place, "", MOVE_MOUNT_F_EMPTY_PATH | MOVE_MOUNT_T_EMPTY_PATH) == 0;
}

bool attach_to_stage(int tree) {
  return move_mount(tree, "", AT_FDCWD, kMountStage, MOVE_MOUNT_F_EMPTY_PATH) == 0;
}

bool set_read_only(int tree) {
  mount_attr change{.attr_set = MOUNT_ATTR_RDONLY};
  return mount_setattr(tree, "", AT_EMPTY_PATH | AT_RECURSIVE, &change, sizeof change) == 0;
}

bool bind_read_only(int place) {
  if (set_read_only(place)) return true;  // it was a mount already
  const UniqueFd tree(open_tree(place, "", kCopy | AT_RECURSIVE));
  return tree && set_read_only(tree.get()) && attach(tree.get(), place);
}

}  // namespace

Result<UniqueFd> create_tmpfs(mode_t mode, uid_t owner, gid_t group) {
  const UniqueFd context(fsopen("tmpfs", FSOPEN_CLOEXEC));
  const bool exists =
      context && fsconfig(context.get(), FSCONFIG_CMD_CREATE, nullptr, nullptr, 0) == 0;
  UniqueFd root(
      exists ? fsmount(context.get(), FSMOUNT_CLOEXEC, MOUNT_ATTR_NOSUID | MOUNT_ATTR_NODEV) : -1);
  if (!root || fchownat(root.get(), ".", owner, group, 0) != 0 ||
      fchmodat(root.get(), ".", mode & ALLPERMS, 0) != 0) {
    return fail_system(errno, "cannot create a tmpfs", "a policy needs CAP_SYS_ADMIN");
  }
  return root;
}

void MountScript::replace(std::string directory, int tmpfs, Mounted how) {
  kept_.push_back({.path = std::move(directory), .how = how, .is_replacement = true, .fd = tmpfs});
}

void MountScript::keep(std::string path, Mounted how) {
  kept_.push_back({.path = std::move(path), .how = how});
}

void MountScript::pin_ancestors(const std::string& path) {
  for (std::string above = parent_of(path); above.size() > 1; above = parent_of(above)) {
    if (is_directory(above)) pinned_.insert(above);
  }
}

Result<> MountScript::prepare() {
  // A tree comes before those inside it, and a replacement covers a tree kept at the same path.
  std::ranges::sort(kept_, {},
                    [](const Tree& tree) { return std::tie(tree.path, tree.is_replacement); });
  SAKER_LET(masks, create_tmpfs(0555, 0, 0));
  masks_ = std::move(masks);
  if (mknodat(masks_.get(), kFileMask, S_IFREG, 0) != 0 ||
      mkdirat(masks_.get(), kDirectoryMask, 0) != 0 || !set_read_only(masks_.get())) {
    return fail_system(errno, "cannot create the masks for denied files");
  }
  std::array<char, PATH_MAX> directory{};
  if (getcwd(directory.data(), directory.size()) == nullptr) {
    return fail_system(errno, "cannot name the working directory", "start from another");
  }
  working_directory_ = directory.data();
  return {};
}

ChildFailure MountScript::run() const {
  const auto failure = [](const char* what) { return ChildFailure{.what = what, .code = errno}; };
  // Private rather than a slave: a mount that the host made later would arrive writable.
  if (unshare(CLONE_NEWNS) != 0 ||
      mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr) != 0) {
    return failure("cannot create a private mount namespace");
  }
  // Each kept tree takes a descriptor. The command gets its own limit back afterwards.
  raise_descriptor_limit();
  if (!copy_kept_trees()) return failure("cannot copy the mounts of the allowed paths");
  if (is_all_read_only_ && !with_existing("/", set_read_only)) {
    return failure("cannot make the mounts read-only");
  }
  if (!attach_kept_trees()) return failure("cannot mount the allowed paths");
  for (const std::string& path : read_only_) {
    if (!with_existing(path.c_str(), bind_read_only))
      return failure("cannot make a path read-only");
  }
  if (!pin_directories()) return failure("cannot pin the directories above a protected path");
  if (!apply_masks()) return failure("cannot mask a denied path");
  // The old working directory lies under the new mounts, where none of them applies.
  if (chdir(working_directory_.c_str()) != 0) {
    return failure("cannot enter the working directory, which the policy hides");
  }
  return {};
}

bool MountScript::copy_kept_trees() const {
  return std::ranges::all_of(kept_, [](const Tree& tree) {
    return tree.is_replacement || with_existing(tree.path.c_str(), [&tree](int place) {
             tree.fd = open_tree(place, "", kCopy | AT_RECURSIVE);
             return tree.fd >= 0;
           });
  });
}

bool MountScript::attach_kept_trees() const {
  return std::ranges::all_of(kept_, [](const Tree& tree) {
    const UniqueFd mount(tree.fd);
    return !mount || with_existing(tree.path.c_str(), [&](int place) {
      return (tree.how == Mounted::kWritable || set_read_only(tree.fd)) && attach(tree.fd, place);
    });
  });
}

// The kernel will not rename a directory that is a mount point anywhere in the namespace. Bound
// onto itself it would also be a border that no rename or link could cross, so the binds are
// stacked out of sight instead, where each is the mount point of the next.
bool MountScript::pin_directories() const {
  const auto stack = [](int directory) {
    const UniqueFd tree(open_tree(directory, "", kCopy));
    return tree && attach_to_stage(tree.get());
  };
  return std::ranges::all_of(
             pinned_,
             [&](const std::string& path) { return with_existing(path.c_str(), stack); }) &&
         attach_to_stage(masks_.get());
}

bool MountScript::apply_masks() const {
  const auto cover = [this](int place) {
    struct stat status{};
    if (fstat(place, &status) != 0) return false;
    const UniqueFd mask(
        open_tree(masks_.get(), S_ISDIR(status.st_mode) ? kDirectoryMask : kFileMask, kCopy));
    return mask && attach(mask.get(), place);
  };
  return std::ranges::all_of(
      masked_, [&](const std::string& path) { return with_existing(path.c_str(), cover); });
}

}  // namespace saker

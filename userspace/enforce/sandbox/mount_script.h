#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include "sys/handles.h"
#include "sys/result.h"
#include "sys/spawn.h"

namespace saker {

// Saker's run-time directory. A workload needs nothing there, so its namespace keeps the mounts
// that must exist without being seen under an empty file system at this path.
inline constexpr const char* kMountStage = "/run/saker";

// A new tmpfs that is mounted nowhere yet. The descriptor is of its root.
Result<UniqueFd> create_tmpfs(mode_t mode, uid_t owner, gid_t group);

enum class Mounted : uint8_t { kWritable, kReadOnly };

// Changes to a mount namespace of the command's own, collected beforehand and made in its process.
// They happen in the order of the methods below, whatever the order of the calls. A path that no
// longer exists by then is passed over.
class MountScript {
 public:
  // Keeps what is at the path now through the next two changes. It never becomes more writable.
  void keep(std::string path, Mounted how);
  void make_all_read_only() { is_all_read_only_ = true; }
  // `tmpfs` needs a mount point for whatever is kept or masked below it.
  void replace(std::string directory, int tmpfs, Mounted how);

  void make_read_only(std::string path) { read_only_.insert(std::move(path)); }
  // No directory above the path can be renamed or removed.
  void pin_ancestors(const std::string& path);
  // Covers it with an empty file or directory that nobody may open.
  void mask(std::string path) { masked_.insert(std::move(path)); }

  Result<> prepare();
  ChildFailure run() const;

 private:
  struct Tree {
    std::string path;
    Mounted how{};
    bool is_replacement = false;
    mutable int fd = -1;  // the child fills in those of the kept trees
  };

  bool copy_kept_trees() const;
  bool attach_kept_trees() const;
  bool pin_directories() const;
  bool apply_masks() const;

  std::vector<Tree> kept_;
  bool is_all_read_only_ = false;
  std::set<std::string> read_only_;
  std::set<std::string> pinned_;
  std::set<std::string> masked_;
  UniqueFd masks_;
  std::string working_directory_;
};

}  // namespace saker

#pragma once

#include <sys/types.h>

#include <optional>
#include <string>

#include "trail/directory.h"

namespace saker {

// The directory of a trail being written. It and its files belong to the writer alone, and one
// other user may read them.
class TrailDirectory {
 public:
  // Creates the directory, or takes over an empty one.
  static Result<TrailDirectory> claim(const std::string& path, std::optional<uid_t> reader);

  const Directory& directory() const { return directory_; }
  Result<UniqueFd> create_file(const std::string& name) const;

  // Removes the files of a new trail, and the directory if `claim` created it.
  void discard() const;

  // False when the file system has no ACLs and the reader has no group of their own.
  bool admits_reader() const { return admits_reader_; }

 private:
  explicit TrailDirectory(Directory directory) : directory_(std::move(directory)) {}

  Result<> take_over(std::optional<uid_t> reader);
  bool restrict_access(int fd, mode_t owner_access) const;

  Directory directory_;
  std::optional<uid_t> acl_reader_;
  std::optional<gid_t> reader_group_;
  bool is_new_ = false;
  bool admits_reader_ = true;
};

// Lets one user besides its owner read the file, where the file system has ACLs.
bool let_user_read(int file_fd, uid_t reader);

}  // namespace saker

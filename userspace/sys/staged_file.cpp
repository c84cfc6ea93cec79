#include "sys/staged_file.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <cstdio>
#include <random>

#include "sys/descriptor_path.h"
#include "sys/escape.h"
#include "sys/files.h"

namespace saker {
namespace {

Failure cannot_write(const std::string& path) {
  const int code = errno;
  return fail_system(code, "cannot write " + for_terminal(path),
                     "choose a directory that you can write to and that has room");
}

}  // namespace

Result<StagedFile> StagedFile::create(std::string path) {
  struct stat status{};
  if (lstat(path.c_str(), &status) == 0 && !S_ISREG(status.st_mode)) {
    return fail("cannot write {}: it is not a regular file; choose another name",
                for_terminal(path));
  }
  const std::string directory = path.substr(0, path.rfind('/') + 1) + ".";
  StagedFile staged;
  staged.staged_path_ = fmt::format("{}saker-{:08x}", directory, std::random_device()());
  staged.file_.reset(open(directory.c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, 0600));
  if (!staged.file_) {
    staged.is_named_ = true;
    staged.file_.reset(
        open(staged.staged_path_.c_str(), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0600));
  }
  if (!staged.file_) return cannot_write(path);
  staged.path_ = std::move(path);
  return staged;
}

StagedFile::~StagedFile() {
  if (file_ && is_named_) unlink(staged_path_.c_str());
}

Result<> StagedFile::set_mode(mode_t mode) {
  if (fchmod(file_.get(), mode) != 0) return cannot_write(path_);
  return {};
}

Result<> StagedFile::write(std::string_view bytes) { return write_all(file_.get(), bytes, path_); }

Result<> StagedFile::publish() {
  if (fsync(file_.get()) != 0) return cannot_write(path_);
  if (!is_named_) {
    const std::string self = path_through(file_);
    if (linkat(AT_FDCWD, self.c_str(), AT_FDCWD, staged_path_.c_str(), AT_SYMLINK_FOLLOW) != 0) {
      return cannot_write(path_);
    }
    is_named_ = true;
  }
  if (rename(staged_path_.c_str(), path_.c_str()) != 0) return cannot_write(path_);
  file_.reset();
  return {};
}

}  // namespace saker

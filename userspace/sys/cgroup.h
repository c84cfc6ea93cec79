#pragma once

#include <sys/types.h>

#include <chrono>
#include <string>
#include <string_view>
#include <vector>

#include "sys/handles.h"
#include "sys/result.h"

namespace saker {

// Where the cgroup v2 cgroup in `membership` (/proc/PID/cgroup) lies under each mount that shows
// it.
std::vector<std::string> cgroup_directories(std::string_view mountinfo,
                                            std::string_view membership);

// The directory of this process's cgroup v2 cgroup, on unified and hybrid hosts alike.
Result<std::string> own_cgroup_directory();

// A cgroup v2 cgroup with all those below it. Any thread may use it.
class Cgroup {
 public:
  static Result<Cgroup> create(const std::string& path);
  static Result<Cgroup> open(const std::string& path);

  int fd() const { return directory_.get(); }
  const std::string& path() const { return path_; }

  // Both return before the processes have obeyed.
  Result<> set_frozen(bool frozen) const;
  Result<> kill() const;

  bool is_empty() const;
  bool wait_until_frozen(std::chrono::milliseconds patience) const;
  std::vector<pid_t> processes() const;  // sorted

  // Kills the processes, waits for them, and removes the directories.
  Result<> destroy(std::chrono::milliseconds patience) const;

 private:
  Cgroup(std::string path, UniqueFd directory)
      : path_(std::move(path)), directory_(std::move(directory)) {}

  Result<> write_control(const char* file, std::string_view value) const;
  bool wait_for(std::string_view state, std::chrono::milliseconds patience) const;

  std::string path_;
  UniqueFd directory_;
};

}  // namespace saker

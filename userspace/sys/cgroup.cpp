#include "sys/cgroup.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <poll.h>
#include <sys/stat.h>
#include <sys/statfs.h>

#include <algorithm>
#include <array>
#include <functional>
#include <sstream>

#include "sys/directory_entries.h"
#include "sys/files.h"
#include "sys/mount_table.h"

namespace saker {
namespace {

using Clock = std::chrono::steady_clock;

constexpr size_t kMaxTableBytes = size_t{64} << 20;
constexpr int kDirectoryFlags = O_RDONLY | O_DIRECTORY | O_CLOEXEC;
constexpr int kRecheckMs = 2;  // the kernel spaces its own notices 10 ms apart
constexpr std::string_view kEmptyState = "populated 0";

// Without a final slash, so that the root is an empty string.
std::string trimmed(std::string path) {
  if (path.ends_with('/')) path.pop_back();
  return path;
}

std::string read_control(int directory, const char* name) {
  const UniqueFd file(openat(directory, name, O_RDONLY | O_CLOEXEC));
  std::string content;
  std::array<char, 4096> chunk;
  for (ssize_t count = 0; (count = read(file.get(), chunk.data(), chunk.size())) > 0;) {
    content.append(chunk.data(), count);
  }
  return content;
}

// Visits the cgroups below `top`, children first. The workload chooses how deep they nest, so this
// neither recurses nor builds paths, and it holds one descriptor.
void for_each_descendant(int top, const std::function<void(int, const std::string&)>& visit) {
  UniqueFd current(openat(top, ".", kDirectoryFlags));
  std::vector<std::vector<std::string>> unvisited = {subdirectory_names(current.get())};
  while (current && (unvisited.size() > 1 || !unvisited.back().empty())) {
    if (unvisited.back().empty()) {
      unvisited.pop_back();
      current.reset(openat(current.get(), "..", kDirectoryFlags));
      visit(current.get(), unvisited.back().back());
      unvisited.back().pop_back();
    } else if (UniqueFd child(
                   openat(current.get(), unvisited.back().back().c_str(), kDirectoryFlags));
               child) {
      current = std::move(child);
      unvisited.push_back(subdirectory_names(current.get()));
    } else {
      unvisited.back().pop_back();
    }
  }
}

}  // namespace

std::vector<std::string> cgroup_directories(std::string_view mountinfo,
                                            std::string_view membership) {
  std::string line;
  std::istringstream hierarchies{std::string(membership)};
  while (std::getline(hierarchies, line) && !line.starts_with("0::")) {
  }
  if (!line.starts_with("0::/")) return {};
  const std::string cgroup = trimmed(line.substr(3));

  std::vector<std::string> directories;
  for (std::istringstream mounts{std::string(mountinfo)}; std::getline(mounts, line);) {
    if (line.find(" - cgroup2 ") == std::string::npos) continue;
    std::string skipped;
    std::string root;
    std::string mount_point;
    std::istringstream(line) >> skipped >> skipped >> skipped >> root >> mount_point;
    root = trimmed(without_octal_escapes(root));
    if (cgroup == root || cgroup.starts_with(root + "/")) {
      directories.push_back(without_octal_escapes(mount_point) + cgroup.substr(root.size()));
    }
  }
  return directories;
}

Result<std::string> own_cgroup_directory() {
  SAKER_LET(mountinfo, read_file("/proc/self/mountinfo", kMaxTableBytes));
  SAKER_LET(membership, read_file("/proc/self/cgroup", kMaxTableBytes));
  for (const std::string& directory : cgroup_directories(mountinfo, membership)) {
    if (Cgroup::open(directory)) return directory;  // a later mount can hide an earlier one
  }
  return fail(
      "cgroup v2 is not mounted; mount it with `mount -t cgroup2 none DIRECTORY`, or boot with "
      "systemd.unified_cgroup_hierarchy=1");
}

Result<Cgroup> Cgroup::create(const std::string& path) {
  if (mkdir(path.c_str(), 0755) == 0) return open(path);
  const int code = errno;
  return fail_system(code, "cannot create the cgroup " + path,
                     "Saker needs root and a writable cgroup v2 mount (in a container, "
                     "--privileged)");
}

Result<Cgroup> Cgroup::open(const std::string& path) {
  UniqueFd directory(::open(path.c_str(), kDirectoryFlags));
  struct statfs file_system{};
  if (!directory || fstatfs(directory.get(), &file_system) != 0) {
    const int code = errno;
    return fail_system(code, "cannot open the cgroup " + path);
  }
  if (file_system.f_type != CGROUP2_SUPER_MAGIC) return fail("{} is not a cgroup v2 cgroup", path);
  return Cgroup(path, std::move(directory));
}

Result<> Cgroup::set_frozen(bool frozen) const {
  return write_control("cgroup.freeze", frozen ? "1" : "0");
}

Result<> Cgroup::kill() const { return write_control("cgroup.kill", "1"); }

bool Cgroup::is_empty() const { return wait_for(kEmptyState, {}); }

bool Cgroup::wait_until_frozen(std::chrono::milliseconds patience) const {
  return wait_for("frozen 1", patience);
}

std::vector<pid_t> Cgroup::processes() const {
  std::string listing = read_control(fd(), "cgroup.procs");
  for_each_descendant(fd(), [&listing](int parent, const std::string& name) {
    listing += read_control(parent, (name + "/cgroup.procs").c_str());
  });
  std::vector<pid_t> pids;
  std::istringstream numbers(listing);
  for (pid_t pid = 0; numbers >> pid;) pids.push_back(pid);
  std::ranges::sort(pids);
  return pids;
}

Result<> Cgroup::destroy(std::chrono::milliseconds patience) const {
  if (!is_empty()) {
    SAKER_TRY(kill());
    wait_for(kEmptyState, patience);
  }
  for_each_descendant(fd(), [](int parent, const std::string& name) {
    unlinkat(parent, name.c_str(), AT_REMOVEDIR);
  });
  if (rmdir(path_.c_str()) == 0 || errno == ENOENT) return {};
  const int code = errno;
  return fail_system(code, "cannot remove the cgroup " + path_, "the next run will try again");
}

Result<> Cgroup::write_control(const char* file, std::string_view value) const {
  const UniqueFd control(openat(fd(), file, O_WRONLY | O_CLOEXEC));
  if (control && write(control.get(), value.data(), value.size()) >= 0) return {};
  const int code = errno;
  return fail_system(code, fmt::format("cannot write {}/{}", path_, file),
                     code == ENOENT ? "Saker needs Linux 6.1 or later" : "");
}

bool Cgroup::wait_for(std::string_view state, std::chrono::milliseconds patience) const {
  const Clock::time_point deadline = Clock::now() + patience;
  while (true) {
    const std::string states = read_control(fd(), "cgroup.events");
    // A cgroup that has been removed has nothing left to wait for.
    if (states.empty() || states.find(state) != std::string::npos) return true;
    if (Clock::now() >= deadline) return false;
    poll(nullptr, 0, kRecheckMs);
  }
}

}  // namespace saker

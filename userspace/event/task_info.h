#pragma once

#include <cstdint>
#include <string_view>

#include "event/descriptor.h"

// What process events say of a task. Ids without a `v` are those of Saker's pid namespace; ids
// with one are those of the task's own.
namespace saker {

inline constexpr uint32_t kUnsetId = UINT32_MAX;

struct Credentials {
  uint32_t uid = kUnsetId;
  uint32_t euid = kUnsetId;
  uint32_t gid = kUnsetId;
  uint32_t egid = kUnsetId;
  uint32_t loginuid = kUnsetId;
  uint64_t cap_inheritable = 0;
  uint64_t cap_permitted = 0;
  uint64_t cap_effective = 0;
  bool operator==(const Credentials&) const = default;
};

struct JobIds {
  uint32_t sid = 0;
  uint32_t pgid = 0;
  uint32_t vsid = 0;
  uint32_t vpgid = 0;
  uint32_t tty = 0;  // device number of the controlling terminal, 0 without one
  bool operator==(const JobIds&) const = default;
};

// What a thread can change without an exec.
struct ThreadInfo {
  std::string_view name;  // the kernel's comm
  std::string_view cwd;
  bool cwd_is_outside_root = false;
  uint32_t vtid = 0;
  Credentials credentials;
  JobIds job;
  bool operator==(const ThreadInfo&) const = default;
};

// What is fixed when a process is created.
struct ProcessInfo {
  uint64_t start_boot_ns = 0;  // with the pid, names one process for ever
  int64_t start_time_ns = 0;   // the same moment on the wall clock
  uint32_t vpid = 0;
  uint32_t parent_pid = 0;
  uint32_t creator_pid = 0;  // differs from the parent under CLONE_PARENT; 0 when not seen
  int64_t pid_namespace_start_time_ns = 0;  // of its first process; 0 in Saker's own namespace
  bool operator==(const ProcessInfo&) const = default;
};

struct Executable {
  uint32_t device = 0;
  uint64_t inode = 0;
  int64_t ctime_ns = 0;
  int64_t mtime_ns = 0;
  OverlayLayer layer = OverlayLayer::kNone;
  bool is_memfd = false;
  bool is_writable = false;  // by the user who runs it
  bool operator==(const Executable&) const = default;
};

// What an exec replaces.
struct ImageInfo {
  std::string_view path;  // the executable, resolved; the interpreter of a script
  // Each argument and variable ends with a NUL, except a last one that was cut.
  std::string_view arguments;
  std::string_view environment;
  uint64_t arguments_bytes = 0;  // true lengths, larger than the above when those were cut
  uint64_t environment_bytes = 0;
  std::string_view sha256;  // 32 bytes, or empty when the file could not be read
  bool is_script = false;   // the event's path names a script that `path` interprets
  Executable file;
  bool operator==(const ImageInfo&) const = default;
};

}  // namespace saker

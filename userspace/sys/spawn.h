#pragma once

#include <sys/types.h>

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "sys/account.h"
#include "sys/cgroup.h"
#include "sys/handles.h"
#include "sys/inheritance.h"
#include "sys/result.h"

namespace saker {

inline constexpr int kExitOwnFailure = 125;
inline constexpr int kExitCannotExecute = 126;
inline constexpr int kExitNotFound = 127;
inline constexpr int kExitSignalBase = 128;

int shell_status(int wait_status);  // what `$?` would be

// Why a step in the child failed. `what` is a literal, such as "cannot apply the seccomp filter".
struct ChildFailure {
  const char* what = nullptr;  // null for success
  int code = 0;
};

struct Launch {
  std::vector<std::string> command;  // found through the PATH in `environment`, as a shell does
  std::vector<std::string> environment;
  std::optional<Account> account;  // absent: stay who we are
  // Run in the child, before and after it changes user. They must not allocate or lock.
  std::function<ChildFailure()> prepare_as_root;
  std::function<ChildFailure()> prepare_as_user;
};

// A program started inside a cgroup. It is killed when the thread that started it ends.
class Child {
 public:
  // Does not wait for the exec, since the child can be stopped or frozen before it.
  static Result<Child> spawn(const Launch& launch, const Cgroup& cgroup,
                             const Inheritance& inheritance);

  pid_t pid() const { return pid_; }

  // Once it has exited: why it never became the program, if so. Its status is then 125, 126 or 127.
  std::optional<Error> start_failure() const;

 private:
  Child(pid_t pid, std::string program, UniqueFd report)
      : pid_(pid), program_(std::move(program)), report_(std::move(report)) {}

  pid_t pid_;
  std::string program_;
  UniqueFd report_;
};

}  // namespace saker

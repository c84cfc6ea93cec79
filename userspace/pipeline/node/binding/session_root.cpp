#include "pipeline/node/binding/session_root.h"

#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include <array>
#include <climits>
#include <future>
#include <optional>
#include <thread>

#include "sys/descriptor_path.h"
#include "sys/files.h"

namespace saker {
namespace {

constexpr size_t kMaxNewBytes = size_t{16} << 20U;
constexpr size_t kMaxFileBytes = size_t{64} << 10U;

// A place is one of these, or empty.
constexpr char kLink = 'l';  // and then its target
constexpr std::string_view kDirectory = "d";

UniqueFd open_path(int root_fd, const std::string& path, int flags, uint64_t resolve) {
  constexpr int kAttempts = 64;  // a rename or mount anywhere can fail a walk through `..`
  const open_how how{.flags = static_cast<uint64_t>(flags | O_PATH | O_CLOEXEC),
                     .resolve = resolve | RESOLVE_IN_ROOT};
  long fd = -1;
  for (int i = 0; i < kAttempts; ++i) {
    fd = syscall(SYS_openat2, root_fd, path.c_str(), &how, sizeof(how));
    if (fd >= 0 || errno != EAGAIN) break;
  }
  return UniqueFd(static_cast<int>(fd));
}

struct Sight {
  std::string text;
  int error = 0;
};

// It asks no file system, and so may have no answer.
std::optional<Sight> glance_at(int root_fd, const std::string& path) {
  const open_how how{.flags = O_PATH | O_CLOEXEC | O_NOFOLLOW,
                     .resolve = RESOLVE_IN_ROOT | RESOLVE_NO_SYMLINKS | RESOLVE_CACHED};
  const UniqueFd file(
      static_cast<int>(syscall(SYS_openat2, root_fd, path.c_str(), &how, sizeof(how))));
  if (!file) return errno == ENOENT ? std::optional(Sight{}) : std::nullopt;
  struct statx status{};
  if (statx(file.get(), "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_TYPE, &status) != 0 ||
      S_ISLNK(status.stx_mode)) {
    return {};
  }
  return Sight{std::string(S_ISDIR(status.stx_mode) ? kDirectory : "")};
}

Sight examine(int root_fd, const std::string& path) {
  const UniqueFd file = open_path(root_fd, path, O_NOFOLLOW, RESOLVE_NO_SYMLINKS);
  if (!file && (errno == EMFILE || errno == ENFILE || errno == ENOMEM)) return {.error = errno};
  struct stat status{};
  if (!file || fstat(file.get(), &status) != 0) return {};
  if (S_ISDIR(status.st_mode)) return {std::string(kDirectory)};
  std::array<char, PATH_MAX> target{};
  const ssize_t size =
      S_ISLNK(status.st_mode) ? readlinkat(file.get(), "", target.data(), target.size()) : 0;
  if (size <= 0) return {};
  return {fmt::format("{}{}", kLink, std::string_view(target.data(), size))};
}

Sight read_if_regular(int root_fd, const std::string& path) {
  const UniqueFd file = open_in_root(root_fd, path);
  struct stat status{};
  // A file of the kernel's, which may never end a read, has no size.
  if (!file || fstat(file.get(), &status) != 0 || !S_ISREG(status.st_mode) || status.st_size == 0) {
    return {};
  }
  return {read_file(path_through(file), kMaxFileBytes).value_or("")};
}

// Not on one of the sensor's side threads: a workload that used those up would stop all binding.
Sight look_aside(decltype(&examine) look, int root_fd, const std::string& path,
                 std::chrono::nanoseconds& patience) {
  UniqueFd root(fcntl(root_fd, F_DUPFD_CLOEXEC, 0));
  if (!root) return {.error = errno};
  std::packaged_task job([look, root = std::move(root), path] { return look(root.get(), path); });
  std::future<Sight> sight = job.get_future();
  const auto start = std::chrono::steady_clock::now();
  try {
    std::thread(std::move(job)).detach();
  } catch (const std::system_error& failure) {
    return {.error = failure.code().value()};
  }
  const bool is_done = sight.wait_for(patience) == std::future_status::ready;
  patience -= std::chrono::steady_clock::now() - start;
  return is_done ? sight.get() : Sight{.error = ETIME};
}

}  // namespace

UniqueFd open_in_root(int root_fd, const std::string& path) {
  return open_path(root_fd, path, 0, RESOLVE_NO_MAGICLINKS);
}

std::string_view SessionRoot::look_at(std::string_view path) {
  const std::string key(path);
  if (const auto known = record_.places.find(key); known != record_.places.end()) {
    return known->second;
  }
  if (!directory_ || error_ != 0) return {};
  std::optional<Sight> sight = glance_at(directory_.get(), key);
  if (!sight) sight = look_aside(examine, directory_.get(), key, patience_);
  auto& [place, error] = *sight;
  error_ = error;
  new_bytes_ += key.size() + place.size();
  if (new_bytes_ > kMaxNewBytes) error_ = ELOOP;
  return record_.places[key] = std::move(place);
}

std::string_view SessionRoot::target_of(std::string_view path) {
  const std::string_view place = look_at(path);
  return place.starts_with(kLink) ? place.substr(1) : "";
}

bool SessionRoot::is_directory(const std::string& path) {
  return look_at(PathResolver(this).resolve(path)) == kDirectory;
}

Result<> SessionRoot::status() const {
  if (error_ == 0) return {};
  if (error_ == ETIME) {
    return fail(
        "a file system of the session does not answer, so the policy's paths cannot be resolved; "
        "check its mounts");
  }
  return fail_system(error_, "cannot resolve the policy's paths in the session's root");
}

std::string SessionRoot::read_small_file(const std::string& path) {
  return look_aside(read_if_regular, directory_.get(), path, patience_).text;
}

}  // namespace saker

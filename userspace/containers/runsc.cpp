#include "containers/runsc.h"

#include <fcntl.h>
#include <glob.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstdlib>

#include "containers/json_view.h"
#include "containers/processes.h"
#include "event/arena_text.h"
#include "event/time_text.h"
#include "sys/cgroup.h"
#include "sys/files.h"

namespace saker {
namespace {

constexpr size_t kMaxArgumentBytes = size_t{1} << 20;
constexpr std::chrono::seconds kListingLife{2};

std::optional<struct statx> look_at(const std::string& path) {
  struct statx status{};
  if (statx(AT_FDCWD, path.c_str(), AT_STATX_DONT_SYNC, STATX_INO | STATX_CTIME, &status) != 0) {
    return {};
  }
  return status;
}

std::optional<struct statx> look_at_first(const std::vector<std::string>& paths) {
  for (const std::string& path : paths) {
    if (std::optional<struct statx> status = look_at(path)) return status;
  }
  return {};
}

std::optional<struct statx> look_into(uint64_t pid, std::string_view link) {
  return look_at(fmt::format("/proc/{}/{}", pid, link));
}

bool is_same_file(const std::optional<struct statx>& one,
                  const std::optional<struct statx>& other) {
  return one && other && one->stx_ino == other->stx_ino &&
         one->stx_dev_major == other->stx_dev_major && one->stx_dev_minor == other->stx_dev_minor;
}

}  // namespace

RunscFinder::RunscFinder(const std::string& program, std::vector<std::string> roots)
    : roots_(std::move(roots)) {
  if (program.find('/') != std::string::npos) {
    places_ = {program};
    return;
  }
  const char* const path = std::getenv("PATH");
  for (std::string_view rest = path != nullptr ? path : "/usr/local/bin:/usr/bin"; !rest.empty();) {
    const std::string_view directory = take_until(rest, ':');
    if (directory.starts_with('/')) places_.push_back(fmt::format("{}/{}", directory, program));
  }
}

// On btrfs and overlays, the probes and `stat` give different numbers for one device.
bool RunscFinder::is_program(const Executable& file) const {
  const std::optional<struct statx> own = look_at_first(places_);
  return own && own->stx_ino == file.inode &&
         own->stx_ctime.tv_sec * kNanosPerSecond + own->stx_ctime.tv_nsec == file.ctime_ns;
}

bool RunscFinder::runs_program(uint64_t pid) const {
  const std::optional<struct statx> own = look_at_first(places_);
  return own && is_same_file(own, look_into(pid, "exe"));
}

bool RunscFinder::is_sentry(uint32_t pid) const {
  return runs_program(pid) &&
         are_sentry_arguments(
             read_file(fmt::format("/proc/{}/cmdline", pid), kMaxArgumentBytes).value_or(""));
}

bool RunscFinder::fills(const SessionSite& site) {
  if (site.first_pid == 0 || !runs_program(site.first_pid)) return false;
  const Result<Cgroup> cgroup = Cgroup::open(site.directory);
  const std::vector<pid_t> pids = cgroup ? cgroup->processes() : std::vector<pid_t>();
  const auto is_runsc_or_gone = [this](pid_t pid) {
    return runs_program(pid) || !look_into(pid, "exe");
  };
  if (!std::ranges::all_of(pids, is_runsc_or_gone)) return false;
  const containers::Parentage first = containers::parentage_of(site.first_pid);
  const bool has_entered = first.is_hosts_root && !has_own_root(site.first_pid) &&
                           !std::ranges::binary_search(pids, static_cast<pid_t>(first.parent));
  return has_entered || is_listed(pids);
}

bool RunscFinder::is_listed(const std::vector<pid_t>& pids) {
  const auto is_known = [&] {
    return std::ranges::any_of(pids, [this](pid_t pid) { return listed_.contains(pid); });
  };
  const auto now = std::chrono::steady_clock::now();
  if (now - listed_at_ < kListingLife && is_known()) return true;
  listed_.clear();
  listed_at_ = now;
  for (const std::string& root : roots_) {
    for (const std::string& file : paths_matching(root + "/*.state")) {
      const containers::JsonView state = containers::read_json_file(file);
      listed_.insert({state["sandbox"]["pid"].number(), state["goferPid"].number()});
    }
  }
  listed_.erase(0);
  return is_known();
}

std::vector<std::string> paths_matching(const std::string& pattern) {
  glob_t found{};
  std::vector<std::string> paths;
  // NOLINTNEXTLINE(concurrency-mt-unsafe): only for its expansion of `~`, which is off
  if (glob(pattern.c_str(), GLOB_NOSORT, nullptr, &found) == 0) {
    paths.assign(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  }
  globfree(&found);
  return paths;
}

bool has_own_root(uint32_t pid) {
  const uint64_t parent = containers::parentage_of(pid).parent;
  const std::optional<struct statx> root = look_into(pid, "root");
  return root && !is_same_file(root, look_into(parent, "root"));
}

bool are_sentry_arguments(std::string_view arguments) {
  return take_until(arguments, '\0') == "runsc-sandbox";
}

}  // namespace saker

#include "pipeline/node/binding/site_view.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <sstream>

#include "event/arena_text.h"
#include "pipeline/node/binding/session_root.h"
#include "sys/descriptor_path.h"
#include "sys/files.h"
#include "sys/json_size.h"

namespace saker {
namespace {

constexpr size_t kMaxProcBytes = 4096;
constexpr size_t kMaxConfigBytes = size_t{16} << 20U;

std::string proc_path(pid_t pid, std::string_view name) {
  return fmt::format("/proc/{}/{}", pid, name);
}

// A process whose parent is outside the cgroup.
struct Entrant {
  pid_t pid = 0;
  pid_t parent = 0;
};

std::optional<Entrant> as_entrant(pid_t pid, const std::vector<pid_t>& members) {
  const std::string status = read_file(proc_path(pid, "stat"), kMaxProcBytes).value_or("");
  std::istringstream fields(status.substr(status.rfind(')') + 1));
  Entrant entrant{pid};
  char state = 0;
  fields >> state >> entrant.parent;
  if (!fields || std::ranges::binary_search(members, entrant.parent)) return {};
  return entrant;
}

// With the site's first process first, if it is still there.
std::vector<Entrant> entrants_of(const Cgroup& cgroup, pid_t first_pid = 0) {
  constexpr size_t kEnough = 8;
  const std::vector<pid_t> members = cgroup.processes();
  std::vector<pid_t> order = members;
  std::ranges::stable_partition(order, [first_pid](pid_t pid) { return pid == first_pid; });
  std::vector<Entrant> entrants;
  for (size_t i = 0; i < order.size() && entrants.size() < kEnough; ++i) {
    if (const std::optional<Entrant> one = as_entrant(order[i], members)) entrants.push_back(*one);
  }
  return entrants;
}

bool is_same_file(const std::string& one, const std::string& other) {
  // A workload's root may be on a file system that never answers.
  const auto look = [](const std::string& path, struct statx& status) {
    return statx(AT_FDCWD, path.c_str(), AT_STATX_DONT_SYNC, STATX_INO, &status) == 0;
  };
  struct statx first{};
  struct statx second{};
  return look(one, first) && look(other, second) && first.stx_ino == second.stx_ino &&
         first.stx_dev_major == second.stx_dev_major && first.stx_dev_minor == second.stx_dev_minor;
}

bool runs_runtime(pid_t pid) {
  return are_runtime_arguments(read_file(proc_path(pid, "cmdline"), kMaxProcBytes).value_or(""));
}

bool is_before_pivot(const Entrant& entrant) {
  return is_same_file(proc_path(entrant.pid, "root"), proc_path(entrant.parent, "root")) &&
         runs_runtime(entrant.pid);
}

UniqueFd open_root(pid_t pid) {
  return UniqueFd(open(proc_path(pid, "root").c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
}

// Both `bundle` and the result are in the mount namespace of the runtime's process.
UniqueFd open_rootfs(int outer_root, const std::string& bundle) {
  const UniqueFd file = open_in_root(outer_root, bundle + "/config.json");
  const std::string text = read_file(path_through(file), kMaxConfigBytes).value_or("");
  const auto config = nlohmann::json::parse(bounded_json(text), nullptr, false);
  const nlohmann::json::json_pointer place("/root/path");
  if (!config.is_object() || !config.contains(place) || !config[place].is_string()) return {};
  const auto path = config[place].get<std::string>();
  return open_in_root(outer_root, path.starts_with('/') ? path : bundle + "/" + path);
}

UniqueFd open_network(pid_t pid) {
  const std::string path = proc_path(pid, "ns/net");
  if (is_same_file(path, "/proc/self/ns/net")) return {};
  return UniqueFd(open(path.c_str(), O_RDONLY | O_CLOEXEC));
}

Result<SiteView> view_starting(const StartingContainer& container) {
  const auto pid = static_cast<pid_t>(container.pid);
  SiteView view{open_rootfs(open_root(pid).get(), container.bundle), open_network(pid)};
  if (view.root) return view;
  return fail("cannot find the root of the bundle {}; run `saker hook` as a createRuntime hook",
              container.bundle);
}

}  // namespace

Result<SiteView> view_site(const BindRequest& request, const Cgroup& cgroup) {
  if (request.starting) return view_starting(*request.starting);
  for (const Entrant& entrant : entrants_of(cgroup, static_cast<pid_t>(request.site.first_pid))) {
    if (is_before_pivot(entrant)) continue;
    UniqueFd network = open_network(entrant.pid);
    UniqueFd root = open_root(entrant.pid);
    if (root) return SiteView{std::move(root), std::move(network)};
  }
  if (request.site.kind != SiteKind::kHost) return SiteView{};
  return SiteView{open_root(getpid()), {}};
}

StartStage start_stage_of(uint32_t first_pid) {
  const std::optional<Entrant> first = as_entrant(static_cast<pid_t>(first_pid), {});
  if (!first || !runs_runtime(first->pid)) return StartStage::kStarted;
  return is_before_pivot(*first) ? StartStage::kBeforePivot : StartStage::kBeforeExec;
}

bool awaits_root(const Cgroup& cgroup) {
  const std::vector<Entrant> entrants = entrants_of(cgroup);
  return !entrants.empty() && std::ranges::all_of(entrants, is_before_pivot);
}

bool are_runtime_arguments(std::string_view arguments) {
  const std::string_view program = filename_of(take_until(arguments, '\0'));
  const bool is_runc = program.find("runc") != std::string_view::npos || program == "exe";
  return program == "crun" || (is_runc && take_until(arguments, '\0') == "init");
}

}  // namespace saker

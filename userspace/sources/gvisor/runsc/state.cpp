#include "sources/gvisor/runsc/state.h"

#include <fcntl.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstdlib>

#include "containers/json_view.h"
#include "containers/oci/spec.h"
#include "event/arena_text.h"
#include "sys/directory_entries.h"
#include "sys/files.h"

namespace saker::gvisor {
namespace {

// runsc keeps CONTAINER_sandbox:SANDBOX.state, and a .lock beside it.
constexpr std::string_view kInfix = "_sandbox:";
constexpr std::string_view kState = ".state";
constexpr std::string_view kLock = ".lock";

constexpr size_t kMaxCommandBytes = size_t{1} << 20;
constexpr int kReadTries = 200;
constexpr useconds_t kReadPauseUs = 10'000;

struct FileName {
  std::string container;
  std::string sandbox;
};

std::optional<FileName> parse_file_name(std::string_view name, std::string_view extension) {
  const size_t infix = name.find(kInfix);
  if (infix == std::string_view::npos || !name.ends_with(extension)) return {};
  name.remove_suffix(extension.size());
  return FileName{std::string(name.substr(0, infix)),
                  std::string(name.substr(infix + kInfix.size()))};
}

// The characters that runsc allows.
bool is_valid_id(std::string_view id) {
  return !id.empty() && std::ranges::all_of(id, [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '_' || c == '+' || c == ',' || c == '-' || c == '.';
  });
}

// Empty if it does not exist.
std::string real_path(const std::string& path) {
  std::array<char, PATH_MAX> resolved{};
  return realpath(path.c_str(), resolved.data()) != nullptr ? resolved.data() : "";
}

std::vector<std::string> names_in(const std::string& directory) {
  return entry_names(UniqueFd(open(directory.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)).get());
}

std::vector<std::string> command_of(pid_t pid) {
  const std::string text =
      read_file(fmt::format("/proc/{}/cmdline", pid), kMaxCommandBytes).value_or("");
  std::vector<std::string> words;
  for (std::string_view rest = text; !rest.empty();) words.emplace_back(take_until(rest, '\0'));
  return words;
}

// `runsc create` holds the lock of the sandbox that it is making.
std::optional<SandboxName> sandbox_locked_by(pid_t pid) {
  const std::string descriptors = fmt::format("/proc/{}/fd/", pid);
  for (const std::string& number : names_in(descriptors)) {
    std::array<char, PATH_MAX> target{};
    if (readlink((descriptors + number).c_str(), target.data(), target.size() - 1) < 0) continue;
    const std::optional<FileName> name = parse_file_name(filename_of(target.data()), kLock);
    if (name && name->container == name->sandbox) {
      return SandboxName{std::string(directory_of(target.data())), name->sandbox};
    }
  }
  return {};
}

// runsc [--root DIR] trace create ... ID
std::optional<SandboxName> sandbox_traced_by(pid_t pid) {
  const std::vector<std::string> words = command_of(pid);
  const auto trace = std::ranges::search(words, std::array{"trace", "create"});
  if (trace.empty()) return {};
  std::string root = "/var/run/runsc";
  for (auto word = words.begin(); word != trace.begin(); ++word) {
    std::string_view flag = *word;
    if (flag.starts_with("--")) flag.remove_prefix(1);
    if (flag == "-root") root = *(word + 1);
    if (flag.starts_with("-root=")) root = flag.substr(flag.find('=') + 1);
  }
  if (!root.starts_with('/')) root = fmt::format("/proc/{}/cwd/{}", pid, root);
  SandboxName sandbox{real_path(root), words.back()};
  return read_container(sandbox, sandbox.id) ? std::optional(sandbox) : std::nullopt;
}

// runsc rewrites the file in place, so one that does not parse is read again.
containers::JsonView read_state_file(const std::string& path) {
  for (int tries = 0; tries < kReadTries && access(path.c_str(), F_OK) == 0; ++tries) {
    if (containers::JsonView state = containers::read_json_file(path)) return state;
    usleep(kReadPauseUs);
  }
  return {};
}

void describe_launch(const containers::JsonView& spec, SessionHeader& header) {
  std::optional<containers::Record> record = containers::record_of_spec(spec, header.container.id);
  if (!record) return;
  containers::trim(*record);
  record->info.id = header.container.id;
  header.container = record->info;
  if (!record->info.name.empty()) header.name = record->info.name;
  if (!record->launch) return;
  header.command = record->launch->command;
  header.uid = record->launch->uid;
  header.capabilities = record->launch->capabilities;
}

}  // namespace

std::optional<Caller> identify_caller(pid_t pid) {
  if (const auto sandbox = sandbox_locked_by(pid)) return Caller{*sandbox};
  if (const auto sandbox = sandbox_traced_by(pid)) return Caller{*sandbox, true};
  return {};
}

SandboxOpening bare_opening(const std::string& id) {
  const auto now = std::chrono::system_clock::now().time_since_epoch();
  return {.header = {.name = id, .isolation = Isolation::kGvisor, .container = {.id = id}},
          .lasting_name = fmt::format("gvisor {} {}", id, now.count())};
}

std::optional<ContainerState> read_container(const SandboxName& sandbox, const std::string& id) {
  if (!is_valid_id(id) || !is_valid_id(sandbox.id)) return {};
  const containers::JsonView state =
      read_state_file(fmt::format("{}/{}{}{}{}", sandbox.root, id, kInfix, sandbox.id, kState));
  if (!state) return {};
  const std::string status = state["status"].text();
  ContainerState container{.opening = bare_opening(id),
                           .gofer_pid = static_cast<uint32_t>(state["goferPid"].number()),
                           .is_running = status == "running" || status == "paused",
                           .is_paused = status == "paused"};
  SandboxOpening& opening = container.opening;
  opening.host_pid = static_cast<uint32_t>(state["sandbox"]["pid"].number());
  opening.bundle = state["bundleDir"].text();
  opening.lasting_name =
      fmt::format("gvisor {} {} {}", id, opening.host_pid, state["createdAt"].text());
  describe_launch(state["spec"], opening.header);
  return container;
}

std::vector<std::string> container_ids(const SandboxName& sandbox) {
  std::vector<std::string> ids;
  for (const std::string& file : names_in(sandbox.root)) {
    const std::optional<FileName> name = parse_file_name(file, kState);
    if (name && name->sandbox == sandbox.id) ids.push_back(name->container);
  }
  return ids;
}

std::optional<ProcessHandle> find_sentry(const SandboxName& sandbox, uint32_t pid) {
  if (pid == 0) return {};
  std::optional<ProcessHandle> sentry = ProcessHandle::of_living(static_cast<pid_t>(pid));
  const std::vector<std::string> words = command_of(static_cast<pid_t>(pid));
  if (words.empty() || words.back() != sandbox.id) return {};
  return sentry;
}

std::vector<SandboxName> sandboxes_in(const std::string& root) {
  const std::string real_root = real_path(root);
  std::vector<SandboxName> sandboxes;
  for (const std::string& file : names_in(real_root)) {
    const std::optional<FileName> name = parse_file_name(file, kState);
    if (name && name->container == name->sandbox) sandboxes.push_back({real_root, name->sandbox});
  }
  return sandboxes;
}

}  // namespace saker::gvisor

#include "api/hook/oci_state.h"

#include <algorithm>
#include <filesystem>
#include <nlohmann/json.hpp>

#include "sys/files.h"
#include "sys/json_size.h"

namespace saker {
namespace {

using nlohmann::json;
namespace fs = std::filesystem;

constexpr size_t kMaxBundleConfigBytes = size_t{16} << 20;

// Null if there is none.
const json& member(const json& object, const char* name) {
  static const json kAbsent;
  const auto found = object.find(name);
  return found == object.end() ? kAbsent : *found;
}

bool holds(const json& list, const char* word) {
  return std::find(list.begin(), list.end(), word) != list.end();
}

// A pod may choose its annotations, but cannot know the id that the runtime will draw for it.
bool is_pod_sandbox(const StartingContainer& container) {
  return std::ranges::any_of(
      std::array{"io.kubernetes.cri.sandbox-id", "io.kubernetes.cri-o.SandboxID"},
      [&](const char* key) {
        const auto found = container.annotations.find(key);
        return found != container.annotations.end() && found->second == container.id;
      });
}

// The source is compared as spelled: a link could lead elsewhere now than when it was mounted.
bool is_writable_mount_of(const json& mount, const fs::path& directory) {
  const json& options = member(mount, "options");
  const json& source = member(mount, "source");
  if (!holds(options, "bind") && !holds(options, "rbind")) return false;
  if (holds(options, "ro") || holds(options, "rro") || !source.is_string()) return false;
  const fs::path spelled = fs::path(source.get<std::string>()) / "";
  std::error_code error;
  const fs::path real = fs::weakly_canonical(directory, error);
  return spelled == directory / "" || (!error && spelled == real / "");
}

// Such a container could replace the socket and answer the hook itself, so it gains nothing.
bool owns_socket_directory(const StartingContainer& container, const std::string& socket) {
  const std::string text =
      read_file(container.bundle + "/config.json", kMaxBundleConfigBytes).value_or("");
  const json config = json::parse(bounded_json(text), nullptr, /*allow_exceptions=*/false);
  const bool is_host_root = member(member(member(config, "process"), "user"), "uid") == 0 &&
                            member(member(config, "linux"), "uidMappings").empty();
  const fs::path directory = fs::path(socket).parent_path();
  const json& mounts = member(config, "mounts");
  return is_host_root && directory.is_absolute() &&
         std::any_of(mounts.begin(), mounts.end(),
                     [&](const json& mount) { return is_writable_mount_of(mount, directory); });
}

}  // namespace

Result<StartingContainer> parse_oci_state(std::string_view text) {
  if (measure_json(text).values > kMaxJsonValues) {
    return fail("the container's state has more than {} values; give it fewer annotations",
                kMaxJsonValues);
  }
  const json state = json::parse(text, nullptr, /*allow_exceptions=*/false);
  const json& id = member(state, "id");
  const json& pid = member(state, "pid");
  const json& bundle = member(state, "bundle");
  if (!id.is_string() || id == "" || !bundle.is_string() || !pid.is_number_unsigned() || pid == 0 ||
      pid > INT32_MAX) {
    return fail(
        "standard input is not a container's state, with id, pid and bundle; have the runtime run "
        "`saker hook` at the stage createRuntime");
  }
  StartingContainer container{.id = id, .pid = pid, .bundle = bundle};
  for (const auto& [key, value] : member(state, "annotations").items()) {
    if (value.is_string()) container.annotations[key] = value;
  }
  return container;
}

bool may_start_without_daemon(const StartingContainer& container, const std::string& socket) {
  return is_pod_sandbox(container) || owns_socket_directory(container, socket);
}

}  // namespace saker

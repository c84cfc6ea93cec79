#include <sys/stat.h>
#include <sys/un.h>

#include <algorithm>

#include "pipeline/node/config.h"
#include "pipeline/node/config/output_list.h"
#include "pipeline/node/config/setting.h"
#include "pipeline/node/config/tree.h"
#include "sys/nearest_word.h"
#include "trail/state_directory.h"

namespace saker {
namespace config {
namespace {

using detect::YamlNode;
using Names = std::vector<std::string_view>;

// Keys of falco.yaml whose job is done here under another name.
constexpr std::pair<std::string_view, std::string_view> kFalcoKeys[] = {
    {"program_output", "Saker starts no program, so use a webhook, or have yours read a file"},
    {"output_timeout", "each entry of outputs has its own timeout"},
    {"outputs_queue", "the trail is the queue, and trail.retention sizes it"},
    {"append_output", "add to a rule's output with `override: {output: append}`"},
    {"webserver", "set metrics.address"},
    {"grpc", "the API is always on, and `api` has its settings"},
    {"grpc_output", "the API always serves its streams"},
    {"config_files", "Saker reads one file, and -o overrides its keys"},
    {"plugins", "Saker has no plugins, and knows containers and pods without one"},
    {"load_plugins", "Saker has no plugins, and knows containers and pods without one"},
    {"capture", "every event is in the trail, which `saker replay` reads"},
    {"base_syscalls", "a call is recorded when a loaded rule names it"},
    {"time_format_iso_8601", "times in JSON are always RFC 3339"},
    {"log_stderr", "the log always goes to standard error"},
    {"log_syslog", "the log always goes to standard error"},
    {"syscall_event_drops", "loss always raises a finding, and `overload: pause` prevents it"},
    {"engine", "there is one kind of probe, and ring_size sizes its buffer"}};

// The keys and groups directly in a group. `prefix` is empty, or the group's name and a dot.
Names names_in(std::string_view prefix) {
  Names names;
  for (const Key& key : all_keys()) {
    if (!key.name.starts_with(prefix)) continue;
    const std::string_view name = split_key(key.name.substr(prefix.size())).front();
    if (std::ranges::find(names, name) == names.end()) names.push_back(name);
  }
  return names;
}

std::string listed(const Names& names) {
  std::string text;
  for (const std::string_view name : names) text.append(text.empty() ? "" : ", ") += name;
  return text;
}

std::string remedy_for_unknown(const std::string& prefix, const std::string& name) {
  if (find_key(prefix + name) != nullptr) return "in a file, nest its parts instead of using dots";
  for (const auto& [falco_key, remedy] : kFalcoKeys) {
    if (prefix + name == falco_key) return fmt::format("that is Falco's; {}", remedy);
  }
  const Names siblings = names_in(prefix);
  if (const std::string_view near = nearest_word(name, siblings); !near.empty()) {
    return fmt::format("did you mean '{}{}'?", prefix, near);
  }
  Names last_parts;
  for (const Key& key : all_keys()) last_parts.push_back(split_key(key.name).back());
  const std::string_view misplaced = nearest_word(name, last_parts);
  if (std::ranges::count(last_parts, misplaced) == 1) {
    const auto place = std::ranges::find(last_parts, misplaced) - last_parts.begin();
    return fmt::format("did you mean '{}'?", all_keys()[place].name);
  }
  return "the keys here are " + listed(siblings);
}

// NOLINTNEXTLINE(misc-no-recursion): no deeper than the table's groups
Result<> check_names(const YamlNode& group, const std::string& prefix) {
  const Names known = names_in(prefix);
  if (!group.is_map() && !group.is_null()) {
    return fault(group, fmt::format("{} is a group; put the value under one of its keys: {}",
                                    prefix.substr(0, prefix.size() - 1), listed(known)));
  }
  for (const auto& [key, value] : group.entries) {
    const std::string name = prefix + key->text;
    if (std::ranges::find(known, key->text) == known.end()) {
      return fault(*key, fmt::format("unknown key '{:.100}'; {}", name,
                                     remedy_for_unknown(prefix, key->text)));
    }
    if (find_key(name) == nullptr) SAKER_TRY(check_names(*value, name + '.'));
  }
  return {};
}

// Before the overrides, so that `[]` adds to a default list.
Result<> add_defaults(Tree& tree) {
  for (const Key& key : all_keys()) {
    if (key.fallback.empty() || tree.find(key.name) != nullptr) continue;
    SAKER_TRY(tree.apply(fmt::format("{}={}", key.name, key.fallback)));
  }
  return {};
}

// The same for values that differ only in their layout, or in the order of a mapping.
// NOLINTNEXTLINE(misc-no-recursion): no deeper than a key's reader has accepted
std::string text_of(const YamlNode& node) {
  std::string text = fmt::format("{}:{}", node.text.size(), node.text);
  for (const YamlNode* item : node.items) text += fmt::format("[{}]", text_of(*item));
  std::map<std::string_view, std::string> entries;
  for (const auto& [key, value] : node.entries) entries[key->text] = text_of(*value);
  for (const auto& [key, value] : entries) text += fmt::format("{{{}:{}}}", key, value);
  return text;
}

bool has_default_file() {
  struct stat status{};
  return lstat(kDefaultConfigFile, &status) == 0 || errno != ENOENT;
}

Result<> build_tree(const ConfigRequest& request, Tree& tree) {
  if (!request.file.empty() || has_default_file()) {
    SAKER_TRY(tree.read_file(request.file.empty() ? kDefaultConfigFile : request.file));
    if (tree.root() != nullptr) SAKER_TRY(check_names(*tree.root(), ""));
  }
  SAKER_TRY(add_defaults(tree));
  for (const std::string& assignment : request.overrides) SAKER_TRY(tree.apply(assignment));
  SAKER_TRY(check_names(*tree.root(), ""));
  return add_defaults(tree);  // again: an override may have replaced a whole group
}

Result<> check_combinations(const Tree& tree, const DaemonConfig& config) {
  const ApiConfig& api = config.api;
  if (!api.address.empty() &&
      (api.certificate.empty() || api.key.empty() || api.client_ca.empty())) {
    return fault(*tree.find("api.address"),
                 "the API serves TCP only with mutual TLS; set api.certificate_file, api.key_file "
                 "and api.client_ca_file too");
  }
  constexpr size_t kMaxBytes = sizeof(sockaddr_un::sun_path) - 1;
  for (const auto& [key, path] :
       {std::pair("api.socket", api.socket), std::pair("gvisor.socket", config.gvisor.socket)}) {
    if (path.size() <= kMaxBytes) continue;
    return fault(*tree.find(key),
                 fmt::format("a socket's path may have {} bytes; shorten {}", kMaxBytes, key));
  }
  const TrailLimits& limits = config.trail.limits;
  if (limits.retain_bytes > 0 && limits.segment_bytes > limits.retain_bytes / 2) {
    return fault(*tree.find("trail.retention.segment_size"),
                 "trail.retention.segment_size is over half of trail.retention.size; lower it, "
                 "since segments go whole");
  }
  return {};
}

}  // namespace
}  // namespace config

Result<DaemonConfig> load_config(const ConfigRequest& request) {
  config::Tree tree;
  SAKER_TRY(config::build_tree(request, tree));
  DaemonConfig loaded;
  loaded.trail.directory = default_trail_directory("daemon");
  loaded.trail.append = true;
  for (const config::Key& key : config::all_keys()) {
    const detect::YamlNode* const value = tree.find(key.name);
    if (value != nullptr) SAKER_TRY(key.read(config::Setting(key, *value), loaded));
    loaded.written.push_back(value != nullptr ? config::text_of(*value) : "");
  }
  SAKER_TRY(config::check_combinations(tree, loaded));
  SAKER_TRY(config::add_falco_outputs(tree, loaded));
  return loaded;
}

Result<DaemonConfig> load_outputs_config(const ConfigRequest& request) {
  Result<DaemonConfig> config = load_config(request);
  if (!config || !config->outputs.empty()) return config;
  return fail(
      "{} names no output; add one, as in `outputs: [{{type: file, path: findings.jsonl}}]`",
      request.file.empty() ? kDefaultConfigFile : request.file);
}

}  // namespace saker

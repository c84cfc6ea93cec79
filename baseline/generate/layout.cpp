#include "baseline/generate/layout.h"

#include <algorithm>
#include <span>

#include "baseline/facts/zones.h"
#include "event/arena_text.h"
#include "policy/placement.h"
#include "report/path_kinds.h"
#include "sys/escape.h"

namespace saker::baseline::generate {
namespace {

using Text = std::string_view;

// clang-format off
constexpr Text kSystemWalls[] = {
    "/", "/boot", "/dev", "/dev/pts", "/dev/shm", "/etc", "/etc/pki", "/etc/pki/tls", "/etc/security",
    "/etc/ssl", "/home", "/media", "/mnt", "/opt", "/root", "/run", "/run/user", "/srv", "/tmp",
    "/usr", "/usr/local", "/var", "/var/backups", "/var/cache", "/var/home", "/var/lib", "/var/log",
    "/var/mail", "/var/run", "/var/spool", "/var/tmp", "/proc", "/sys"};
constexpr Text kWallsOfEachUser[] = {"/home", "/var/home", "/run/user"};
// Every directory in these is a wall.
constexpr Text kSecretTrees[] = {
    "/etc/ssh", "/etc/pki/tls/private", "/etc/kubernetes", "/etc/letsencrypt", "/etc/saker",
    "/run/secrets", "/run/credentials", "/var/lib/saker"};
constexpr Text kShelves[] = {"/.cache", "/.config", "/.local", "/.local/share", "/.local/state"};
constexpr Text kSystemSoftware[] = {"/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/nix", "/snap"};
constexpr Text kScratch[] = {"/tmp", "/var/tmp", "/dev/shm", "/dev/pts"};
constexpr Text kHarmlessDevices[] = {
    "/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty", "/dev/ptmx"};

constexpr Text kEnvironmentFiles[] = {"/**/.env", "/**/.env.local", "/**/.env.production"};
constexpr Text kGitControls[] = {"/.git/hooks", "/.git/config"};
constexpr Text kProjectControls[] = {
    "/.github/workflows", "/.gitlab-ci.yml", "/.envrc", "/.mcp.json", "/.claude/settings.json",
    "/.vscode/tasks.json"};
constexpr Text kMoreCredentials[] = {"/.npmrc", "/.claude/.credentials.json", "/.codex/auth.json"};
constexpr Text kHomeControls[] = {
    "/.bashrc", "/.bash_profile", "/.profile", "/.zshrc", "/.zshenv", "/.gitconfig", "/.config/git",
    "/.config/fish", "/.config/autostart", "/.config/systemd", "/.local/bin", "/.cargo/bin",
    "/.claude/settings.json", "/.codex/config.toml"};
constexpr Text kKernelControls[] = {"/proc/sys", "/proc/sysrq-trigger"};
// clang-format on

constexpr Text kAnyDepth = "/**/";
constexpr Text kCredentials = "credentials";
constexpr Text kRunsLater = "decides what runs later, outside the session";

bool is_among(Text path, std::span<const Text> list) { return std::ranges::count(list, path) != 0; }

Text tree_around(Text path, std::span<const Text> trees) {
  const auto found = std::ranges::find_if(trees, [&](Text tree) { return is_within(path, tree); });
  return found == trees.end() ? Text() : *found;
}

// What the coding-agent preset closes, so that there is one list of credentials.
const std::vector<std::string>& preset_secrets() {
  static const std::vector<std::string> kEntries = [] {
    PolicyTexts texts;
    const PolicyRequest request{.source = "coding-agent",
                                .variables = {{"WORKSPACE", "/w"}, {"HOME", "/h"}}};
    const Policy preset = load_spelled_policy(request, texts).value();
    std::vector<std::string> entries;
    entries.reserve(preset.deny.size());
    for (const PathClause& clause : preset.deny) entries.push_back(clause.entry);
    return entries;
  }();
  return kEntries;
}

bool is_in_secret_place(Text home, Text path) {
  const Text rest = path.substr(home.size());
  return std::ranges::any_of(preset_secrets(), [&](Text entry) {
    if (!entry.starts_with(kHome)) return is_within(path, entry);
    return !home.empty() && is_within(rest, entry.substr(kHome.size()));
  });
}

void add_guards(std::vector<Guard>& guards, Text root, std::span<const Text> names, bool is_secret,
                Text why) {
  for (const Text name : names) guards.push_back({std::string(root).append(name), is_secret, why});
}

}  // namespace

bool Guard::covers(Text path) const {
  const size_t split = entry.find(kAnyDepth);
  if (split == std::string::npos) return is_within(path, entry);
  if (!is_within(path, Text(entry).substr(0, split))) return false;
  const Text name = Text(entry).substr(split + kAnyDepth.size());
  while (!path.empty()) {
    if (take_until(path, '/') == name) return true;
  }
  return false;
}

Layout::Layout() {
  add_guards(guards_, kWorkspace, kEnvironmentFiles, true, "the project's secrets");
  add_guards(guards_, kWorkspace, kGitControls, false, kRunsLater);
  add_guards(guards_, kWorkspace, kProjectControls, false, kRunsLater);
  add_guards(guards_, "", kKernelControls, false, "the kernel's settings");
}

void Layout::add_home(const std::string& home) {
  homes_.insert(home);
  add_wall(home);
}

void Layout::guard_home(const std::string& home) {
  if (!can_be_written(home)) return;
  for (const std::string& entry : preset_secrets()) {
    if (entry.starts_with(kHome)) {
      guards_.push_back({home + entry.substr(kHome.size()), true, kCredentials});
    }
  }
  add_guards(guards_, home, kMoreCredentials, true, kCredentials);
  add_guards(guards_, home, kHomeControls, false, kRunsLater);
}

void Layout::add_wall(const std::string& directory) {
  for (Text path = directory; path != "/" && path != kWorkspace; path = directory_of(path)) {
    walls_.emplace(path);
  }
}

Text Layout::home_of(Text path) const {
  for (; path != "/"; path = directory_of(path)) {
    if (homes_.contains(path) || path == "/root" || directory_of(path) == "/home") return path;
  }
  return {};
}

bool Layout::is_wall(Text path) const {
  return is_system_wall(path) || walls_.contains(path) || is_shelf(path) || is_secret(path);
}

bool Layout::is_secret(Text path) const {
  return !tree_around(path, kSecretTrees).empty() || is_in_secret_place(home_of(path), path);
}

bool Layout::is_shelf(Text path) const {
  const Text home = home_of(path);
  return !home.empty() && is_among(path.substr(home.size()), kShelves);
}

Text Layout::tool_directory_above(Text path) const {
  Text tool = tool_directory_of(path).directory;
  if (const Text home = home_of(path);
      !home.empty() && path.substr(home.size()).starts_with("/.")) {
    tool = directory_of(path);
    while (tool.size() > home.size() && !is_wall(directory_of(tool))) tool = directory_of(tool);
  }
  return tool.empty() || is_wall(tool) ? Text() : tool;
}

bool is_system_wall(Text path) {
  return is_among(path, kSystemWalls) || is_among(directory_of(path), kWallsOfEachUser);
}

Text system_tree_of(Text path) {
  if (is_within(path, "/proc") || is_within(path, "/sys")) return first_names(path, 1);
  const Text top = tree_around(path, kSystemSoftware);
  if (top.empty()) return {};
  const size_t depth = top != "/usr" ? 1 : is_within(path, "/usr/local") ? 3 : 2;
  const Text tree = first_names(path, depth);
  // What cannot be read can be neither copied nor handed to the loader. Images keep their own
  // application in /usr/src.
  const Text name = filename_of(tree);
  return name == "bin" || name == "sbin" || name == "src" || name == "etc" ? Text() : tree;
}

bool is_system_software(Text path) { return !tree_around(path, kSystemSoftware).empty(); }

bool is_harmless_device(Text path) { return is_among(path, kHarmlessDevices); }

Text scratch_of(Text path) { return tree_around(path, kScratch); }

bool can_be_written(Text path) {
  // YAML has no place for these three: a byte order mark, U+FFFE and U+FFFF.
  constexpr Text kUnfit[] = {
      "*", "?", "$", "{", " /", ",/", " ~/", ",~/", "\xEF\xBB\xBF", "\xEF\xBF\xBE", "\xEF\xBF\xBF"};
  constexpr size_t kMaxBytes = 1024;  // leaves room for a variable's value
  for (const Text root : {kWorkspace, kHome}) {
    if (is_within(path, root)) path.remove_prefix(root.size());
  }
  std::string text(path);
  std::ranges::replace(text, kAnyText, 'x');
  return text.size() <= kMaxBytes && for_terminal(text) == text && !text.ends_with(' ') &&
         !text.ends_with(',') &&
         std::ranges::none_of(kUnfit, [&](Text part) { return text.find(part) != Text::npos; });
}

}  // namespace saker::baseline::generate

#include "baseline/facts/zones.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <array>

#include "baseline/facts/wording.h"
#include "event/arena_text.h"
#include "report/path_kinds.h"
#include "sessions/interpreters.h"
#include "sys/path_prefix.h"

namespace saker::baseline {
namespace {

using Text = std::string_view;
using enum Zone;

constexpr size_t kMaxNameBytes = 240;

constexpr Text kSecrets = "secrets";

struct Marker {
  Text name;
  Text kind;
};

// These add to what reports call sensitive. A report must be right about every session, while a
// baseline learns which of them its workload touches anyway.
constexpr Marker kSecretNames[] = {
    {".ssh", "SSH files"},
    {".aws", "cloud credentials"},
    {".azure", "cloud credentials"},
    {"gcloud", "cloud credentials"},
    {".kube", "cluster credentials"},
    {".gnupg", "private key"},
    {".password-store", "passwords"},
    {"keyrings", "passwords"},
    {".mozilla", "browser data"},
    {"google-chrome", "browser data"},
    {"chromium", "browser data"},
    {".npmrc", "access token"},
    {"sudoers", "accounts"},
    {"sudoers.d", "accounts"},
    {"secrets", kSecrets},
    {".secrets", kSecrets},
    {"credentials", kSecrets},
    {"credentials.json", kSecrets},
    {"secrets.json", kSecrets},
    {"secrets.yaml", kSecrets},
    {"secrets.yml", kSecrets},
    {"service-account.json", kSecrets},
    {"token.json", kSecrets},
    {".token", kSecrets},
    {"api_key", kSecrets},
};

constexpr Marker kControlNames[] = {
    {".husky", "Git hook"},
    {".githooks", "Git hook"},
    {".pre-commit-config.yaml", "Git hook"},
    {".gitmodules", kGitSettings},
    {".circleci", "CI workflow"},
    {"Jenkinsfile", "CI workflow"},
    {"pip.conf", "package source"},
    {".yarnrc", "package source"},
    {".yarnrc.yml", "package source"},
    {".bash_aliases", "shell start-up"},
    {".bash_logout", "shell start-up"},
    {".curlrc", "tool start-up"},
    {".wgetrc", "tool start-up"},
    {".vimrc", "tool start-up"},
    {".gdbinit", "tool start-up"},
    {".devcontainer", "agent settings"},
    {".claude", "agent settings"},
    {".cursorrules", "agent instructions"},
    {"AGENTS.md", "agent instructions"},
    {"CLAUDE.md", "agent instructions"},
    {"GEMINI.md", "agent instructions"},
};

constexpr Marker kBuildFiles[] = {
    {"Makefile", "Make"},         {"CMakeLists.txt", "CMake"},    {"configure", "Autoconf"},
    {"meson.build", "Meson"},     {"package.json", "Node"},       {"setup.py", "Python"},
    {"pyproject.toml", "Python"}, {"requirements.txt", "Python"}, {"conftest.py", "Python"},
    {"Cargo.toml", "Rust"},       {"build.rs", "Rust"},           {"go.mod", "Go"},
    {"pom.xml", "Maven"},         {"build.gradle", "Gradle"},     {"Gemfile", "Ruby"},
    {"Dockerfile", "Docker"}};

template <const auto& Markers>
Text kind_among(Text path) {
  constexpr size_t kSizes = 32;
  // By a name's first byte, a bit for each size that a marker has.
  static constexpr auto kSizesByInitial = [] {
    std::array<uint32_t, 256> sizes{};
    for (const Marker& marker : Markers) sizes.at(marker.name[0]) |= 1U << marker.name.size();
    return sizes;
  }();
  while (!path.empty()) {
    const uint32_t sizes = kSizesByInitial[static_cast<uint8_t>(path[0])];
    const Text name = take_until(path, '/');
    if (name.size() >= kSizes || (sizes >> name.size() & 1) == 0) continue;
    for (const Marker& marker : Markers) {
      if (name == marker.name) return marker.kind;
    }
  }
  return {};
}

// Source code often lies in a directory called secrets or credentials.
Text other_secret_kind(Text path) {
  const Text kind = kind_among<kSecretNames>(path);
  if (kind != kSecrets) return kind;
  const Text name = filename_of(path);
  const size_t dot = name.rfind('.');
  const bool is_data = dot == Text::npos || dot == 0 ||
                       lists(".json .yaml .yml .toml .ini .env .txt .pem .db", name.substr(dot));
  return is_data ? kind : Text();
}

bool is_within_any(Text path, std::initializer_list<Text> directories) {
  return std::ranges::any_of(directories, [&](Text top) { return is_within(path, top); });
}

Zone zone_by_root(Text path) {
  if (is_within(path, wording::kWorkspace)) return kWorkspace;
  if (is_within(path, wording::kHome)) {
    return path.substr(wording::kHome.size()).starts_with("/.") ? kHomeSettings : kHome;
  }
  if (is_installed(path)) return kInstalled;
  if (const Text root = temporary_root(path); !root.empty()) {
    return path.find('/', root.size() + 1) == Text::npos ? kTemporary : kElsewhere;
  }
  if (is_within(path, "/proc/*") || path == "/proc") return kOtherProcess;
  if (is_within_any(path, {"/proc", "/sys"})) return kKernel;
  if (is_within(path, "/dev")) return kDevice;
  return is_within_any(path, {"/etc", "/run", "/var/run", "/var/lib", "/var/cache"}) ? kSettings
                                                                                     : kElsewhere;
}

size_t names_that_matter(Text path, Zone zone) {
  switch (zone) {
    case kHomeSettings:
      if (is_within(path, "${HOME}/.local")) return 4;
      return is_within(path, "${HOME}/.config") ? 3 : 2;
    case kInstalled:
      return is_within_any(path, {"/usr/lib", "/usr/share", "/usr/local"}) ? 3 : 2;
    case kSettings:
      return is_within(path, "/etc") ? 2 : 3;
    case kKernel:
      return is_within(path, "/sys") ? 2 : 3;
    case kOtherProcess:
    case kHome:
      return 3;
    case kElsewhere:
      return temporary_root(path).empty() ? 3 : 4;
    case kWorkspace:
    case kGit:
    case kPackages:
    case kCache:
    case kTemporary:
    case kDevice:
      break;
  }
  return 2;
}

bool file_name_matters(Text path, Zone zone) {
  const Text name = filename_of(path);
  if (zone == kWorkspace) return name.starts_with('.') || is_build_file(name);
  return zone != kInstalled && zone != kTemporary && zone != kHome && zone != kElsewhere;
}

// Of 1.2.3 anywhere, and of the 12 in gcc-12, libc.so.12 and /12/.
size_t version_bytes(Text text, char before) {
  size_t size = 0;
  bool has_dot = false;
  for (; size < text.size(); ++size) {
    const bool is_dot = size > 0 && text[size] == '.' && size + 1 < text.size() &&
                        absl::ascii_isdigit(text[size + 1]);
    if (!is_dot && !absl::ascii_isdigit(text[size])) break;
    has_dot |= is_dot;
  }
  const bool stands_alone = (before == '-' || before == '.' || before == '/') &&
                            (size == text.size() || !absl::ascii_isalpha(text[size]));
  return has_dot || stands_alone ? size : 0;
}

}  // namespace

bool is_installed(Text path) {
  return is_within_any(
      path, {"/usr", "/lib", "/lib64", "/lib32", "/bin", "/sbin", "/opt", "/nix", "/snap"});
}

Text temporary_root(Text path) {
  for (const Text root : {"/tmp", "/var/tmp", "/dev/shm"}) {
    if (is_within(path, root)) return root;
  }
  return {};
}

Text own_temporary_pattern(Text path) {
  const Text root = temporary_root(path);
  const bool is_hidden = path.substr(root.size()).starts_with("/.");
  if (root == "/dev/shm") return is_hidden ? "/dev/shm/.*" : "/dev/shm/*";
  return is_hidden ? "/tmp/.*" : "/tmp/*";
}

Zone zone_of(Text path) {
  const Zone zone = zone_by_root(path);
  const Text tool = tool_directory_of(path).kind;
  if (tool.empty()) return zone;
  if (tool == kGitFiles) return zone == kWorkspace ? kGit : zone;
  if (tool != kPackageFiles) return kCache;
  return zone == kInstalled ? zone : kPackages;
}

Text name_of(Zone zone) {
  constexpr std::array kNames = {
      "the workspace",   "Git's files",     "packages",       "caches",          "temporary files",
      "installed files", "system settings", "kernel state",   "other processes", "devices",
      "home settings",   "home files",      "files elsewhere"};
  return kNames.at(static_cast<size_t>(zone));
}

Text first_names(Text path, size_t names) {
  size_t end = 0;
  for (; names > 0 && end != Text::npos; --names) end = path.find('/', end + 1);
  return path.substr(0, end);
}

void append_name(std::string& out, Text text) {
  const size_t limit = out.size() + kMaxNameBytes;
  for (char before = '\0'; !text.empty() && out.size() < limit;) {
    const bool starts_number = absl::ascii_isdigit(text.front()) && !absl::ascii_isdigit(before);
    const size_t version = starts_number ? version_bytes(text, before) : 0;
    before = text.front();
    out += version > 0 ? '*' : before == '(' || before == ',' ? '?' : before;
    text.remove_prefix(std::max<size_t>(version, 1));
  }
}

void append_pattern(std::string& out, Text path, Zone zone) {
  if (zone == kGit || zone == kPackages || zone == kCache) {
    const Text directory = tool_directory_of(path).directory;
    const Text above = directory_of(directory);
    const Text kept = first_names(above, above.starts_with(wording::kWorkspace) ? 1 : 3);
    append_name(out, kept == "/" ? "" : kept);
    out.append(kept == above ? "/" : "/**/").append(filename_of(directory)).append("/**");
    return;
  }
  const Text kept = first_names(path, names_that_matter(path, zone));
  if (kept.size() < path.size()) {
    append_name(out, kept);
    out += "/**";
  } else if (file_name_matters(path, zone) || path.find('/', 1) == Text::npos) {
    append_name(out, path);
  } else {
    append_name(out, directory_of(path));
    out += "/*";
  }
}

Text secret_kind(Text path) {
  const Text kind = sensitive_to_read(path);
  return kind.empty() ? other_secret_kind(path) : kind;
}

Text control_kind(Text path) {
  const Text kind = sensitive_to_change(path);
  return kind.empty() ? other_control_kind(path) : kind;
}

Text other_control_kind(Text path) {
  if (path.ends_with(".pth") && directory_of(path).ends_with("-packages")) return "preloaded code";
  const Text kind = other_secret_kind(path);
  return kind.empty() ? kind_among<kControlNames>(path) : kind;
}

bool is_build_file(Text name) { return !kind_among<kBuildFiles>(name).empty(); }

}  // namespace saker::baseline

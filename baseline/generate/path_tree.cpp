#include "baseline/generate/path_tree.h"

#include <algorithm>

#include "event/arena_text.h"
#include "policy/paths.h"
#include "report/path_kinds.h"

namespace saker::baseline::generate {
namespace {

using Text = std::string_view;

constexpr size_t kMaxHomesTried = 8;
constexpr size_t kShortestStem = 3;
constexpr size_t kMaxWithheldInDirectory = 2;
constexpr const char* kTooWide = "it would open too much";

std::string path_in(const std::string& directory, const std::string& name) {
  return (directory == "/" ? "" : directory) + '/' + name;
}

// Whether a pattern, which ends with our wildcard, could come to fit a sensitive place.
bool fits_guard(const Layout& layout, Text pattern) {
  if (!pattern.ends_with(kAnyText)) return false;
  const std::string stem(pattern.substr(0, pattern.size() - 1));
  return std::ranges::any_of(layout.guards(),
                             [&](const Guard& guard) { return guard.entry.starts_with(stem); });
}

// A chmod or a rename does not show that its subject is a directory.
bool is_secret_directory(Text path) {
  constexpr Text kNames[] = {".ssh",    ".gnupg", ".aws", ".azure",          ".kube",
                             "gcloud",  "gh",     "ssh",  ".password-store", "keyrings",
                             "private", "secrets"};
  return std::ranges::count(kNames, filename_of(path)) != 0;
}

// Patterns are for names that programs make up, so not among those of the system.
bool takes_patterns(Text wall) {
  return wall != "/" && wall != "/home" && !is_within(wall, "/etc") && !is_system_software(wall) &&
         !is_within(wall, "/var/lib") && (!is_within(wall, "/dev") || wall == "/dev/shm") &&
         sensitive_to_read(std::string(wall) + "/x").empty();
}

}  // namespace

void Cover::add(const Entries& entries) {
  for (const Entry& entry : entries) {
    paths_.insert(entry.text.substr(0, entry.text.size() - (entry.text.ends_with('/') ? 1 : 0)));
  }
}

bool Cover::covers(Text path, Text top) const {
  for (; path != "/" && path != top; path = directory_of(path)) {
    // The wildcard sorts first, so a pattern comes just before the names that it fits.
    const auto next = paths_.upper_bound(path);
    if (next == paths_.begin()) continue;
    const Text entry = *std::prev(next);
    if (entry == path) return true;
    if (entry.ends_with(kAnyText) && path.starts_with(entry.substr(0, entry.size() - 1)))
      return true;
  }
  return false;
}

bool leads_to_wall(const Layout& layout, const Evidence& evidence, Text path) {
  PathResolver resolver;
  const auto strays = [&](const std::string& spelled, Text home) {
    const Text target = resolver.resolve(spelled);
    if (resolver.links().empty()) return false;
    const bool is_in_home = !home.empty() && is_within(target, home);
    const std::string named =
        is_in_home ? std::string(kHome).append(target.substr(home.size())) : std::string(target);
    return target.empty() || layout.is_wall(named) ||
           (!sensitive_to_change(named).empty() && sensitive_to_change(path).empty());
  };
  if (is_within(path, kWorkspace)) return false;  // the policy's loader sees to those
  const bool is_in_home = is_within(path, kHome);
  if (!is_in_home && strays(std::string(path), "")) return true;
  size_t left = kMaxHomesTried;
  for (const auto& [value, tally] : evidence.of(Use::kHomeValue)) {
    const std::string spelled =
        is_in_home ? value.text + std::string(path.substr(kHome.size())) : std::string(path);
    if (strays(spelled, value.text)) return true;
    if (--left == 0) break;
  }
  return false;
}

void PathTree::add(Text path, const Tally& tally, bool is_directory) {
  const Text root = take_until(path, '/');
  Node* node = &roots_[root.empty() ? "/" : std::string(root)];
  while (!path.empty()) node = &node->children[std::string(take_until(path, '/'))];
  node->own.add(tally);
  node->is_directory |= is_directory;
}

Entries PathTree::finish(std::vector<Withheld>& withheld) {
  for (auto& [path, node] : roots_) {
    sum_up(node, path);
    plan(node, path);
  }
  Cover cover;
  cover.add(granted_);
  for (Withheld& one : withheld_) {
    if (!cover.covers(one.entry.text)) withheld.push_back(std::move(one));
  }
  return std::move(granted_);
}

void PathTree::sum_up(Node& node, const std::string& path) {
  node.all = node.own;
  node.stands_for_wall = layout_.is_wall(path);
  for (auto& [name, child] : node.children) {
    sum_up(child, path_in(path, name));
    node.all.add(child.all);
  }
}

void PathTree::merge(Node& into, Node from) {
  into.own.add(from.own);
  into.all.add(from.all);
  into.is_directory |= from.is_directory;
  into.stands_for_wall |= from.stands_for_wall;
  for (auto& [name, child] : from.children) merge(into.children[name], std::move(child));
}

// A wall cannot stand for the names that vary in it, but their common start can.
void PathTree::make_patterns(Node& node, const std::string& path) const {
  std::map<std::string, std::vector<std::string>> families;
  for (const auto& [name, child] : node.children) {
    const size_t key_bytes = kShortestStem + (name.starts_with('.') ? 1 : 0);
    if (child.all.sessions.size() == 1 && name.size() > key_bytes && !name.ends_with(kAnyText)) {
      families[name.substr(0, key_bytes)].push_back(name);
    }
  }
  for (const auto& [key, names] : families) {
    Tally bringers;
    for (const std::string& name : names) bringers.add(node.children.at(name).all);
    std::string stem(names.front().begin(), std::ranges::mismatch(names.front(), names.back()).in1);
    stem.resize(std::max(key.size(), stem.find_last_not_of("0123456789") + 1));
    const std::string pattern = path_in(path, stem + kAnyText);
    if (evidence_.varies(bringers) && can_be_written(pattern) && !fits_guard(layout_, pattern)) {
      node.children.try_emplace(stem + kAnyText);
    }
  }
  for (auto pattern = node.children.begin(); pattern != node.children.end(); ++pattern) {
    const Text name = pattern->first;
    const bool is_refused = !pattern->second.own.sessions.empty() &&
                            objection_to(pattern->second, path_in(path, pattern->first)) != nullptr;
    if (!name.ends_with(kAnyText) || is_refused) continue;
    for (auto next = std::next(pattern);
         next != node.children.end() && next->first.starts_with(name.substr(0, name.size() - 1));) {
      merge(pattern->second, std::move(next->second));
      next = node.children.erase(next);
    }
  }
}

bool PathTree::varies(const Node& node, const std::string& path) const {
  Tally bringers;
  for (const auto& [name, child] : node.children) {
    if (child.all.sessions.size() == 1 &&
        rules_.shows_variety(path_in(path, name), child.children.empty())) {
      bringers.add(child.all);
    }
  }
  return evidence_.varies(bringers);
}

const char* PathTree::objection_to(const Node& node, const std::string& path) const {
  if (!can_be_written(path)) return kUnwritable;
  // A file in a secret place is granted by its own name; the place never is.
  const bool is_one_secret = node.children.empty() && !node.is_directory && !is_system_wall(path) &&
                             evidence_.tally_of(Use::kListed, path).sessions.empty() &&
                             layout_.is_secret(path) && !is_secret_directory(path) &&
                             !path.ends_with(kAnyText);
  if (node.stands_for_wall && !is_one_secret && !rules_.may_grant_wall(path)) return kTooWide;
  if (fits_guard(layout_, path) || leads_to_wall(layout_, evidence_, path)) return kTooWide;
  return rules_.is_risky(path) && !evidence_.is_shared(node.own) ? kTooRare : nullptr;
}

void PathTree::plan(Node& node, const std::string& path) {
  const size_t granted_before = granted_.size();
  const size_t withheld_before = withheld_.size();
  if (!node.own.sessions.empty()) {
    const char* const objection = objection_to(node, path);
    if (objection == nullptr) return grant(node, path, "");
    withheld_.push_back({rules_.list, {path, node.own, objection}});
  }
  if (node.children.empty()) return;
  if (node.stands_for_wall && takes_patterns(path) && !layout_.is_secret(path)) {
    make_patterns(node, path);
  }
  const bool may_widen =
      !node.stands_for_wall && can_be_written(path) && !leads_to_wall(layout_, evidence_, path);
  if (may_widen && varies(node, path)) return grant(node, path, "names vary");
  for (auto& [name, child] : node.children) plan(child, path_in(path, name));
  if (may_widen && granted_.size() - granted_before > rules_.max_entries) {
    granted_.resize(granted_before);
    grant(node, path, "many files");
  } else if (!node.stands_for_wall && !evidence_.is_shared(node.all) &&
             granted_.size() == granted_before &&
             withheld_.size() - withheld_before > kMaxWithheldInDirectory) {
    withheld_.resize(withheld_before);
    withheld_.push_back({rules_.list, {path, node.all, kTooRare}});
  }
}

// With the final slash, a session gets the directory even where it does not exist yet.
void PathTree::grant(const Node& node, const std::string& path, const char* remark) {
  const bool has_slash = rules_.marks_directories &&
                         (node.is_directory || !node.children.empty()) && path != kWorkspace &&
                         !path.ends_with(kAnyText);
  const Text secret = sensitive_to_read(path);
  granted_.push_back({has_slash ? path + '/' : path, node.all,
                      secret.empty() ? remark : "sensitive: " + std::string(secret)});
}

}  // namespace saker::baseline::generate

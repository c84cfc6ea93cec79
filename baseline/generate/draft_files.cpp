#include <algorithm>

#include "baseline/generate/path_tree.h"
#include "policy/paths.h"
#include "report/path_kinds.h"

namespace saker::baseline::generate {
namespace {

using Text = std::string_view;

constexpr size_t kMaxEntriesInDirectory = 4;
constexpr const char* kHarmless = "not seen, but harmless";

// clang-format off
constexpr Text kTemporaryDirectories[] = {"/tmp", "/var/tmp", "/dev/shm"};
// Libraries consult them on rare paths, and every user may read them.
constexpr Text kPublicFiles[] = {
    "/dev/urandom", "/etc/group", "/etc/hosts", "/etc/ld.so.cache", "/etc/magic", "/etc/mime.types",
    "/etc/nsswitch.conf", "/etc/passwd", "/etc/protocols", "/etc/resolv.conf", "/etc/services"};
// They hold downloads, and neither settings nor credentials.
constexpr Text kPackageCaches[] = {
    "/.npm", "/.cache/ccache", "/.cache/composer", "/.cache/go-build", "/.cache/pip", "/.cache/pnpm",
    "/.cache/uv", "/.cache/yarn"};
// clang-format on

bool is_in_package_cache(Text path) {
  return is_within(path, kHome) && std::ranges::any_of(kPackageCaches, [&](Text cache) {
           return is_within(path.substr(kHome.size()), cache);
         });
}

// An application's own directory in /etc may hold its passwords.
bool is_plain_setting(Text path) {
  constexpr Text kHints[] = {"auth", "cred", "key", "pass", "secret", "token"};
  if (!path.starts_with("/etc/")) return false;
  return !noise_to_read(path).empty() ||
         (std::ranges::count(path, '/') == 2 && sensitive_to_change(path).empty() &&
          std::ranges::none_of(kHints, [&](Text hint) { return path.find(hint) != Text::npos; }));
}

bool is_risky_to_read(Text path) {
  // Images keep their own application and its settings among the installed files.
  for (const Text prefix : {"/usr/local", "/usr"}) {
    if (!is_within(path, prefix)) continue;
    const Text rest = path.substr(prefix.size());
    if (is_within(rest, "/etc") || is_within(rest, "/src")) return !is_plain_setting(rest);
  }
  return path != kWorkspace && !is_system_software(path) && path != "/proc" && path != "/sys" &&
         !is_harmless_device(path) && !is_plain_setting(path) && !is_in_package_cache(path);
}

bool is_risky_to_write(Text path) {
  return path != kWorkspace && !is_harmless_device(path) && !is_in_package_cache(path);
}

bool any_name(Text /*path*/, bool /*is_leaf*/) { return true; }

Entries writes(const Evidence& evidence, const Layout& layout, Draft& draft) {
  const auto may_grant_wall = [&](Text path) {
    return path == "/proc" ||
           (layout.is_shelf(path) && evidence.is_shared(evidence.tally_of(Use::kWriteTree, path)));
  };
  PathTree tree(evidence, layout,
                {.list = "files.write",
                 .is_risky = is_risky_to_write,
                 .shows_variety = any_name,
                 .may_grant_wall = may_grant_wall,
                 .max_entries = kMaxEntriesInDirectory,
                 .marks_directories = true});
  for (const auto& [need, tally] : evidence.of(Use::kWrite)) tree.add(need.text, tally);
  for (const auto& [need, tally] : evidence.of(Use::kWriteTree)) tree.add(need.text, tally, true);
  return tree.finish(draft.withheld);
}

Entries reads(const Evidence& evidence, const Layout& layout, Draft& draft) {
  // Listing a directory asks for all that is in it.
  const auto is_risky = [&](Text path) {
    return is_risky_to_read(path) || !evidence.tally_of(Use::kListed, path).sessions.empty();
  };
  Cover readable;
  readable.add(draft.write);
  readable.add(draft.programs);
  PathTree tree(evidence, layout,
                {.list = "files.read",
                 .is_risky = is_risky,
                 .shows_variety = any_name,
                 .may_grant_wall = [](Text path) { return system_tree_of(path) == path; },
                 .max_entries = kMaxEntriesInDirectory});
  for (const auto& [need, tally] : evidence.of(Use::kRead)) {
    // What lies in a private directory is there only if an entry names it.
    if (!readable.covers(need.text, scratch_of(need.text))) tree.add(need.text, tally);
  }
  return tree.finish(draft.withheld);
}

// A private directory hides what others left there, so none is added where sessions used that.
void add_temporary_directories(const Evidence& evidence, Draft& draft) {
  if (draft.private_directories.empty()) return;
  for (const Text directory : kTemporaryDirectories) {
    if (std::ranges::none_of(evidence.needs, [&](const auto& need) {
          return need.first.use != Use::kWall && is_within(need.first.text, directory);
        })) {
      draft.private_directories.push_back({std::string(directory), {}, kHarmless});
    }
  }
}

bool lists(const Entries& entries, Text path) {
  return std::ranges::count(entries, path, &Entry::text) != 0;
}

// Not /dev/shm, from which ordinary work runs nothing.
void pair_temporary_programs(Draft& draft) {
  if (lists(draft.programs, "/tmp") == lists(draft.programs, "/var/tmp")) return;
  const char* const other = lists(draft.programs, "/tmp") ? "/var/tmp" : "/tmp";
  if (!lists(draft.private_directories, other)) return;
  draft.programs.push_back({other, {}, "not seen, but the other temporary directory is"});
}

void add_public_files(Draft& draft) {
  Cover readable;
  readable.add(draft.read);
  readable.add(draft.write);
  const auto is_readable = [&](Text path) { return readable.covers(path); };
  if (std::ranges::none_of(kPublicFiles, is_readable)) return;
  for (const Text path : kPublicFiles) {
    if (!is_readable(path)) draft.read.push_back({std::string(path), {}, kHarmless});
  }
  // Bash tries /dev/tty at each start, which fails, and so is not granted, without a terminal.
  for (const char* device : {"/dev/null", "/dev/tty"}) {
    if (!lists(draft.write, device)) {
      draft.write.push_back({device, {}, kHarmless});
    }
  }
}

// Closes the sensitive places inside what is granted, unless enough sessions needed them.
class Guarding {
 public:
  Guarding(const Evidence& evidence, Draft& draft) : evidence_(evidence), draft_(draft) {
    writable_.add(draft.write);
    for (const Entries* list : {&draft.read, &draft.write, &draft.programs}) readable_.add(*list);
    private_.add(draft.private_directories);
  }

  void add(const Guard& guard) {
    const Text place = Text(guard.entry).substr(0, guard.entry.find("/**/"));
    const Tally& readers = evidence_.tally_of(Use::kGuardRead, guard.entry);
    const Tally& writers = evidence_.tally_of(Use::kGuardWritten, guard.entry);
    if (evidence_.is_shared(writers) || is_left_to_git(guard)) return;
    Tally users = readers;
    users.add(writers);
    if (guard.is_secret && !evidence_.is_shared(users)) {
      if (is_in(readable_, place) || is_in(private_, place))
        close(true, guard.entry, users, guard.why);
    } else if (is_in(writable_, place)) {
      close(false, guard.entry, writers, guard.why);
    }
  }

  void add_rare_files() {
    for (const auto& [need, tally] : evidence_.of(Use::kSecretRead)) {
      if (evidence_.is_shared(tally) || !is_in(readable_, need.text)) continue;
      if (can_be_written(need.text)) close(true, need.text, tally, sensitive_to_read(need.text));
    }
    for (const auto& [need, tally] : evidence_.of(Use::kControlWritten)) {
      if (evidence_.is_shared(tally) || !is_in(writable_, need.text)) continue;
      if (can_be_written(need.text)) close(false, need.text, tally, sensitive_to_change(need.text));
    }
  }

 private:
  // Where git commits, it also rewrites the repository's settings: push -u, switch, remote add.
  bool is_left_to_git(const Guard& guard) {
    const Tally& committers = evidence_.tally_of(Use::kRepositoryChanged, kWorkspace);
    if (guard.entry != std::string(kWorkspace) + "/.git/config" || !evidence_.is_shared(committers))
      return false;
    draft_.cautions.emplace_back(
        ".git/config is writable, as git needs, but can name programs that git runs later.");
    return true;
  }

  bool is_in(const Cover& cover, Text path) const {
    return cover.covers(path) ||
           (is_within(path, kHome) &&
            std::ranges::any_of(evidence_.of(Use::kHoldsHome), [&](const auto& holder) {
              return cover.covers(holder.first.text);
            }));
  }

  void close(bool is_secret, const std::string& entry, const Tally& users, Text why) {
    (is_secret ? draft_.deny : draft_.readonly).push_back({entry, {}, std::string(why)});
    if (users.sessions.empty()) return;
    draft_.withheld.push_back(
        {is_secret ? "files.deny" : "files.readonly", {entry, users, kTooRare}});
  }

  const Evidence& evidence_;
  Draft& draft_;
  Cover readable_;
  Cover writable_;
  Cover private_;
};

}  // namespace

void draft_files(const Evidence& evidence, const Layout& layout, Draft& draft) {
  for (const auto& [need, tally] : evidence.of(Use::kScratch)) {
    draft.private_directories.push_back({need.text, tally, ""});
  }
  draft.write = writes(evidence, layout, draft);
  draft.read = reads(evidence, layout, draft);
  add_temporary_directories(evidence, draft);
  pair_temporary_programs(draft);
  add_public_files(draft);
  Guarding guarding(evidence, draft);
  for (const Guard& guard : layout.guards()) guarding.add(guard);
  for (const Entry& entry : draft.write) {
    // That of a linked worktree lies outside the workspace.
    if (entry.text.ends_with("/.git/") &&
        std::ranges::none_of(evidence.of(Use::kControlWritten), [&](const auto& written) {
          return written.first.text.starts_with(entry.text + "hooks/");
        })) {
      draft.readonly.push_back({entry.text + "hooks", {}, "Git hooks"});
    }
  }
  guarding.add_rare_files();
  if (evidence.tally_of(Use::kHasWorkspace, kWorkspace).sessions.empty()) {
    draft.cautions.emplace_back(
        "No workspace is known, so no project's .env or hooks are closed; give --var "
        "WORKSPACE=DIR.");
  }
}

}  // namespace saker::baseline::generate

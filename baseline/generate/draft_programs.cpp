#include <algorithm>
#include <span>

#include "baseline/generate/path_tree.h"
#include "event/arena_text.h"
#include "policy/paths.h"

namespace saker::baseline::generate {
namespace {

using Text = std::string_view;

// clang-format off
// They reach other hosts, other users, other processes or the future.
constexpr Text kRiskyTools[] = {
    "at", "busybox", "chroot", "crontab", "curl", "doas", "docker", "gdb", "kubectl", "ltrace", "mount",
    "nc", "ncat", "netcat", "nmap", "nsenter", "pkexec", "podman", "rsync", "scp", "sftp", "socat",
    "ssh", "strace", "su", "sudo", "systemctl", "tcpdump", "unshare", "wget"};
// They do nothing that the bounds on files do not already decide.
constexpr Text kEverydayTools[] = {
    "basename", "cat", "cmp", "cp", "cut", "date", "diff", "dirname", "du", "echo", "find", "grep",
    "head", "ls", "mkdir", "mktemp", "mv", "readlink", "rm", "rmdir", "sed", "seq", "sleep", "sort",
    "stat", "tail", "tee", "touch", "tr", "uniq", "wc", "xargs"};
// clang-format on

// Debian has nc.openbsd.
Text tool_name(Text path) {
  const Text name = filename_of(path);
  return name.substr(0, name.find('.'));
}

bool is_tool_among(Text path, std::span<const Text> tools) {
  return std::ranges::count(tools, tool_name(path)) != 0;
}

// A downloader that fetched from a granted peer reaches no further than the policy lets it.
bool is_risky_tool(Text path, const Evidence& evidence, const Draft& draft) {
  const std::string name(tool_name(path));
  const auto has_used = [&](const Entry& peer) {
    return !peer.text.ends_with(":0") && peer.tally.users.contains(name);
  };
  const bool is_bounded = (name == "curl" || name == "wget") &&
                          evidence.is_nearly_shared(evidence.tally_of(Use::kRun, path)) &&
                          std::ranges::any_of(draft.peers, has_used);
  return is_tool_among(path, kRiskyTools) && !is_bounded;
}

bool is_system_bin(Text directory) { return directory == "/usr/bin" || directory == "/bin"; }

bool is_everyday(Text path) {
  return is_system_bin(directory_of(path)) && is_tool_among(path, kEverydayTools);
}

// Sessions that use one of them only now and then will use others too.
void add_everyday_tools(const Evidence& evidence, Draft& draft) {
  constexpr size_t kRarerThanOneIn = 5;
  const auto rare = std::ranges::find_if(draft.programs, [&](const Entry& entry) {
    return is_everyday(entry.text) &&
           entry.tally.sessions.size() * kRarerThanOneIn <= evidence.sessions;
  });
  if (rare == draft.programs.end()) return;
  const std::string directory(directory_of(rare->text));
  Cover granted;
  granted.add(draft.programs);
  for (const Text name : kEverydayTools) {
    const std::string path = directory + '/' + std::string(name);
    if (granted.covers(path)) continue;
    draft.programs.push_back({path, {}, "not seen, but the sessions use such tools now and then"});
  }
}

// A link in a granted directory is judged by its target, which only its own entry covers.
void keep_scripts(const Evidence& evidence, Draft& draft) {
  Cover granted;
  granted.add(draft.programs);
  for (const auto& [need, tally] : evidence.of(Use::kScript)) {
    const bool is_allowed = !is_tool_among(need.text, kRiskyTools) || evidence.is_shared(tally);
    if (is_allowed && granted.covers(directory_of(need.text)) && can_be_written(need.text)) {
      draft.programs.push_back({need.text, tally, "a script"});
    }
  }
}

void close_risky_tools(const Evidence& evidence, const std::string& directory, Draft& draft) {
  std::set<Text> names;
  std::set<Text> paths;
  for (const auto& [need, tally] : evidence.of(Use::kRun)) {
    if (is_risky_tool(need.text, evidence, draft) && !evidence.is_shared(tally)) {
      if (directory_of(need.text) == directory)
        draft.withheld.push_back({"exec.deny", {need.text, tally, kTooRare}});
      continue;
    }
    names.insert(tool_name(need.text));
    paths.insert(need.text);
  }
  // An entry closes what it leads to, and with BusyBox that is every program.
  if (names.contains("busybox")) return;
  const bool has_netcat = names.contains("nc") || names.contains("ncat");
  PathResolver resolver;
  for (const Text name : kRiskyTools) {
    const std::string path = directory + '/' + std::string(name);
    const bool is_netcat = name == "nc" || name == "netcat";
    if (names.contains(name) || (is_netcat && has_netcat) || paths.contains(resolver.resolve(path)))
      continue;
    draft.closed_programs.push_back({path, {}, "risky, and not needed"});
  }
}

}  // namespace

void draft_programs(const Evidence& evidence, const Layout& layout, Draft& draft) {
  // Whoever may build and run a program in the workspace gains nothing by doing so in /tmp.
  const bool builds_programs = evidence.is_shared(evidence.tally_of(Use::kRunNew, kWorkspace));
  const auto is_risky = [&](Text path) {
    if (builds_programs && (path == "/tmp" || path == "/var/tmp")) return false;
    if (evidence.tally_of(Use::kRun, path).sessions.empty()) return true;
    return is_system_software(path) ? is_risky_tool(path, evidence, draft)
                                    : !is_within(path, kWorkspace);
  };
  const auto shows_variety = [](Text path, bool is_leaf) {
    return is_within(path, kWorkspace) ||
           (is_leaf && !is_everyday(path) && !is_tool_among(path, kRiskyTools));
  };
  PathTree tree(evidence, layout,
                {.list = "exec.allow",
                 .is_risky = is_risky,
                 .shows_variety = shows_variety,
                 .may_grant_wall = [](Text path) { return scratch_of(path) == path; },
                 .max_entries = SIZE_MAX});
  for (const Use use : {Use::kRun, Use::kRunNew}) {
    for (const auto& [need, tally] : evidence.of(use)) tree.add(need.text, tally);
  }
  draft.programs = tree.finish(draft.withheld);
  for (Entry& entry : draft.programs) {
    if (!evidence.tally_of(Use::kRunNew, entry.text).sessions.empty() ||
        (entry.text == kWorkspace && entry.remark.empty())) {
      entry.remark = "programs that the sessions wrote";
    }
    if (is_system_bin(entry.text)) close_risky_tools(evidence, entry.text, draft);
  }
  keep_scripts(evidence, draft);
  add_everyday_tools(evidence, draft);
}

}  // namespace saker::baseline::generate

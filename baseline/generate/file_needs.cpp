#include "baseline/generate/file_needs.h"

#include <sys/socket.h>

#include <algorithm>

#include "event/arena_text.h"
#include "event/constant_names.h"
#include "event/fields/process_text.h"
#include "event/file_call.h"
#include "policy/judging/path_call.h"
#include "policy/replay_judge.h"
#include "report/path_kinds.h"

namespace saker::baseline::generate {
namespace {

using Text = std::string_view;
using judging::PathAction;

constexpr size_t kMaxHomes = 4;
constexpr size_t kMaxOwnNames = size_t{1} << 18;
constexpr size_t kMaxNamesInDirectory = 32;
constexpr ptrdiff_t kMaxDepth = 12;

size_t hash_of(Text path) { return std::hash<Text>()(path); }

Text named_path(const Observation& observation, size_t slot) {
  const TextArgument& argument = observation.event->texts.at(slot);
  if (!argument.is_present) return {};
  const Text path = argument.resolved.starts_with('/')
                        ? argument.resolved
                        : path_in_slot(*observation.arena, *observation.event, slot);
  return names_own_process(path) ? Text() : path;
}

bool is_file_or_directory(const Descriptor& fd) {
  return fd.kind == FdKind::kFile || fd.kind == FdKind::kDirectory;
}

// Accounts of services have such homes as / and /usr/sbin.
bool can_be_home(Text path) {
  const bool is_users = path == "/root" || filename_of(directory_of(path)) == "home";
  return path.starts_with('/') && !is_system_software(path) && (is_users || !is_system_wall(path));
}

// Kubernetes keeps a volume's files in a directory that it names after the time, as
// ..2026_01_02_03.
std::string for_any_pod(std::string path) {
  const size_t start = path.find("/..20");
  if (start == Text::npos) return path;
  return path.replace(start + 3, path.find('/', start + 1) - start - 3, 1, kAnyText);
}

Text first_name_below(Text directory, Text path) {
  return path.substr(0, path.find('/', directory.size() + 1));
}

}  // namespace

void FileNeeds::on_observation(const Observation& observation) {
  const Event& event = *observation.event;
  if (!is_syscall(event.type)) return;
  if (!has_roots_) learn_roots(observation);
  if (event.has_result && event.result < 0) return;
  if (event.type == EventType::kBind && event.fd.socket.family == AF_UNIX) {
    write(name_of(event.fd.path), Change::kNewFile);
  }
  const judging::PathCall call = judging::path_call_of(event);
  const auto path_in = [&](size_t slot) { return name_of(named_path(observation, slot)); };
  const bool is_mkdir = event.type == EventType::kMkdir || event.type == EventType::kMkdirat;
  switch (call.action) {
    case PathAction::kNone:
      return;
    case PathAction::kOpen:
      return in_open(observation);
    case PathAction::kExecute:
      return in_exec(observation);
    case PathAction::kCreate:
      return write(path_in(call.slot), is_mkdir ? Change::kNewDirectory : Change::kNewFile);
    case PathAction::kRemove:
      return write(path_in(0), Change::kRemoval);
    case PathAction::kChange:
      if (!call.takes_descriptor) return write(path_in(0), Change::kContent);
      return write(is_file_or_directory(event.fd) ? name_of(event.fd.path) : "", Change::kContent);
    case PathAction::kRename:
    case PathAction::kLink:
      return in_new_name(path_in(0), path_in(1));
  }
}

std::string FileNeeds::name_of(Text path) const {
  if (!path.starts_with('/') || path.find(kAnyText) != Text::npos) return {};
  const Root* nearest = nullptr;
  for (const Root& root : roots_) {
    const bool is_nearer = nearest == nullptr || root.directory.size() > nearest->directory.size();
    if (is_nearer && is_within(path, root.directory)) nearest = &root;
  }
  const bool is_plain = path.find("//") == Text::npos && path.find("/./") == Text::npos &&
                        path.find("/../") == Text::npos && !path.ends_with("/.") &&
                        !path.ends_with("/..") && (path == "/" || !path.ends_with('/'));
  if (!is_plain) return {};
  if (nearest == nullptr) return std::string(path);
  return std::string(nearest->variable).append(path.substr(nearest->directory.size()));
}

// The daemon's sessions have no variables but those that its operator sets.
void FileNeeds::learn_roots(const Observation& observation) {
  has_roots_ = true;
  const SessionHeader& header = observation.session->header();
  const auto plain = [&](Text path) {
    return path.starts_with('/') ? absolute_path(*observation.arena, "/", path) : Text();
  };
  const Text workspace =
      plain(variables_.workspace.empty() ? header.workspace : variables_.workspace);
  const Text home = plain(variables_.home.empty() ? home_of(observation) : variables_.home);
  const bool has_workspace = !workspace.empty() && workspace != home && !is_system_wall(workspace);
  if (has_workspace) {
    add_root(observation, workspace, kWorkspace);
    log_.note(Use::kHasWorkspace, kWorkspace);
  }
  if (can_be_home(home)) {
    const std::string place = name_of(home);
    if (header.workspace.empty() && variables_.home.empty()) {
      add_home(place);
    } else {
      const Text holder = is_within(place, kWorkspace) ? kWorkspace : scratch_of(place);
      if (!holder.empty()) log_.note(Use::kHoldsHome, holder);
      add_root(observation, home, kHome);
      log_.note(Use::kHomeValue, roots_.back().directory);
      add_home(std::string(kHome));
    }
  }
  for (const Root& root : roots_) {
    const std::string above = name_of(directory_of(root.directory));
    layout_.add_wall(above);
    log_.note(Use::kWall, above);
  }
}

// Opened files come with resolved paths, and a policy resolves its variables too.
void FileNeeds::add_root(const Observation& observation, Text directory, Text variable) {
  roots_.push_back({std::string(directory), variable});
  if (observation.session->header().isolation != Isolation::kNone) return;
  PathResolver resolver;
  const Text resolved = resolver.resolve(directory);
  if (resolved != directory && can_be_home(resolved)) {
    roots_.push_back({std::string(resolved), variable});
  }
}

void FileNeeds::add_home(const std::string& home) {
  if (home.empty() || homes_ == kMaxHomes || !log_.note(Use::kAnyHome, home)) return;
  ++homes_;
  layout_.add_home(home);
  layout_.guard_home(home);
}

void FileNeeds::in_open(const Observation& observation) {
  const Event& event = *observation.event;
  const int64_t flags = open_flags(event);
  // gVisor tells that a file was opened, and not which one the spelling led to.
  const bool is_seen =
      event.fd.kind != FdKind::kNone && !(is_file_or_directory(event.fd) && event.fd.path.empty());
  if ((flags & open_flag::kPathOnly) != 0 || (is_seen && !is_file_or_directory(event.fd))) return;
  const std::string path = name_of(is_seen ? event.fd.path : named_path(observation, 0));
  if (path.empty() && is_seen) log_.note(Use::kUnsettled, "opening a file whose path is not known");
  if (event.pid == script_pid_ && name_of(named_path(observation, 0)) == script_) {
    script_pid_ = 0;
    if (path != script_) run(path, false);
  }
  if (event.fd.kind == FdKind::kDirectory || (flags & open_flag::kDirectory) != 0) {
    note_directory(path);
  }
  const bool may_create = (flags & open_flag::kCreate) != 0 && !is_within(path, "/dev");
  if ((is_seen ? event.fd.was_created : may_create) || (flags & open_flag::kTemporary) != 0) {
    write(path, Change::kNewFile);
  } else if (opens_for_writing(event) || (flags & open_flag::kTruncate) != 0) {
    write(path, Change::kContent);
  } else {
    read(for_any_pod(path));
  }
}

void FileNeeds::in_exec(const Observation& observation) {
  const ImageInfo* const image = observation.event->image;
  const Image* const known =
      observation.process != nullptr ? observation.process->image.get() : nullptr;
  const bool is_new = known != nullptr && known->code_written;
  // The workload may name any home, since a home only narrows what is granted.
  if (const Text home = known != nullptr ? fields::find_variable(*known, "HOME") : "";
      can_be_home(home)) {
    const std::string place = name_of(absolute_path(*observation.arena, "/", home));
    if (!is_within(place, kWorkspace) && !is_own_scratch(place)) add_home(place);
  }
  const Process* const parent = known != nullptr ? observation.process->parent.get() : nullptr;
  log_.set_user(parent != nullptr ? Text(parent->main_thread.name) : "");
  if (image == nullptr || image->is_script) {
    const std::string script = name_of(named_path(observation, 0));
    // An allowed interpreter could run a new script anyway, so that is no risk, as a new binary is.
    if (is_new && is_within(script, kWorkspace)) {
      log_.note(Use::kRun, kWorkspace);
    } else {
      run(script, is_new);
    }
    if (image != nullptr && is_system_software(script)) log_.note(Use::kScript, script);
    // A policy follows a link to a script by itself, unless the workload can change the link.
    if (is_within(script, kWorkspace) || is_own_scratch(script)) {
      script_ = script;
      script_pid_ = observation.event->pid;
    }
  }
  if (image == nullptr) return;
  if (image->file.is_memfd) {
    log_.note(Use::kUnsettled, "running a program from memory");
  } else {
    run(name_of(image->path), is_new && !image->is_script && !is_system_software(image->path));
  }
}

void FileNeeds::in_new_name(const std::string& from, const std::string& to) {
  write(from, Change::kRemoval);
  write(to, Change::kNewFile);
  if (from.empty() || to.empty()) return;
  for (const Guard& guard : layout_.guards()) {
    if (is_within(guard.entry, from) || is_within(guard.entry, to)) {
      log_.note(Use::kGuardWritten, guard.entry);
    }
  }
  if (is_within(from, kWorkspace) != is_within(to, kWorkspace)) {
    log_.note(
        Use::kUnsettled,
        "renaming or linking into or out of the workspace, which fails with EXDEV; mv then copies");
  }
  // FILE.tmp.1234, which then replaces FILE.
  const bool is_draft =
      from.starts_with(to + '.') && from != to + ".lock" && directory_of(from) == directory_of(to);
  if (is_draft && !is_own_scratch(to) && tree_for(to).empty()) {
    log_.note(Use::kWrite, to + '.' + kAnyText);
  }
}

void FileNeeds::read(const std::string& path) {
  if (path.empty()) return;
  if (const Text tree = system_tree_of(path); !tree.empty()) {
    log_.note(Use::kRead, tree);
  } else if (is_own_scratch(path)) {
    log_.note(Use::kScratch, scratch_of(path));
  } else {
    note_sensitive(path, false);
    note_path(Use::kRead, is_within(path, kWorkspace) ? kWorkspace : path);
  }
}

void FileNeeds::write(const std::string& path, Change change) {
  if (path.empty()) return;
  const Text scratch = scratch_of(path);
  const bool is_new = change == Change::kNewFile || change == Change::kNewDirectory;
  if (is_new && directory_of(path) == scratch) remember_as_own(path);
  if (path == "/dev/ptmx") log_.note(Use::kScratch, "/dev/pts");
  if (is_own_scratch(path)) {
    log_.note(Use::kScratch, scratch);
    return;
  }
  if (is_new && !sensitive_to_read(path).empty()) remember_as_own(path);
  note_sensitive(path, true);
  if (is_within(path, kWorkspace) &&
      Text(path).substr(kWorkspace.size()).starts_with("/.git/refs/"))
    log_.note(Use::kRepositoryChanged, kWorkspace);
  if (is_within(path, "/proc")) {
    // Landlock cannot tell a process's own directory from the others.
    log_.note(Use::kWrite, "/proc");
  } else if (const Text tree = tree_for(path);
             tree == kWorkspace || (change != Change::kContent && !tree.empty())) {
    note_path(Use::kWriteTree, tree);
  } else {
    note_path(change == Change::kNewDirectory ? Use::kWriteTree : Use::kWrite, path);
  }
}

// Landlock's rules attach to files that exist at the start, so a new program needs a tree.
void FileNeeds::run(const std::string& path, bool is_new) {
  if (path.empty()) return;
  if (is_own_scratch(path)) {
    log_.note(Use::kRunNew, scratch_of(path));
  } else if (const Text tree = is_new ? tree_for(path) : ""; !tree.empty()) {
    log_.note(Use::kRunNew, tree);
  } else {
    log_.note(Use::kRun, path);
  }
  if (!is_system_software(path)) note_sensitive(path, false);
}

void FileNeeds::note_directory(const std::string& path) {
  const bool is_setting = !is_within(path, kWorkspace) && directory_of(path).ends_with("/etc");
  if (!path.empty() && (layout_.is_secret(path) || is_setting)) log_.note(Use::kListed, path);
}

void FileNeeds::note_sensitive(const std::string& path, bool is_written) {
  bool is_guarded = false;
  for (const Guard& guard : layout_.guards()) {
    if ((!is_written && !guard.is_secret) || !guard.covers(path)) continue;
    log_.note(is_written ? Use::kGuardWritten : Use::kGuardRead, guard.entry);
    is_guarded = true;
  }
  // Packages come with keys for their tests, and with their project's settings.
  if (is_guarded || tool_directory_of(path).kind == kPackageFiles) return;
  const bool is_secret = !sensitive_to_read(path).empty();
  if (is_secret && !is_written && !own_.contains(hash_of(path))) log_.note(Use::kSecretRead, path);
  if (!is_secret && is_written && !sensitive_to_change(path).empty()) {
    log_.note(Use::kControlWritten, path);
  }
}

bool FileNeeds::is_own_scratch(Text path) const {
  const Text scratch = scratch_of(path);
  if (scratch.empty()) return false;
  return path == scratch || scratch == "/dev/pts" || own_.size() == kMaxOwnNames ||
         own_.contains(hash_of(first_name_below(scratch, path)));
}

void FileNeeds::remember_as_own(Text path) {
  if (own_.size() < kMaxOwnNames) own_.insert(hash_of(path));
}

// The directory to grant so that `path` can be made or removed. Empty where that is a wall.
Text FileNeeds::tree_for(Text path) const {
  if (is_within(path, kWorkspace)) return kWorkspace;
  if (const Text tool = layout_.tool_directory_above(path); !tool.empty()) return tool;
  return layout_.is_wall(directory_of(path)) ? Text() : directory_of(path);
}

// Past the bounds on depth and number, a directory stands for its files.
void FileNeeds::note_path(Use use, Text path) {
  const auto is_crowded = [&] {
    const auto names = names_in_.find({use, hash_of(directory_of(path))});
    return log_.is_crowded() || std::ranges::count(path, '/') > kMaxDepth ||
           (names != names_in_.end() && names->second >= kMaxNamesInDirectory);
  };
  while (is_crowded() && !layout_.is_wall(directory_of(path))) path = directory_of(path);
  if (log_.note(use, path)) ++names_in_[{use, hash_of(directory_of(path))}];
}

}  // namespace saker::baseline::generate

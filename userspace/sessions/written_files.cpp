#include "sessions/written_files.h"

#include <absl/hash/hash.h>

#include "event/arena_text.h"
#include "event/file_call.h"
#include "sessions/interpreters.h"

namespace saker {
namespace {

using enum EventType;

constexpr int64_t kRenameExchange = 2;

uint64_t key_of(uint32_t directory, std::string_view name) { return absl::HashOf(directory, name); }

}  // namespace

void WrittenFiles::apply(const Event& event, Arena& arena) {
  // An io_uring operation may have no result, and may still have happened.
  if (event.result < 0) return;
  const EventType type = event.type;
  if (is_open(type)) {
    if (opens_for_writing(event) || event.fd.was_created) note_write(event, arena);
  } else if (type == kRename || type == kRenameat || type == kRenameat2) {
    note_rename(event, arena);
  } else if (type == kLink || type == kLinkat) {
    const std::string_view file = path_in_slot(arena, event, 0);
    // This is how a file from O_TMPFILE gets its name.
    const bool is_by_descriptor = event.texts[0].text.empty() || file.starts_with("/proc/");
    if (is_by_descriptor || is_written(file)) mark(path_in_slot(arena, event, 1));
  } else if (type == kSymlink || type == kSymlinkat) {
    const std::optional<NameKey> key = find_key(symlink_target(arena, event));
    const auto target = key ? names_.find(*key) : names_.end();
    if (target != names_.end()) put(path_in_slot(arena, event, 1), target->second);
  } else if (type == kUnlink || type == kUnlinkat || type == kRmdir) {
    take(path_in_slot(arena, event, 0));
  }
}

bool WrittenFiles::wrote_code_of(const Event& event, std::string_view cwd, int64_t session_start_ns,
                                 Arena& arena) const {
  const ImageInfo& image = *event.image;
  if (image.file.is_memfd || inodes_.contains({image.file.device, image.file.inode}) ||
      is_written(image.path) || (has_overflowed_ && image.file.ctime_ns >= session_start_ns)) {
    return true;
  }
  if (image.is_script && is_written(path_in_slot(arena, event, 0))) return true;
  const std::string_view script = script_argument(image.path, image.arguments);
  return !script.empty() && is_written(absolute_path(arena, cwd, script));
}

std::optional<WrittenFiles::NameKey> WrittenFiles::find_key(std::string_view path) const {
  if (!path.starts_with('/')) return {};
  path.remove_prefix(1);
  NameKey key = key_of(0, take_until(path, '/'));
  while (!path.empty()) {
    const auto directory = names_.find(key);
    if (directory == names_.end()) return {};
    key = key_of(directory->second.id, take_until(path, '/'));
  }
  return key;
}

bool WrittenFiles::is_written(std::string_view path) const {
  const std::optional<NameKey> key = find_key(path);
  const auto found = key ? names_.find(*key) : names_.end();
  return found != names_.end() && found->second.is_written;
}

void WrittenFiles::put(std::string_view path, std::optional<Name> name) {
  if (!name || !path.starts_with('/')) return;
  path.remove_prefix(1);
  for (uint32_t directory = 0; !path.empty();) {
    const NameKey key = key_of(directory, take_until(path, '/'));
    if (names_.size() >= kMaxEntries && !names_.contains(key)) {
      has_overflowed_ = true;
      return;
    }
    Name& entry = names_[key];
    if (path.empty()) entry = *name;
    if (!path.empty() && entry.id == 0) entry.id = ++last_id_;
    directory = entry.id;
  }
}

std::optional<WrittenFiles::Name> WrittenFiles::take(std::string_view path) {
  const std::optional<NameKey> key = find_key(path);
  if (!key) return {};
  const auto entry = names_.extract(*key);
  return entry ? std::optional(entry.mapped()) : std::nullopt;
}

void WrittenFiles::mark(std::string_view path) { put(path, Name{.is_written = true}); }

void WrittenFiles::note_write(const Event& event, Arena& arena) {
  const Descriptor& fd = event.fd;
  if (fd.kind != FdKind::kFile && fd.kind != FdKind::kNone) return;
  if (inodes_.size() >= kMaxEntries) {
    has_overflowed_ = true;
  } else if (fd.inode != 0) {
    inodes_.insert({fd.device, fd.inode});
  }
  if (fd.is_deleted) return;
  mark(fd.path);
  const std::string_view spelled = path_in_slot(arena, event, 0);
  if (spelled != fd.path) mark(spelled);
}

void WrittenFiles::note_rename(const Event& event, Arena& arena) {
  const std::string_view from = path_in_slot(arena, event, 0);
  const std::string_view to = path_in_slot(arena, event, 1);
  const std::optional<Name> moved = take(from);
  const std::optional<Name> replaced = take(to);
  put(to, moved);
  const int64_t flags = argument_of(event, find_param(event.type, ParamKind::kRenameFlags));
  if ((flags & kRenameExchange) != 0) put(from, replaced);
}

}  // namespace saker

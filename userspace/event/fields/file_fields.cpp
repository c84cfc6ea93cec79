// fd.* for any descriptor, and fs.path.*.

#include <sys/sysmacros.h>

#include "event/fields/descriptor_text.h"
#include "event/fields/rows.h"
#include "event/file_call.h"
#include "event/path_roles.h"

namespace saker::fields {
namespace {

using enum EventType;

bool is_open_fd(const Event& event) { return event.fd.kind != FdKind::kNone; }

// For these calls Falco's fd fields describe the directory descriptor.
const Param* directory_param(const Event& event) {
  constexpr EventType kCalls[] = {kUnlinkat, kMkdirat, kFchmodat, kFchownat, kSymlinkat, kMknodat};
  if (std::ranges::find(kCalls, event.type) == std::end(kCalls)) return nullptr;
  return find_param(event.type, ParamKind::kDirFd);
}

// Empty unless the call's path starts from a directory descriptor.
std::string_view directory_fd_path(const Event& event) {
  const Param* const param = directory_param(event);
  if (param == nullptr || argument_of(event, param) == kAtCurrentDirectory) return {};
  return event.texts[find_param(event.type, ParamKind::kPath)->slot].base;
}

bool concerns_fd(const Event& event) {
  return is_open_fd(event) || find_param(event.type, ParamKind::kResultFd) != nullptr ||
         find_param(event.type, ParamKind::kSubjectFd) != nullptr ||
         directory_param(event) != nullptr;
}

Value fd_number(const Event& event) {
  if (is_open_fd(event)) return int64_t{event.fd.number};
  if (find_param(event.type, ParamKind::kResultFd) != nullptr) {
    return succeeded(event) ? event.result : int64_t{-1};
  }
  const Param* param = find_param(event.type, ParamKind::kSubjectFd);
  if (param == nullptr) param = directory_param(event);
  return param == nullptr ? Value() : Value(argument_of(event, param));
}

Value fd_type(const Event& event) {
  if (is_open_fd(event)) return type_of(event).name;
  return directory_fd_path(event).empty() ? Value() : Value("directory");
}

Value fd_letter(const Event& event) {
  if (is_open_fd(event)) return type_of(event).letter;
  if (!concerns_fd(event)) return {};
  if (!directory_fd_path(event).empty()) return "d";
  return event.type == kOpenat || event.type == kOpenat2 || event.type == kCreat ? "f" : "o";
}

Value fd_name(Seen seen, Argument /*argument*/) {
  const Event& event = *seen.event;
  if (is_open_fd(event)) return descriptor_name(seen);
  if (is_open(event.type)) return unless_empty(descriptor_name(seen));
  return concerns_fd(event) ? Value(directory_fd_path(event)) : Value();
}

Value fd_name_as_spelled(Seen seen, Argument argument) {
  const Event& event = *seen.event;
  const bool resolved = seen.path_form == PathForm::kResolved && !event.fd.path.empty();
  if (resolved || !is_open(event.type) || !event.texts[0].is_present)
    return fd_name(seen, argument);
  const std::span<char> name = seen.arena->allocate<char>(event.texts[0].text.size());
  const auto both_slashes = [](char a, char b) { return a == '/' && b == '/'; };
  const std::string_view spelled = event.texts[0].text;
  return std::string_view(
      name.data(), std::unique_copy(spelled.begin(), spelled.end(), name.data(), both_slashes));
}

Value fd_directory(Seen seen, Argument /*argument*/) {
  const Event& event = *seen.event;
  if (!is_open_fd(event) && !is_open(event.type)) return unless_empty(directory_fd_path(event));
  const std::string_view letter = is_open_fd(event) ? type_of(event).letter : "f";
  if (letter != "f" && letter != "d") return {};
  const std::string_view name = descriptor_name(seen);
  if (name.empty()) return {};
  return letter == "d" ? name : directory_of(name);
}

Value fd_filename(Seen seen, Argument /*argument*/) {
  if (!is_open_fd(*seen.event) || type_of(*seen.event).letter != "f") return {};
  const std::string_view name = descriptor_name(seen);
  return unless_empty(name == "/" ? name : filename_of(name));
}

template <Reader Read>
Value with_container_id(Seen seen, Argument argument) {
  static const FieldRef kContainerId = parse_field("container.id").value();
  const Value value = Read(seen, argument);
  if (value.is_missing()) return {};
  Arena& arena = *seen.arena;
  return concat(arena,
                {text_of(arena, read_field(kContainerId, seen)), ":", text_of(arena, value)});
}

template <auto Read>
Value of_open_fd(Seen seen, Argument /*argument*/) {
  return is_open_fd(*seen.event) ? Value(Read(seen.event->fd)) : Value();
}

enum class Spelling : uint8_t { kAbsolute, kRaw };

template <PathSlot PathRoles::* Role, Spelling How>
Value path_in_role(Seen seen, Argument /*argument*/) {
  const Event& event = *seen.event;
  const PathSlot slot = path_roles(event.type).*Role;
  if (!slot || (!is_open(event.type) && !succeeded(event))) return {};
  const bool resolved = is_open(event.type) && seen.path_form == PathForm::kResolved;
  if (*slot == kDescriptorSlot || (resolved && !event.fd.path.empty())) {
    return unless_empty(event.fd.path);
  }
  if (!event.texts[*slot].is_present) return {};
  if (How == Spelling::kRaw) return event.texts[*slot].text;
  const bool is_link_text = *slot == 0 && (event.type == kSymlink || event.type == kSymlinkat);
  return is_link_text ? symlink_target(*seen.arena, event)
                      : path_in_slot(*seen.arena, event, *slot);
}

constexpr Field kFileFields[] = {
    row("fd.num", kInteger, "The descriptor's number; -1 when the call failed to make one.",
        [](const Event& event) { return fd_number(event); }),
    row("fd.type", kText,
        "What the descriptor is: file, directory, ipv4, ipv6, unix, netlink, pipe, memfd, event "
        "and "
        "others. An open gives directory only with O_DIRECTORY.",
        [](const Event& event) { return fd_type(event); }),
    row("fd.typechar", kText,
        "fd.type as one character: f, d, 4, 6, u, n, p, m, or o when unknown. A failed openat "
        "gives "
        "f.",
        [](const Event& event) { return fd_letter(event); }),
    row("fd.name", kPathText,
        "For an open, even a failed one, the path as spelled, made absolute; for other calls on a "
        "file, its resolved path. For a socket, client:port->server:port, a listener's "
        "address:port, or inode->inode and the path.",
        fd_name),
    row("fd.nameraw", kPathText, "fd.name, but an open's path stays relative and keeps its `..`.",
        fd_name_as_spelled),
    row("fd.realpath", kText,
        "The path that the kernel resolved, free of symbolic links. Missing when the open failed.",
        [](const Event& event) { return unless_empty(event.fd.path); }),
    row("fd.directory", kPathText,
        "The directory part of a file's fd.name; a directory's own path.", fd_directory),
    row("fd.filename", kPathText,
        "The last part of a file's fd.name. Missing when the open failed.", fd_filename),
    row("fd.containername", kPathText, "container.id, a colon and fd.name.",
        with_container_id<fd_name>),
    row("fd.containerdirectory", kPathText, "container.id, a colon and fd.directory.",
        with_container_id<fd_directory>),
    row("fd.uid", kText, "thread.tid followed by fd.num.",
        [](Seen seen) -> Value {
          const Value number = fd_number(*seen.event);
          if (number.is_missing()) return {};
          Arena& arena = *seen.arena;
          return concat(arena, {decimal(arena, seen.event->tid), text_of(arena, number)});
        }),
    row("fd.dev", kInteger, "The device that holds the file, as stat gives it.",
        of_open_fd<[](const Descriptor& fd) { return integer(fd.device); }>),
    row("fd.dev.major", kInteger, "The major number of fd.dev.",
        of_open_fd<[](const Descriptor& fd) { return integer(major(fd.device)); }>),
    row("fd.dev.minor", kInteger, "The minor number of fd.dev.",
        of_open_fd<[](const Descriptor& fd) { return integer(minor(fd.device)); }>),
    row("fd.ino", kInteger, "The file's inode number.",
        of_open_fd<[](const Descriptor& fd) { return integer(fd.inode); }>),
    row("fd.is_upper_layer", kBool, "The file lies in the writable layer of an overlay mount.",
        of_open_fd<[](const Descriptor& fd) { return fd.layer == OverlayLayer::kUpper; }>),
    row("fd.is_lower_layer", kBool, "The file lies in a read-only layer of an overlay mount.",
        of_open_fd<[](const Descriptor& fd) { return fd.layer == OverlayLayer::kLower; }>),
    row("fd.is_deleted", kBool, "The file has no name left.",
        of_open_fd<[](const Descriptor& fd) { return fd.is_deleted; }>),
    row("fd.is_outside_root", kBool,
        "The file lies outside the process's root directory, as after an escape.",
        of_open_fd<[](const Descriptor& fd) { return fd.is_outside_root; }>),
    row("fs.path.name", kPathText,
        "The absolute path of an open, or of a successful call on one path: mkdir, unlink, chmod, "
        "chown, truncate, umount and their kin.",
        path_in_role<&PathRoles::name, Spelling::kAbsolute>),
    row("fs.path.nameraw", kPathText, "fs.path.name as it was spelled.",
        path_in_role<&PathRoles::name, Spelling::kRaw>),
    row("fs.path.source", kText,
        "After success: the old name of a rename, the new link of link and symlink, or what was "
        "mounted.",
        path_in_role<&PathRoles::source, Spelling::kAbsolute>),
    row("fs.path.sourceraw", kText, "fs.path.source as it was spelled.",
        path_in_role<&PathRoles::source, Spelling::kRaw>),
    row("fs.path.target", kText,
        "After success: the new name of a rename, what a new link refers to, or the mount point.",
        path_in_role<&PathRoles::target, Spelling::kAbsolute>),
    row("fs.path.targetraw", kText, "fs.path.target as it was spelled.",
        path_in_role<&PathRoles::target, Spelling::kRaw>),
};

}  // namespace

std::span<const Field> file_fields() { return kFileFields; }

}  // namespace saker::fields

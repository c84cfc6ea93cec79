#include "event/fields/parameters.h"

#include <vector>

#include "event/constant_names.h"
#include "event/fields/descriptor_text.h"
#include "event/fields/rows.h"
#include "event/file_call.h"

namespace saker::fields {
namespace {

using enum ParamKind;

// Falco has these parameters and Saker does not. Rules that name them load, and find them missing.
constexpr std::string_view kFalcoOnlyNames =
    "ID nativeID arg arg2 arg3 arg4 arg5 aux clockid cq_entries creat_flags cur fd1 fd2 "
    "fds features first id img initval interval last mask max maxevents msgcontrol newcur newmax "
    "nsems nsops offin offout oldcur oldmax peer pgoffset pidns_init_start_ts queuelen queuemax "
    "queuepct quotafilepath ratio reaper_tid semflg semid semnum sigmask source special sq_entries "
    "sq_thread_cpu sq_thread_idle timeout val value_bytebuf value_charbuf";

constexpr Param kRawCall[] = {{"res", kResult}, {"a0", kHex, 0}, {"a1", kHex, 1}, {"a2", kHex, 2},
                              {"a3", kHex, 3},  {"a4", kHex, 4}, {"a5", kHex, 5}};

struct StateParameter {
  std::string_view name;
  std::string_view field;
};

constexpr StateParameter kStateParameters[] = {
    {"exe", "proc.exe"},
    {"args", "proc.args"},
    {"tid", "thread.tid"},
    {"pid", "proc.pid"},
    {"ptid", "proc.ppid"},
    {"cwd", "proc.cwd"},
    {"comm", "proc.name"},
    {"env", "proc.env"},
    {"tty", "proc.tty"},
    {"vpgid", "proc.vpgid"},
    {"pgid", "proc.pgid"},
    {"vtid", "thread.vtid"},
    {"vpid", "proc.vpid"},
    {"loginuid", "user.loginuid"},
    {"uid", "user.uid"},
    {"gid", "group.gid"},
    {"exe_ino", "proc.exe_ino"},
    {"exe_ino_ctime", "proc.exe_ino.ctime"},
    {"exe_ino_mtime", "proc.exe_ino.mtime"},
    {"trusted_exepath", "proc.exepath"},
    {"path", "fd.realpath"},
};

constexpr std::string_view kExecutableFlags[] = {"EXE_WRITABLE", "EXE_UPPER_LAYER",
                                                 "EXE_FROM_MEMFD", "EXE_LOWER_LAYER"};

int64_t executable_flags(const Executable& file) {
  return (file.is_writable ? 1 : 0) | (file.layer == OverlayLayer::kUpper ? 2 : 0) |
         (file.is_memfd ? 4 : 0) | (file.layer == OverlayLayer::kLower ? 8 : 0);
}

std::string_view executable_flag_names(Arena& arena, int64_t flags) {
  Value names[std::size(kExecutableFlags)];
  size_t count = 0;
  for (size_t bit = 0; bit < std::size(kExecutableFlags); ++bit) {
    if ((flags >> bit & 1) != 0) names[count++] = kExecutableFlags[bit];
  }
  return join(arena, {names, count}, "|");
}

Value state_parameter(Seen seen, std::string_view name) {
  static const std::vector<FieldRef> kRefs = [] {
    std::vector<FieldRef> refs;
    for (const StateParameter& state : kStateParameters) refs.push_back(*parse_field(state.field));
    return refs;
  }();
  for (size_t i = 0; i < kRefs.size(); ++i) {
    if (kStateParameters[i].name == name) return read_field(kRefs[i], seen);
  }
  if (seen.process == nullptr) return {};
  const Credentials& credentials = seen.thread->credentials;
  if (name == "arg2_str") return renames_thread(*seen.event) ? Value(seen.thread->name) : Value();
  if (name == "cap_inheritable") return integer(credentials.cap_inheritable);
  if (name == "cap_permitted") return integer(credentials.cap_permitted);
  if (name == "cap_effective") return integer(credentials.cap_effective);
  if (name == "flags" && seen.process->image) return executable_flags(seen.process->image->file);
  return {};
}

Value socket_address(Seen seen) {
  const Descriptor& fd = seen.event->fd;
  if (is_unix_socket(fd)) return fd.socket.unix_name;
  const Endpoint* const end = end_of(fd, End::kServer);
  return end == nullptr ? Value() : Value(endpoint_text(*seen.arena, *end));
}

// fork and vfork take no flags, and clone keeps the exit signal in the lowest byte of its own.
int64_t clone_flags(const Event& event, int64_t flags) {
  if (event.type == EventType::kFork || event.type == EventType::kVfork) return 0;
  return event.type == EventType::kClone ? flags & ~int64_t{0xFF} : flags;
}

// The mode register holds junk unless the open may create a file.
int64_t creation_mode(const Event& event, int64_t mode) {
  constexpr int64_t kCreating = open_flag::kCreate | open_flag::kTemporary;
  return is_open(event.type) && (open_flags(event) & kCreating) == 0 ? 0 : mode & 07777;
}

int64_t with_outcome(const Event& event, int64_t flags) {
  flags &= UINT32_MAX;
  if (!is_open(event.type)) return flags;
  if (event.fd.was_created) flags |= open_flag::kWasCreated;
  if (event.fd.layer == OverlayLayer::kUpper) flags |= open_flag::kUpperLayer;
  if (event.fd.layer == OverlayLayer::kLower) flags |= open_flag::kLowerLayer;
  return flags;
}

// A name from the file system, or a relative path's directory, after the kind of descriptor.
std::string_view explain_descriptor(Seen seen, const Param& param, int64_t number) {
  const Event& event = *seen.event;
  Arena& arena = *seen.arena;
  if (param.kind == kDirFd) {
    if (number == kAtCurrentDirectory) return "AT_FDCWD";
    for (const Param& path : describe(event.type).params) {
      if (path.dir_reg != param.reg || event.texts[path.slot].base.empty()) continue;
      return concat(arena, {"<d>", event.texts[path.slot].base});
    }
    return {};
  }
  if (param.kind == kResultFd && number < 0) return errno_name(-std::max(number, -int64_t{4096}));
  if (event.fd.kind == FdKind::kNone || param.name == "sockfd") return {};
  return concat(arena, {"<", type_of(event).letter, transport_of(event.fd).substr(0, 1), ">",
                        descriptor_name(seen)});
}

std::string_view user_name(Seen seen, int64_t id) {
  if (static_cast<uint32_t>(id) == kUnsetId) return "<NONE>";
  if (const User* user = seen.session->find_user(static_cast<uint32_t>(id))) return user->name;
  return id == 0 ? "root" : kUnknownText;
}

std::string_view group_name(Seen seen, int64_t id) {
  if (static_cast<uint32_t>(id) == kUnsetId) return "<NONE>";
  if (const std::string* name = seen.session->find_group(static_cast<uint32_t>(id))) return *name;
  return id == 0 ? "root" : kUnknownText;
}

std::string_view explain_state(Seen seen, std::string_view name, int64_t number) {
  if (is_fork(seen.event->type)) return {};
  if (name == "flags") return executable_flag_names(*seen.arena, number);
  if (name == "uid" || name == "loginuid") return user_name(seen, number);
  return name == "gid" ? group_name(seen, number) : "";
}

// What a number stands for, or empty text when it stands for itself.
std::string_view explain_number(Seen seen, const Param& param, int64_t number) {
  switch (param.kind) {
    case kResult:
      return number < 0 && number > -4096 ? errno_name(-number) : "";
    case kResultFd:
    case kSubjectFd:
    case kDirFd:
      return explain_descriptor(seen, param, number);
    case kUid:
      return user_name(seen, number);
    case kGid:
      return group_name(seen, number);
    case kProcessState:
      return explain_state(seen, param.name, number);
    case kOpenFlags:
      if (!is_open(seen.event->type) && number == 0) return "O_NONE";
      return constant_name(*seen.arena, param.kind, with_outcome(*seen.event, number));
    default:  // the table of constants knows the other kinds that have names
      return constant_name(*seen.arena, param.kind, number);
  }
}

bool shows_resolved_path(Seen seen, const Param& param) {
  return param.kind == kPath && seen.path_form == PathForm::kResolved &&
         is_open(seen.event->type) && !seen.event->fd.path.empty();
}

std::string_view explain(Seen seen, const Param& param, const Value& raw) {
  if (const auto* number = raw.as<int64_t>()) return explain_number(seen, param, *number);
  if (param.kind != kPath || shows_resolved_path(seen, param)) return {};
  const TextArgument& path = seen.event->texts[param.slot];
  // Falco leaves chdir's path as it was spelled.
  const bool is_relative = !path.text.empty() && !path.text.starts_with('/');
  if (!is_relative || seen.event->type == EventType::kChdir) return {};
  return path_in_slot(*seen.arena, *seen.event, param.slot);
}

std::string_view plain_text(Arena& arena, const Param& param, const Value& raw) {
  const auto* number = raw.as<int64_t>();
  if (number == nullptr || *number == 0) return text_of(arena, raw);
  if (param.kind == kOctal || param.kind == kMode) {
    return concat(arena, {"0", in_base(arena, *number, 8)});
  }
  if (param.kind != kHex && param.kind != kDevice && !param.name.starts_with("cap_")) {
    return decimal(arena, *number);
  }
  const std::string_view digits = in_base(arena, *number, 16);
  const std::span<char> upper = arena.allocate<char>(digits.size());
  std::ranges::transform(digits, upper.begin(),
                         [](char c) { return c >= 'a' ? static_cast<char>(c - 'a' + 'A') : c; });
  return {upper.data(), upper.size()};
}

}  // namespace

Value raw_parameter(const Observation& observation, const Param& param) {
  const Event& event = *observation.event;
  if (shows_resolved_path(observation, param)) return event.fd.path;
  const int64_t number = argument_of(event, &param);
  switch (param.kind) {
    case kResult:
    case kResultFd:
      return event.has_result ? Value(event.result) : Value();
    case kPath:
    case ParamKind::kText:
      return event.texts[param.slot].is_present ? Value(event.texts[param.slot].text) : Value();
    case kDevice:
      return integer(event.fd.device);
    case kInode:
      return integer(event.fd.inode);
    case kTuple:
      return event.fd.kind == FdKind::kSocket ? unless_empty(descriptor_name(observation))
                                              : Value();
    case kAddress:
      return socket_address(observation);
    case kData:
    case kVector:
    case kMessage:
      return unless_empty(event.data);
    case kProcessState:
      return state_parameter(observation, param.name);
    case kCloneFlags:
      return clone_flags(event, number);
    case kOctal:
      return creation_mode(event, number);
    case ParamKind::kBool:
      return number != 0 ? "true" : "false";
    default:  // every other kind is its register
      return number;
  }
}

Value rendered_parameter(const Observation& observation, const Param& param) {
  const Value raw = raw_parameter(observation, param);
  if (raw.is_missing()) return {};
  const std::string_view meaning = explain(observation, param, raw);
  return meaning.empty() ? plain_text(*observation.arena, param, raw) : meaning;
}

std::string_view all_parameters(const Observation& observation) {
  Arena& arena = *observation.arena;
  const std::span<const Param> params = parameters_of(observation.event->type);
  const std::span<Value> parts = arena.allocate<Value>(params.size());
  size_t count = 0;
  for (const Param& param : params) {
    const Value raw = raw_parameter(observation, param);
    if (raw.is_missing()) continue;
    const std::string_view plain = plain_text(arena, param, raw);
    const std::string_view meaning = explain(observation, param, raw);
    parts[count++] = meaning.empty() ? concat(arena, {param.name, "=", plain})
                                     : concat(arena, {param.name, "=", plain, "(", meaning, ")"});
  }
  return join(arena, parts.first(count), " ");
}

bool renames_thread(const Event& event) {
  constexpr int64_t kSetName = 15;
  return event.type == EventType::kPrctl && event.args[0] == kSetName && succeeded(event);
}

std::span<const Param> parameters_of(EventType type) {
  const std::span<const Param> params = describe(type).params;
  return params.empty() && is_syscall(type) ? kRawCall : params;
}

std::span<const std::string_view> parameter_names() {
  static const std::vector<std::string_view> kNames = [] {
    std::vector<std::string_view> names;
    for (std::string_view rest = kFalcoOnlyNames; !rest.empty();) {
      names.push_back(take_until(rest, ' '));
    }
    for (const Param& param : kRawCall) names.push_back(param.name);
    for (const EventTypeInfo& info : all_event_types()) {
      for (const Param& param : info.params) names.push_back(param.name);
    }
    std::ranges::sort(names);
    names.erase(std::unique(names.begin(), names.end()), names.end());
    return names;
  }();
  return kNames;
}

}  // namespace saker::fields

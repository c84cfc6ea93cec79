// evt.*.

#include <ctime>

#include "event/constant_names.h"
#include "event/fields/descriptor_text.h"
#include "event/fields/parameters.h"
#include "event/fields/rows.h"
#include "event/file_call.h"
#include "event/time_text.h"

namespace saker::fields {
namespace {

using enum EventType;

constexpr Form parameter_form(FieldType type) {
  return {.type = type, .argument = ArgumentUse::kKeyOrIndex, .follows_path_form = true};
}

constexpr size_t kFractionBytes = 10;  // the dot and nine digits

std::string_view type_name(Seen seen) {
  const std::string_view name = describe(seen.event->type).name;
  if (!name.empty()) return name;
  return concat(*seen.arena, {"unknown_", in_base(*seen.arena, index_of(seen.event->type), 10)});
}

TimeBuffer& time_buffer(Seen seen) { return seen.arena->allocate<TimeBuffer>(1).front(); }

std::string_view time_of_day(Seen seen) {
  return format_time_of_day(seen.event->time_ns, time_buffer(seen));
}

std::string_view date_and_time(Seen seen) {
  const time_t seconds = seen.event->time_ns / kNanosPerSecond;
  tm parts{};
  localtime_r(&seconds, &parts);
  TimeBuffer& buffer = time_buffer(seen);
  const size_t size = strftime(buffer.data(), buffer.size(), "%Y-%m-%d ", &parts);
  return concat(*seen.arena, {{buffer.data(), size}, time_of_day(seen)});
}

Value whole_seconds(std::string_view time) { return time.substr(0, time.size() - kFractionBytes); }

int64_t since_start_ns(Seen seen) {
  return static_cast<int64_t>(static_cast<uint64_t>(seen.steady_ns) - seen.session_start_ns);
}

template <Value (*Read)(Seen, const Param&)>
Value parameter(Seen seen, Argument argument) {
  const std::span<const Param> params = parameters_of(seen.event->type);
  if (argument.index) {
    return *argument.index < params.size() ? Read(seen, params[*argument.index]) : Value();
  }
  const auto found = std::ranges::find(params, std::string_view(argument.key), &Param::name);
  return found == params.end() ? Value() : Read(seen, *found);
}

Value parameters(Seen seen, Argument /*argument*/) { return all_parameters(seen); }

template <size_t Position>
Value nth_path(Seen seen, Argument /*argument*/) {
  size_t position = 0;
  for (const Param& param : describe(seen.event->type).params) {
    if (param.kind != ParamKind::kPath || position++ != Position) continue;
    if (!seen.event->texts[param.slot].is_present) break;
    return path_in_slot(*seen.arena, *seen.event, param.slot);
  }
  return {};
}

Value result_name(Seen seen, Argument /*argument*/) {
  const Event& event = *seen.event;
  if (!event.has_result) return {};
  if (event.result >= 0) return "SUCCESS";
  const std::string_view name = event.result > -4096 ? errno_name(-event.result) : "";
  return name.empty() ? decimal(*seen.arena, event.result) : name;
}

bool has_name_like(const Event& event, std::initializer_list<std::string_view> starts) {
  const std::string_view name = describe(event.type).name;
  return std::ranges::any_of(starts,
                             [&](std::string_view start) { return name.starts_with(start); });
}

bool carries_data(const Event& event) {
  return std::ranges::any_of(describe(event.type).params, [](const Param& param) {
    return param.kind == ParamKind::kData || param.kind == ParamKind::kVector ||
           param.kind == ParamKind::kMessage;
  });
}

bool reads(const Event& event) {
  return (carries_data(event) && has_name_like(event, {"read", "pread", "recv"})) ||
         has_name_like(event, {"copy_file_range", "finit_module"});
}

bool writes(const Event& event) {
  return (carries_data(event) && has_name_like(event, {"write", "pwrite", "send"})) ||
         has_name_like(event, {"copy_file_range"});
}

// Calls whose category in Falco does not follow from ours.
struct CategoryException {
  std::string_view category;
  std::string_view calls;
};

constexpr CategoryException kCategoryExceptions[] = {
    {"signal", "kill tkill tgkill rt_sigqueueinfo rt_tgsigqueueinfo pidfd_send_signal"},
    {"process", "ptrace setns unshare chroot pivot_root capset pidfd_getfd cgroup_move"},
    {"file", "mount umount umount2 userfaultfd copy_file_range"},
    {"memory", "mmap mprotect munmap brk mlock munlock mlockall munlockall mlock2 memfd_create"},
    {"IPC", "socketpair pipe pipe2 eventfd eventfd2 futex process_vm_readv process_vm_writev"},
    {"wait", "poll ppoll select epoll_wait epoll_create epoll_create1"},
    {"sleep", "nanosleep"},
    {"other", "mknod mknodat"},
};

std::string_view category_by_descriptor(const Descriptor& fd) {
  if (fd.kind == FdKind::kFile || fd.kind == FdKind::kDirectory) return "file";
  if (is_ip_socket(fd)) return "net";
  return is_unix_socket(fd) || fd.kind == FdKind::kPipe ? "ipc" : "unknown";
}

Value category(const Event& event) {
  static const auto kExceptionOf = [] {
    std::array<std::string_view, kEventTypeLimit> categories;
    for (const CategoryException& exception : kCategoryExceptions) {
      for (std::string_view calls = exception.calls; !calls.empty();) {
        categories[index_of(find_event_type(take_until(calls, ' ')).value())] = exception.category;
      }
    }
    return categories;
  }();
  const size_t index = index_of(event.type);
  if (index < kEventTypeLimit && !kExceptionOf[index].empty()) return kExceptionOf[index];
  switch (describe(event.type).category) {
    case EventCategory::kProcess:
      return "process";
    case EventCategory::kUser:
      return "user";
    case EventCategory::kFile:
      return "file";
    case EventCategory::kNetwork:
      return carries_data(event) ? category_by_descriptor(event.fd) : "net";
    case EventCategory::kIo:
      return category_by_descriptor(event.fd);
    case EventCategory::kHealth:
    case EventCategory::kBookkeeping:
      return "internal";
    case EventCategory::kIsolation:
    case EventCategory::kOther:
      break;
  }
  return "other";
}

// creat has no flags, so in Falco it is neither a read nor a write.
bool opens_with_flags(const Event& event) { return is_open(event.type) && event.type != kCreat; }

Value creates_executable(const Event& event) {
  constexpr int64_t kCreating = open_flag::kCreate | open_flag::kTemporary;
  return is_open(event.type) && (open_flags(event) & kCreating) != 0 &&
         (argument_of(event, find_param(event.type, ParamKind::kOctal)) & 0111) != 0;
}

Value error_count(const Event& event, bool is_counted) {
  return event.has_result && is_counted ? Value(int64_t{event.result < 0 ? 1 : 0}) : Value();
}

std::string_view error_subject(const Event& event) {
  if (is_open(event.type) || category_by_descriptor(event.fd) == "file") return "file";
  const bool is_socket = is_ip_socket(event.fd) || is_unix_socket(event.fd);
  if (is_socket || has_name_like(event, {"accept", "connect"})) return "net";
  return *category(event).as<std::string_view>() == "memory" ? "memory" : "other";
}

Value one(Seen /*seen*/, Argument /*argument*/) { return int64_t{1}; }

constexpr Field kEventFields[] = {
    row("evt.num", kInteger, "The event's number within its session, from 1.",
        [](const Event& event) { return integer(event.number); }),
    row("evt.type", kText, "The name of the call, or of one of Saker's own event types.",
        [](Seen seen) -> Value { return type_name(seen); }),
    row("evt.type.is", {FieldType::kInteger, FieldShape::kSingle, ArgumentUse::kKey},
        "1 if evt.type is the one named, else 0.",
        [](Seen seen, Argument argument) {
          return integer(type_name(seen) == argument.key ? 1 : 0);
        }),
    row("syscall.type", kText, "evt.type, but missing when the event is not a call.",
        [](Seen seen) { return is_syscall(seen.event->type) ? Value(type_name(seen)) : Value(); }),
    row("evt.category", kText, "file, net, process, user, signal, memory, internal and others.",
        [](const Event& event) { return category(event); }),
    row("evt.dir", kText, "Always `<`: a call is seen when it returns.",
        [](Seen /*seen*/) -> Value { return "<"; }),
    row("evt.source", kText, "Always syscall.", [](Seen /*seen*/) -> Value { return "syscall"; }),
    row("evt.hostname", kText, "The name of the host that ran the session.",
        [](const SessionHeader& header) { return unless_empty(header.hostname); }),
    row("evt.time", kText,
        "The local time of day, with nanoseconds. In JSON events it is an RFC 3339 time in UTC.",
        [](Seen seen) -> Value { return time_of_day(seen); }),
    row("evt.time.s", kText, "The local time of day, in whole seconds.",
        [](Seen seen) { return whole_seconds(time_of_day(seen)); }),
    row("evt.time.iso8601", kText, "The date and time in UTC, ending in +0000.",
        [](Seen seen) -> Value {
          const std::string_view time = format_rfc3339(seen.event->time_ns, time_buffer(seen));
          return concat(*seen.arena, {time.substr(0, time.size() - 1), "+0000"});
        }),
    row("evt.outputtime", kText, "The same as evt.time.",
        [](Seen seen) -> Value { return time_of_day(seen); }),
    row("evt.datetime", kText, "The local date and time, with nanoseconds.",
        [](Seen seen) -> Value { return date_and_time(seen); }),
    row("evt.datetime.s", kText, "The local date and time, in whole seconds.",
        [](Seen seen) { return whole_seconds(date_and_time(seen)); }),
    row("evt.rawtime", kInteger, "Nanoseconds since 1970.",
        [](const Event& event) -> Value { return event.time_ns; }),
    row("evt.rawtime.s", kInteger, "The whole seconds of evt.rawtime.",
        [](const Event& event) -> Value { return event.time_ns / kNanosPerSecond; }),
    row("evt.rawtime.ns", kInteger, "Its remaining nanoseconds.",
        [](const Event& event) -> Value { return event.time_ns % kNanosPerSecond; }),
    row("evt.reltime", kInteger, "Nanoseconds since the session began, without clock steps.",
        [](Seen seen) -> Value { return since_start_ns(seen); }),
    row("evt.reltime.s", kInteger, "The whole seconds of evt.reltime.",
        [](Seen seen) -> Value { return since_start_ns(seen) / kNanosPerSecond; }),
    row("evt.reltime.ns", kInteger, "Its remaining nanoseconds.",
        [](Seen seen) -> Value { return since_start_ns(seen) % kNanosPerSecond; }),
    row("evt.res", kText, "SUCCESS, or the name of the error.", result_name),
    row("evt.rawres", kInteger, "What the call returned; an error is its negative number.",
        [](const Event& event) { return event.has_result ? Value(event.result) : Value(); }),
    row("evt.failed", kBool, "The call returned an error.",
        [](const Event& event) { return event.has_result ? Value(event.result < 0) : Value(); }),
    row("evt.arg", parameter_form(FieldType::kText),
        "A parameter by name or position, as text: relative paths made absolute, constants and "
        "users named.",
        parameter<rendered_parameter>),
    row("evt.rawarg", parameter_form(FieldType::kDynamic),
        "A parameter as it was passed: a path as spelled, a number as Linux defines it on x86-64.",
        parameter<raw_parameter>),
    row("evt.args", kPathText, "All parameters, as name=raw(meaning).", parameters),
    row("evt.info", kPathText, "The same as evt.args.", parameters),
    row("evt.abspath", kText, "The call's first path, made absolute, even if the call failed.",
        nth_path<0>),
    row("evt.abspath.src", kText, "The same as evt.abspath.", nth_path<0>),
    row("evt.abspath.dst", kText, "The call's second path, likewise.", nth_path<1>),
    row("evt.buffer", {FieldType::kBytes}, "The first bytes that the call read or wrote.",
        [](const Event& event) { return unless_empty(event.data); }),
    row("evt.buflen", kInteger, "How many bytes the call read or wrote.",
        [](const Event& event) {
          return carries_data(event) && succeeded(event) ? Value(event.result) : Value();
        }),
    row("evt.is_open_read", kBool, "An open, even a failed one, asked to read.",
        [](const Event& event) -> Value {
          return opens_with_flags(event) &&
                 (open_flags(event) & open_flag::kAccessMask) != open_flag::kWriteOnly;
        }),
    row("evt.is_open_write", kBool, "An open, even a failed one, asked to write. False for creat.",
        [](const Event& event) -> Value {
          return opens_with_flags(event) && opens_for_writing(event);
        }),
    row("evt.is_open_exec", kBool, "An open or creat asked to create a file with an execute bit.",
        [](const Event& event) { return creates_executable(event); }),
    row("evt.is_open_create", kBool, "An open made a new file. False for creat.",
        [](const Event& event) -> Value {
          const bool is_temporary = (open_flags(event) & open_flag::kTemporary) != 0;
          return opens_with_flags(event) &&
                 (event.fd.was_created || (is_temporary && succeeded(event)));
        }),
    row("evt.is_io", kBool, "The call reads from or writes to a descriptor.",
        [](const Event& event) -> Value { return reads(event) || writes(event); }),
    row("evt.is_io_read", kBool, "It reads.",
        [](const Event& event) -> Value { return reads(event); }),
    row("evt.is_io_write", kBool, "It writes.",
        [](const Event& event) -> Value { return writes(event); }),
    row("evt.io_dir", kText, "read or write, for such a call.",
        [](const Event& event) -> Value {
          if (writes(event)) return "write";
          return reads(event) ? Value("read") : Value();
        }),
    row("evt.is_wait", kBool, "The call waits for time to pass or for descriptors to be ready.",
        [](const Event& event) -> Value {
          return has_name_like(event, {"poll", "ppoll", "select", "epoll_wait", "nanosleep"});
        }),
    row("evt.is_syslog", kBool, "The call writes to /dev/log.",
        [](const Event& event) -> Value {
          return writes(event) && event.fd.socket.unix_name == "/dev/log";
        }),
    row("evt.is_async", kBool, "The event is about the record, and not about a process.",
        [](const Event& event) -> Value {
          return describe(event.type).category == EventCategory::kHealth;
        }),
    row("evt.asynctype", kText, "The evt.type of such an event.",
        [](const Event& event) {
          const EventTypeInfo& info = describe(event.type);
          return info.category == EventCategory::kHealth ? Value(info.name) : Value();
        }),
    row("evt.truncated", kBool, "A stated limit cut one of the event's values.",
        [](const Event& event) -> Value { return event.is_truncated; }),
    row("evt.is_32_bit", kBool, "The call came through the 32-bit interface.",
        [](const Event& event) -> Value { return event.is_32_bit; }),
    row("evt.is_io_uring", kBool, "The operation came through io_uring and not as a call.",
        [](const Event& event) -> Value { return event.is_io_uring; }),
    row("evt.count", kInteger, "Always 1.", one),
    row("evt.count.exit", kInteger, "Always 1.", one),
    row("evt.count.error", kInteger, "1 for a call that failed, else 0.",
        [](const Event& event) { return error_count(event, true); }),
    row("evt.count.error.file", kInteger, "evt.count.error, for calls on files.",
        [](const Event& event) { return error_count(event, error_subject(event) == "file"); }),
    row("evt.count.error.net", kInteger, "evt.count.error, for calls on sockets.",
        [](const Event& event) { return error_count(event, error_subject(event) == "net"); }),
    row("evt.count.error.memory", kInteger, "evt.count.error, for calls on memory.",
        [](const Event& event) { return error_count(event, error_subject(event) == "memory"); }),
    row("evt.count.error.other", kInteger, "evt.count.error, for all other calls.",
        [](const Event& event) { return error_count(event, error_subject(event) == "other"); }),
};

}  // namespace

std::span<const Field> event_fields() { return kEventFields; }

}  // namespace saker::fields

// proc.* and thread.*.

#include <charconv>

#include "event/constant_names.h"
#include "event/fields/process_text.h"
#include "event/fields/rows.h"

namespace saker::fields {
namespace {

// No field looks further up the tree, so that a deep one cannot slow every event.
constexpr size_t kMaxAncestors = 1024;

constexpr Form kAncestorText{FieldType::kText, FieldShape::kAncestors, ArgumentUse::kOptionalIndex};

using TaskReader = Value (*)(const Task&);

Value task_pid(const Task& task) { return unless_zero(task.process.pid); }
Value task_vpid(const Task& task) { return unless_zero(task.process.info.vpid); }
Value task_start(const Task& task) { return unless_zero(task.process.info.start_time_ns); }

Value read_process(TaskReader read, Seen seen, const Process* process) {
  return process == nullptr ? Value() : read({*process, process->main_thread, *seen.arena});
}

const Process* ancestor_at(Seen seen, size_t generations) {
  const Process* process = generations <= kMaxAncestors ? seen.process : nullptr;
  for (; process != nullptr && generations > 0; --generations) process = process->parent.get();
  return process;
}

// Visits the ancestors from the parent upwards, while `visit` returns true.
void walk_ancestors(Seen seen, const auto& visit) {
  const Process* process = ancestor_at(seen, 1);
  for (size_t count = 0; process != nullptr && count < kMaxAncestors && visit(*process); ++count) {
    process = process->parent.get();
  }
}

Value read_ancestors(TaskReader read, Seen seen) {
  size_t count = 0;
  walk_ancestors(seen, [&](const Process& /*process*/) { return ++count > 0; });
  const std::span<Value> values = seen.arena->allocate<Value>(count);
  count = 0;
  walk_ancestors(seen, [&](const Process& process) {
    const Value value = read_process(read, seen, &process);
    if (!value.is_missing()) values[count++] = value;
    return true;
  });
  return count == 0 ? Value() : Value(list_of(values.first(count)));
}

template <TaskReader Read>
Value own(Seen seen, Argument /*argument*/ = {}) {
  return seen.process == nullptr ? Value() : Read({*seen.process, *seen.thread, *seen.arena});
}

// Falco's rules test for this text to skip a process that it knows nothing about.
template <TaskReader Read>
Value own_or_unknown(Seen seen, Argument /*argument*/) {
  return seen.process == nullptr && seen.event->pid != 0 ? Value(kUnknownText) : own<Read>(seen);
}

template <TaskReader Read>
Value parent(Seen seen, Argument /*argument*/ = {}) {
  return read_process(Read, seen, ancestor_at(seen, 1));
}

template <TaskReader Read>
Value ancestors(Seen seen, Argument argument) {
  return argument.index ? read_process(Read, seen, ancestor_at(seen, *argument.index))
                        : read_ancestors(Read, seen);
}

// `HostId` names the leader; without it, the oldest of the ancestors in a row that share `Id`.
template <uint32_t JobIds::* HostId, uint32_t JobIds::* Id, TaskReader Read>
Value leader(Seen seen, Argument /*argument*/) {
  if (seen.process == nullptr) return {};
  const JobIds& job = seen.thread->job;
  const Process* found = seen.session->find_process(job.*HostId);
  if (found == nullptr && job.*HostId != 0) {
    walk_ancestors(seen, [&](const Process& process) {
      const bool shares_id = process.main_thread.job.*Id == job.*Id;
      if (shares_id) found = &process;
      return shares_id;
    });
  }
  return found == nullptr ? Value("") : read_process(Read, seen, found);
}

template <TaskReader Read>
constexpr Reader kSessionLeader = leader<&JobIds::sid, &JobIds::vsid, Read>;
template <TaskReader Read>
constexpr Reader kOwnGroupLeader = leader<&JobIds::pgid, &JobIds::vpgid, Read>;
template <TaskReader Read>
constexpr Reader kHostGroupLeader = leader<&JobIds::pgid, &JobIds::pgid, Read>;

template <uint32_t JobIds::* Id>
Value leads(Seen seen, Argument /*argument*/) {
  if (seen.process == nullptr) return {};
  return seen.thread->job.*Id == seen.process->pid;
}

template <uint64_t Credentials::* Set>
Value capabilities(Seen seen, Argument /*argument*/) {
  if (seen.thread == nullptr) return {};
  return capability_names(*seen.arena, seen.thread->credentials.*Set);
}

const Image* image_of(Seen seen) {
  return seen.process == nullptr ? nullptr : seen.process->image.get();
}

// Times come from a trail or a JSON file, so the difference must not overflow.
Value elapsed(int64_t from_ns, int64_t to_ns) {
  if (from_ns == 0 || to_ns == 0) return {};
  return integer(static_cast<uint64_t>(to_ns) - static_cast<uint64_t>(from_ns));
}

Value age(Seen seen, const Process* process) {
  return process == nullptr ? Value() : elapsed(process->info.start_time_ns, seen.event->time_ns);
}

Value arguments(Seen seen, Argument argument) {
  const Image* const image = image_of(seen);
  if (image == nullptr || !argument.index) return own<task_args>(seen);
  const ValueList argv = split_arguments(*seen.arena, *image);
  const size_t position = size_t{*argument.index} + 1;
  return position < argv.size ? argv.items[position] : Value("");
}

Value environment(Seen seen, Argument argument) {
  const Image* const image = image_of(seen);
  if (image == nullptr || argument.key.empty()) return own<task_env>(seen);
  return find_variable(*image, argument.key);
}

Value ancestor_environment(Seen seen, Argument argument) {
  const std::string_view key = argument.key;
  if (key.empty()) return read_ancestors(task_env, seen);
  size_t generations = 0;
  if (std::from_chars(key.begin(), key.end(), generations).ptr == key.end()) {
    return read_process(task_env, seen, ancestor_at(seen, generations));
  }
  std::string_view value = "";
  walk_ancestors(seen, [&](const Process& process) {
    if (process.image) value = find_variable(*process.image, key);
    return value.empty();
  });
  return seen.process == nullptr ? Value() : Value(value);
}

Value login_shell(Seen seen, Argument /*argument*/) {
  Value pid;
  const auto note_shell = [&](const Process& process) {
    if (process.main_thread.name.ends_with("sh")) pid = integer(process.pid);
    return true;
  };
  if (seen.process != nullptr) note_shell(*seen.process);
  walk_ancestors(seen, note_shell);
  return pid;
}

Value executable_hash(Seen seen, Argument /*argument*/) {
  const Image* const image = image_of(seen);
  if (image == nullptr || image->sha256.empty()) return {};
  constexpr std::string_view kDigits = "0123456789abcdef";
  const std::span<char> text = seen.arena->allocate<char>(2 * image->sha256.size());
  char* next = text.data();
  for (const char byte : image->sha256) {
    *next++ = kDigits[static_cast<uint8_t>(byte) >> 4];
    *next++ = kDigits[byte & 0xF];
  }
  return std::string_view(text.data(), text.size());
}

Value argument_count(const Image& image) {
  const std::string_view words = image.arguments;
  return words.empty() ? integer(0) : integer(std::count(words.begin(), words.end() - 1, '\0'));
}

Value argument_bytes(const Image& image) {
  std::string_view words = image.arguments;
  take_until(words, '\0');
  return integer(words.size() - std::ranges::count(words, '\0'));
}

Value namespace_thread_id(Seen seen, Argument /*argument*/) {
  if (seen.process == nullptr) return {};
  const Process& process = *seen.process;
  if (seen.event->tid == process.pid || seen.thread != &process.main_thread) {
    return unless_zero(seen.thread->vtid);
  }
  return process.info.vpid == process.pid ? integer(seen.event->tid) : Value();
}

constexpr Field kProcessFields[] = {
    row("proc.name", kText,
        "The kernel's name for the thread, at most 15 bytes; the text `<NA>` when unknown.",
        own_or_unknown<task_name>),
    row("proc.pname", kText, "The parent's proc.name. Missing for the session's first process.",
        parent<task_name>),
    row("proc.aname", kAncestorText, "An ancestor's proc.name.", ancestors<task_name>),
    row("proc.exe", kText, "The first argument, which the caller of exec chose freely.",
        own_or_unknown<task_exe>),
    row("proc.pexe", kText, "The parent's proc.exe.", parent<task_exe>),
    row("proc.aexe", kAncestorText, "An ancestor's proc.exe.", ancestors<task_exe>),
    row("proc.exepath", kText,
        "The resolved path of the executable; for a script, its interpreter.",
        own_or_unknown<task_exepath>),
    row("proc.pexepath", kText, "The parent's proc.exepath.", parent<task_exepath>),
    row("proc.aexepath", kAncestorText, "An ancestor's proc.exepath.", ancestors<task_exepath>),
    row("proc.args", {FieldType::kText, FieldShape::kSingle, ArgumentUse::kOptionalIndex},
        "The arguments after the first, joined with spaces; an index picks one.", arguments),
    row("proc.aargs", kAncestorText, "An ancestor's proc.args.", ancestors<task_args>),
    row("proc.argv", kTextList, "Every argument, exactly as it was passed.",
        [](Seen seen) {
          const Image* const image = image_of(seen);
          return image == nullptr ? Value() : Value(split_arguments(*seen.arena, *image));
        }),
    row("proc.argv_bytes", kInteger,
        "The true size of the arguments with their terminators, even if they were cut.",
        [](const Image& image) { return integer(image.arguments_bytes); }),
    row("proc.cmdline", kText, "proc.name and proc.args.", own_or_unknown<task_cmdline>),
    row("proc.pcmdline", kText, "The parent's proc.cmdline.", parent<task_cmdline>),
    row("proc.acmdline", kAncestorText, "An ancestor's proc.cmdline.", ancestors<task_cmdline>),
    row("proc.exeline", kText, "proc.exe, a space and proc.args.",
        [](Seen seen) -> Value {
          if (image_of(seen) == nullptr) return {};
          const Value parts[] = {own<task_exe>(seen), own<task_args>(seen)};
          return join(*seen.arena, parts, " ");
        }),
    row("proc.cmdnargs", kInteger, "How many arguments follow the first.",
        [](const Image& image) { return argument_count(image); }),
    row("proc.cmdlenargs", kInteger, "Their total length, without the spaces between them.",
        [](const Image& image) { return argument_bytes(image); }),
    row("proc.env", {FieldType::kText, FieldShape::kSingle, ArgumentUse::kOptionalKey},
        "The environment at exec, joined with spaces; with a name, that variable or empty text.",
        environment),
    row("proc.aenv", {FieldType::kText, FieldShape::kAncestors, ArgumentUse::kOptionalKey},
        "An ancestor's proc.env; with a name, that variable from the nearest ancestor that has it.",
        ancestor_environment),
    row("proc.env_bytes", kInteger,
        "The true size of the environment with its terminators, even if it was cut.",
        [](const Image& image) { return integer(image.environment_bytes); }),
    row("proc.cwd", kText, "The working directory, ending in a slash.",
        [](Seen seen) -> Value {
          if (seen.thread == nullptr || seen.thread->cwd.empty()) return {};
          const std::string_view cwd = seen.thread->cwd;
          return cwd.ends_with('/') ? cwd : concat(*seen.arena, {cwd, "/"});
        }),
    row("proc.is_cwd_outside_root", kBool,
        "The working directory lies outside the process's root directory, as after an escape.",
        [](const Thread& thread) -> Value { return thread.cwd_is_outside_root; }),
    row("proc.tty", kInteger, "The device number of the controlling terminal; 0 without one.",
        [](const Thread& thread) { return integer(thread.job.tty); }),
    row("proc.pid", kInteger, "The process id, as Saker sees it.",
        [](const Event& event) { return unless_zero(event.pid); }),
    row("proc.ppid", kInteger, "The parent's proc.pid when the process was created.",
        [](const Process& process) { return unless_zero(process.info.parent_pid); }),
    row("proc.apid", {FieldType::kInteger, FieldShape::kAncestors, ArgumentUse::kOptionalIndex},
        "An ancestor's proc.pid.", ancestors<task_pid>),
    row("proc.vpid", kInteger, "The process id in its own pid namespace.", own<task_vpid>),
    row("proc.pvpid", kInteger, "The parent's proc.vpid.", parent<task_vpid>),
    row("proc.loginshellid", kInteger,
        "The proc.pid of the oldest among the process and its ancestors whose name ends in sh.",
        login_shell),
    row("proc.sid", kInteger, "The id of its POSIX session, in its own pid namespace.",
        [](const Thread& thread) { return integer(thread.job.vsid); }),
    row("proc.sname", kText,
        "The proc.name of that session's leader, else of the oldest ancestor in it, else empty.",
        kSessionLeader<task_name>),
    row("proc.sid.exe", kText, "The proc.exe of that process.", kSessionLeader<task_exe>),
    row("proc.sid.exepath", kText, "The proc.exepath of that process.",
        kSessionLeader<task_exepath>),
    row("proc.is_sid_leader", kBool, "The process leads its POSIX session.", leads<&JobIds::sid>),
    row("proc.vpgid", kInteger, "The id of its process group, in its own pid namespace.",
        [](const Thread& thread) { return integer(thread.job.vpgid); }),
    row("proc.vpgid.name", kText,
        "The proc.name of that group's leader, else of the oldest ancestor in it, else empty.",
        kOwnGroupLeader<task_name>),
    row("proc.vpgid.exe", kText, "The proc.exe of that process.", kOwnGroupLeader<task_exe>),
    row("proc.vpgid.exepath", kText, "The proc.exepath of that process.",
        kOwnGroupLeader<task_exepath>),
    row("proc.is_vpgid_leader", kBool, "The process leads its group.", leads<&JobIds::pgid>),
    row("proc.pgid", kInteger, "The id of its process group, as Saker sees it.",
        [](const Thread& thread) { return integer(thread.job.pgid); }),
    row("proc.pgid.name", kText, "As proc.vpgid.name, going by proc.pgid.",
        kHostGroupLeader<task_name>),
    row("proc.pgid.exe", kText, "The proc.exe of that process.", kHostGroupLeader<task_exe>),
    row("proc.pgid.exepath", kText, "The proc.exepath of that process.",
        kHostGroupLeader<task_exepath>),
    row("proc.is_pgid_leader", kBool, "The same as proc.is_vpgid_leader.", leads<&JobIds::pgid>),
    row("proc.pid.ts", kInteger, "When the process was created, in nanoseconds since 1970.",
        own<task_start>),
    row("proc.ppid.ts", kInteger, "The parent's proc.pid.ts.", parent<task_start>),
    row("proc.duration", kInteger, "Nanoseconds since the process was created.",
        [](Seen seen) { return age(seen, seen.process); }),
    row("proc.ppid.duration", kInteger, "The parent's proc.duration.",
        [](Seen seen) { return age(seen, ancestor_at(seen, 1)); }),
    row("proc.pidns_init_start_ts", kInteger,
        "When its pid namespace began. Missing in Saker's own namespace.",
        [](const Process& process) {
          return unless_zero(process.info.pid_namespace_start_time_ns);
        }),
    row("proc.exe_sha256", kText,
        "The SHA-256 of the executable. Missing when the file could not be read.", executable_hash),
    row("proc.code_written", kBool, "The executable or its script was written in this session.",
        [](const Image& image) -> Value { return image.code_written; }),
    row("proc.exec_count", kInteger,
        "How many execs it has made since the session first saw it. A child starts with its "
        "creator's count.",
        [](Seen seen) {
          const ProcessDetails* const details = seen.session->find_details(seen.event->pid);
          return details == nullptr ? Value() : integer(details->exec_count);
        }),
    row("proc.is_exe_writable", kBool, "The user who runs the executable may write to it.",
        [](const Image& image) -> Value { return image.file.is_writable; }),
    row("proc.is_exe_upper_layer", kBool,
        "The executable lies in the writable layer of an overlay mount.",
        [](const Image& image) -> Value { return image.file.layer == OverlayLayer::kUpper; }),
    row("proc.is_exe_lower_layer", kBool,
        "The executable lies in a read-only layer of an overlay mount.",
        [](const Image& image) -> Value { return image.file.layer == OverlayLayer::kLower; }),
    row("proc.is_exe_from_memfd", kBool, "The executable is a memfd.",
        [](const Image& image) -> Value { return image.file.is_memfd; }),
    row("proc.exe_ino", kInteger, "The executable's inode number.",
        [](const Image& image) { return unless_zero(image.file.inode); }),
    row("proc.exe_ino.ctime", kInteger, "When that inode last changed, in nanoseconds since 1970.",
        [](const Image& image) { return unless_zero(image.file.ctime_ns); }),
    row("proc.exe_ino.mtime", kInteger, "When its content last changed, likewise.",
        [](const Image& image) { return unless_zero(image.file.mtime_ns); }),
    row("proc.exe_ino.ctime_duration_proc_start", kInteger,
        "Nanoseconds from proc.exe_ino.ctime to proc.pid.ts.",
        [](const Process& process) {
          if (!process.image) return Value();
          return elapsed(process.image->file.ctime_ns, process.info.start_time_ns);
        }),
    row("proc.exe_ino.ctime_duration_pidns_start", kInteger,
        "Nanoseconds from proc.pidns_init_start_ts to a later proc.exe_ino.ctime.",
        [](const Process& process) {
          const int64_t start_ns = process.info.pid_namespace_start_time_ns;
          if (!process.image || process.image->file.ctime_ns <= start_ns) return Value();
          return elapsed(start_ns, process.image->file.ctime_ns);
        }),
    row("proc.exit_status", kInteger,
        "On procexit, the status as a shell gives it: the exit code, or 128 plus the signal. "
        "Missing when the process only moved to another session.",
        [](const Event& event) -> Value {
          if (event.type != EventType::kProcExit || has_moved_away(event)) return {};
          return event.args[2] != 0 ? 128 + (event.args[2] & 0x7F) : event.args[1];
        }),
    row("thread.tid", kInteger, "The thread id, as Saker sees it.",
        [](const Event& event) { return unless_zero(event.tid); }),
    row("thread.vtid", kInteger, "The thread id in its own pid namespace.", namespace_thread_id),
    row("thread.ismain", kBool, "The thread is its process's first.",
        [](const Event& event) {
          return event.pid == 0 ? Value() : Value(event.tid == event.pid);
        }),
    row("thread.cap_permitted", kText, "The permitted capabilities: CAP_ names joined with spaces.",
        capabilities<&Credentials::cap_permitted>),
    row("thread.cap_inheritable", kText, "The inheritable capabilities, likewise.",
        capabilities<&Credentials::cap_inheritable>),
    row("thread.cap_effective", kText, "The effective capabilities, likewise.",
        capabilities<&Credentials::cap_effective>),
};

}  // namespace

std::span<const Field> process_fields() { return kProcessFields; }

}  // namespace saker::fields

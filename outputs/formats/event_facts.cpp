#include <algorithm>
#include <cerrno>

#include "event/arena_text.h"
#include "event/constant_names.h"
#include "event/fields/descriptor_text.h"
#include "event/file_call.h"
#include "outputs/formats/cutter.h"
#include "outputs/formats/facts.h"
#include "sys/sha256.h"

namespace saker::outputs {
namespace {

// A longer command line is whole only at its exec and in findings, so that it cannot swell every
// later event.
constexpr size_t kMaxRepeatedBytes = 4096;

Number unless_zero(int64_t number) { return number == 0 ? Number() : number; }

class EventGatherer {
 public:
  explicit EventGatherer(const Observation& seen)
      : seen_(seen), event_(*seen.event), arena_(*seen.arena) {}

  EventFacts gather(RecordKind record) {
    facts_.seen = &seen_;
    facts_.activity = activity_of(event_);
    facts_.type = describe(event_.type).name;
    if (facts_.type.empty()) facts_.type = "unknown";
    outcome();
    processes(record == RecordKind::kFinding || facts_.activity == Activity::kExec);
    user();
    file();
    network();
    if (is_dns(facts_.activity)) dns();
    if (!has_its_subject()) {
      facts_.activity = is_syscall(event_.type) ? Activity::kCall : Activity::kNone;
    }
    return facts_;
  }

 private:
  Text read(const FieldRef& ref) const {
    const Value value = read_field(ref, seen_);
    const Text text = value.is_missing() ? "" : text_of(arena_, value);
    return text == "<NA>" ? "" : text;
  }

  bool has_its_subject() const {
    if (needs_file(facts_.activity)) return !facts_.file.path.empty();
    if (needs_endpoint(facts_.activity)) return facts_.network.server.is_known();
    return !needs_process(facts_.activity) || facts_.process.pid;
  }

  void outcome() {
    if (facts_.activity == Activity::kExit) {
      facts_.exit_code = event_.args[2] != 0 ? 128 + (event_.args[2] & 0x7F) : event_.args[1];
    }
    if (event_.type == EventType::kSessionEnd) facts_.exit_code = event_.args[0];
    if (!event_.has_result) return;
    if (event_.result >= 0) {
      facts_.outcome = CallOutcome::kSuccess;
    } else if (event_.result != -EINPROGRESS) {  // how most connections start
      facts_.outcome = CallOutcome::kFailure;
      facts_.error = event_.result > -4096 ? errno_name(-event_.result) : "";
      if (facts_.error.empty()) facts_.error = decimal(arena_, event_.result);
    }
  }

  void command(ProcessFacts& facts, Text words, size_t max_bytes) {
    if (words.size() > max_bytes) {
      words = concat(arena_, {whole_characters(words, max_bytes), kCutMark});
      facts_.has_cut = true;
    }
    if (words.empty()) return;
    if (words.ends_with('\0')) words.remove_suffix(1);
    const std::span<char> line = arena_.allocate<char>(words.size());
    std::ranges::replace_copy(words, line.begin(), '\0', ' ');
    facts.command_line = {line.data(), line.size()};
    const std::span<Text> arguments = arena_.allocate<Text>(std::ranges::count(words, '\0') + 1);
    for (Text& argument : arguments) argument = take_until(words, '\0');
    facts.arguments = arguments;
  }

  ProcessFacts about(const Process& process, size_t max_command_bytes) {
    ProcessFacts facts{
        .pid = process.pid,
        .vpid = unless_zero(process.info.vpid),
        .start_ns = unless_zero(process.info.start_time_ns),
        .entity_id = concat(arena_, {seen_.session->header().id, ":", decimal(arena_, process.pid),
                                     ":", in_base(arena_, process.info.start_boot_ns, 10)}),
        .name = process.main_thread.name,
        .directory = process.main_thread.cwd};
    if (process.image) {
      facts.path = process.image->path;
      facts.sha256 = arena_.copy(to_hex(process.image->sha256));
      command(facts, process.image->arguments, max_command_bytes);
    }
    return facts;
  }

  void processes(bool wants_whole_command) {
    const Process* const process = seen_.process;
    if (process == nullptr) {
      facts_.process.pid = unless_zero(event_.pid);
      return;
    }
    facts_.step = process->step;
    facts_.process = about(*process, wants_whole_command ? SIZE_MAX : kMaxRepeatedBytes);
    if (process->parent) {
      facts_.parent = about(*process->parent, kMaxRepeatedBytes);
    } else {
      facts_.parent.pid = unless_zero(process->info.parent_pid);
    }
  }

  void user() {
    static const FieldRef kUid = parse_field("user.uid").value();
    static const FieldRef kName = parse_field("user.name").value();
    static const FieldRef kGid = parse_field("group.gid").value();
    static const FieldRef kGroup = parse_field("group.name").value();
    facts_.user = {read(kUid), read(kName), read(kGid), read(kGroup)};
  }

  Text path(size_t slot) const {
    return event_.texts[slot].is_present ? path_in_slot(arena_, event_, slot) : "";
  }

  void descriptor() {
    const Descriptor& fd = event_.fd;
    const bool is_file = fd.kind == FdKind::kFile || fd.kind == FdKind::kMemfd;
    if (!is_file && fd.kind != FdKind::kDirectory) return;
    FileFacts& file = facts_.file;
    file.type = is_file ? FileType::kFile : FileType::kDirectory;
    if (fd.inode != 0) file.inode = in_base(arena_, fd.inode, 10);
    if (!fd.path.empty() && fd.path != file.path) {
      file.spelled_path = std::exchange(file.path, fd.path);
    }
  }

  void file() {
    using enum EventType;
    FileFacts& file = facts_.file;
    const EventType type = event_.type;
    if (facts_.activity == Activity::kFileRename) {
      file = {.path = path(1), .old_path = path(0)};
    } else if (type == kLink || type == kLinkat) {
      file = {.path = path(1), .link_target = path(0)};
    } else if (type == kSymlink || type == kSymlinkat) {
      file = {.path = path(1), .link_target = event_.texts[0].text, .type = FileType::kSymlink};
    } else if (facts_.activity != Activity::kExec || !succeeded(event_)) {
      const Param* const param = find_param(type, ParamKind::kPath);
      if (param != nullptr) file.path = path(param->slot);
      if (param == nullptr || is_open(type)) descriptor();
      if (type == kMkdir || type == kMkdirat || type == kRmdir) file.type = FileType::kDirectory;
    }
  }

  EndpointFacts endpoint(fields::End end) const {
    const Endpoint* const known = fields::end_of(event_.fd, end);
    if (known == nullptr ||
        (known == fields::end_of(event_.fd, fields::End::kLocal) && !event_.fd.socket.has_local)) {
      return {};
    }
    const std::span<const std::string> domains = seen_.session->domains_of(known->address);
    return {.ip = text_of(arena_, known->address),
            .port = known->port,
            .domain = domains.empty() ? Text() : domains.front()};
  }

  void network() {
    if (event_.fd.kind != FdKind::kSocket) return;
    NetworkFacts& network = facts_.network;
    const Socket& socket = event_.fd.socket;
    network = {.client = endpoint(fields::End::kClient),
               .server = endpoint(fields::End::kServer),
               .transport = fields::transport_of(event_.fd),
               .is_inbound = socket.is_server || facts_.activity == Activity::kBind ||
                             facts_.activity == Activity::kListen};
    if (fields::is_unix_socket(event_.fd)) {
      network.server.unix_name = event_.fd.path.empty() ? socket.unix_name : event_.fd.path;
    }
  }

  void dns() {
    static const FieldRef kType = parse_field("dns.type").value();
    static const FieldRef kCode = parse_field("dns.rcode").value();
    NetworkFacts& network = facts_.network;
    network.dns_name = event_.texts[0].text.empty() ? "." : event_.texts[0].text;
    network.dns_type = read(kType);
    network.dns_code = read(kCode);
    const std::span<Text> answers = arena_.allocate<Text>(event_.addresses.size());
    for (size_t i = 0; i < answers.size(); ++i) answers[i] = text_of(arena_, event_.addresses[i]);
    network.dns_answers = answers;
  }

  const Observation& seen_;
  const Event& event_;
  Arena& arena_;
  EventFacts facts_;
};

}  // namespace

EventFacts gather_event_facts(const Observation& seen, RecordKind record) {
  return EventGatherer(seen).gather(record);
}

}  // namespace saker::outputs

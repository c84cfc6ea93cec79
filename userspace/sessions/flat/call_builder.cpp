#include "sessions/flat/call_builder.h"

#include <sys/socket.h>

#include <cerrno>

#include "event/arena_text.h"
#include "event/constant_names.h"
#include "event/fields/parameters.h"
#include "event/file_call.h"
#include "event/path_roles.h"

namespace saker::flat {
namespace {

using Text = std::string_view;

constexpr int64_t kFirstFreeFd = 3;

int64_t usual_result(const GivenValues& given, EventType type) {
  if (given.holds("evt.failed")) return -EPERM;
  if (is_fork(type)) return 1;  // as the parent sees it; 0 would announce a new process
  if (find_param(type, ParamKind::kResultFd) == nullptr)
    return given.number("evt.buflen").value_or(0);
  const int64_t number = given.number("fd.num").value_or(kFirstFreeFd);
  return number < 0 ? -ENOENT : number;
}

// By name, or else by position.
const Value* given_parameter(const GivenValues& given, Text field, const Param& param,
                             size_t index) {
  for (const GivenFields::Entry& entry : given.fields().entries()) {
    const FieldArgument& argument = entry.ref->argument;
    const bool is_same = argument.index ? *argument.index == index : argument.key == param.name;
    if (is_same && entry.ref->field->name == field && !entry.value.is_missing())
      return &entry.value;
  }
  return nullptr;
}

// Flags that have no name here, such as O_NOFOLLOW, are passed over.
std::optional<int64_t> parse_known_part(const Param& param, Text text) {
  std::optional<int64_t> value;
  while (!text.empty()) {
    if (const auto part = parse_parameter(param, take_until(text, '|'))) {
      value = value.value_or(0) | *part;
    }
  }
  return value;
}

// `rendered` is the absolute form of a relative `raw`.
void set_text(TextArgument& target, const Value* raw, const Value* rendered, Arena& arena) {
  if (raw == nullptr && rendered == nullptr) return;
  target.is_present = true;
  target.text = text_of(arena, raw != nullptr ? *raw : *rendered);
  if (raw == nullptr || rendered == nullptr) return;
  const Text whole = text_of(arena, *rendered);
  if (whole.size() > target.text.size() && whole.ends_with(target.text)) {
    target.base = whole.substr(0, whole.size() - target.text.size());
  }
}

void set_register(const Param& param, const Value* raw, const Value* rendered, Event& event) {
  int64_t& target = event.args[param.reg];
  if (param.kind == ParamKind::kDirFd) target = kAtCurrentDirectory;
  const Text* const text = rendered == nullptr ? nullptr : rendered->as<Text>();
  const std::optional<int64_t> parsed =
      text == nullptr ? std::nullopt : parse_known_part(param, *text);
  if (parsed) target = *parsed;
  if (param.kind == ParamKind::kOpenFlags && parsed) {
    event.fd.was_created = (*parsed & open_flag::kWasCreated) != 0;
    if ((*parsed & open_flag::kUpperLayer) != 0) event.fd.layer = OverlayLayer::kUpper;
    if ((*parsed & open_flag::kLowerLayer) != 0) event.fd.layer = OverlayLayer::kLower;
    target &= ~open_flag::kOutcomeMask;
  }
  if (raw != nullptr && raw->as<int64_t>() != nullptr) target = *raw->as<int64_t>();
}

void fill_text(const std::optional<Text>& text, PathSlot slot, Event& event) {
  if (!text || !slot || *slot == kDescriptorSlot || event.texts[*slot].is_present) return;
  event.texts[*slot] = {.text = *text, .is_present = true};
}

std::optional<Text> file_name(const GivenValues& given, Arena& arena) {
  if (const auto name = given.text("fd.name")) return name;
  const std::optional<Text> directory = given.text("fd.directory");
  if (const auto filename = given.text("fd.filename")) {
    return absolute_path(arena, directory.value_or("/"), *filename);
  }
  if (const auto real_path = given.text("fd.realpath")) return real_path;
  if (!directory || given.text("fd.typechar") == "d" || given.text("fd.type") == "directory") {
    return directory;
  }
  return absolute_path(arena, *directory, "file");
}

void fill_paths(const GivenValues& given, Arena& arena, Event& event) {
  const PathRoles roles = path_roles(event.type);
  if (is_open(event.type)) {
    fill_text(given.text("fd.nameraw"), roles.name, event);
    fill_text(file_name(given, arena), roles.name, event);
  }
  fill_text(given.first_of<Text>({"fs.path.name", "fs.path.nameraw"}), roles.name, event);
  fill_text(given.first_of<Text>({"fs.path.source", "fs.path.sourceraw"}), roles.source, event);
  fill_text(given.first_of<Text>({"fs.path.target", "fs.path.targetraw"}), roles.target, event);
  if (event.type == EventType::kExecve && succeeded(event)) {
    fill_text(given.text("proc.exepath"), 0, event);
  }
}

void fill_bases(const GivenValues& given, Text cwd, Event& event) {
  constexpr Text kDirectoryMark = "<d>";
  const std::span<const Param> params = describe(event.type).params;
  for (const Param& path : params) {
    if (path.kind != ParamKind::kPath) continue;
    Text& base = event.texts[path.slot].base;
    if (base.empty()) base = cwd;
    for (const Param& directory : params) {
      if (directory.kind != ParamKind::kDirFd || directory.reg != path.dir_reg) continue;
      const Text text = given.get<Text>("evt.arg", directory.name).value_or("");
      if (text.starts_with(kDirectoryMark)) base = text.substr(kDirectoryMark.size());
    }
  }
}

void fill_open_flags(const GivenValues& given, Event& event) {
  const Param* const param = find_param(event.type, ParamKind::kOpenFlags);
  if (!is_open(event.type) || param == nullptr) return;
  int64_t& flags = event.args[param->reg];
  const std::optional<bool> reads = given.get<bool>("evt.is_open_read");
  const bool creates = given.holds("evt.is_open_create") || given.holds("evt.is_open_exec");
  const bool writes = given.get<bool>("evt.is_open_write").value_or(creates || reads == false);
  if (writes && (flags & open_flag::kAccessMask) == 0) {
    flags |= reads == true ? open_flag::kReadWrite : open_flag::kWriteOnly;
  }
  if (creates) flags |= open_flag::kCreate;
  if (given.holds("evt.is_open_create")) event.fd.was_created = true;
  const Param* const mode = find_param(event.type, ParamKind::kOctal);
  if (given.holds("evt.is_open_exec") && mode != nullptr && event.args[mode->reg] == 0) {
    event.args[mode->reg] = 0755;
  }
  if (given.text("fd.typechar") == "d" || given.text("fd.type") == "directory") {
    flags |= open_flag::kDirectory;
  }
}

void fill_dns(const GivenValues& given, Arena& arena, Event& event) {
  const auto constant = [&](Text field, ParamKind kind, int64_t usual) {
    const std::optional<Text> name = given.text(field);
    return name ? parse_parameter({.kind = kind}, *name).value_or(usual) : usual;
  };
  const std::span<const Value> answers = given.list("dns.answers");
  const std::span<IpAddress> addresses = arena.allocate<IpAddress>(answers.size());
  for (size_t i = 0; i < answers.size(); ++i) addresses[i] = *answers[i].as<IpAddress>();
  event.addresses = addresses;
  fill_text(given.text("dns.name"), 0, event);
  const bool seems_answer = event.args[1] != 0 || given.has_any({"dns.answers", "dns.rcode"});
  event.args[0] = constant("dns.type", ParamKind::kDnsType, std::max<int64_t>(event.args[0], 1));
  event.args[1] = given.get<bool>("dns.is_answer").value_or(seems_answer) ? 1 : 0;
  event.args[2] = constant("dns.rcode", ParamKind::kDnsResponseCode, event.args[2]);
  given.take_number("dns.ttl", event.args[3]);
}

struct Kind {
  Text type;
  Text letter;
  FdKind kind;
  uint16_t family = 0;
};

constexpr Kind kKinds[] = {
    {"file", "f", FdKind::kFile},
    {"directory", "d", FdKind::kDirectory},
    {"ipv4", "4", FdKind::kSocket, AF_INET},
    {"ipv6", "6", FdKind::kSocket, AF_INET6},
    {"unix", "u", FdKind::kSocket, AF_UNIX},
    {"netlink", "n", FdKind::kSocket, AF_NETLINK},
    {"pipe", "p", FdKind::kPipe},
    {"memfd", "m", FdKind::kMemfd},
};

Kind kind_of(const GivenValues& given, const Event& event) {
  const std::optional<Text> type = given.text("fd.type");
  const std::optional<Text> letter = given.text("fd.typechar");
  for (const Kind& kind : kKinds) {
    if (type ? type == kind.type : letter == kind.letter) return kind;
  }
  if (type || letter) return {.kind = FdKind::kOther};
  if (is_open(event.type)) return {.kind = FdKind::kFile};
  const Text name = given.first_of<Text>({"fd.name", "fd.realpath"}).value_or("");
  const bool is_network_call = describe(event.type).category == EventCategory::kNetwork;
  const bool names_path = name.find_first_of("/@") != Text::npos;
  if (given.text("fd.sockfamily") == "unix" || (is_network_call && names_path)) {
    return {.kind = FdKind::kSocket, .family = AF_UNIX};
  }
  const bool has_ip_fields = given.has_any({"fd.ip", "fd.net", "fd.port", "fd.c", "fd.s", "fd.l",
                                            "fd.rip", "fd.rnet", "fd.rport", "fd.domain"});
  if (has_ip_fields || (!names_path && name.find(':') != Text::npos)) {
    return {.kind = FdKind::kSocket, .family = AF_INET};
  }
  const bool has_file_fields =
      !name.empty() || given.has_any({"fd.directory", "fd.filename", "fd.ino"});
  if (!has_file_fields) return {.kind = FdKind::kNone};
  return {.kind = event.type == EventType::kMemfdCreate ? FdKind::kMemfd : FdKind::kFile};
}

}  // namespace

Result<> build_result(const GivenValues& given, Event& event) {
  std::optional<int64_t> result = given.number("evt.rawres");
  const Text name = given.text("evt.res").value_or("SUCCESS");
  if (!result && name != "SUCCESS") {
    const std::optional<int64_t> code = parse_errno(name);
    if (!code) {
      return fail("evt.res cannot be '{:.60}'; write SUCCESS or an error's name, such as ENOENT",
                  name);
    }
    result = -*code;
  }
  // io_uring may never report how an operation ended.
  const bool is_open_ended = given.holds("evt.is_io_uring") && !given.text("evt.res");
  event.has_result = result || (is_syscall(event.type) && !is_open_ended);
  if (event.has_result) event.result = result.value_or(usual_result(given, event.type));
  return {};
}

void build_parameters(const GivenValues& given, Text cwd, Arena& arena, Event& event) {
  size_t index = 0;
  for (const Param& param : fields::parameters_of(event.type)) {
    const Value* const raw = given_parameter(given, "evt.rawarg", param, index);
    const Value* const rendered = given_parameter(given, "evt.arg", param, index);
    ++index;
    if (param.kind == ParamKind::kPath || param.kind == ParamKind::kText) {
      set_text(event.texts[param.slot], raw, rendered, arena);
    } else if (param.kind >= ParamKind::kSubjectFd) {
      if (param.kind == ParamKind::kSubjectFd) {
        event.args[param.reg] = given.number("fd.num").value_or(kFirstFreeFd);
      }
      set_register(param, raw, rendered, event);
    }
  }
  fill_paths(given, arena, event);
  fill_bases(given, cwd, event);
  fill_open_flags(given, event);
  if (event.type == EventType::kDns) fill_dns(given, arena, event);
  if (event.type == EventType::kLoss) given.take_number("loss.count", event.args[0]);
  event.data = given.text("evt.buffer").value_or(given.get<Text>("evt.arg", "data").value_or(""));
  event.is_truncated = given.holds("evt.truncated");
  event.is_32_bit = given.holds("evt.is_32_bit");
  event.is_io_uring = given.holds("evt.is_io_uring");
}

void build_descriptor(GivenValues& given, Arena& arena, Event& event) {
  if (is_open(event.type) && !succeeded(event) && !given.text("fd.type")) return;
  const Kind kind = kind_of(given, event);
  Descriptor& fd = event.fd;
  fd.kind = kind.kind;
  if (fd.kind == FdKind::kNone) return;
  const bool is_returned = find_param(event.type, ParamKind::kResultFd) != nullptr;
  fd.number = static_cast<int32_t>(is_returned && succeeded(event) ? event.result : kFirstFreeFd);
  given.take_number("fd.num", fd.number);
  given.take_number("fd.dev", fd.device);
  given.take_number("fd.ino", fd.inode);
  fd.is_deleted = given.holds("fd.is_deleted");
  fd.is_outside_root = given.holds("fd.is_outside_root");
  if (given.holds("fd.is_upper_layer")) fd.layer = OverlayLayer::kUpper;
  if (given.holds("fd.is_lower_layer")) fd.layer = OverlayLayer::kLower;
  fd.path = given.text("fd.realpath").value_or("");
  if (fd.kind == FdKind::kSocket) {
    fd.socket.family = kind.family;
    build_socket(given, arena, event);
  } else if (fd.path.empty()) {
    const Text spelled = is_open(event.type) && event.texts[0].is_present
                             ? path_in_slot(arena, event, 0)
                             : given.text("fs.path.name").value_or("");
    fd.path = file_name(given, arena).value_or(spelled);
  }
}

}  // namespace saker::flat

#include "sources/kernel/descriptor_decoder.h"

#include <fmt/core.h>
#include <linux/magic.h>
#include <netinet/in.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include <algorithm>
#include <bit>
#include <cerrno>

#include "event/arena_text.h"
#include "event/byte_vector.h"
#include "event/call_values.h"
#include "event/event_type.h"

namespace saker {
namespace {

constexpr std::string_view kCutMark = "...";

IpAddress ip_address(const __u32 (&words)[4]) { return std::bit_cast<IpAddress>(words); }

// The address in a call's arguments is user memory, so it counts only where the socket cannot say:
// after a failure, and for one datagram's peer.
void apply_given_address(const RawRecord& record, Socket& socket, Arena& arena) {
  const auto type = static_cast<EventType>(record.header.type);
  const int64_t result = record.header.result;
  const bool took_effect =
      (record.header.flags & WIRE_HAS_RESULT) != 0 && (result == 0 || result == -EINPROGRESS);
  if (type == EventType::kBind && took_effect) return;
  if (type == EventType::kConnect && took_effect && socket.is_connected) return;
  const std::string_view address = record.bytes(SECTION_ADDRESS);
  if (socket.family == AF_UNIX) {
    // A datagram that arrives is named after the socket that received it.
    if (socket.is_server && !socket.unix_name.empty() && type != EventType::kBind) return;
    socket.unix_name = unix_name(address, arena);
  } else if (const std::optional<Endpoint> given = ip_endpoint(address)) {
    (type == EventType::kBind ? socket.local : socket.remote) = *given;
    (type == EventType::kBind ? socket.has_local : socket.has_remote) = true;
  }
}

void decode_socket(const RawRecord& record, const wire_socket& wire, Socket& socket, Arena& arena) {
  const unsigned flags = record.header.flags;
  const auto type = static_cast<EventType>(record.header.type);
  const bool call_gives_role = (flags & (WIRE_SERVER | WIRE_NEW_PEER)) != 0 ||
                               type == EventType::kConnect || type == EventType::kSocket;
  socket.family = wire.family;
  socket.type = wire.type;
  socket.protocol = wire.protocol;
  socket.is_server = call_gives_role ? (flags & WIRE_SERVER) != 0 : wire.is_server != 0;
  socket.is_connected = wire.is_connected != 0;
  socket.peer_inode = wire.peer_inode;
  socket.unix_name = unix_name(record.bytes(SECTION_UNIX_NAME), arena);
  if (wire.family == AF_INET || wire.family == AF_INET6) {
    socket.local = {ip_address(wire.local_address), wire.local_port};
    socket.remote = {ip_address(wire.remote_address), wire.remote_port};
    socket.has_local = wire.local_port != 0;
    // A packet names its peer even when its protocol has no ports.
    socket.has_remote = wire.remote_port != 0 ||
                        (socket.remote.address != IpAddress() &&
                         socket.remote.address != IpAddress::from_v4(std::array<uint8_t, 4>{}));
  }
  if (record.has(SECTION_ADDRESS)) apply_given_address(record, socket, arena);
  // A dual-stack socket that is not bound has the IPv6 wildcard, even towards an IPv4 peer.
  if (socket.has_remote && socket.remote.address.is_v4() && socket.local.address == IpAddress()) {
    socket.local.address = IpAddress::from_v4(std::array<uint8_t, 4>{});
  }
  socket.peer_is_new = type == EventType::kConnect || type == EventType::kBind ||
                       ((flags & WIRE_NEW_PEER) != 0 && !socket.is_connected);
}

// The probe finds no socket in an io_uring's own table, nor one that a sibling thread has closed.
// The connect was made all the same, and its address says where to.
bool connects_unseen_socket(const RawRecord& record) {
  const wire_header& header = record.header;
  return header.type == WIRE_CONNECT && !record.has(SECTION_SOCKET) && header.result != -EBADF &&
         header.result != -ENOTSOCK && record.has(SECTION_ADDRESS);
}

// What the kernel shows in /proc for an object that no mount holds.
std::string_view object_name(const wire_file& file, std::string_view name, Arena& arena) {
  constexpr size_t kRoom = 300;
  char* const out = arena.allocate<char>(kRoom).data();
  if (file.magic == ANON_INODE_FS_MAGIC) {
    return {out, fmt::format_to_n(out, kRoom, "anon_inode:{}", name).out};
  }
  if (file.magic != PIPEFS_MAGIC && file.magic != NSFS_MAGIC) return name;
  const std::string_view kind = file.magic == PIPEFS_MAGIC ? "pipe" : "namespace";
  return {out, fmt::format_to_n(out, kRoom, "{}:[{}]", kind, file.inode).out};
}

// Most names fit a vector, and are found and moved without a call. That reaches up to a vector
// beyond them, so it works on a copy, with that much room around it and before the path.
std::string_view in_path_order(std::string_view names, Arena& arena) {
  constexpr size_t kRoom = sizeof(ByteVector);
  char* const path = arena.allocate<char>(2 * names.size() + 3 * kRoom).data() + kRoom;
  char* start = path + names.size();
  char* const copy = start + kRoom;
  const char* const end = copy + names.copy(copy, names.size());
  for (const char* name = copy; name != end;) {
    size_t size = first_set(load_bytes(name) == 0);
    if (size < kRoom) {
      std::memcpy(start - kRoom, name + size - kRoom, kRoom);
    } else {
      size = std::strlen(name);
      std::memcpy(start - size, name, size);
    }
    start -= size + 1;
    *start = '/';
    name += size + 1;
  }
  return {path, names.size()};
}

FdKind kind_of(const RawRecord& record, const wire_file& file) {
  if (record.has(SECTION_SOCKET)) return FdKind::kSocket;
  if (S_ISDIR(file.mode)) return FdKind::kDirectory;
  if (file.magic == PIPEFS_MAGIC) return FdKind::kPipe;
  if (is_memfd(record, SECTION_FILE_PATH)) return FdKind::kMemfd;
  const bool has_path =
      record.has(SECTION_FILE_PATH) && (record.flags(SECTION_FILE_PATH) & SECTION_UNMOUNTED) == 0;
  return has_path ? FdKind::kFile : FdKind::kOther;
}

}  // namespace

std::string_view decode_path(const RawRecord& record, unsigned kind, Arena& arena) {
  if (!record.has(kind)) return {};
  std::string_view names = record.bytes(kind);
  const unsigned flags = record.flags(kind);
  if ((flags & SECTION_UNMOUNTED) != 0) return names.substr(0, names.find('\0'));
  const std::string_view mark = (flags & SECTION_CUT) != 0 ? kCutMark : "";
  if (names.empty()) return mark.empty() ? "/" : mark;
  if (names.back() != '\0') return {};

  const std::string_view path = in_path_order(names, arena);
  return mark.empty() ? path : concat(arena, {mark, path});
}

uint32_t decode_device(uint32_t kernel_device) {
  constexpr unsigned kMinorBits = 20;
  return static_cast<uint32_t>(
      makedev(kernel_device >> kMinorBits, kernel_device & ((1U << kMinorBits) - 1)));
}

OverlayLayer decode_layer(const wire_file& file) {
  if ((file.flags & FILE_UPPER_LAYER) != 0) return OverlayLayer::kUpper;
  return (file.flags & FILE_LOWER_LAYER) != 0 ? OverlayLayer::kLower : OverlayLayer::kNone;
}

bool is_memfd(const RawRecord& record, unsigned path_kind) {
  return (record.flags(path_kind) & SECTION_UNMOUNTED) != 0 &&
         record.bytes(path_kind).starts_with("memfd:");
}

void decode_descriptor(const RawRecord& record, Descriptor& fd, Arena& arena) {
  if (connects_unseen_socket(record)) {
    fd.kind = FdKind::kSocket;
    fd.number = static_cast<int32_t>(record.header.args[0]);
    const uint16_t family = address_family(record.bytes(SECTION_ADDRESS));
    decode_socket(record, {.family = family}, fd.socket, arena);
    return;
  }
  const auto file = record.read<wire_file>(SECTION_FILE);
  if (!file) return;
  const unsigned path_flags = record.flags(SECTION_FILE_PATH);
  fd.kind = kind_of(record, *file);
  fd.layer = decode_layer(*file);
  fd.number = file->number;
  fd.inode = file->inode;
  fd.is_outside_root = (path_flags & SECTION_OUTSIDE_ROOT) != 0;
  fd.path = decode_path(record, SECTION_FILE_PATH, arena);
  if (const auto socket = record.read<wire_socket>(SECTION_SOCKET)) {
    decode_socket(record, *socket, fd.socket, arena);
    return;
  }
  fd.device = decode_device(file->device);
  if ((path_flags & SECTION_UNMOUNTED) != 0) {
    fd.path = object_name(*file, fd.path, arena);
    return;
  }
  fd.is_deleted = (file->flags & FILE_DELETED) != 0;
  // The kernel's mark stays on the file, and would show again on each later call that takes it.
  fd.was_created =
      (file->flags & FILE_CREATED) != 0 && is_open(static_cast<EventType>(record.header.type));
}

}  // namespace saker

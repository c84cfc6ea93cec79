#include "sources/guest/channels/channel.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>
// It needs <sys/socket.h>.
#include <linux/vm_sockets.h>

#include <charconv>

#include "event/arena_text.h"
#include "sys/descriptor_path.h"
#include "sys/unix_sockets.h"

namespace saker::guest {
namespace {

constexpr std::string_view kCidPrefix = "cid-";
constexpr int kStream = SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC;
constexpr int kBacklog = 4;

std::string filled(std::string text, const std::string& wild_part) {
  for (size_t at = 0; (at = text.find("{}", at)) != std::string::npos; at += wild_part.size()) {
    text.replace(at, 2, wild_part);
  }
  return text;
}

int call_with_path(decltype(::connect) call, const UniqueFd& socket, const std::string& path) {
  const Result<sockaddr_un> address = unix_address(path);
  if (!address) return ENAMETOOLONG;
  const auto* const generic = reinterpret_cast<const sockaddr*>(&*address);
  return socket && call(socket.get(), generic, sizeof(*address)) == 0 ? 0 : errno;
}

UniqueFd open_socket_file(int directory, const std::string& path, struct stat& status) {
  UniqueFd file(openat(directory, path.c_str(), O_PATH | O_NOFOLLOW | O_CLOEXEC));
  if (file && fstat(file.get(), &status) == 0 && !S_ISSOCK(status.st_mode)) {
    file.reset();
    errno = ENOTSOCK;
  }
  return file;
}

// vhost refuses at once a connection to a CID that no VM has.
bool is_unused(uint32_t cid, uint32_t port) {
  const UniqueFd probe(socket(AF_VSOCK, kStream, 0));
  const sockaddr_vm address{.svm_family = AF_VSOCK, .svm_port = port, .svm_cid = cid};
  return connect(probe.get(), reinterpret_cast<const sockaddr*>(&address), sizeof(address)) != 0 &&
         errno == ENODEV;
}

}  // namespace

std::string Channel::key_of(const struct stat& socket) {
  return fmt::format("socket-{}-{}-{}.{}", socket.st_dev, socket.st_ino, socket.st_mtim.tv_sec,
                     socket.st_mtim.tv_nsec);
}

std::string Channel::key_of(uint32_t cid) { return fmt::format("{}{}", kCidPrefix, cid); }

std::optional<uint32_t> Channel::cid_in(std::string_view key) {
  if (!key.starts_with(kCidPrefix)) return {};
  uint32_t cid = 0;
  std::from_chars(key.begin() + kCidPrefix.size(), key.end(), cid);
  return cid;
}

Channel::Channel(const GuestChannel& entry, const std::string& wild_part, std::string default_name)
    : transport_(entry.transport),
      name_(entry.name.empty() ? std::move(default_name) : filled(entry.name, wild_part)),
      pid_file_(filled(entry.pid_file, wild_part)),
      vmm_(pid_file_.empty() ? Result<Vmm>(fail("a CID tells no process"))
                             : vmm_from_pid_file(pid_file_)) {
  for (const auto& [key, value] : entry.labels) labels_[key] = filled(value, wild_part);
}

Channel::~Channel() {
  struct stat status{};
  if (listener_ && open_socket_file(directory_.get(), listener_name_, status) &&
      status.st_ino == listener_inode_) {
    unlinkat(directory_.get(), listener_name_.c_str(), 0);
  }
}

std::shared_ptr<Channel> Channel::at_cid(const GuestChannel& entry, uint32_t cid, uint32_t port) {
  auto channel = std::make_shared<Channel>(entry, std::to_string(cid), key_of(cid));
  channel->key_ = key_of(cid);
  channel->cid_ = cid;
  channel->port_ = port;
  return channel;
}

Result<Arrival> Channel::at_socket(const GuestChannel& entry, const GlobMatch& match, uint32_t port,
                                   Result<> room) {
  auto channel = std::make_shared<Channel>(entry, match.wild_part,
                                           match.wild_part.empty() ? match.path : match.wild_part);
  struct stat status{};
  channel->socket_file_ = open_socket_file(AT_FDCWD, match.path, status);
  if (const int code = errno; !channel->socket_file_) {
    if (code == ENOENT) return Arrival{};
    return fail_system(code, "cannot open " + match.path, "name the socket itself, and no link");
  }
  Result<UniqueFd> connection = channel->dial();
  if (!connection) {
    if (connection.error().code == ECONNREFUSED) return Arrival{};
    return fail_system(connection.error().code, "cannot connect to " + match.path);
  }
  SAKER_TRY(room);
  channel->key_ = key_of(status);
  channel->port_ = port;
  channel->socket_maker_ = peer_pid(connection->get());
  if (entry.pid_file.empty()) channel->vmm_ = vmm_behind(connection->get());
  if (entry.transport == GuestTransport::kSerial) return Arrival{channel, std::move(*connection)};
  SAKER_TRY(channel->listen_beside(match.path));
  return Arrival{channel};
}

// The VMM forwards the guest's connections to port N to its own socket's path with "_N" added.
Result<> Channel::listen_beside(const std::string& path) {
  const auto failure = [&](int code) {
    return fail_system(code, fmt::format("cannot listen at {}_{}", path, port_),
                       "let the daemon write to that directory");
  };
  listener_name_ = fmt::format("{}_{}", filename_of(path), port_);
  const std::string directory = path.substr(0, path.rfind('/') + 1) + ".";
  directory_.reset(open(directory.c_str(), O_PATH | O_CLOEXEC));
  if (!directory_) return failure(errno);
  struct stat status{};
  if (open_socket_file(directory_.get(), listener_name_, status)) {
    unlinkat(directory_.get(), listener_name_.c_str(), 0);
  }
  UniqueFd listener(socket(AF_UNIX, kStream, 0));
  // A jail's paths are longer than a socket's address, and its VMM may put links in them.
  const int code =
      call_with_path(::bind, listener, path_through(directory_) + "/" + listener_name_);
  if (code != 0) return failure(code);
  const UniqueFd file = open_socket_file(directory_.get(), listener_name_, status);
  if (!file || status.st_nlink != 1) return failure(EEXIST);
  // The VMM may run as any user, and `accept` checks who connects.
  if (chmod(path_through(file).c_str(), 0666) != 0 || listen(listener.get(), kBacklog) != 0) {
    return failure(errno);
  }
  listener_inode_ = status.st_ino;
  listener_ = std::move(listener);
  return {};
}

UniqueFd Channel::accept() const {
  UniqueFd connection(accept4(listener_.get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
  if (connection && peer_pid(connection.get()) != socket_maker_) connection.reset();
  return connection;
}

Result<UniqueFd> Channel::dial() const {
  UniqueFd connection(socket(AF_UNIX, kStream, 0));
  const int code = call_with_path(::connect, connection, path_through(socket_file_));
  if (code != 0) return fail_system(code, "cannot connect");
  return connection;
}

bool Channel::find_vmm_again() {
  if (vmm_ || pid_file_.empty()) return false;
  Result<Vmm> vmm = vmm_from_pid_file(pid_file_);
  // Once this VM has ended, the file may be its successor's.
  if (!vmm || is_gone()) return false;
  vmm_ = std::move(vmm);
  return true;
}

bool Channel::is_gone() const {
  if (vmm_) return vmm_->process.has_exited();
  if (transport_ == GuestTransport::kVsock) return is_unused(cid_, port_);
  const Result<UniqueFd> probe = dial();
  return !probe && probe.error().code == ECONNREFUSED;
}

}  // namespace saker::guest

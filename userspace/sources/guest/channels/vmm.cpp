#include "sources/guest/channels/vmm.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <set>

#include "event/arena_text.h"
#include "event/time_text.h"
#include "sources/guest/guest_clock.h"
#include "sys/directory_entries.h"
#include "sys/files.h"

namespace saker::guest {
namespace {

constexpr size_t kMaxSocketTableBytes = size_t{64} << 20;

// The word at `index` of a line whose words have one or more spaces between them, and what follows.
std::string_view from_word(std::string_view line, size_t index) {
  for (; index > 0; --index) {
    take_until(line, ' ');
    line.remove_prefix(std::min(line.size(), line.find_first_not_of(' ')));
  }
  return line;
}

Result<Vmm> open_vmm(pid_t pid) {
  if (pid <= 0) return fail("its process is outside the daemon's pid namespace");
  if (pid == 1 || pid == getpid()) return fail("process {} is no VMM", pid);
  std::optional<ProcessHandle> process = ProcessHandle::of_living(pid);
  if (!process) return fail("process {} has ended", pid);
  return Vmm{.pid = pid, .process = std::move(*process)};
}

// As the links in /proc/PID/fd name them.
std::set<std::string, std::less<>> sockets_bound_to(std::string_view name, pid_t pid) {
  constexpr size_t kInodeWord = 6;
  const std::string table =
      read_file(fmt::format("/proc/{}/net/unix", pid), kMaxSocketTableBytes).value_or("");
  std::set<std::string, std::less<>> links;
  for (std::string_view lines = table; !lines.empty();) {
    std::string_view rest = from_word(take_until(lines, '\n'), kInodeWord);
    const std::string_view inode = take_until(rest, ' ');
    if (rest == name) links.insert(fmt::format("socket:[{}]", inode));
  }
  return links;
}

bool holds_socket(pid_t pid, std::string_view name) {
  const auto wanted = sockets_bound_to(name, pid);
  const UniqueFd descriptors(
      open(fmt::format("/proc/{}/fd", pid).c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  return std::ranges::any_of(entry_names(descriptors.get()), [&](const std::string& number) {
    std::array<char, 64> link;
    const ssize_t size = readlinkat(descriptors.get(), number.c_str(), link.data(), link.size());
    return size > 0 && wanted.contains(std::string_view(link.data(), size));
  });
}

int64_t start_time_ns(pid_t pid) {
  constexpr size_t kStartWordAfterName = 20;
  const std::string status = read_file(fmt::format("/proc/{}/stat", pid), 4096).value_or(")");
  const std::string_view word =
      from_word(std::string_view(status).substr(status.rfind(')')), kStartWordAfterName);
  int64_t ticks = 0;
  std::from_chars(word.begin(), word.end(), ticks);
  const HostTime now = HostTime::now();
  return now.wall_ns - now.boot_ns + ticks * (kNanosPerSecond / sysconf(_SC_CLK_TCK));
}

Result<pid_t> read_pid(int file, const std::string& path) {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  constexpr std::string_view kBlanks = " \t\r\n";
  std::array<char, 64> bytes;
  std::string_view text(bytes.data(), std::max<ssize_t>(0, read(file, bytes.data(), bytes.size())));
  if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  text.remove_prefix(std::min(text.size(), text.find_first_not_of(kBlanks)));
  text = text.substr(0, text.find_last_not_of(kBlanks) + 1);
  pid_t pid = 0;
  const char* const end = std::from_chars(text.begin(), text.end(), pid).ptr;
  if (pid <= 0 || end != text.end()) return fail("{} holds no process id", path);
  return pid;
}

}  // namespace

bool Vmm::has_handed_over() const {
  return !socket_name.empty() && !holds_socket(pid, socket_name) && !process.has_exited();
}

pid_t peer_pid(int connection) {
  ucred peer{};
  socklen_t size = sizeof(peer);
  return getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 ? peer.pid : 0;
}

Result<Vmm> vmm_behind(int connection) {
  SAKER_LET(vmm, open_vmm(peer_pid(connection)));
  sockaddr_un address{};
  socklen_t size = sizeof(address);
  getpeername(connection, reinterpret_cast<sockaddr*>(&address), &size);
  const std::string_view name(address.sun_path,
                              strnlen(address.sun_path, sizeof(address.sun_path)));
  if (!holds_socket(vmm.pid, name)) {
    return fail("process {} made its socket, but has handed it to another", vmm.pid);
  }
  vmm.socket_name = name;
  return std::move(vmm);
}

Result<Vmm> vmm_from_pid_file(const std::string& path) {
  constexpr int64_t kSlackNs = 2 * kNanosPerSecond;
  const UniqueFd file(open(path.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
  struct stat written{};
  if (!file || fstat(file.get(), &written) != 0) {
    const int code = errno;
    return fail_system(code, "cannot read " + path);
  }
  SAKER_LET(pid, read_pid(file.get(), path));
  SAKER_LET(vmm, open_vmm(pid));
  if (start_time_ns(pid) > written.st_mtim.tv_sec * kNanosPerSecond + kSlackNs) {
    return fail("{} is older than process {}", path, pid);
  }
  struct stat process{};
  stat(fmt::format("/proc/{}", pid).c_str(), &process);
  if (written.st_uid != 0 && written.st_uid != process.st_uid) {
    return fail("{} belongs to neither root nor the user of process {}", path, pid);
  }
  return std::move(vmm);
}

}  // namespace saker::guest

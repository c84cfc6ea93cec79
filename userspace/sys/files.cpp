#include "sys/files.h"

#include <fcntl.h>
#include <poll.h>

#include <array>

#include "sys/handles.h"

namespace saker {

Result<std::string> read_file(const std::string& path, size_t max_bytes) {
  const UniqueFd file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  std::string content;
  std::array<char, 65536> chunk;
  while (file) {
    const ssize_t count = read(file.get(), chunk.data(), chunk.size());
    if (count == 0) return content;
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) break;
    content.append(chunk.data(), count);
    if (content.size() > max_bytes) {
      return fail("{} is larger than the limit of {} bytes; check that it is the right file", path,
                  max_bytes);
    }
  }
  const int code = errno;
  return fail_system(code, "cannot read " + path, "check the path and its permissions");
}

Result<> write_all(int fd, std::string_view bytes, std::string_view name) {
  while (!bytes.empty()) {
    const ssize_t count = write(fd, bytes.data(), bytes.size());
    const int code = errno;
    if (count >= 0) {
      bytes.remove_prefix(count);
    } else if (code == EAGAIN) {
      // A terminal or pipe shared with the workload can be made non-blocking behind our back.
      pollfd writable{.fd = fd, .events = POLLOUT};
      poll(&writable, 1, -1);
    } else if (code != EINTR) {
      return fail_system(code, fmt::format("cannot write {}", name));
    }
  }
  return {};
}

}  // namespace saker

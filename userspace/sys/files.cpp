#include "sys/files.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>

#include <array>

#include "sys/handles.h"

namespace saker {

namespace {

constexpr int kWriterPatienceSeconds = 5;

// A plain open would wait for ever at a FIFO that has no writer.
UniqueFd open_without_writer(const std::string& path) {
  UniqueFd file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  const bool is_leased = !file && errno == EWOULDBLOCK;
  if (is_leased) file.reset(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  return file;
}

// False if it blocked already: an EAGAIN is then the file's own error, which no wait would cure.
bool start_blocking(int fd) {
  const int flags = fcntl(fd, F_GETFL);
  return (flags & O_NONBLOCK) != 0 && fcntl(fd, F_SETFL, flags & ~O_NONBLOCK) == 0;
}

bool is_fifo(int fd) {
  struct stat status{};
  return fstat(fd, &status) == 0 && S_ISFIFO(status.st_mode);
}

// False when the time ran out.
bool await_input(int fd, int timeout_ms) {
  pollfd readable{.fd = fd, .events = POLLIN};
  int ready = 0;
  while ((ready = poll(&readable, 1, timeout_ms)) < 0 && errno == EINTR) {
  }
  return ready != 0;
}

}  // namespace

Result<std::string> read_file(const std::string& path, size_t max_bytes) {
  const UniqueFd file = open_without_writer(path);
  std::string content;
  std::array<char, 65536> chunk;
  while (file) {
    ssize_t count = read(file.get(), chunk.data(), chunk.size());
    // A FIFO also reads as ended before its first writer comes, but does not poll so.
    if (count == 0 && content.empty() && is_fifo(file.get())) {
      const bool is_ready = await_input(file.get(), kWriterPatienceSeconds * 1000);
      count = read(file.get(), chunk.data(), chunk.size());
      if (count == 0 && !is_ready) {
        return fail(
            "{} is a pipe that nobody opened for writing in {} s; start its writer, or name a file",
            path, kWriterPatienceSeconds);
      }
    }
    if (count == 0) return content;
    if (count < 0 && (errno == EINTR || (errno == EAGAIN && start_blocking(file.get())))) continue;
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

#include "tests/kernel/sensor/harness/scenario.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <sys/sendfile.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstddef>
#include <cstdio>
#include <cstring>

#include "sys/handles.h"

namespace saker::testing {
namespace {

std::vector<char*> pointers_to(std::vector<std::string>& words) {
  std::vector<char*> pointers;
  pointers.reserve(words.size() + 1);
  for (std::string& word : words) pointers.push_back(word.data());
  pointers.push_back(nullptr);
  return pointers;
}

}  // namespace

int must(long result, std::source_location where) {
  if (result >= 0) return static_cast<int>(result);
  std::fprintf(stderr, "%s:%u: the scenario failed: %m\n", where.file_name(), where.line());
  _exit(99);
}

void note(std::string_view name, std::string_view value) {
  const std::string entry = std::string(name) + '\0' + std::string(value) + '\0';
  must(write(STDOUT_FILENO, entry.data(), entry.size()));
}

void note(std::string_view name, int64_t value) { note(name, std::to_string(value)); }

void wait_for_release() {
  char byte = 0;
  must(read(STDIN_FILENO, &byte, 1));
}

void create_file(const std::string& path, std::string_view content, mode_t mode) {
  const UniqueFd file(must(open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC, mode)));
  must(write(file.get(), content.data(), content.size()));
}

void copy_program(const std::string& from, int to_fd) {
  const UniqueFd source(must(open(from.c_str(), O_RDONLY)));
  while (must(sendfile(to_fd, source.get(), nullptr, 1 << 20)) > 0) {
  }
}

void mark(const char* name) { open(name, O_RDONLY); }

pid_t in_child(const std::function<void()>& body) {
  const pid_t child = must(fork());
  if (child == 0) {
    body();
    _exit(0);
  }
  reap(child);
  return child;
}

void reap(pid_t child) {
  int status = 0;
  must(waitpid(child, &status, 0));
  if (WIFEXITED(status) && WEXITSTATUS(status) == 99) _exit(99);
}

void exec(std::vector<std::string> arguments, std::vector<std::string> environment) {
  _exit(must(execve(arguments[0].c_str(), pointers_to(arguments).data(),
                    pointers_to(environment).data())));
}

SocketAddress::SocketAddress(const char* ip, uint16_t port) {
  sockaddr_in v4 = {.sin_family = AF_INET, .sin_port = htons(port)};
  sockaddr_in6 v6 = {.sin6_family = AF_INET6, .sin6_port = htons(port)};
  if (inet_pton(AF_INET, ip, &v4.sin_addr) == 1) {
    std::memcpy(&storage_, &v4, size_ = sizeof v4);
  } else {
    must(inet_pton(AF_INET6, ip, &v6.sin6_addr) - 1);
    std::memcpy(&storage_, &v6, size_ = sizeof v6);
  }
}

SocketAddress::SocketAddress(std::string_view unix_name)
    : size_(static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + unix_name.size())) {
  sockaddr_un address = {.sun_family = AF_UNIX};
  unix_name.copy(address.sun_path, sizeof address.sun_path);
  if (unix_name.starts_with('@')) address.sun_path[0] = '\0';
  std::memcpy(&storage_, &address, sizeof address);
}

int serve(SocketAddress address, int type) {
  const int fd = must(socket(address.family(), type, 0));
  must(bind(fd, address.get(), address.size()));
  if (type == SOCK_STREAM) must(listen(fd, 5));
  return fd;
}

int connect_to(SocketAddress address, int type) {
  const int fd = must(socket(address.family(), type, 0));
  must(connect(fd, address.get(), address.size()));
  return fd;
}

}  // namespace saker::testing

#pragma once

#include <sys/socket.h>
#include <sys/types.h>

#include <cstdint>
#include <functional>
#include <source_location>
#include <string>
#include <string_view>
#include <vector>

// What a scenario may use. It runs in a process of its own, so it cannot use GoogleTest.
namespace saker::testing {

// Ends the scenario, and so fails its test, when a call failed.
int must(long result, std::source_location where = std::source_location::current());

// Tells the test a value, which its patterns spell as $NAME.
void note(std::string_view name, std::string_view value);
void note(std::string_view name, int64_t value);

// Blocks until the test calls Watch::release or Watch::finish.
void wait_for_release();

void create_file(const std::string& path, std::string_view content = {}, mode_t mode = 0644);
void copy_program(const std::string& from, int to_fd);

// Opens a file that does not exist, which leaves an event with fd.name=$dir/NAME.
void mark(const char* name);

// Runs `body` in a new process, waits for it to end, and returns its pid.
pid_t in_child(const std::function<void()>& body);
void reap(pid_t child);

[[noreturn]] void exec(std::vector<std::string> arguments,
                       std::vector<std::string> environment = {});

class SocketAddress {
 public:
  SocketAddress(const char* ip, uint16_t port);
  explicit SocketAddress(std::string_view unix_name);  // abstract when it starts with @

  sockaddr* get() { return reinterpret_cast<sockaddr*>(&storage_); }
  socklen_t size() const { return size_; }
  int family() const { return storage_.ss_family; }

 private:
  sockaddr_storage storage_{};
  socklen_t size_ = 0;
};

// A bound socket, which listens if it is a stream.
int serve(SocketAddress address, int type = SOCK_STREAM);
int connect_to(SocketAddress address, int type = SOCK_STREAM);

}  // namespace saker::testing

#pragma once

#include <fcntl.h>
#include <netinet/in.h>
#include <sys/syscall.h>

#include <cstdint>
#include <initializer_list>
#include <protozero/pbf_writer.hpp>
#include <string>

#include "sources/gvisor/wire/message.h"

// Packets as the Sentry writes them, by the numbers in gVisor's .proto files.
namespace saker::testing {

struct Wire {
  Wire(uint32_t tag, int64_t number) { protozero::pbf_writer(bytes).add_int64(tag, number); }
  Wire(uint32_t tag, const std::string& text) { protozero::pbf_writer(bytes).add_bytes(tag, text); }

  std::string bytes;
};

inline std::string joined(std::initializer_list<Wire> fields) {
  std::string bytes;
  for (const Wire& field : fields) bytes += field.bytes;
  return bytes;
}

inline Wire gives(int64_t result) { return {2, joined({{1, result}})}; }
inline Wire fails(int error) { return {2, joined({{2, error}})}; }

inline std::string ipv4(uint32_t address, uint16_t port) {
  const sockaddr_in bytes{AF_INET, htons(port), {htonl(address)}, {}};
  return {reinterpret_cast<const char*>(&bytes), sizeof(bytes)};
}

// The thread that sends.
struct Sender {
  using Type = gvisor::MessageType;

  std::string container = "box";
  uint32_t pid = 1;
  uint32_t tid = pid;
  std::string name;
  std::string cwd;
  uint32_t dropped = 0;
  uint32_t uid = 7;

  Sender named(const std::string& new_name, const std::string& directory = "/work") const {
    return {container, pid, tid, new_name, directory, dropped, uid};
  }

  std::string operator()(Type type, std::initializer_list<Wire> fields) const {
    const uint32_t header[] = {8U | static_cast<uint32_t>(type) << 16, dropped};
    const std::string context = joined({{1, 1000},
                                        {2, tid},
                                        {4, pid},
                                        {5, pid},
                                        {6, container},
                                        {7, joined({{1, uid}, {2, uid}})},
                                        {8, cwd},
                                        {9, name}});
    return std::string(reinterpret_cast<const char*>(header), sizeof(header)) +
           Wire(1, context).bytes + joined(fields);
  }

  std::string start() const {
    return named("sh")(Type::kContainerStart, {{2, container}, {4, "/bin/sh"}, {5, "A=first"}});
  }
  std::string fork(uint32_t child) const {
    return (*this)(Type::kClone, {{3, child}, {4, child}, {5, child}, {6, 17}});
  }
  std::string enter(int call) const { return (*this)(Type::kRawCall, {{4, call}}); }
  std::string open(const std::string& path, int flags = O_RDONLY) const {
    return (*this)(Type::kOpen, {gives(3), {3, SYS_openat}, {4, AT_FDCWD}, {6, path}, {7, flags}});
  }
  std::string exit(int status) const { return (*this)(Type::kProcessExit, {{2, status}}); }
};

}  // namespace saker::testing

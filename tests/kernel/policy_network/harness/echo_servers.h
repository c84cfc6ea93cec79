#pragma once

#include <cstdint>
#include <initializer_list>
#include <thread>
#include <vector>

#include "sys/handles.h"

namespace saker::testing {

// On every address of this thread's network namespace, for TCP and UDP. They give back what they
// get, and answer an HTTP GET with "hello".
class EchoServers {
 public:
  explicit EchoServers(std::initializer_list<uint16_t> ports);

 private:
  void serve(const std::stop_token& token) const;

  std::vector<UniqueFd> sockets_;  // TCP and UDP by turns
  std::jthread thread_;
};

}  // namespace saker::testing

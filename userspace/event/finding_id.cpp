#include "event/finding_id.h"

#include <fmt/core.h>

#include "sys/sha256.h"

namespace saker {

std::string finding_id(std::string_view session_id, uint64_t event_number, std::string_view rule) {
  constexpr size_t kIdBytes = 16;
  thread_local Sha256 hash;
  hash.update(fmt::format("{}:{}:{}:{}", session_id.size(), session_id, event_number, rule));
  return to_hex(bytes_of(hash.finish()).substr(0, kIdBytes));
}

}  // namespace saker

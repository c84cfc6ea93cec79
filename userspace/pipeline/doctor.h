#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace saker {

enum class CheckStatus : uint8_t {
  kOk,
  kWarning,  // `saker run` works, with less
  kFailed,
  kSkipped,  // it could not be tried
};

struct Check {
  std::string name;
  CheckStatus status = CheckStatus::kOk;
  std::string detail;
  std::string remedy;  // unless all is well
};

// Finds what this host supports by trying it, on a cgroup of its own. It forks, so call it before
// any thread starts.
std::vector<Check> examine_host();

}  // namespace saker

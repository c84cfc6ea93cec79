#include "policy/policy.h"

#include <array>

namespace saker {

std::string_view name_of(PolicyKey key) {
  constexpr std::array<std::string_view, 11> kNames = {
      "files.read",    "files.write",    "files.readonly", "files.deny", "exec.allow", "exec.deny",
      "network.allow", "network.listen", "syscalls.deny",  "limits",     "isolation"};
  return kNames.at(static_cast<size_t>(key));
}

std::string_view name_of(Strength strength) {
  constexpr std::array<std::string_view, 4> kNames = {"none", "react", "terminate", "prevent"};
  return kNames.at(static_cast<size_t>(strength));
}

}  // namespace saker

#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "policy/policy.h"
#include "sys/result.h"

namespace saker {

// The two lists form a last policy, `command-line`. With them, `source` may be empty.
struct PolicyRequest {
  std::string source;  // a file or a preset's name; several joined by `+` unite as `extends` does
  std::map<std::string, std::string> variables;  // WORKSPACE, HOME and the operator's own
  std::vector<std::string> allow_net;            // entries added to network.allow
  std::vector<std::string> allow_write;          // entries added to files.write; may be relative
};

// The whole policy or, as one line, its first fault with file, line and a suggestion.
Result<Policy> load_policy(const PolicyRequest& request);

std::vector<std::string_view> preset_names();

}  // namespace saker

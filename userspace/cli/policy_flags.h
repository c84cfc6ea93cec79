#pragma once

#include <string>
#include <vector>

#include "cli/command.h"
#include "pipeline/run/policy_setup.h"

namespace saker {

// The flags that qualify a policy, as they were typed.
struct PolicyFlags {
  PolicyRequest request;
  std::vector<std::string> variables;
  std::string backend = "auto";

  // All but the one that names the policy.
  void declare(Command& command);
  void declare_for_loading(Command& command);  // without --backend
  Result<PolicyOptions> options() const;
};

}  // namespace saker

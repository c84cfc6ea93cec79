#include "cli/commands.h"

namespace saker {

void add_policy_command(Command& root) {
  Command policy = root.subcommand("policy", "Check policies, and see how this host holds them");
  add_policy_explain_command(policy);
}

}  // namespace saker

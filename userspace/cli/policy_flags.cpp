#include "cli/policy_flags.h"

#include <algorithm>

namespace saker {
namespace {

// In the order of FileBackend.
std::vector<std::string> backend_names() { return {"auto", "landlock", "lsm", "terminate"}; }

}  // namespace

void PolicyFlags::declare_for_loading(Command& command) {
  command
      .repeated_option("--allow-net", "HOST:PORT", request.allow_net,
                       "Add an entry to the policy's network.allow")
      .repeated_option("--allow-write", "PATH", request.allow_write,
                       "Add an entry to the policy's files.write")
      .repeated_option("--var", "K=V", variables, "A value for ${K} in the policy");
}

void PolicyFlags::declare(Command& command) {
  declare_for_loading(command);
  command.choice(
      "--backend", backend_names(), backend,
      "What holds the policy's files, programs and Unix sockets (default: the strongest)");
}

Result<PolicyOptions> PolicyFlags::options() const {
  const std::vector<std::string> names = backend_names();
  PolicyOptions options{
      .request = request,
      .backend = static_cast<FileBackend>(std::ranges::find(names, backend) - names.begin())};
  if (request.source.empty() && (!request.allow_net.empty() || !request.allow_write.empty() ||
                                 !variables.empty() || options.backend != FileBackend::kAuto)) {
    return fail(
        "--allow-net, --allow-write, --var and --backend need a policy; add one, such as "
        "`--policy coding-agent`");
  }
  for (const std::string& variable : variables) {
    const size_t equals = variable.find('=');
    if (equals == 0 || equals == std::string::npos) {
      return fail("--var is '{}'; give NAME=VALUE, such as CACHE=/srv/cache", variable);
    }
    options.request.variables[variable.substr(0, equals)] = variable.substr(equals + 1);
  }
  return options;
}

}  // namespace saker

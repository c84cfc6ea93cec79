#include "pipeline/run/session_description.h"

#include <linux/capability.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/utsname.h>

#include <array>
#include <cstdlib>

#include "sys/files.h"
#include "sys/handles.h"
#include "trail/state_directory.h"

namespace saker {
namespace {

uint64_t own_capabilities() {
  __user_cap_header_struct request{.version = _LINUX_CAPABILITY_VERSION_3};
  std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3> halves{};
  syscall(SYS_capget, &request, halves.data());
  return uint64_t{halves[1].effective} << 32 | halves[0].effective;
}

std::string own_lsm_label() {
  const std::string label = read_file("/proc/self/attr/current", 4096).value_or("");
  return label.substr(0, label.find_first_of(std::string_view("\n\0", 2)));
}

}  // namespace

Result<std::string> resolve_workspace(const std::string& given) {
  const std::string path = given.empty() ? "." : given;
  const Handle<char, std::free> resolved(realpath((path + "/.").c_str(), nullptr));
  if (resolved) return resolved.get();
  const int code = errno;
  return fail_system(code, fmt::format("cannot use {} as the workspace", path),
                     "name a directory with --workspace");
}

Result<std::optional<Account>> command_account(const std::string& user) {
  if (user.empty()) return invoking_account();
  return find_account(user);
}

Result<SessionHeader> describe_session(const RunOptions& options,
                                       const std::optional<Account>& account) {
  SAKER_LET(workspace, resolve_workspace(options.workspace));
  utsname host{};
  uname(&host);
  const std::string& program = options.command.front();
  const uid_t uid = account ? account->uid : getuid();
  return SessionHeader{
      .id = new_session_id(),
      .name = options.name.empty() ? program.substr(program.rfind('/') + 1) : options.name,
      .labels = options.labels,
      .command = options.command,
      .workspace = workspace,
      .uid = uid,
      .hostname = host.nodename,
      .kernel = host.release,
      .architecture = host.machine,
      .saker_version = options.saker_version,
      .seccomp_mode = static_cast<uint32_t>(std::max(prctl(PR_GET_SECCOMP), 0)),
      .lsm_label = own_lsm_label(),
      .capabilities = uid == 0 ? own_capabilities() : 0,
      .mode = options.mode == Mode::kAudit ? "audit" : "enforce",
      .overload = options.overload == Overload::kDrop ? "drop" : "pause"};
}

}  // namespace saker

#include "enforce/sandbox/landlock.h"

#include <fcntl.h>
#include <linux/landlock.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include <algorithm>
#include <array>

#include "enforce/sandbox/paths.h"

namespace saker::landlock {
namespace {

constexpr uint64_t kRightsOfFiles = kExecute | kWriteFile | kReadFile | kTruncate | kResolveUnix;

}  // namespace

int abi() {
  const long version =
      syscall(SYS_landlock_create_ruleset, nullptr, 0, LANDLOCK_CREATE_RULESET_VERSION);
  return static_cast<int>(std::max(version, 0L));
}

// A layer refuses every rename between directories unless it grants kRefer. The rights to remove
// and to make still decide where one is possible.
Layer::Layer(uint64_t handled, uint64_t scopes) : handled_(handled | kRefer), scopes_(scopes) {
  grant("/", kRefer);
}

void Layer::grant(std::string path, uint64_t rights) {
  grants_.push_back({.path = std::move(path), .rights = rights & handled_});
}

Result<> Layer::create() {
  const std::array<uint64_t, 3> attributes = {handled_, 0, scopes_};  // files, network, scopes
  ruleset_.reset(static_cast<int>(
      syscall(SYS_landlock_create_ruleset, attributes.data(), sizeof attributes, 0)));
  if (!ruleset_) return fail_system(errno, "cannot create a Landlock ruleset");
  return {};
}

ChildFailure Layer::add_rules() const {
  for (const Grant& grant : grants_) {
    const UniqueFd file(open_resolved(grant.path.c_str(), O_PATH));
    struct stat status{};
    if (!file || fstat(file.get(), &status) != 0) continue;  // hidden or gone: nothing to grant
    const landlock_path_beneath_attr rule{
        .allowed_access = S_ISDIR(status.st_mode) ? grant.rights : grant.rights & kRightsOfFiles,
        .parent_fd = file.get()};
    if (rule.allowed_access != 0 &&
        syscall(SYS_landlock_add_rule, ruleset_.get(), LANDLOCK_RULE_PATH_BENEATH, &rule, 0) != 0) {
      return {.what = "cannot add a Landlock rule", .code = errno};
    }
  }
  return {};
}

ChildFailure Layer::enter() const {
  prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
  if (syscall(SYS_landlock_restrict_self, ruleset_.get(), 0) == 0) return {};
  return {.what = "cannot apply the Landlock rules", .code = errno};
}

}  // namespace saker::landlock

#include "trail/state_directory.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstdlib>
#include <tuple>

#include "sys/sha256.h"
#include "trail/directory.h"
#include "trail/text_forms.h"

namespace saker {
namespace {

constexpr size_t kSessionIdBytes = 6;

std::string trails_directory() { return state_directory() + "/trails"; }

Result<std::vector<std::string>> stored_trails() {
  const Result<Directory> trails = Directory::open(trails_directory());
  if (trails) return trails->list();
  if (trails.error().code == ENOENT) return std::vector<std::string>();
  return Failure(trails.error());
}

bool is_readable(const std::string& id) {
  return faccessat(AT_FDCWD, default_trail_directory(id).c_str(), R_OK | X_OK, AT_EACCESS) == 0;
}

// Not from the trail's content: damage to the newest must not make `last` mean an older one.
auto age_order(const std::string& id) {
  struct statx status{};
  statx(AT_FDCWD, default_trail_directory(id).c_str(), 0, STATX_BTIME | STATX_MTIME, &status);
  const statx_timestamp changed = status.stx_mtime;
  const statx_timestamp born = (status.stx_mask & STATX_BTIME) != 0 ? status.stx_btime : changed;
  return std::tuple(born.tv_sec, born.tv_nsec, changed.tv_sec, changed.tv_nsec);
}

Result<std::string> newest_trail() {
  SAKER_LET(ids, stored_trails());
  std::erase_if(ids, [](const std::string& id) { return !is_readable(id); });
  if (ids.empty()) {
    return fail("{} holds no trail that you can read; make one with `sudo saker run -- COMMAND`",
                trails_directory());
  }
  return default_trail_directory(*std::ranges::max_element(ids, {}, age_order));
}

Result<std::string> trail_starting_with(const std::string& start) {
  SAKER_LET(ids, stored_trails());
  std::erase_if(ids, [&start](const std::string& id) { return !id.starts_with(start); });
  if (ids.empty()) {
    return fail("no trail '{}' here or in {}; give a trail's directory, a session id or `last`",
                start, trails_directory());
  }
  if (std::ranges::any_of(ids, is_readable)) {
    std::erase_if(ids, [](const std::string& id) { return !is_readable(id); });
  }
  if (ids.size() > 1) {
    return fail("{} sessions start with '{}', such as {} and {}; type more of the id", ids.size(),
                start, ids[0], ids[1]);
  }
  return default_trail_directory(ids[0]);
}

}  // namespace

std::string state_directory() {
  const char* const chosen = std::getenv("SAKER_STATE_DIR");  // NOLINT(concurrency-mt-unsafe)
  return chosen != nullptr && *chosen != '\0' ? chosen : "/var/lib/saker";
}

std::string new_session_id() { return to_hex(random_bytes(kSessionIdBytes)); }

std::string default_trail_directory(const std::string& session_id) {
  return trails_directory() + '/' + session_id;
}

Result<std::string> locate_trail(const std::string& argument) {
  if (argument.empty()) return fail("TRAIL is empty; give a directory, a session id or `last`");
  // These come before the current directory, where a workload could plant a trail of that name.
  if (argument == "last") return newest_trail();
  if (argument.find('/') != std::string::npos) return argument;
  if (argument.size() == 2 * kSessionIdBytes && is_readable(argument)) {
    return default_trail_directory(argument);
  }
  if (access(argument.c_str(), F_OK) == 0) return argument;
  return trail_starting_with(argument);
}

}  // namespace saker

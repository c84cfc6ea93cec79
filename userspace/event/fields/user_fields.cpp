// user.* and group.*.

#include "event/fields/rows.h"

namespace saker::fields {
namespace {

template <uint32_t Credentials::* Id>
Value id(Seen seen, Argument /*argument*/) {
  if (seen.thread == nullptr || seen.thread->credentials.*Id == kUnsetId) return {};
  return integer(seen.thread->credentials.*Id);
}

// A container has only the names in its own files.
bool is_hosts_root(Seen seen, uint32_t id) {
  return id == 0 && seen.session->header().container.id.empty();
}

Value about_user(Seen seen, uint32_t Credentials::* id, std::string User::* part,
                 std::string_view for_root) {
  if (seen.thread == nullptr || seen.thread->credentials.euid == kUnsetId) return {};
  const uint32_t uid = seen.thread->credentials.*id;
  const User* const user = seen.session->find_user(uid);
  if (user != nullptr && !(user->*part).empty()) return user->*part;
  return is_hosts_root(seen, uid) ? for_root : kUnknownText;
}

constexpr Field kUserFields[] = {
    row("user.uid", kInteger, "The effective user id.", id<&Credentials::euid>),
    row("user.name", kText, "That user's name; the text `<NA>` when it has none.",
        [](Seen seen) { return about_user(seen, &Credentials::euid, &User::name, "root"); }),
    row("user.homedir", kText, "That user's home directory.",
        [](Seen seen) { return about_user(seen, &Credentials::euid, &User::home, "/root"); }),
    row("user.shell", kText, "That user's login shell.",
        [](Seen seen) { return about_user(seen, &Credentials::euid, &User::shell, kUnknownText); }),
    row("user.real_uid", kInteger, "The real user id, which a set-user-id program keeps.",
        id<&Credentials::uid>),
    row("user.loginuid", kInteger,
        "The id of the user who logged in, kept through sudo; -1 if unset.",
        [](const Thread& thread) -> Value {
          const uint32_t uid = thread.credentials.loginuid;
          return uid == kUnsetId ? -1 : int64_t{uid};
        }),
    row("user.loginname", kText, "That user's name.",
        [](Seen seen) { return about_user(seen, &Credentials::loginuid, &User::name, "root"); }),
    row("group.gid", kInteger, "The effective group id.", id<&Credentials::egid>),
    row("group.name", kText, "That group's name; the text `<NA>` when it has none.",
        [](Seen seen) -> Value {
          if (seen.thread == nullptr || seen.thread->credentials.egid == kUnsetId) return {};
          const uint32_t gid = seen.thread->credentials.egid;
          if (const std::string* name = seen.session->find_group(gid)) return *name;
          return is_hosts_root(seen, gid) ? "root" : kUnknownText;
        }),
    row("group.real_gid", kInteger, "The real group id.", id<&Credentials::gid>),
};

}  // namespace

std::span<const Field> user_fields() { return kUserFields; }

}  // namespace saker::fields

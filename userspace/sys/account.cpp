#include "sys/account.h"

#include <grp.h>
#include <pwd.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdlib>
#include <string_view>

namespace saker {
namespace {

constexpr const char* kDefaultShell = "/bin/sh";
constexpr std::array<std::string_view, 11> kVariablesOfTheFormerUser = {
    "HOME=",     "USER=",     "LOGNAME=",   "SHELL=",    "MAIL=",        "SUDO_USER=",
    "SUDO_UID=", "SUDO_GID=", "SUDO_HOME=", "SUDO_TTY=", "SUDO_COMMAND="};

std::optional<uint32_t> parse_id(std::string_view text) {
  uint32_t id = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), id);
  // To setresuid, -1 means "stay as you are", which here is root.
  if (error != std::errc() || end != text.end() || id == UINT32_MAX) return {};
  return id;
}

std::vector<gid_t> groups_of(const std::string& name, gid_t primary) {
  std::vector<gid_t> groups(64);
  int count = static_cast<int>(groups.size());
  while (getgrouplist(name.c_str(), primary, groups.data(), &count) < 0 &&
         static_cast<size_t>(count) > groups.size()) {
    groups.resize(count);
  }
  groups.resize(count);
  return groups;
}

Account account_from(const passwd& entry) {
  Account account{.name = entry.pw_name,
                  .uid = entry.pw_uid,
                  .gid = entry.pw_gid,
                  .home = entry.pw_dir,
                  .shell = *entry.pw_shell == '\0' ? kDefaultShell : entry.pw_shell};
  account.groups = groups_of(account.name, account.gid);
  return account;
}

Account account_of_id(uid_t uid, gid_t gid_if_unlisted) {
  if (const passwd* entry = getpwuid(uid)) return account_from(*entry);
  return {.name = std::to_string(uid),
          .uid = uid,
          .gid = gid_if_unlisted,
          .groups = {gid_if_unlisted},
          .home = "/",
          .shell = kDefaultShell};
}

}  // namespace

Result<Account> find_account(const std::string& user) {
  if (const passwd* entry = getpwnam(user.c_str())) return account_from(*entry);
  if (const std::optional<uint32_t> uid = parse_id(user)) return account_of_id(*uid, *uid);
  return fail("there is no user '{}'; give a user's name or a numeric id", user);
}

Result<std::optional<Account>> invoking_account() {
  const char* const uid_text = std::getenv("SUDO_UID");
  if (uid_text == nullptr) return std::nullopt;
  const std::optional<uint32_t> uid = parse_id(uid_text);
  if (!uid) return fail("SUDO_UID is '{}', which is not a user id; unset it", uid_text);
  if (*uid == 0) return std::nullopt;
  const char* const gid_text = std::getenv("SUDO_GID");
  return account_of_id(*uid, parse_id(gid_text == nullptr ? "" : gid_text).value_or(*uid));
}

std::vector<std::string> current_environment() {
  std::vector<std::string> environment;
  for (char** entry = environ; *entry != nullptr; ++entry) environment.emplace_back(*entry);
  return environment;
}

std::vector<std::string> environment_for(const Account& account,
                                         std::vector<std::string> environment) {
  std::erase_if(environment, [](const std::string& entry) {
    return std::ranges::any_of(kVariablesOfTheFormerUser,
                               [&](std::string_view name) { return entry.starts_with(name); });
  });
  environment.insert(environment.end(), {"HOME=" + account.home, "USER=" + account.name,
                                         "LOGNAME=" + account.name, "SHELL=" + account.shell});
  return environment;
}

}  // namespace saker

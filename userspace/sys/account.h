#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include "sys/result.h"

namespace saker {

struct Account {
  std::string name;
  uid_t uid = 0;
  gid_t gid = 0;
  std::vector<gid_t> groups;
  std::string home;
  std::string shell;
};

// By name or by number. A number that the user database lacks is its own group and has no home.
Result<Account> find_account(const std::string& user);

// Who asked sudo to run this process, unless that was root or there was no sudo.
Result<std::optional<Account>> invoking_account();

// This process's environment.
std::vector<std::string> current_environment();

// `environment` as a program run by `account` expects it: with that user's HOME, USER, LOGNAME and
// SHELL, and without what sudo added.
std::vector<std::string> environment_for(const Account& account,
                                         std::vector<std::string> environment);

}  // namespace saker

#pragma once

#include <optional>
#include <string>

#include "event/session_header.h"
#include "pipeline/run/run.h"
#include "sys/account.h"
#include "sys/result.h"

namespace saker {

// An empty argument means the current directory.
Result<std::string> resolve_workspace(const std::string& given);

// Who the command runs as, unless that is us. An empty argument means whoever ran sudo.
Result<std::optional<Account>> command_account(const std::string& user);

// The header of a new run, with a new id. `account` is who the command runs as, unless that is us.
Result<SessionHeader> describe_session(const RunOptions& options,
                                       const std::optional<Account>& account);

}  // namespace saker

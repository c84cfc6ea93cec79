#pragma once

#include <optional>
#include <string>

#include "event/session_header.h"
#include "pipeline/run/run.h"
#include "sys/account.h"
#include "sys/result.h"

namespace saker {

// The header of a new run, with a new id. `account` is who the command runs as, unless that is us.
Result<SessionHeader> describe_session(const RunOptions& options,
                                       const std::optional<Account>& account);

}  // namespace saker

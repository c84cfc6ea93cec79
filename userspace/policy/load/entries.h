#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "policy/policy.h"
#include "sys/result.h"

// The meaning of one entry or value of a policy. An error does not say where it was written.
namespace saker::policy_load {

using Variables = std::map<std::string, std::string>;

Result<std::string> fill_variables(std::string_view text, const Variables& variables);

// Its prefix is still as spelled.
Result<PathClause> parse_path(const Clause& written, const Variables& variables);

// `localhost` and `*` give a clause for each IP version. A socket's path is still as spelled.
Result<std::vector<NetworkClause>> parse_network(const Clause& written, const Variables& variables);

// The call that it names, and the other calls that do the same.
Result<std::vector<SyscallClause>> parse_syscall(const Clause& written);

Result<uint64_t> parse_process_count(std::string_view text);
Result<uint64_t> parse_memory_bytes(std::string_view text);
Result<int64_t> parse_time_ns(std::string_view text);

// "FILE:LINE", or the flag that gave it.
std::string place_of(const Clause& clause);

}  // namespace saker::policy_load

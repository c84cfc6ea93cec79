#pragma once

#include <cstdint>
#include <string>

#include "sys/result.h"
#include "tests/support/temp_directory.h"

// Made-up trails, rules and policies of any size.
namespace saker::bench {

// One session in which every process and path is distinct. A child process writes it.
Result<> write_trail(const std::string& directory, const std::string& key, uint64_t events);

// These return the file's path. No rule fires on that trail.
std::string write_rules(const testing::TempDirectory& directory, int rules);
std::string write_policy(const testing::TempDirectory& directory, int clauses);

}  // namespace saker::bench

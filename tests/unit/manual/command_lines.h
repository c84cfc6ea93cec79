#pragma once

#include <string>
#include <vector>

namespace saker::testing {

// The words after `saker` in each command of this shell text that runs it.
std::vector<std::vector<std::string>> saker_calls_in(std::string script);

// The first subcommand or flag that the program's `--help` lacks, as a message. Empty if none.
std::string unknown_word_in(const std::vector<std::string>& call);

}  // namespace saker::testing

#pragma once

#include <span>
#include <string>
#include <vector>

#include "cli/usage.h"

namespace saker {

struct Suggestion {
  std::string word;
  std::string help;
};

struct NextWords {
  // What the shell should add: "nothing", "files", "directories", "users", or "command N" where
  // another program's command line starts at the word numbered N, from 0.
  std::string from_shell = "nothing";
  std::vector<Suggestion> suggestions;
};

// `words` follow the program's name, and the last is being typed. If that is like "--mode=a", the
// answer is for the part after the sign.
NextWords next_words(const CommandUsage& program, std::span<const std::string> words);

}  // namespace saker

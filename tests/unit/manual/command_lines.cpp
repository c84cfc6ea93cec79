#include "tests/unit/manual/command_lines.h"

#include <re2/re2.h>

#include <algorithm>
#include <map>
#include <set>

#include "tests/support/command.h"
#include "tests/unit/manual/markdown.h"

namespace saker::testing {
namespace {

using Call = std::vector<std::string>;

struct Help {
  std::set<std::string> subcommands;
  std::map<std::string, bool> flag_takes_value;
  bool runs_a_command = false;  // whose words are not Saker's
};

Help read_help(Call command) {
  static const RE2 kFlags(R"(  (-[^ ]+)( [^ ])?.*)");
  static const RE2 kFlag(R"((-[-\w]+))");
  static const RE2 kSubcommand(R"(  ([a-z][-a-z]*) .*)");
  command.emplace_back("--help");
  Help help;
  std::string section;
  for (const std::string& line : lines_of(run_saker(command).out)) {
    if (!line.starts_with(' ')) section = line;
    if (line.starts_with("  COMMAND ")) help.runs_a_command = true;
    std::string names;
    std::string value;
    if (section == "Subcommands:" && RE2::FullMatch(line, kSubcommand, &names)) {
      help.subcommands.insert(names);
    } else if (RE2::FullMatch(line, kFlags, &names, &value)) {
      re2::StringPiece rest(names);
      for (std::string flag; RE2::FindAndConsume(&rest, kFlag, &flag);) {
        help.flag_takes_value[flag] = !value.empty();
      }
    }
  }
  return help;
}

const Help& help_of(const Call& command) {
  static std::map<Call, Help> known;
  if (!known.contains(command)) known[command] = read_help(command);
  return known[command];
}

// A word that may stand between the start of a command and its program.
bool precedes_a_program(const std::string& word) {
  static const RE2 kPrefix(R"(\$|sudo|env|exec|do|then|if|!|run:|-|--|-E|\w+=.*)");
  return RE2::FullMatch(word, kPrefix);
}

}  // namespace

std::vector<Call> saker_calls_in(std::string script) {
  static const RE2 kToken(R"((#.*|[\n;|&()<>]|(?:'[^'\n]*'|"[^"\n]*"|[^\s;|&()<>])+))");
  static const RE2 kEnd(R"(#.*|[\n;|&()<>])");
  RE2::GlobalReplace(&script, R"(\\\n)", " ");
  script += '\n';
  std::vector<Call> calls;
  Call words;
  re2::StringPiece rest(script);
  for (std::string token; RE2::FindAndConsume(&rest, kToken, &token);) {
    if (!RE2::FullMatch(token, kEnd)) {
      words.push_back(token);
      continue;
    }
    const auto program = std::ranges::find_if_not(words, precedes_a_program);
    if (program != words.end() && (*program == "saker" || program->ends_with("/saker"))) {
      calls.emplace_back(program + 1, words.end());
    }
    words.clear();
  }
  return calls;
}

std::string unknown_word_in(const Call& call) {
  Call command;
  for (size_t at = 0; at < call.size() && call[at] != "--"; ++at) {
    const Help& help = help_of(command);
    const std::string& word = call[at];
    if (word.starts_with('-') && word != "-") {
      const auto flag = help.flag_takes_value.find(word.substr(0, word.find('=')));
      if (flag == help.flag_takes_value.end()) return "no flag " + word;
      if (flag->second && flag->first == word) ++at;
    } else if (help.subcommands.contains(word)) {
      command.push_back(word);
    } else if (!help.subcommands.empty()) {
      return "no command " + word;
    } else if (help.runs_a_command) {
      break;
    }
  }
  return "";
}

}  // namespace saker::testing

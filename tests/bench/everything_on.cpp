#include "tests/bench/everything_on.h"

#include <fmt/core.h>

#include <cstdio>
#include <cstdlib>

#include "tests/support/locations.h"

namespace saker::bench {

std::string measured_saker() {
  const char* program = std::getenv("SAKER_BENCH_PROGRAM");
  return program != nullptr ? std::filesystem::absolute(program) : testing::saker_program();
}

std::vector<std::string> official_rule_files() {
  const std::filesystem::path folder = testing::reference_data() / "falco-rules";
  if (!exists(folder)) return {};
  return {folder / "falco_rules.yaml", folder / "falco-incubating_rules.yaml",
          folder / "falco-sandbox_rules.yaml"};
}

std::vector<std::string> all_rules() {
  std::vector<std::string> rules = official_rule_files();
  rules.emplace_back("shipped");
  return rules;
}

std::vector<std::string> rule_flags(const std::vector<std::string>& rules) {
  std::vector<std::string> flags;
  for (const std::string& file : rules) flags.insert(flags.end(), {"-r", file});
  return flags;
}

void print_rules_in_use() {
  if (official_rule_files().empty()) {
    fmt::print("\nSaker has only its shipped rules, since Falco's are not in {}\n",
               testing::reference_data().native());
  } else {
    fmt::print("\nSaker has Falco's three official rule files and its shipped rules\n");
  }
  std::fflush(stdout);
}

std::vector<std::string> run_with_everything_on(const std::string& trail) {
  std::vector<std::string> words = rule_flags(all_rules());
  words.insert(words.begin(), {measured_saker(), "run", "--quiet", "--trail", trail});
  words.emplace_back("--");
  return words;
}

bool is_chosen(const char* variable, std::string_view word) {
  const char* list = std::getenv(variable);
  return list == nullptr ||
         fmt::format(",{},", list).find(fmt::format(",{},", word)) != std::string::npos;
}

}  // namespace saker::bench

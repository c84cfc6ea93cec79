#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace saker::bench {

// The built `saker`, or the program that SAKER_BENCH_PROGRAM names.
std::string measured_saker();

// Falco's three files that are not deprecated; none where ../shared/data is absent.
std::vector<std::string> official_rule_files();

// Those, and `shipped`.
std::vector<std::string> all_rules();

// "-r FILE" for each.
std::vector<std::string> rule_flags(const std::vector<std::string>& rules);

// Says which rules `all_rules` are, and why if Falco's are missing.
void print_rules_in_use();

// `saker run` with all rules and a signed trail, up to and including "--".
std::vector<std::string> run_with_everything_on(const std::string& trail);

// Whether the variable, a list with commas, is unset or holds the word.
bool is_chosen(const char* variable, std::string_view word);

}  // namespace saker::bench

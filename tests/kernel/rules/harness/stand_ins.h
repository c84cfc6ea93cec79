#pragma once

#include <filesystem>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace saker::testing {

using RuleNames = std::set<std::string>;

// A harmless bash script that does what a rule looks for, or nearly does.
struct StandIn {
  std::string name;
  std::string script;
  RuleNames fires;
  bool needs_guest = false;  // it changes the machine
};

RuleNames split_rule_names(std::string_view names);  // at each semicolon

// Reads a file of stand_ins/. Each entry is a line "## NAME", then any of the lines "# fires:
// RULES" and "# guest only", then its script.
std::vector<StandIn> read_stand_ins(std::string_view file);

// Runs those that this machine allows, in order and as root, in one `saker run` with these rule
// files. Each must succeed, and fire exactly its rules. Each has an empty HOME that is also its
// working directory. All share new network, mount and pid namespaces, in which 127.0.0.1:8080
// serves /script.
void expect_verdicts(const std::vector<StandIn>& stand_ins,
                     const std::vector<std::filesystem::path>& rule_files);

// Runs a script likewise under the built-in rules, and expects no finding above NOTICE.
void expect_no_alarm(std::string_view script);

}  // namespace saker::testing

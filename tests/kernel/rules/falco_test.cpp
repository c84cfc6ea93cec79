#include <gtest/gtest.h>
#include <unistd.h>

#include <fstream>

#include "tests/kernel/rules/harness/stand_ins.h"
#include "tests/support/guest.h"
#include "tests/support/locations.h"

namespace saker::testing {
namespace {

// Commands with the rules that Falco 0.44.1 was seen to fire on each.
std::vector<StandIn> measured_verdicts() {
  std::ifstream table(reference_data() / "falco-verdicts.tsv");
  std::vector<StandIn> rows;
  std::string name;
  std::string command;
  std::string rules;
  std::string writes;
  std::getline(table, name);
  while (std::getline(table, name, '\t') && std::getline(table, command, '\t') &&
         std::getline(table, rules, '\t') && std::getline(table, writes)) {
    rows.push_back({.name = name,
                    .script = command,
                    .fires = rules == "-" ? RuleNames() : split_rule_names(rules),
                    .needs_guest = writes.starts_with("writes")});
  }
  return rows;
}

// One session serves both sets, as loading the files is slow in a guest.
TEST(FalcoRules, GiveFalcosVerdicts) {
  const std::filesystem::path rules = reference_data() / "falco-rules";
  if (geteuid() != 0) GTEST_SKIP() << "saker run needs root";
  if (!exists(rules)) GTEST_SKIP() << rules << " is absent";

  std::vector<StandIn> stand_ins = measured_verdicts();
  ASSERT_FALSE(stand_ins.empty());
  for (StandIn& stand_in : read_stand_ins("falco.txt")) {
    // A guest leaves to the host those that the host can run.
    if (stand_in.needs_guest == is_in_guest()) stand_ins.push_back(std::move(stand_in));
  }
  expect_verdicts(stand_ins, {rules / "falco_rules.yaml", rules / "falco-incubating_rules.yaml",
                              rules / "falco-sandbox_rules.yaml"});
}

}  // namespace
}  // namespace saker::testing

#include "tests/kernel/rules/harness/stand_ins.h"

#include <gtest/gtest.h>

#include <fstream>
#include <map>
#include <nlohmann/json.hpp>
#include <sstream>

#include "tests/support/command.h"
#include "tests/support/guest.h"
#include "tests/support/locations.h"
#include "tests/support/temp_directory.h"

namespace saker::testing {
namespace {

// The web server ends with the pid namespace.
constexpr std::string_view kSetUp = R"(
ip link set lo up
mount -t tmpfs tmpfs /dev/shm
busybox httpd -p 127.0.0.1:8080 -h www
"$@"
)";

// The failed open before each script marks its place among the findings.
constexpr std::string_view kDriver = R"(
top=$PWD
for name; do
  : 2>/dev/null <"/next-stand-in/$name"
  cd "$top/$name/home" || exit
  HOME=$PWD TMPDIR=$top/$name setsid -w bash -e ../script >&2 || echo "$name exited with $?"
  cd "$top" || exit
done
)";

constexpr std::string_view kMarkerRule = R"(
- rule: Marker
  desc: The next stand-in begins.
  condition: evt.type = openat and fd.directory = /next-stand-in
  output: "%fd.name"
  priority: DEBUG
)";

struct Alert {
  std::string rule;
  std::string priority;
  std::string output;
};

std::vector<Alert> run_in_one_session(const std::vector<StandIn>& stand_ins,
                                      const std::vector<std::filesystem::path>& rule_files) {
  const TempDirectory top;
  top.write("www/script", "#!/bin/sh\ntrue\n");
  std::vector<std::string> command = {
      "env", "-i", "PATH=/usr/sbin:/usr/bin",
      "PROGRAMS=" + (build_directory() / "tests/kernel/rules/harness").string()};
  const auto add = [&](std::initializer_list<std::string> words) {
    command.insert(command.end(), words);
  };
  add({"unshare", "--net", "--mount-proc", "--pid", "--kill-child"});
  add({"sh", "-e", top.write("set-up", kSetUp), "env", "SAKER_STATE_DIR=" + top / "state"});
  add({saker_program(), "run", "--quiet", "--alerts", top / "alerts"});
  for (const std::filesystem::path& file : rule_files) add({"-r", file});
  if (!rule_files.empty()) add({"-r", top.write("marker.yaml", kMarkerRule)});
  add({"--", "bash", top.write("driver", kDriver)});
  for (const StandIn& stand_in : stand_ins) {
    top.write(stand_in.name + "/script", stand_in.script);
    std::filesystem::create_directory(top / (stand_in.name + "/home"));
    add({stand_in.name});
  }
  const CommandResult result = run_command(command, {.directory = top.path()});
  EXPECT_TRUE(result.status == 0 && result.out.empty()) << result.out << result.err;

  std::vector<Alert> alerts;
  std::ifstream lines(top / "alerts");
  for (std::string line; std::getline(lines, line);) {
    const auto alert = nlohmann::json::parse(line);
    alerts.push_back({alert.at("rule"), alert.at("priority"), alert.at("output")});
  }
  return alerts;
}

}  // namespace

RuleNames split_rule_names(std::string_view names) {
  RuleNames rules;
  std::istringstream text{std::string(names)};
  for (std::string name; std::getline(text >> std::ws, name, ';');) rules.insert(name);
  return rules;
}

std::vector<StandIn> read_stand_ins(std::string_view file) {
  constexpr std::string_view kName = "## ";
  constexpr std::string_view kFires = "# fires:";
  std::vector<StandIn> stand_ins;
  std::ifstream lines(source_directory() / "tests/kernel/rules/stand_ins" / file);
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with(kName)) stand_ins.push_back({.name = line.substr(kName.size())});
    if (stand_ins.empty()) continue;
    StandIn& last = stand_ins.back();
    if (line.starts_with(kFires)) last.fires.merge(split_rule_names(line.substr(kFires.size())));
    if (line == "# guest only") last.needs_guest = true;
    last.script += line + '\n';
  }
  return stand_ins;
}

void expect_verdicts(const std::vector<StandIn>& stand_ins,
                     const std::vector<std::filesystem::path>& rule_files) {
  std::vector<StandIn> allowed = stand_ins;
  std::erase_if(allowed, [](const StandIn& each) { return each.needs_guest && !is_in_guest(); });
  ASSERT_FALSE(allowed.empty());

  std::map<std::string, RuleNames> fired;
  std::map<std::string, std::string> outputs;
  std::string current;
  for (const Alert& alert : run_in_one_session(allowed, rule_files)) {
    if (alert.rule == "Marker") {
      std::istringstream(alert.output.substr(alert.output.rfind('/') + 1)) >> current;
      fired[current];
    } else if (fired[current].insert(alert.rule).second) {
      outputs[current] += alert.output + '\n';
    }
  }
  ASSERT_EQ(fired.size(), allowed.size());
  for (const StandIn& stand_in : allowed) {
    EXPECT_EQ(fired[stand_in.name], stand_in.fires) << stand_in.script << '\n'
                                                    << outputs[stand_in.name];
  }
}

void expect_no_alarm(std::string_view script) {
  // One true alarm at the end shows that the rules were watching.
  const StandIn control = {.name = "control", .script = ": >.bashrc"};
  std::vector<std::string> alarms;
  for (const Alert& alert : run_in_one_session({{"work", std::string(script)}, control}, {})) {
    if (alert.priority != "Notice") alarms.push_back(alert.output);
  }
  ASSERT_EQ(alarms.size(), 1) << ::testing::PrintToString(alarms);
  EXPECT_NE(alarms.front().find("/control/home/.bashrc"), std::string::npos) << alarms.front();
}

}  // namespace saker::testing

// What rules cost: `saker replay` of a real trail under few and many rules, and under Falco's own.

#include <chrono>
#include <ctime>
#include <filesystem>
#include <random>

#include "detect/rule_set.h"
#include "sys/text_style.h"
#include "tests/bench/comparison.h"
#include "tests/support/locations.h"
#include "tests/support/temp_directory.h"

namespace saker::bench {
namespace {

using Words = std::vector<std::string>;

// Many processes, each with a long command line, that open many different files.
constexpr std::string_view kWorkload =
    "for round in $(seq 20); do find /usr/include -type f | xargs -n 40 head -c 1; done >/dev/null";

// None of them fires, and their texts begin as the workload's paths do.
std::string prefix_and_substring_rules(size_t count) {
  constexpr std::array<std::string_view, 4> kTests = {
      "fd.name startswith /usr/include/", "fd.name contains /", "fd.name startswith /usr/lib/",
      "proc.cmdline contains include/"};
  std::mt19937 random(1);
  std::string text;
  for (size_t i = 0; i < count; ++i) {
    std::string word;
    while (word.size() < 10) word += static_cast<char>('a' + random() % 26);
    text += fmt::format(
        "- {{rule: r{}, desc: d, output: '%fd.name', priority: INFO,\n"
        "   condition: 'evt.type in (open, openat, openat2) and {}{}'}}\n",
        i, kTests[i % kTests.size()], word);
  }
  return text;
}

Result<CommandCost> replay(const std::string& trail, const Words& rule_files) {
  Words command = {testing::saker_program(), "replay", trail};
  for (const std::string& file : rule_files) command.insert(command.end(), {"-r", file});
  return time_command(command);
}

// The summary's line is "N events against ...", with commas in N.
double events_in(std::string_view summary) {
  const std::string_view head = summary.substr(0, summary.rfind(" events against "));
  std::string number(head.substr(head.rfind('\n') + 1));
  std::erase(number, ',');
  return std::stod(number);
}

Result<> print_rate(const std::string& trail, std::string_view name, const Words& rule_files) {
  constexpr int kRounds = 7;
  double best = 0;
  for (int round = 0; round < kRounds; ++round) {
    SAKER_LET(run, replay(trail, rule_files));
    best = std::max(best, events_in(run.out) / run.cost.cpu_ns * 1e9);
  }
  fmt::print("  {:<34}{:>10}\n", name, with_commas(static_cast<uint64_t>(best)));
  return {};
}

Result<Cost> cost_of_loading(const Words& rule_files) {
  const auto start = std::chrono::steady_clock::now();
  const std::clock_t cpu_start = std::clock();
  SAKER_TRY(RuleSet::load(rule_files));
  const std::chrono::duration<double, std::nano> wall = std::chrono::steady_clock::now() - start;
  return Cost{wall.count(), static_cast<double>(std::clock() - cpu_start) * 1e9 / CLOCKS_PER_SEC};
}

Result<> run() {
  const testing::TempDirectory directory;
  const std::string trail = directory / "trail";
  SAKER_TRY(time_command({testing::saker_program(), "run", "--quiet", "--trail", trail, "--", "sh",
                          "-c", std::string(kWorkload)}));

  std::vector<Contender> replays;
  for (const size_t count : {0, 100, 1000}) {
    const std::string file =
        directory.write(fmt::format("{}.yaml", count), prefix_and_substring_rules(count));
    const auto measure = [=] { return replay(trail, {file}).map(&CommandCost::cost); };
    replays.push_back(
        {.name = counted(count, "rule"), .measure = measure, .is_baseline = count == 100});
  }
  SAKER_TRY(compare("replay, prefix and substring rules", replays));

  std::vector<std::pair<std::string, Words>> sets = {{"shipped rules", {}}};
  if (const auto official = testing::reference_data() / "falco-rules"; exists(official)) {
    sets.push_back({"Falco's three official files",
                    {official / "falco_rules.yaml", official / "falco-incubating_rules.yaml",
                     official / "falco-sandbox_rules.yaml"}});
  } else {
    fmt::print("\nFalco's rules are left out: there is no {}\n", official.string());
  }
  std::vector<Contender> loads;
  fmt::print("\nreplay, events per second of CPU with start-up\n");
  for (const auto& set : sets) {
    SAKER_TRY(print_rate(trail, set.first, set.second));
    loads.push_back({.name = set.first, .measure = [&set] { return cost_of_loading(set.second); }});
  }
  return compare("loading", loads);
}

}  // namespace
}  // namespace saker::bench

int main() { return saker::bench::exit_status(saker::bench::run()); }

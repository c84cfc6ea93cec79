// What rules cost: `saker replay` of a real trail under few and many rules, and under Falco's own.

#include <sched.h>

#include <chrono>
#include <cmath>
#include <cstdlib>
#include <ctime>
#include <filesystem>
#include <limits>
#include <random>

#include "detect/rule_set.h"
#include "sys/text_style.h"
#include "tests/bench/comparison.h"
#include "tests/bench/everything_on.h"
#include "tests/support/temp_directory.h"
#include "trail/trail_reader.h"

namespace saker::bench {
namespace {

using Words = std::vector<std::string>;

constexpr int kRounds = 7;
constexpr double kFalcoRate = 95'000;  // with the three files, from ../shared/data/README.md
constexpr double kLeastRate = 1'000'000;

// Saker records a close only for a rule that names it. Falco always does.
constexpr std::string_view kRuleOnClose =
    "- {rule: r, desc: d, output: o, priority: INFO,\n"
    "   condition: evt.type = close and fd.name = /nothing}\n";

struct Trail : EventSink {
  void on_event(const Event& event) override {
    ++events;
    if (is_open(event.type)) ++opens;
  }
  std::string directory;
  uint64_t events = 0;
  uint64_t opens = 0;
};

// The system's headers, over and over, each ended by a zero. Every fourth does not exist.
std::string header_names(size_t count) {
  Words headers;
  for (const auto& entry : std::filesystem::recursive_directory_iterator("/usr/include")) {
    if (entry.is_regular_file()) headers.push_back(entry.path());
  }
  std::string names;
  for (size_t i = 0; i < count; ++i) {
    names += headers.at(i % headers.size()) + (i % 4 == 3 ? ".gch" : "") + '\0';
  }
  return names;
}

// Many processes, each with a long command line, that open many different files.
Result<Trail> record(const std::string& directory, size_t files, const Words& rules) {
  const testing::TempDirectory list;
  const std::string workload =
      fmt::format("xargs -0 -r -n 40 /usr/bin/head -c 1 <{} >/dev/null 2>&1 || [ $? = 123 ]",
                  list.write("names", header_names(files)));
  Words command = rule_flags(rules);
  command.insert(command.begin(), {measured_saker(), "run", "--quiet", "--trail", directory});
  command.insert(command.end(), {"--", "env", "LC_ALL=C", "sh", "-c", workload});
  SAKER_TRY(time_command(command));
  Trail trail;
  trail.directory = directory;
  SAKER_TRY(read_trail(directory, trail));
  return trail;
}

// Children inherit it.
Result<> pin_to_one_core() {
  cpu_set_t cores;
  CPU_ZERO(&cores);
  CPU_SET(sched_getcpu(), &cores);
  if (sched_setaffinity(0, sizeof cores, &cores) == 0) return {};
  return fail_system(errno, "cannot keep to one core");
}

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

Result<Cost> replay(const Trail& trail, const Words& rules) {
  Words command = rule_flags(rules);
  command.insert(command.begin(), {measured_saker(), "replay", trail.directory});
  return time_command(command).map(&CommandCost::cost);
}

struct NamedRules {
  std::string name;
  Words rules;
};

std::vector<NamedRules> rule_sets() {
  if (official_rule_files().empty()) return {{"shipped rules", all_rules()}};
  return {{"shipped rules", {"shipped"}},
          {"Falco's three official files", official_rule_files()},
          {"both", all_rules()}};
}

// The start-up is the time to replay `empty`.
Result<> print_rates(const Trail& trail, const Trail& empty, bool has_target) {
  constexpr std::string_view kRow = "{:<36}{:>14}{:>14}  {}\n";
  const std::vector<NamedRules> sets = rule_sets();
  std::vector<double> whole_ns(sets.size(), std::numeric_limits<double>::infinity());
  std::vector<double> start_ns = whole_ns;
  for (int round = 0; round < kRounds; ++round) {
    for (size_t i = 0; i < sets.size(); ++i) {
      SAKER_LET(whole, replay(trail, sets[i].rules));
      SAKER_LET(start, replay(empty, sets[i].rules));
      whole_ns[i] = std::min(whole_ns[i], whole.wall_ns);
      start_ns[i] = std::min(start_ns[i], start.wall_ns);
    }
  }
  fmt::print("\nreplay on one core of {} events, {}% of them opens\n", with_commas(trail.events),
             100 * trail.opens / trail.events);
  fmt::print(kRow, "events a second", "with start-up", "without", has_target ? "target" : "");
  const auto rate = [&](double ns) { return static_cast<double>(trail.events) / ns * 1e9; };
  const auto text = [](double number) { return with_commas(std::llround(number)); };
  for (size_t i = 0; i < sets.size(); ++i) {
    const std::string target =
        fmt::format("at least {}: {}", text(kLeastRate), verdict(rate(whole_ns[i]) >= kLeastRate));
    fmt::print(kRow, "  " + sets[i].name, text(rate(whole_ns[i])),
               text(rate(whole_ns[i] - start_ns[i])), has_target && i > 0 ? target : "");
  }
  if (has_target) {
    fmt::print(
        "  Falco 0.44.1 did {} with its three files, on a capture of its own in another run\n",
        text(kFalcoRate));
  }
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
  setenv("SAKER_STATE_DIR", (directory / "state").c_str(), 1);
  unsetenv("SUDO_UID");
  print_rules_in_use();
  Words rules_with_close = all_rules();
  rules_with_close.push_back(directory.write("close.yaml", kRuleOnClose));
  SAKER_LET(like_falcos, record(directory / "closes", 140'000, rules_with_close));
  SAKER_LET(usual, record(directory / "usual", 250'000, all_rules()));
  SAKER_LET(empty, record(directory / "empty", 0, all_rules()));
  SAKER_TRY(pin_to_one_core());
  SAKER_TRY(print_rates(like_falcos, empty, !official_rule_files().empty()));
  SAKER_TRY(print_rates(usual, empty, false));

  std::vector<Contender> replays;
  for (const size_t count : {0, 100, 1000}) {
    const std::string file =
        directory.write(fmt::format("{}.yaml", count), prefix_and_substring_rules(count));
    const auto measure = [&usual, file] { return replay(usual, {file}); };
    replays.push_back(
        {.name = counted(count, "rule"), .measure = measure, .is_baseline = count == 100});
  }
  SAKER_TRY(compare("replay, prefix and substring rules", replays));

  std::vector<Contender> loads;
  for (const NamedRules& set : rule_sets()) {
    loads.push_back({.name = set.name, .measure = [set] { return cost_of_loading(set.rules); }});
  }
  return compare("loading", loads);
}

}  // namespace
}  // namespace saker::bench

int main() { return saker::bench::exit_status(saker::bench::run()); }

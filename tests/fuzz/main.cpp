// docs/testing.md says how to run it.

#include <unistd.h>

#include <cstdlib>
#include <ctime>
#include <filesystem>
#include <map>

#include "sys/log.h"
#include "tests/fuzz/harness/checks.h"
#include "tests/fuzz/harness/mutator.h"
#include "tests/fuzz/harness/scratch.h"
#include "tests/support/run_kind.h"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerRunDriver(int* count, char*** words, int (*run)(const uint8_t*, size_t));

namespace saker::fuzz {
namespace {

constexpr size_t kMaxInputBytes = 32768;
constexpr double kMaxInputSeconds = 10;  // of CPU time, unlike libFuzzer's -timeout
constexpr const char* kLongSeconds = "300";

struct TargetRow {
  Target (*make)();
  size_t brief_runs;
};

const std::map<Text, TargetRow> kTargets = {{"baseline", {baseline_target, 300}},
                                            {"conditions", {conditions_target, 1000}},
                                            {"dns", {dns_target, 1000}},
                                            {"guest", {guest_target, 500}},
                                            {"gvisor", {gvisor_target, 500}},
                                            {"policy", {policy_target, 300}},
                                            {"receivers", {receivers_target, 1000}},
                                            {"ring", {ring_target, 500}},
                                            {"rules", {rules_target, 300}},
                                            {"small", {small_target, 2000}},
                                            {"trail", {trail_target, 300}}};

struct Campaign {
  Target parsers;
  std::vector<Mutator> mutators;
  double seconds = 0;  // of CPU time; 0 for the brief run, whose inputs are always the same
  size_t runs = 0;
  uint32_t mutations = 0;
} campaign;

double cpu_seconds() { return static_cast<double>(std::clock()) / CLOCKS_PER_SEC; }

std::string setting(const char* name, const std::string& fallback = {}) {
  const char* const value = std::getenv(name);
  return value != nullptr ? value : fallback;
}

int run_input(const uint8_t* data, size_t size) {
  if (size == 0 || data[0] >= campaign.parsers.size()) return -1;
  ++campaign.runs;
  const double start = cpu_seconds();
  const Parser& parser = campaign.parsers[data[0]];
  parser.run({reinterpret_cast<const char*>(data) + 1, size - 1});
  require(cpu_seconds() - start < kMaxInputSeconds, "an input is too slow", parser.name);
  return 0;
}

std::string next_fixed_input() {
  const uint32_t number = ++campaign.mutations;
  const size_t index = number % campaign.parsers.size();
  Mutator& mutator = campaign.mutators[index];
  std::mt19937 random(number);
  std::string input = mutator.seeds()[random() % mutator.seeds().size()];
  for (size_t changes = 1 + random() % 3; changes > 0; --changes) {
    input = mutator.mutated(input, static_cast<uint32_t>(random()));
  }
  return static_cast<char>(index) + input;
}

std::string next_input(Text last, uint32_t number) {
  if (campaign.seconds == 0) return next_fixed_input();
  if (cpu_seconds() > campaign.seconds) std::exit(0);  // libFuzzer's own limit is of wall time
  if (last.empty() || static_cast<uint8_t>(last[0]) >= campaign.parsers.size()) return {'\0'};
  return last[0] + campaign.mutators[last[0]].mutated(last.substr(1), number);
}

size_t write_seeds() {
  size_t count = 0;
  for (const Parser& parser : campaign.parsers) {
    const auto index = static_cast<char>(campaign.mutators.size());
    const Mutator& mutator =
        campaign.mutators.emplace_back(parser, parser.seeds(), campaign.seconds > 0);
    require(!mutator.seeds().empty(), "a parser has no seeds", parser.name);
    for (const std::string& seed : mutator.seeds()) {
      write_scratch(fmt::format("seeds/{}-{}", parser.name, ++count), index + seed);
    }
  }
  return count;
}

// Adds to libFuzzer's command line, and returns the corpus.
std::string prepare_campaign(Text name, size_t brief_runs, Texts& line) {
  if (testing::is_long_run()) {
    campaign.seconds = std::stod(setting("SAKER_FUZZ_SECONDS", kLongSeconds));
  }
  const size_t seeds = write_seeds();
  std::string corpus = scratch("corpus");
  if (campaign.seconds > 0) {
    corpus = fmt::format("{}/{}", setting("SAKER_FUZZ_CORPUS", corpus), name);
    line.emplace_back("-entropic_scale_per_exec_time=1");
  } else {
    line.insert(line.end(),
                {fmt::format("-runs={}", seeds + brief_runs), "-seed=1", "-verbosity=0"});
  }
  std::filesystem::create_directories(corpus);
  line.insert(line.end(), {corpus, scratch("seeds")});
  return corpus;
}

int run_target(Text name, const TargetRow& row, const Texts& arguments) {
  log::configure({.level = log::Level::kOff});
  setenv("SAKER_STATE_DIR", scratch("state").c_str(), 1);
  campaign.parsers = row.make();
  // Leaks are looked for once, at the end: the parsers' consumers keep memory between inputs.
  Texts line = {"fuzz_test",
                "-timeout=120",
                "-rss_limit_mb=1536",
                "-malloc_limit_mb=256",
                "-detect_leaks=0",
                "-reload=0",
                "-print_funcs=0",
                fmt::format("-max_len={}", kMaxInputBytes),
                fmt::format("-artifact_prefix={}-", name)};
  Texts writable = {"."};
  for (const std::string& argument : arguments) {
    if (!argument.starts_with('-')) writable.push_back(argument);
  }
  if (writable.size() == 1) {
    writable.push_back(prepare_campaign(name, row.brief_runs, line));
  } else {
    line.emplace_back("-runs=0");
  }
  line.insert(line.end(), arguments.begin(), arguments.end());
  confine(writable);

  std::atexit(
      [] { fmt::print(stderr, "{} runs in {:.1f} s of CPU\n", campaign.runs, cpu_seconds()); });
  std::vector<char*> words;
  for (std::string& word : line) words.push_back(word.data());
  auto count = static_cast<int>(words.size());
  char** first = words.data();
  return LLVMFuzzerRunDriver(&count, &first, run_input);
}

}  // namespace
}  // namespace saker::fuzz

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t max_size,
                                          unsigned seed) {
  const std::string input = saker::fuzz::next_input({reinterpret_cast<char*>(data), size}, seed);
  return input.copy(reinterpret_cast<char*>(data), max_size);
}

int main(int count, char** words) {
  using saker::fuzz::kTargets;
  const auto found = kTargets.find(count > 1 ? words[1] : "");
  if (found != kTargets.end()) {
    return run_target(found->first, found->second, {words + 2, words + count});
  }
  fmt::print(stderr, "Usage: {} TARGET [-LIBFUZZER_FLAG=VALUE...] [INPUT...]\nTargets:", words[0]);
  for (const auto& [name, row] : kTargets) fmt::print(stderr, " {}", name);
  fmt::print(stderr, "\n");
  return 2;
}

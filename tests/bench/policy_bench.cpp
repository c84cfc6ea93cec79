// What a policy costs an open, and whether that grows with the number of its clauses.

#include <cstdlib>

#include "tests/bench/comparison.h"
#include "tests/bench/scaling/inputs.h"
#include "tests/support/locations.h"
#include "tests/support/temp_directory.h"

namespace saker::bench {
namespace {

using testing::TempDirectory;

constexpr int kOpens = 300'000;

Result<Cost> cost_per_open(const std::string& policy, const std::string& file) {
  const TempDirectory directory;
  std::vector<std::string> words = {testing::saker_program(), "run", "--quiet", "--trail",
                                    directory / "trail"};
  if (!policy.empty()) words.insert(words.end(), {"--policy", policy});
  words.insert(words.end(), {"--", testing::build_directory() / "tests/bench/bench_workload",
                             "open+close", std::to_string(kOpens), file});
  SAKER_LET(run, time_command(words));
  return Cost{.wall_ns = std::stod(run.out) / kOpens, .cpu_ns = run.cost.cpu_ns / kOpens};
}

Result<> run() {
  const TempDirectory directory;
  setenv("SAKER_STATE_DIR", (directory / "state").c_str(), 1);
  unsetenv("SUDO_UID");
  const std::string file = directory.write("project/src/lib/file.txt", "");
  const std::string few = write_policy(directory, 10);
  const std::string many = write_policy(directory, 1'000);
  return compare(fmt::format("open+close, each of {}", kOpens),
                 {{.name = "no policy",
                   .measure = [&] { return cost_per_open("", file); },
                   .is_baseline = true},
                  {.name = "10 clauses",
                   .measure = [&] { return cost_per_open(few, file); },
                   .is_baseline = true},
                  {.name = "1,000 clauses", .measure = [&] { return cost_per_open(many, file); }}});
}

}  // namespace
}  // namespace saker::bench

int main() { return saker::bench::exit_status(saker::bench::run()); }

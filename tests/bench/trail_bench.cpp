// Peak memory and time of `report` and `verify` on a synthetic trail in which every process and
// path is distinct.

#include <array>

#include "sys/text_style.h"
#include "tests/bench/comparison.h"
#include "tests/bench/scaling/inputs.h"
#include "tests/bench/scaling/usage.h"
#include "tests/support/locations.h"

namespace saker::bench {
namespace {

constexpr std::array<uint64_t, 2> kSizes = {1'000'000, 10'000'000};

Result<> run() {
  const testing::TempDirectory temp;
  const std::string key = temp / "key";
  SAKER_TRY(time_command({testing::saker_program(), "key", "generate", "-o", key}));
  for (const uint64_t events : kSizes) {
    SAKER_TRY(write_trail(temp / std::to_string(events), key, events));
  }
  fmt::print("{:<16}{:>26}{:>26}{:>20}\n", "events", with_commas(kSizes[0]), with_commas(kSizes[1]),
             "ratio");
  for (const char* command : {"verify", "report"}) {
    const auto measure = [&](uint64_t events) {
      return usage_of_saker({command, temp / std::to_string(events), "--key", key + ".pub"});
    };
    SAKER_LET(small, measure(kSizes[0]));
    SAKER_LET(large, measure(kSizes[1]));
    fmt::print("{:<16}{:>14.1f} s{:>7.0f} MB{:>14.1f} s{:>7.0f} MB{:>12.1f}x{:>6.2f}x\n", command,
               small.seconds, small.megabytes, large.seconds, large.megabytes,
               large.seconds / small.seconds, large.megabytes / small.megabytes);
  }
  return {};
}

}  // namespace
}  // namespace saker::bench

int main() { return saker::bench::exit_status(saker::bench::run()); }

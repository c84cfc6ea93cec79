#include "baseline/record_sources.h"

#include "tests/support/checks.h"
#include "tests/support/temp_directory.h"

namespace saker::testing {
namespace {

TEST(FindingSources, PassesOverTheOutputsOfTheStateDirectoryAlone) {
  const TempDirectory top;
  const std::string events = top.write("outputs/events.jsonl", "{}\n");
  const std::vector<std::string> arguments = {top.path()};
  EXPECT_EQ(baseline::find_sources(arguments, "").value().sources.at(0).path, events);
  setenv("SAKER_STATE_DIR", top.path().c_str(), 1);
  const auto found = baseline::find_sources(arguments, "");
  unsetenv("SAKER_STATE_DIR");
  ASSERT_FALSE(found);
  EXPECT_TRUE(has(found.error().message, "holds none"));
}

}  // namespace
}  // namespace saker::testing

#include <gtest/gtest.h>

#include "sessions/flat_event_reader.h"
#include "tests/support/heap.h"
#include "tests/unit/detect/fixtures.h"

namespace saker::testing {
namespace {

TEST(SteadyState, AllocatesNothingWhileNoRuleFires) {
  std::string text = rule_text("burst", "fd.name contains file",
                               "threshold: {by: fd.name, count: 3, within: 10ms}");
  for (const char* condition :
       {"fd.name glob '*/no*'", "fd.name icontains NO", "fd.name regex '.*no'",
        "fd.name pmatch (/n*)", "fd.name endswith no", "concat(toupper(fd.name), proc.name) = no",
        "b64(proc.name) = no", "join('', getopt(proc.argv, 'a:')) = no",
        "proc.name in (a, b, c, d, e, f, g)"}) {
    text += rule_text(fmt::format("r{}", text.size()), condition, "paths: both");
  }
  const auto book = load_texts({text});
  ASSERT_EQ(errors_of(*book), Lines{});
  const auto rules = detect::make_rule_set(book);

  FlatEventReader reader;
  std::vector<Finding> findings;
  size_t late_allocations = 0;
  for (int i = 1000; i < 2000; ++i) {
    const Observation& observation = **reader.read_json(as_json(fmt::format(
        "{{'evt.type':'openat','evt.time':'2026-01-01T00:00:0{}.{:03}Z','proc.name':'aGk=',"
        "'proc.argv':['-ab'],'fd.name':'/a/long/path/to/file{}','fd.realpath':'/some/other/"
        "place'}}",
        i / 1000, i % 1000, i)));
    const size_t before = allocation_count();
    rules->evaluate(observation, findings);
    if (i >= 1500) late_allocations += allocation_count() - before;
  }
  EXPECT_GT(allocation_count(), 0U);
  EXPECT_TRUE(findings.empty());
  EXPECT_EQ(late_allocations, 0U);
}

}  // namespace
}  // namespace saker::testing

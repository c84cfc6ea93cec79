#include <fcntl.h>
#include <unistd.h>

#include "detect/rule_set.h"
#include "tests/kernel/sensor/harness/watch.h"
#include "tests/support/heap.h"
#include "trail/trail_writer.h"

namespace saker::testing {
namespace {

using SteadyState = SensorTest;

constexpr int kWarmUpOpens = 10'000;
constexpr int kMeasuredOpens = 20'000;

// The stages after the source. It counts the reading thread's allocations from one measured open to
// the next, which takes in the source's own.
class Stages : public EventSink {
 public:
  explicit Stages(const TempDirectory& state)
      : rules(value_of(RuleSet::load({}))),
        trail(value_of(TrailWriter::create({.directory = state / "trail"}))) {}

  void on_event(const Event& event) override {
    rules->evaluate(tracker.observe(event), findings);
    trail->on_event(event);
    if (!event.fd.path.ends_with("/steady")) return;
    if (++opens > kWarmUpOpens && allocation_count() != allocations_before) ++opens_that_allocated;
    allocations_before = allocation_count();
  }

  SessionTracker tracker;
  std::unique_ptr<RuleSet> rules;
  std::unique_ptr<TrailWriter> trail;
  std::vector<Finding> findings;
  int opens = 0;
  int opens_that_allocated = 0;
  size_t allocations_before = 0;
};

TEST_F(SteadyState, AllocatesNothingPerEvent) {
  const TempDirectory state;
  setenv("SAKER_STATE_DIR", state.path().c_str(), 1);
  Stages stages(state);
  ASSERT_GT(stages.rules->enabled_rules(), 0);
  // Room for every event, however slow the reader.
  const auto source = start_source({.ring_bytes = size_t{64} << 20});
  const auto scenario = [] {
    for (int i = 0; i < kWarmUpOpens + kMeasuredOpens; ++i) {
      close(must(open("a-name-too-long-for-a-short-string/../steady", O_RDWR | O_CREAT, 0600)));
    }
  };
  watch(scenario, {.source = source.get(),
                   .prepare = [] { must(mkdir("a-name-too-long-for-a-short-string", 0755)); },
                   .unkept = {EventType::kOpenat},
                   .next = &stages});
  value_of(stages.trail->close());
  unsetenv("SAKER_STATE_DIR");

  EXPECT_EQ(stages.opens, kWarmUpOpens + kMeasuredOpens);
  EXPECT_TRUE(stages.findings.empty());
  // Handing over a block of the trail and the periodic counts may allocate; an event may not.
  EXPECT_LT(stages.opens_that_allocated, kMeasuredOpens / 200);
}

}  // namespace
}  // namespace saker::testing

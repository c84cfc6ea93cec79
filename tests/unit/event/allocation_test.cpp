#include <gtest/gtest.h>

#include "event/flat_event.h"
#include "tests/support/heap.h"
#include "tests/unit/sessions/scene.h"

namespace saker::testing {
namespace {

TEST(SteadyState, TrackingReadingAndWritingAllocateNothing) {
  Scene scene;
  scene.spawn(kAgentPid, 101, "/usr/bin/curl",
              {"curl", "https://a-name-too-long-to-inline.example"});
  std::string json;
  const auto read_all = [&](const Observation& seen) {
    for (const Field& field : all_fields()) {
      if (field.read != nullptr) field.read(seen, {});
    }
    json.clear();
    append_flat_event(json, seen);
  };
  const auto work = [&] {
    read_all(scene.open(101, "../work/a/file/with/a/long/name", "/work/b", O_WRONLY));
    read_all(scene.answer("a-name-too-long-to-inline.example", "192.0.2.1"));
    read_all(
        scene.call({.type = EventType::kConnect, .pid = 101, .fd = tcp_client("192.0.2.1", 1)}));
  };
  work();
  const size_t before = allocation_count();
  EXPECT_GT(before, 0U);
  for (int i = 0; i < 10; ++i) work();
  EXPECT_EQ(allocation_count(), before);
}

}  // namespace
}  // namespace saker::testing

#pragma once

#include <gtest/gtest.h>

#include <optional>

#include "tests/bench/everything_on.h"
#include "tests/kernel/endurance/harness/full_daemon.h"
#include "tests/support/run_kind.h"
#include "trail/trail_reader.h"

namespace saker::testing {

class EnduranceTest : public ::testing::Test {
 protected:
  using Words = TestDaemon::Words;

  void SetUp() override {
    if (geteuid() != 0) GTEST_SKIP() << "needs root";
    if (bench::official_rule_files().empty())
      GTEST_SKIP() << "needs Falco's rules in ../shared/data";
    daemon.emplace();
  }

  const TempDirectory& work() const { return daemon->work(); }

  static void read_events(const std::string& trail, std::function<void(const Event&)> visit) {
    struct Sink : EventSink {
      std::function<void(const Event&)> visit;
      void on_event(const Event& event) override { visit(event); }
    } sink;
    sink.visit = std::move(visit);
    const Result<TrailReadSummary> read = read_trail(trail, sink);
    EXPECT_TRUE(read) << read.error().message;
  }

  // `complete` says that nothing was lost.
  void expect_verified(const std::string& trail, bool is_complete) const {
    EXPECT_TRUE(has(daemon->saker({"verify", trail, "--json"}).out,
                    fmt::format(R"("intact":true,"sealed":true,"complete":{})", is_complete)));
  }

  std::optional<FullDaemon> daemon;
};

}  // namespace saker::testing

#include "pipeline/node/engine/agenda.h"

#include <gtest/gtest.h>

namespace saker {
namespace {

using namespace std::chrono_literals;

class AgendaTest : public ::testing::Test {
 protected:
  static constexpr SteadyTime kStart{100h};

  NodeSession& add(uint32_t key) {
    auto session = std::make_unique<NodeSession>();
    session->subject = std::make_shared<Subject>();
    session->subject->key = SessionKey{key};
    session->entry.id = std::to_string(key);
    return sessions_.add(std::move(session));
  }

  // The ids of those that are due `elapsed` after the start, if the wall clock has gained `step`.
  std::string due_after(std::chrono::nanoseconds elapsed, std::chrono::nanoseconds step = {}) {
    agenda_.follow_wall_clock(kStart + elapsed, (400'000h + elapsed + step).count());
    std::string ids;
    agenda_.for_each_due(kStart + elapsed, [&](const NodeSession& due) { ids += due.id(); });
    return ids;
  }

  SessionTable sessions_;
  Agenda agenda_{sessions_};
};

TEST_F(AgendaTest, ASessionIsDueFromAStirOrTheEndOfItsRest) {
  NodeSession& session = add(1);
  agenda_.stir(session);
  EXPECT_EQ(due_after(0s), "1");
  agenda_.rest(session, kStart + 1h);
  EXPECT_EQ(due_after(59min), "");
  EXPECT_EQ(due_after(60min), "1");
  agenda_.rest(session);
  EXPECT_EQ(due_after(1000h), "");
  EXPECT_EQ(agenda_.size(), 0U);
}

TEST_F(AgendaTest, AStepOfTheWallClockEndsOnlyTheRestsThatHaveAnEnd) {
  EXPECT_EQ(due_after(0s), "");
  NodeSession& limited = add(1);
  agenda_.rest(limited, kStart + 1h);
  agenda_.rest(add(2));
  EXPECT_EQ(due_after(1min, 10ms), "");
  EXPECT_EQ(due_after(2min, 8h), "1");
  agenda_.rest(limited, kStart + 1h);
  EXPECT_EQ(due_after(3min, 8h), "");
}

}  // namespace
}  // namespace saker

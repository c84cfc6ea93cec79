#include <sys/wait.h>

#include <csignal>

#include "tests/kernel/daemon/daemon_fixture.h"

namespace saker::testing {
namespace {

constexpr const char* kFlood =
    "n=0; while [ $n -lt 100000 ]; do : <plain; n=$((n+1)); done; echo flooded\n";

using Load = DaemonTest;

TEST_F(Load, AFloodCostsAQuietSessionNothing) {
  start_with_metrics({"-o", "ring_size=4MiB"});
  const auto flood = shell_in("flood");
  const auto quiet = shell_in("quiet");
  const std::string flood_id = id_of(*flood);
  const std::string quiet_id = id_of(*quiet);
  stall_reader(engine_thread());
  flood->type(kFlood);
  flood->await("flooded");
  quiet->type("for n in $(seq 200); do : <alert; done; echo opened\n");
  quiet->await("opened");
  EXPECT_TRUE(in_time([&] { return status("ready") == "false"; }));
  EXPECT_GT(metric("saker_ring_fill_ratio"), 0.25);
  release_reader(engine_thread());

  daemon->await_alert({"Events lost", flood_id});
  provoke(*quiet);
  EXPECT_EQ(daemon->alerts({"alert by sh in quiet"}).size(), 200);
  EXPECT_TRUE(in_time([&] { return status("ready") == "true"; }));
  EXPECT_TRUE(in_time([&] { return metric("saker_lost_events_total") > 50'000; }));
  EXPECT_LT(metric("saker_ring_fill_ratio"), 0.25);
  EXPECT_EQ(metric("saker_live_sessions"), 2);
  EXPECT_LT(count_of(daemon->log(), "Opened alert"), 30);
  daemon->stop();
  EXPECT_TRUE(has(daemon->saker({"verify", quiet_id, "--json"}).out, R"("complete":true)"));
}

TEST_F(Load, APauseLosesNothingAndDoesNotOutlastACrash) {
  const Words flags = {"-o", "overload=pause", "-o", "ring_size=32MiB"};
  start(flags);
  const auto flood = shell_in("flood");
  const auto quiet = shell_in("quiet");
  const std::string id = id_of(*flood);
  const auto pause = [&] {
    stall_reader(engine_thread());
    flood->type(kFlood);
    EXPECT_TRUE(eventually([&] { return is_frozen(daemon->child("flood")); }));
    EXPECT_FALSE(is_frozen(daemon->child("quiet")));
  };
  pause();
  release_reader(engine_thread());
  flood->await("flooded");
  provoke(*flood);
  daemon->await_event({id}, {"--filter", "evt.type=overload"});
  EXPECT_TRUE(daemon->alerts({"Events lost"}).empty());

  pause();
  const pid_t engine = engine_thread();
  daemon->send(SIGKILL);
  waitpid(engine, nullptr, __WALL);
  daemon->crash();
  start(flags);
  flood->await("flooded");
}

TEST_F(Load, ALaterSessionInACgroupInheritsNothing) {
  const std::string policy = work().write(
      "policy.yaml", "version: 1\nname: extra\nfiles: {deny: [" + work() / "plain" + "]}\n");
  start();
  {
    const auto first = shell_in("reused");
    const CommandResult bound =
        ask({"session", "bind", id_of(*first), "--label", "team=red", "--policy", policy});
    ASSERT_EQ(bound.status, 0) << bound.err;
    first->type("cat plain; echo status $?\n");
    EXPECT_FALSE(has(first->await("status "), "dummy"));
  }
  ASSERT_TRUE(eventually([&] { return status("live_sessions") == "0"; }));
  const auto second = shell_in("reused");
  EXPECT_FALSE(has(provoke(*second), "[red]"));
  second->type("cat plain\n");
  second->await("dummy");
}

TEST_F(Load, SessionsBeyondTheLimitAreReported) {
  start({"-o", "scope.max_sessions=2"});
  const auto first = shell_in("first");
  const auto second = shell_in("second");
  provoke(*first);
  provoke(*second);
  daemon->run_in("third", "cat plain");
  daemon->await_alert({"Session limit reached"});
  provoke(*first);
}

}  // namespace
}  // namespace saker::testing

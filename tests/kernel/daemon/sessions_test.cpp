#include <sys/socket.h>
#include <sys/un.h>

#include <algorithm>
#include <csignal>

#include "tests/kernel/daemon/daemon_fixture.h"

namespace saker::testing {
namespace {

const std::string kContainerId = "0123456789ab" + std::string(52, 'c');
const std::string kContainerCgroup = "docker-" + kContainerId + ".scope";

using Sessions = DaemonTest;
using Actions = DaemonTest;
using Restarts = DaemonTest;

TEST_F(Sessions, EachChildIsOneAndThoseRunningAreAdopted) {
  const auto early = shell_in("early");
  start();
  const auto late = shell_in("late");
  const auto nested = shell_in("late/deeper");
  EXPECT_TRUE(has(provoke(*early), "by sh in early, host"));
  EXPECT_TRUE(has(provoke(*nested), "by sh in late, host"));
  EXPECT_EQ(id_of(*late), id_of(*nested));
  const std::string id = id_of(*early);
  EXPECT_NE(id, id_of(*late));
  run_command({"cat", work().write("alert.outside", "")});
  early->type("exit\n");
  daemon->await_event({id, "session_end"}, {"--all"});

  EXPECT_EQ(daemon->stop(), 0);
  EXPECT_TRUE(daemon->alerts({"alert.outside"}).empty());
  EXPECT_TRUE(has(daemon->saker({"sessions"}).out, id));
  EXPECT_TRUE(has(daemon->saker({"report", id}).out, "Opened alert"));
  const std::string replayed = daemon->saker({"replay", "last", "-r", "rules", "--json"}).out;
  for (const std::string& alert : daemon->alerts()) EXPECT_TRUE(has(replayed, alert));
}

TEST_F(Sessions, FindingsHaveTheGivenHostnameAndTheHostKeepsItsOwn) {
  const std::string own = run_command({"uname", "-n"}).out;
  const std::string longest = "node-" + std::string(59, 'a');
  start({"--hostname", longest + "b"});
  EXPECT_EQ(json_member(provoke(*shell_in("a")), "hostname"), longest);
  EXPECT_EQ(run_command({"uname", "-n"}).out, own);
}

TEST_F(Sessions, ASecondDaemonIsRefused) {
  start();
  const CommandResult second = run_command(daemon->command({"--trail", work() / "other"}));
  EXPECT_EQ(second.status, 2);
  EXPECT_TRUE(has(second.err, "another daemon"));
  EXPECT_TRUE(has(provoke(*shell_in("a")), "in a,"));
}

TEST_F(Sessions, NoIdIsUsedTwice) {
  std::vector<std::string> ids;
  for (int run = 0; run < 2; ++run) {
    start({"-o", "runtimes.identity_wait=100ms"});
    for (const std::string& cgroup : Words{kContainerCgroup, "plain", kContainerCgroup, "plain"}) {
      const std::string id = id_of(*shell_in(cgroup));
      EXPECT_EQ(std::ranges::count(ids, id), 0) << id;
      ids.push_back(id);
      ASSERT_TRUE(eventually([&] { return status("live_sessions") == "0"; }));
    }
    daemon->stop();
  }
  EXPECT_EQ(ids[0], "0123456789ab");
  EXPECT_TRUE(ids[4].starts_with("0123456789ab-")) << ids[4];
}

TEST_F(Sessions, AStalledRuntimeDelaysOnlyWhatNeedsIt) {
  // It takes connections, and never answers.
  const std::string path = work() / "docker.sock";
  const UniqueFd runtime(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  sockaddr_un address{.sun_family = AF_UNIX};
  path.copy(address.sun_path, sizeof(address.sun_path) - 1);
  ASSERT_EQ(bind(runtime.get(), reinterpret_cast<const sockaddr*>(&address), sizeof(address)), 0);
  ASSERT_EQ(listen(runtime.get(), 64), 0);
  start({"-o", "runtimes.docker_sockets=[" + path + "]", "-o", "runtimes.timeout=5s"});
  const auto quiet = shell_in("quiet");
  provoke(*quiet);

  daemon->run_in(kContainerCgroup, "cat alert");
  provoke(*quiet);
  EXPECT_TRUE(has(daemon->await_alert({"alert by cat"}), ", 0123456789ab, "));
  daemon->await_alert({"Session identity missing", R"("session":"0123456789ab")"});
  EXPECT_TRUE(eventually([&] { return status("ready") == "true"; }));
  EXPECT_EQ(daemon->stop(), 0);
  EXPECT_TRUE(has(daemon->saker({"verify", "0123456789ab"}).out, "the session's identity"));
}

TEST_F(Sessions, TheGateHoldsOnlySoManyBytes) {
  start({"-o", "runtimes.identity_wait=10m", "-o", "overload=pause"});
  const auto unknown = shell_in(kContainerCgroup);
  unknown->type(
      fmt::format(": <alert; while :; do true <{0}/{0}; done 2>&-\n", std::string(200, 'x')));
  daemon->await_alert({"Opened alert"});
  EXPECT_TRUE(has(daemon->await_alert({"Session identity missing"}), kContainerCgroup));
}

TEST_F(Sessions, OneThatItsPolicyRefusesIsKilled) {
  const std::string policy = work().write(
      "only-vms.yaml", "version: 1\nname: vms\nmatch: {session.name: bad}\nisolation: [microvm]\n");
  start({"--policy", policy});
  const auto good = shell_in("good");
  EXPECT_EQ(daemon->start_in("bad", "sleep 1000")->await_exit(), -SIGKILL);
  EXPECT_TRUE(
      has(daemon->await_alert({"Session refused by policy"}), R"("action":"kill-session")"));
  provoke(*good);
}

TEST_F(Sessions, TheTimeBeforeAPolicyIsAGap) {
  const std::string policy = work().write(
      "policy.yaml",
      "version: 1\nname: some\nmatch: {session.name: held}\nsyscalls: {deny: [ptrace]}\n");
  start({"--policy", policy});
  const auto held = shell_in("held");
  const auto unheld = shell_in("unheld");
  const std::string held_id = id_of(*held);
  const std::string unheld_id = id_of(*unheld);
  daemon->await_event({held_id, R"("evt.type":"gap")"});
  daemon->stop();
  EXPECT_TRUE(has(daemon->saker({"verify", held_id}).out, "its policy was not yet bound"));
  EXPECT_TRUE(has(daemon->saker({"verify", unheld_id, "--json"}).out, R"("complete":true)"));
}

TEST_F(Actions, EachReachesOnlyItsOwnSession) {
  start();
  const auto bystander = shell_in("bystander");
  const auto killed = shell_in("killed");
  killed->type("sh -c 'exec sleep 1000 <kill'; echo status $?\n");
  killed->await("status 137");
  provoke(*killed);

  const auto doomed = shell_in("doomed");
  doomed->type("sleep 1000 & : <doom; wait\n");
  EXPECT_EQ(doomed->await_exit(), -SIGKILL);
  EXPECT_TRUE(has(daemon->await_alert({"Opened doom"}), R"("action":"kill-session")"));

  const auto frozen = shell_in("frozen");
  frozen->type(": <freeze\n");
  const std::string id = json_member(daemon->await_alert({R"("action":"freeze")"}), "session");
  EXPECT_TRUE(eventually([&] { return is_frozen(daemon->child("frozen")); }));
  provoke(*bystander);
  EXPECT_EQ(ask({"session", "thaw", id}).status, 0);
  provoke(*frozen);
  EXPECT_EQ(ask({"session", "freeze", "frozen"}).status, 0);
  EXPECT_EQ(ask({"session", "kill", id.substr(0, 8)}).status, 0);
  EXPECT_EQ(frozen->await_exit(), -SIGKILL);
  provoke(*shell_in("frozen"));

  daemon->stop();
  const std::string report = daemon->saker({"report", id, "--json"}).out;
  for (const char* done : {"thawed", "frozen", "killed"}) {
    EXPECT_TRUE(has(report, fmt::format("Session {} by operator", done)));
  }
}

TEST_F(Actions, AuditModeOnlySaysWhatItWouldDo) {
  start({"--mode", "audit"});
  const auto shell = shell_in("a");
  shell->type(": <kill; : <doom; : <freeze\n");
  provoke(*shell);
  provoke(*shell);
  EXPECT_EQ(daemon->alerts({R"("action":"alert")", "would_action"}).size(), 3);
}

TEST_F(Actions, TheDaemonsOwnCgroupIsSpared) {
  RunningProgram own(daemon->inside("own", daemon->command({"-r", "rules"})), work().path(),
                     Streams::kSocket);
  own.await("ready\n");
  const auto neighbour = shell_in("own");
  neighbour->type(": <doom; : <freeze\n");
  provoke(*neighbour);
  EXPECT_EQ(daemon->alerts({"would_action"}).size(), 2);
  EXPECT_TRUE(has(ask({"session", "kill", "own"}).err, "never killed or frozen"));
  provoke(*neighbour);
}

// As in a pod that is not privileged. The shell is PID 1, since the host's may be unreadable.
TEST_F(Actions, TheDaemonKnowsItsCgroupFromInsideACgroupNamespace) {
  Words command = daemon->command({"-r", "rules"});
  command.insert(command.begin(), {"unshare", "--pid", "--kill-child", "--mount-proc", "sh", "-c",
                                   R"(unshare --cgroup "$@" & exec sh)", "sh"});
  RunningProgram init(daemon->inside("own", command), work().path(), Streams::kSocket);
  init.await("ready\n");
  init.type(": <doom\n");
  provoke(init);
  EXPECT_EQ(daemon->alerts({"would_action"}).size(), 1);
}

TEST_F(Actions, KillingTheTreesTopSparesTheSessionsBelow) {
  start();
  const auto below = shell_in("below");
  const auto top = shell_in(".");
  top->type(": <freeze; : <doom\n");
  EXPECT_EQ(top->await_exit(), -SIGKILL);
  provoke(*below);
}

TEST_F(Restarts, AnOrderlyStopSealsTheTrailAndSessionsGoOn) {
  start();
  const auto lasting = shell_in("lasting");
  auto ending = shell_in("ending");
  const std::string id = id_of(*lasting);
  const std::string ended_id = id_of(*ending);
  EXPECT_EQ(daemon->stop(), 0);
  const CommandResult stopped = daemon->saker({"verify", daemon->trail(), "--json"});
  EXPECT_EQ(stopped.status, 0) << stopped.out;
  EXPECT_TRUE(has(stopped.out, R"("unsealed_sessions":0,"suspended_sessions":2)"));

  ending.reset();
  start();
  EXPECT_EQ(id_of(*lasting), id);
  EXPECT_EQ(daemon->saker({"verify", daemon->trail()}).status, 3);
  daemon->stop();
  const CommandResult continued = daemon->saker({"verify", id});
  EXPECT_EQ(continued.status, 0);
  EXPECT_TRUE(has(continued.out, "the daemon was not running"));
  EXPECT_TRUE(has(daemon->saker({"verify", ended_id}).out, "1 session abandoned"));
}

TEST_F(Restarts, TheDaemonsOwnSessionEndsWithItUnlessOthersAreInIt) {
  for (const bool has_neighbour : {false, true}) {
    RunningProgram own(daemon->inside("own", daemon->command({"-r", "rules"})), work().path(),
                       Streams::kSocket);
    own.await("ready\n");
    const auto neighbour = shell_in("own");
    provoke(*neighbour);
    if (!has_neighbour) {
      neighbour->type("exit\n");
      neighbour->await_exit();
    }
    kill(own.pid(), SIGTERM);
    EXPECT_EQ(own.await_exit(), 0);
    const std::string verdict = daemon->saker({"verify", daemon->trail(), "--json"}).out;
    EXPECT_EQ(json_member(verdict, "suspended_sessions"), has_neighbour ? "1" : "0") << verdict;
    EXPECT_TRUE(has(verdict, R"("sealed":true,"complete":true)"));
  }
}

TEST_F(Restarts, ACrashKeepsIdsLabelsAndFreezes) {
  start();
  const auto shell = shell_in("a");
  const auto frozen = shell_in("frozen");
  const std::string id = id_of(*shell);
  provoke(*frozen);
  ASSERT_EQ(ask({"session", "bind", id, "--label", "team=red"}).status, 0);
  ASSERT_EQ(ask({"session", "freeze", "frozen"}).status, 0);
  for (int crash = 0; crash < 3; ++crash) {
    daemon->crash();
    start();
    const std::string finding = provoke(*shell);
    EXPECT_EQ(json_member(finding, "session"), id);
    EXPECT_TRUE(has(finding, "[red]"));
  }
  EXPECT_TRUE(is_frozen(daemon->child("frozen")));
  ASSERT_EQ(ask({"session", "thaw", "frozen"}).status, 0);
  provoke(*frozen);
  for (const std::string& alert : daemon->alerts()) {
    EXPECT_EQ(daemon->alerts({json_member(alert, "id")}).size(), 1) << alert;
  }
  daemon->stop();
  const CommandResult verdict = daemon->saker({"verify", id});
  EXPECT_EQ(verdict.status, 0);
  EXPECT_TRUE(has(verdict.out, "the daemon was not running"));
}

}  // namespace
}  // namespace saker::testing

#include <gtest/gtest.h>

#include <csignal>

#include "tests/kernel/node_policy/harness/policy_node.h"

namespace saker::testing {
namespace {

namespace fs = std::filesystem;

constexpr int kKilled = 128 + SIGKILL;
constexpr const char* kNoShadow = "match: {k8s.ns.name: agents}\nfiles: {deny: [/etc/shadow]}\n";

class Binding : public ::testing::Test {
 protected:
  void SetUp() override {
    if (geteuid() != 0) GTEST_SKIP() << "needs root";
    node_.emplace();
  }

  // So that each host gives the same.
  void start(PolicyNode::Words flags = {}) {
    flags.insert(flags.end(), {"-o", "policies.backend=terminate"});
    node_->start(flags);
  }

  int cat_in_new(const std::string& pod_namespace, const std::string& path) {
    return node_->host.run(node_->container(pod_namespace, {"cat", path})).status;
  }
  int cat_in(const std::string& id, const std::string& path) {
    return node_->exec(id, {"cat", path}).status;
  }

  std::optional<PolicyNode> node_;
};

TEST_F(Binding, TheFirstActionIsStoppedAndTheHeaderSaysHow) {
  node_->write_policy("guard", kNoShadow);
  node_->start();
  const bool terminates = has(node_->ask({"status"}).out, "terminate");
  const ContainerSpec spec = node_->container("agents", {"cat", "/etc/shadow"});
  const CommandResult result = node_->host.run(spec);
  EXPECT_EQ(result.status, terminates ? kKilled : 1) << result.err;
  EXPECT_EQ(result.out, "");
  EXPECT_EQ(cat_in_new("agents", "/etc/passwd"), 0);

  const std::string alert = node_->daemon.await_alert({"guard:files.deny:/etc/shadow"});
  EXPECT_EQ(json_member(alert, "action"), terminates ? "kill" : "deny");
  EXPECT_TRUE(has(node_->report(spec.id), terminates ? "files.deny /etc/shadow: terminate by"
                                                     : "files.deny /etc/shadow: prevent by"));
}

TEST_F(Binding, EachContainerGetsAllThatMatchItAndNoOther) {
  node_->write_policy("guard", kNoShadow);
  node_->write_policy("ci", "match: {k8s.ns.name: ci}\nfiles: {deny: [/etc/group]}\n");
  node_->write_policy("also",
                      "match: {k8s.ns.name: ci, container.image.tag: '1'}\n"
                      "files: {deny: [/etc/passwd]}\n");
  start();
  const std::string agent = node_->start_idle("agents");
  const std::string ci = node_->start_idle("ci");
  const std::string free = node_->start_idle("other");
  for (const std::string path : {"/etc/shadow", "/etc/group", "/etc/passwd"}) {
    EXPECT_EQ(cat_in(agent, path), path == "/etc/shadow" ? kKilled : 0) << path;
    EXPECT_EQ(cat_in(ci, path), path == "/etc/shadow" ? 0 : kKilled) << path;
    EXPECT_EQ(cat_in(free, path), 0) << path;
  }
  EXPECT_EQ(node_->daemon.stop(), 0);
  // runc itself reads /etc/passwd and /etc/group there, each time that it enters.
  EXPECT_EQ(node_->daemon.alerts({"Policy violation"}).size(), 3U);
  EXPECT_EQ(node_->daemon.alerts({"Policy violation", "cat may not read"}).size(), 3U);
}

TEST_F(Binding, APodsPauseContainerIsHeldToAllButTheListsOfProgramsAndReadableFiles) {
  node_->write_policy("strict",
                      "match: {k8s.ns.name: agents}\nexec: {allow: [/opt]}\n"
                      "files: {read: [/opt], deny: [/etc/shadow]}\n");
  start();
  const auto cat = [&](const std::string& path, const std::string& sandbox_id = "") {
    ContainerSpec spec = node_->container("agents", {"cat", path});
    spec.annotations["io.kubernetes.cri.sandbox-id"] = sandbox_id.empty() ? spec.id : sandbox_id;
    return node_->host.run(spec).status;
  };
  EXPECT_EQ(cat("/etc/passwd"), 0);
  EXPECT_EQ(cat("/etc/shadow"), kKilled);
  EXPECT_EQ(cat("/etc/passwd", container_id(1)), kKilled);
}

TEST_F(Binding, AReloadHidesTheCredentialOfANewOutput) {
  const TempDirectory keys;
  const std::string token = keys.write("token", "dummy");
  keys.write("plain", "readable");
  node_->write_policy("guard", kNoShadow);
  start();
  ContainerSpec spec = node_->container("agents", {"sleep", "1000"});
  spec.mounts = {{keys.path(), "/keys"}};
  const std::string id = node_->start_idle(spec);
  EXPECT_EQ(cat_in(id, "/keys/token"), 0);

  // With nothing to send, it contacts nobody.
  node_->daemon.work().write(
      "saker.yaml",
      fmt::format("outputs: [{{type: webhook, url: 'http://127.0.0.1:1', token_file: {}, "
                  "send: [findings], kinds: [rule]}}]",
                  token));
  node_->reload();
  EXPECT_EQ(cat_in(id, "/keys/token"), kKilled);
  EXPECT_EQ(cat_in(id, "/keys/plain"), 0);
}

TEST_F(Binding, AnAllowListSparesTheRuntimeAndNotItsNamesake) {
  node_->write_policy("tight", "files: {read: [/bin, /etc/group]}\n");
  fs::create_hard_link(node_->host.root_file_system() + "/bin/busybox",
                       node_->host.root_file_system() + "/bin/busybox-runc");
  node_->host.work().write("rootfs/init", "");
  start();
  EXPECT_EQ(cat_in_new("any", "/etc/group"), 0);
  EXPECT_EQ(node_->host.run(node_->container("any", {"busybox-runc", "init"})).status, kKilled);
  node_->daemon.await_alert({"busybox-runc may not"});
  EXPECT_EQ(node_->daemon.alerts({"Policy violation"}).size(), 1U);
}

TEST_F(Binding, LinksResolveInTheContainersRootAndOnlyOnce) {
  const fs::path root = node_->host.root_file_system();
  const TempDirectory volume;
  volume.write("real/key", "dummy");
  volume.write("decoy/key", "dummy");
  fs::create_symlink("/vol/real", volume / "current");
  fs::create_symlink("/vol/current", root / "keys");
  node_->write_policy("keys", "files: {deny: [/keys/key]}\n");
  start();
  ContainerSpec spec = node_->container("any", {});
  spec.mounts = {{volume.path(), "/vol"}};
  const std::string id = node_->start_idle(spec);
  EXPECT_EQ(cat_in(id, "/vol/real/key"), kKilled);

  EXPECT_EQ(node_->exec(id, {"ln", "-sfn", "/vol/decoy", "/vol/current"}).status, 0);
  node_->daemon.crash();
  start();
  node_->reload();
  EXPECT_EQ(cat_in(id, "/vol/real/key"), kKilled);
  EXPECT_EQ(cat_in(id, "/vol/decoy/key"), 0);
}

TEST_F(Binding, AReloadChangesWhatARunningContainerMay) {
  node_->write_policy("guard", kNoShadow);
  start();
  const std::string id = node_->start_idle("agents");
  node_->write_policy("guard", "files: {deny: [/etc/group]}\n");
  EXPECT_EQ(cat_in_new("agents", "/etc/shadow"), kKilled) << "an edit alone changes nothing";
  node_->reload();
  EXPECT_TRUE(eventually([&] { return cat_in(id, "/etc/group") == kKilled; }));
  EXPECT_EQ(cat_in(id, "/etc/shadow"), 0);
}

TEST_F(Binding, AReloadReachesAContainerThatIsCreatedButNotStarted) {
  node_->write_policy("guard", kNoShadow);
  start();
  const ContainerSpec spec = node_->container("agents", {"sleep", "1000"});
  const ContainerHost& host = node_->host;
  // The container would keep runc's output open.
  ASSERT_EQ(run_command(host.inside({"sh", "-c", R"("$@" >/dev/null 2>&1)", "sh", "runc", "--root",
                                     host.runc_root(), "create", "--no-new-keyring", "--bundle",
                                     host.bundle(spec), spec.id}))
                .status,
            0);
  node_->write_policy("guard", "files: {deny: [/etc/group]}\n");
  node_->reload();
  ASSERT_EQ(host.runc({"start", spec.id}).status, 0);
  EXPECT_EQ(cat_in(spec.id, "/etc/group"), kKilled) << node_->daemon.log();
  EXPECT_EQ(cat_in(spec.id, "/etc/shadow"), 0);
}

TEST_F(Binding, EachReloadNamesASessionThatItLeavesOnItsEarlierPolicy) {
  node_->write_policy("guard", kNoShadow);
  start();
  const std::string id = node_->start_idle("agents");
  node_->write_policy("guard", "require: prevent\nfiles: {deny: [/etc/group]}\n");
  for (size_t reloads = 1; reloads <= 2; ++reloads) {
    node_->reload();
    node_->daemon.await_log("keeps its earlier policies (guard)", reloads);
  }
  node_->daemon.await_alert({"Session refused by policy", "earlier policy still holds"});
  EXPECT_EQ(cat_in(id, "/etc/shadow"), kKilled);
  EXPECT_EQ(cat_in(id, "/etc/group"), 0);
}

TEST_F(Binding, AReloadNamesACgroupThatOnlyAnEarlierDaemonWatched) {
  node_->write_policy("guard", kNoShadow);
  start();
  const std::string id = node_->start_idle("agents");
  EXPECT_EQ(node_->daemon.stop(), 0);
  start({"-o", "scope.cgroups=[" + node_->daemon.child("elsewhere") + "]"});
  node_->reload();
  node_->daemon.await_log(id + " keeps an earlier daemon's policies (guard)");
  EXPECT_EQ(cat_in(id, "/etc/shadow"), kKilled);
}

TEST_F(Binding, ADenialSaysWhatToWriteInWhichFile) {
  node_->write_policy("tight", "files: {write: [/dev]}\n");
  start();
  EXPECT_EQ(node_->host.run(node_->container("any", {"sh", "-c", ": >/tmp/out"})).status, kKilled);
  EXPECT_EQ(
      json_member(node_->daemon.await_alert({"may not write /tmp/out"}), "policy.remedy"),
      R"(add \"/tmp/out\" to files.write in )" + node_->daemon.work() / "policies/tight.yaml");
}

TEST_F(Binding, AWarmContainerKeepsItsPolicyAndPassesNothingOn) {
  node_->write_policy("tenant", "match: {'session.label[tenant]': a}\nfiles: {deny: [/etc/group]}");
  start();
  ContainerSpec spec = node_->container("pool", {});
  const std::string id = node_->start_idle(spec);
  EXPECT_EQ(cat_in(id, "/etc/shadow"), 0);

  const std::string bad = node_->daemon.work().write("bad.yaml", "fils: {}\n");
  EXPECT_TRUE(has(node_->ask({"session", "bind", id, "--policy", bad}).err, "unknown key 'fils'"));
  const std::string job = node_->daemon.work().write("job.yaml", "files: {deny: [/etc/shadow]}\n");
  const CommandResult bound =
      node_->ask({"session", "bind", id, "--policy", job, "--label", "tenant=a"});
  ASSERT_EQ(bound.status, 0) << bound.err;
  fs::remove(job);
  const auto expect_confined = [&](const char* when) {
    EXPECT_EQ(cat_in(id, "/etc/shadow"), kKilled) << when;
    EXPECT_EQ(cat_in(id, "/etc/group"), kKilled) << when;
    EXPECT_EQ(cat_in(id, "/etc/passwd"), 0) << when;
  };
  expect_confined("at once");
  node_->reload();
  expect_confined("after a reload");
  node_->daemon.crash();
  expect_confined("without a daemon");
  start();
  expect_confined("after a restart");
  EXPECT_TRUE(eventually([&] { return node_->daemon.alerts({"job:files.deny"}).size() >= 2; }));

  EXPECT_EQ(node_->host.runc({"delete", "--force", id}).status, 0);
  EXPECT_TRUE(eventually([&] { return node_->bindings() == 0; }));
  EXPECT_EQ(cat_in(node_->start_idle(spec), "/etc/shadow"), 0);
}

TEST_F(Binding, ACgroupThatIsUsedAgainInheritsNothing) {
  start();
  const std::string secret = node_->daemon.work().write("secret", "dummy");
  const std::string job = node_->daemon.work().write("job.yaml", "files: {deny: [" + secret + "]}");
  const auto worker = node_->daemon.start_in("slot", "echo waiting; read go; exec cat secret");
  worker->await("waiting");
  ASSERT_TRUE(eventually(
      [&] { return node_->ask({"session", "bind", "slot", "--policy", job}).status == 0; }));
  worker->type("go\n");
  EXPECT_EQ(worker->await_exit(), -SIGKILL);
  EXPECT_TRUE(eventually([&] { return node_->bindings() == 0; }));
  EXPECT_EQ(node_->daemon.run_in("slot", "cat secret").out, "dummy");
}

// The daemon sleeps while the first session ends and the next begins, so it hears of both at once.
TEST_F(Binding, ASessionsEndReleasesNothingOfTheNextInItsCgroup) {
  const TestDaemon& daemon = node_->daemon;
  const std::string secret = daemon.work().write("secret", "dummy");
  node_->write_policy("all", "files: {deny: [" + secret + "]}");
  start();
  const auto start_worker = [&] {
    auto worker = daemon.start_in("slot", "echo waiting; read go; exec cat secret");
    worker->await("waiting");
    return worker;
  };
  auto worker = start_worker();
  for (size_t sessions = 1; sessions <= 6; ++sessions) {
    ASSERT_TRUE(eventually([&] { return daemon.events({"not yet bound"}).size() == sessions; }));
    daemon.send(SIGSTOP);
    worker->type("go\n");
    ASSERT_EQ(worker->await_exit(), -SIGKILL) << "session " << sessions;
    worker = start_worker();
    daemon.send(SIGCONT);
  }
}

TEST_F(Binding, WithoutTheHookTheTimeBeforeBindingIsRecorded) {
  node_->write_policy("guard", kNoShadow);
  start({"-o", "runtimes.runc_roots=[" + node_->host.runc_root() + "]"});
  ContainerSpec spec = node_->container("agents", {});
  spec.hook.clear();
  const std::string id = node_->start_idle(spec);
  node_->daemon.await_event({"\"gap\"", "polic"});
  EXPECT_EQ(cat_in(id, "/etc/shadow"), kKilled);
  EXPECT_EQ(cat_in(id, "/etc/passwd"), 0);
}

TEST_F(Binding, AnUnknownIdentityDoesNotSlipPastAMatch) {
  node_->write_policy("guard", kNoShadow);
  start();
  const auto stranger =
      node_->daemon.start_in("docker-" + container_id(99) + ".scope", "echo here; read stay");
  EXPECT_TRUE(has(node_->daemon.await_alert({"Policy in doubt"}), "guard is only audited"));
}

TEST_F(Binding, TermsThatCannotBeMetRefuseTheContainer) {
  node_->write_policy("vm", "match: {k8s.ns.name: vm}\nisolation: [microvm]\n");
  node_->write_policy("firm", std::string(kNoShadow) + "require: prevent\n");
  start();
  for (const auto& [name, reason] : {std::pair("vm", "`isolation`, which is container"),
                                     std::pair("agents", "`require: prevent`")}) {
    const CommandResult result = node_->host.run(node_->container(name, {"echo", "ran"}));
    EXPECT_EQ(result.out, "");
    EXPECT_TRUE(has(result.err, reason));
  }
  EXPECT_EQ(cat_in_new("other", "/etc/shadow"), 0);
}

TEST_F(Binding, AuditModeLiftsEarlierEnforcementAndOnlyReports) {
  node_->write_policy("guard", kNoShadow);
  start();
  const std::string id = node_->start_idle("agents");
  EXPECT_EQ(node_->daemon.stop(), 0);
  start({"--mode", "audit"});
  EXPECT_TRUE(eventually([&] { return cat_in(id, "/etc/shadow") == 0; }));
  const std::string alert = node_->daemon.await_alert({"guard:files.deny", "would_action"});
  EXPECT_EQ(json_member(alert, "action"), "alert");
  EXPECT_EQ(json_member(alert, "would_action"), "deny");
}

TEST_F(Binding, TheSessionIsKilledForAViolationOrAtItsTimeLimit) {
  node_->write_policy("guard", std::string(kNoShadow) + "on_violation: kill-session\n");
  node_->write_policy("brief", "match: {k8s.ns.name: brief}\nlimits: {time: 1s}\n");
  start();
  EXPECT_EQ(node_->host.run(node_->container("agents", {"sh", "-c", "cat /etc/shadow; sleep 200"}))
                .status,
            kKilled);
  EXPECT_EQ(node_->host.run(node_->container("brief", {"sleep", "200"})).status, kKilled);
  node_->daemon.await_alert({"Time limit reached", "kill-session"});
}

}  // namespace
}  // namespace saker::testing

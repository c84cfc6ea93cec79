// The fence as the daemon raises it, with gVisor's network stack behind it.

#include "tests/kernel/daemon/harness/test_daemon.h"
#include "tests/kernel/gvisor/harness/runsc_host.h"
#include "tests/kernel/veth/veth_fixture.h"

namespace saker::testing {
namespace {

using FencedSandbox = VethTest;

std::string fetch(RunningProgram& shell, const std::string& server) {
  shell.type("echo \"<<$(wget -q -O - http://" + server + "/ 2>&1)>>\"\n");
  shell.await("<<");
  return shell.await(">>");
}

void expect_fenced(RunningProgram& shell) {
  for (const std::string host : {"192.0.2.1", "[2001:db8::1]"}) {
    EXPECT_EQ(fetch(shell, host + ":8001"), "hello") << host;
    EXPECT_TRUE(has(fetch(shell, host + ":8002"), "Connection refused")) << host;
  }
}

// Debian's runsc refuses a veth on recent kernels, where it takes every network namespace for the
// host's. So this runs in the 6.1 guest, as guest.6.1.fenced_sandbox.
TEST_F(FencedSandbox, DISABLED_IsHeldWithAndWithoutTheDaemonUntilUnpinned) {
  TestDaemon daemon;
  const ContainerHost host(daemon.cgroup());
  const RunscHost runsc(host);
  Words flags = runsc.daemon_flags();
  flags.insert(flags.end(), {"--policy", write_policy(R"(
      allow: ["192.0.2.1:8001", "[2001:db8::1]:8001"], listen: ["0.0.0.0:7001"])")});
  const auto is_fenced = [] {
    return has(outside("tc filter show dev host0 ingress"), "bpf") &&
           has(outside("tc filter show dev host0 egress"), "bpf");
  };
  daemon.start(flags);
  const auto shell =
      runsc.shell({.id = runsc.unique_id("fenced")}, {.network_namespace = inner_namespace()});
  ASSERT_TRUE(eventually(is_fenced));
  daemon.await_event({"its policy was not yet bound"});
  expect_fenced(*shell);
  const std::string finding = daemon.await_alert({"192.0.2.1:8002"});
  EXPECT_EQ(json_member(finding, "action"), "deny") << finding;

  shell->type("cd /tmp; echo -n served >page; httpd -p 0.0.0.0:7001; httpd -p 0.0.0.0:7002\n");
  expect_fenced(*shell);
  const auto call = [](const std::string& port) {
    return run_command(
        {"busybox", "wget", "-Y", "off", "-qO-", "http://198.51.100.2:" + port + "/page"});
  };
  EXPECT_EQ(call("7001").out, "served");
  EXPECT_TRUE(has(call("7002").err, "Connection refused"));

  daemon.crash();
  expect_fenced(*shell);
  const CommandResult unpinned =
      daemon.saker({"unpin", "--runtime-directory", daemon.runtime_directory()});
  EXPECT_TRUE(has(unpinned.out, "released 1 session")) << unpinned.err;
  EXPECT_FALSE(is_fenced());
  EXPECT_EQ(fetch(*shell, "192.0.2.1:8002"), "hello");
  EXPECT_EQ(call("7002").out, "served");

  daemon.start(flags);
  // A forbidden connection that is under way as the fence rises gets no reset, and would hang.
  ASSERT_TRUE(eventually(is_fenced));
  expect_fenced(*shell);
  shell->type("exit\n");
  shell->await_exit();
  // runsc took the namespace's addresses for its own stack.
  inside("ip address replace 198.51.100.2/24 dev eth0; ip route replace default via 198.51.100.1");
  EXPECT_TRUE(eventually([&] { return client_.value().perform("tcp 192.0.2.1 8002") == "ok"; }));
}

}  // namespace
}  // namespace saker::testing

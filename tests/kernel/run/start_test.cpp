// What the command is given, and when it is not started at all.

#include <sys/stat.h>

#include "event/session_header.h"
#include "sources/kernel/probes.h"
#include "sys/cgroup.h"
#include "tests/kernel/run/run_fixture.h"
#include "tests/support/locations.h"

namespace saker::testing {
namespace {

class Start : public RunTest {
 protected:
  void expect_refusal(const Words& argv, const std::string& cause, int status = 125) const {
    SCOPED_TRACE(cause);
    // In a cgroup of its own, so that what it leaves is not mixed up with other tests' sessions.
    const std::string home = *own_cgroup_directory() + "/" + work_.path().filename().string();
    ASSERT_EQ(mkdir(home.c_str(), 0755), 0);
    const CommandResult result =
        run(Words{"sh", "-c", R"(echo 0 >"$0/cgroup.procs" && exec "$@")", home} + argv);
    EXPECT_EQ(std::filesystem::hard_link_count(home), 2) << "it left a cgroup";
    EXPECT_TRUE(Cgroup::open(home)->destroy(std::chrono::seconds(30)));
    EXPECT_EQ(result.status, status);
    EXPECT_TRUE(has(result.err, cause));
    EXPECT_EQ(count_of(result.err, "\n"), 1) << result.err;
    EXPECT_FALSE(exists("started"));
    EXPECT_EQ(trails(), Words{});
  }

  static Words touch_with(const Words& flags) {
    return Words{saker_program(), "run"} + flags + Words{"--", "touch", "started"};
  }

  static Words after_private_mounts(const std::string& script) {
    return {"unshare", "--mount", "sh", "-c", script + R"( && exec "$@")", "sh"};
  }

  // The build directory may be closed to other users.
  Words saker_as_nobody() const {
    std::filesystem::copy(saker_program(), work_ / "saker");
    return kAsNobody + Words{work_ / "saker"};
  }
};

TEST_F(Start, PassesWordsByteForByte) {
  const Words words = {"[a,b]", "",   "--",  "--help", "++",       "-r",      "[]",   "[",
                       "{}",    "%%", "run", "a b\n",  "\xff\x1b", "--quiet", "\"q\""};
  std::string expected;
  for (const std::string& word : words) expected += "<" + word + ">";
  EXPECT_EQ(run(saker_run() + Words{"printf", "<%s>"} + words).out, expected);
  EXPECT_EQ(saker(Words{"run", "printf", "<%s>"} + words).out, expected) << "without --";
}

TEST_F(Start, KeepsItsShortTimeSlicesToItself) {
  const std::string script = "grep -s se.slice /proc/self/sched; nice";
  const Words niced = {"nice", "-n", "3"};
  const CommandResult alone = run(niced + Words{"sh", "-c", script});
  EXPECT_EQ(run(niced + saker_run() + Words{"sh", "-c", script}).out, alone.out);
  if (kernel_version() < std::pair(6, 12) || !has(alone.out, "se.slice")) return;
  const std::string await_short_slice =
      "for i in $(seq 600); do grep -q 'se.slice.* 500000$' /proc/$PPID/sched && break; sleep .1; "
      "done; grep se.slice /proc/$PPID/sched; cut -d' ' -f19 /proc/$PPID/stat";
  EXPECT_TRUE(has(run(niced + saker_run() + Words{"sh", "-c", await_short_slice}).out,
                  " 500000" + alone.out.substr(alone.out.find('\n'))));
}

// The probes load before the rules are known.
TEST_F(Start, RecordsACallThatOnlyARuleNamesFromTheFirstMoment) {
  const std::string rules = work_.write("named.yaml", R"yaml(
- {rule: First call, desc: d, condition: evt.type = brk, output: heap, priority: ERROR}
)yaml");
  EXPECT_EQ(saker({"run", "--fail-on", "error", "-r", rules, "--", "true"}).status, 123);
  EXPECT_EQ(saker({"run", "--fail-on", "error", "--", "true"}).status, 0);
}

TEST_F(Start, PassesStreamsAndExitStatus) {
  const CommandResult result =
      run_command(saker_run({"--quiet"}) + Words{"sh", "-c", "cat - alert; echo err >&2; exit 7"},
                  {.input = "in\n", .directory = work_.path()});
  EXPECT_EQ(result.status, 7);
  EXPECT_EQ(result.out, "in\ndummy\n");
  EXPECT_EQ(result.err, "err\n");
  EXPECT_EQ(run_script("kill -USR1 $$").status, 128 + SIGUSR1);
}

TEST_F(Start, HandsOnWhatItWasGiven) {
  const Words parent = {"bash", "-c", R"(
      umask 027; ulimit -Sn 200; ulimit -Sl 64; exec 7</dev/null 0<&-
      exec env --ignore-signal=CHLD,HUP,PIPE --block-signal=USR2 "$@")",
                        "bash"};
  for (const Words& probe :
       {Words{"grep", "-hE", "^(Sig[BI]|Umask|Max)", "/proc/self/status", "/proc/self/limits"},
        Words{"ls", "/proc/self/fd"}, Words{"env"}}) {
    const CommandResult watched = run(parent + saker_run() + probe);
    EXPECT_EQ(watched.status, 0) << watched.err;
    EXPECT_EQ(watched.out, run(parent + probe).out);
  }
}

TEST_F(Start, DescribesTheSession) {
  run_script("true", {"--name", "[x,y]", "--label", "a=b=c", "--label", "d=", "--mode", "audit",
                      "--workspace", "/usr/../etc", "--user", "nobody"});
  SessionHeader header;
  for_each_event([&](const Event& event) {
    if (event.header != nullptr) header = *event.header;
  });
  EXPECT_EQ(header.name, "[x,y]");
  EXPECT_EQ(header.labels, (decltype(header.labels){{"a", "b=c"}, {"d", ""}}));
  EXPECT_EQ(header.command, (Words{"sh", "-c", "true"}));
  EXPECT_EQ(header.workspace, "/etc");
  EXPECT_EQ(header.uid, 65534);
  EXPECT_EQ(header.mode, "audit");
  EXPECT_EQ(header.rules_sha256.size(), 64);
}

TEST_F(Start, RunsAsTheUserWhoRanSudo) {
  const std::string probe =
      R"(id; grep CapEff /proc/self/status; echo "$HOME $USER $LOGNAME $SHELL ${SUDO_UID-none}")";
  const std::string expected = run({"id", "nobody"}).out + "CapEff:\t0000000000000000\n" +
                               "/nonexistent nobody nobody /usr/sbin/nologin none\n";
  EXPECT_EQ(run(Words{"env", "SUDO_UID=65534"} + saker_run() + Words{"sh", "-c", probe}).out,
            expected);
  EXPECT_EQ(run_script(probe, {"--user", "nobody"}).out, expected);
  EXPECT_EQ(run_script("id -u; id -G", {"--user", "54321"}).out, "54321\n54321\n");
}

TEST_F(Start, GivesTheUserTheirOtherGroups) {
  work_.write("group", "root:x:0:\nextra:x:4242:nobody\nnogroup:x:65534:\n");
  EXPECT_EQ(run(after_private_mounts("mount --bind group /etc/group") +
                saker_run({"--user", "nobody"}) + Words{"id", "-G"})
                .out,
            "65534 4242\n");
}

TEST_F(Start, FindsCommandsAsAShellDoes) {
  const auto program = [&](const std::string& name, const std::string& text) {
    chmod(work_.write(name, text).c_str(), 0755);
    return saker_run() + Words{"./" + name};
  };
  expect_refusal(saker_run() + Words{"no-such-command"}, "command not found", 127);
  expect_refusal(program("orphan", "#!/no/such\n"), "interpreter", 127);
  expect_refusal(saker_run() + Words{"./alert"}, "Permission denied", 126);
  expect_refusal(saker_run() + Words{"/usr"}, "Is a directory", 126);
  expect_refusal(program("binary", std::string("\1\0\2", 3)), "Exec format error", 126);
  mkdir((work_ / "closed").c_str(), 0700);
  expect_refusal(Words{"env", "PATH=closed:/usr/bin"} + saker_run({"--user", "nobody"}) +
                     Words{"no-such-command"},
                 "command not found", 127);
  EXPECT_EQ(run(program("plain", "echo $1") + Words{"hello"}).out, "hello\n");
}

TEST_F(Start, RefusesBadFlags) {
  expect_refusal({saker_program(), "run"}, "no command");
  const std::vector<std::pair<Words, std::string>> cases = {
      {{"--policy", "p"}, "neither a file nor a preset"},
      {{"--allow-net", "a.test:1"}, "need a policy"},
      {{"--mode", "loud"}, "--mode"},
      {{"--label", "x"}, "KEY=VALUE"},
      {{"--fail-on", "bad"}, "critical"},
      {{"--linger", "soon"}, "duration"},
      {{"--ring-size", "3MiB"}, "power of two"},
      {{"--user", "no-such-user"}, "no user"},
      {{"--user", "4294967295"}, "no user"},
      {{"--workspace", "alert"}, "Not a directory"},
      // As from a shell variable that was never set.
      {{"--user", ""}, "--user"},
      {{"--fail-on", ""}, "--fail-on"}};
  for (const auto& [flags, cause] : cases) expect_refusal(touch_with(flags), cause);
}

TEST_F(Start, RefusesBadFiles) {
  work_.write("bad.yaml", "- rule: No condition\n");
  expect_refusal(touch_with({"-r", "bad.yaml"}), "bad.yaml:1");
  expect_refusal(touch_with({"--key", "missing.key"}), "missing.key");
  expect_refusal(touch_with({"--trail", "/proc/trail"}), "/proc/trail");
  expect_refusal(touch_with({"--alerts", "missing/alerts", "--trail", "trail"}), "missing/alerts");
  EXPECT_FALSE(exists("trail"));
}

TEST_F(Start, RefusesAnAlertsFileThatLeadsElsewhere) {
  work_.write("private/precious", "");
  run(kAsNobody + Words{"sh", "-c", R"(ln -s private/precious file-link; ln -s private dir-link
                                       mkfifo fifo; mkdir own; ln -s own own-link)"});
  std::filesystem::create_hard_link(work_ / "private/precious", work_ / "hard-link");
  expect_refusal(touch_with({"--alerts", "file-link"}), "symbolic link");
  expect_refusal(touch_with({"--alerts", "dir-link/new"}), "symbolic link");
  expect_refusal(touch_with({"--alerts", "hard-link"}), "hard link");
  expect_refusal(touch_with({"--alerts", "fifo"}), "nothing is reading");
  EXPECT_FALSE(exists("private/new"));
  EXPECT_EQ(run(touch_with({"--alerts", "own-link/alerts"})).status, 0);
  EXPECT_TRUE(exists("own/alerts"));
}

TEST_F(Start, RefusesAnUnfitHost) {
  expect_refusal(saker_as_nobody() + Words{"run", "touch", "started"}, "needs root");
  expect_refusal(after_private_mounts("mount -t tmpfs none /sys/kernel/btf") + touch_with({}),
                 "BTF");
  expect_refusal(after_private_mounts("umount -a -l -t cgroup2") + touch_with({}), "cgroup v2");
}

TEST_F(Start, DoctorTriesEverything) {
  const CommandResult result = saker({"doctor", "--json"});
  EXPECT_EQ(result.status, 0);
  EXPECT_TRUE(has(result.out, R"({"ready":true,)"));
  EXPECT_EQ(count_of(result.out, R"("status":"ok")"), 10) << result.out;
  EXPECT_TRUE(has(result.out, "sleep start in a test cgroup"));
  EXPECT_EQ(trails(), Words{});
}

TEST_F(Start, DoctorGivesRemedies) {
  const CommandResult unprivileged = run(saker_as_nobody() + Words{"doctor"});
  EXPECT_EQ(unprivileged.status, 1);
  for (const char* part : {"remedy: run `sudo saker doctor`", "ok      btf", "skipped probes"}) {
    EXPECT_TRUE(has(unprivileged.out, part));
  }
  const CommandResult blind = run(after_private_mounts("mount -t tmpfs none /sys/kernel/btf") +
                                  Words{saker_program(), "doctor"});
  EXPECT_EQ(blind.status, 1);
  for (const char* part : {"failed  btf", "CONFIG_DEBUG_INFO_BTF", "ok      freeze"}) {
    EXPECT_TRUE(has(blind.out, part));
  }
}

}  // namespace
}  // namespace saker::testing

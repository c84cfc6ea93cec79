// Which of a tree's sessions a process belongs to. Unless a test reads in between, the reader sees
// nothing until all is over.

#include <sys/syscall.h>

#include <csignal>
#include <future>
#include <thread>

#include "sys/process_handle.h"
#include "tests/kernel/sensor/harness/tree.h"
#include "tests/support/locations.h"

namespace saker::testing {
namespace {

class Membership : public SensorTest {
 protected:
  void run_in(const std::string& name, const std::function<void()>& body) {
    const std::string cgroup = tree().cgroup(name);
    EXPECT_EQ(Child([&] {
                enter_cgroup(cgroup);
                body();
              }).wait(),
              0);
  }

  // A shell under a runtime's name, which moves itself to a cgroup, sets up and starts a workload.
  std::vector<std::string> runtime(const std::string& name, const std::string& file = "runc") {
    std::filesystem::copy_file("/bin/sh", files_ / file,
                               std::filesystem::copy_options::skip_existing);
    return {files_ / file, "-c",
            "echo 0 >$0/cgroup.procs; true 2>&- </no/set-up; exec /usr/bin/true workload",
            tree().cgroup(name)};
  }

  TreeRun& tree() { return run_ ? *run_ : run_.emplace(); }

 private:
  TempDirectory files_;
  std::optional<TreeRun> run_;
};

TEST_F(Membership, AProcessThatEntersWithoutAnExecIsWatchedWithAllItsThreads) {
  TreeRun& run = tree();
  run.start();
  Child child([box = run.cgroup("box-a")] {
    const std::jthread sibling([] {
      pause_child();
      mark("/no/sibling");
    });
    mark("/no/outside");
    enter_cgroup(box);
    mark("/no/inside");
  });
  child.wait_for_pause();
  run.read_until([&] { return run.has_seen("box-a", "openat fd.name=/no/inside"); });
  child.resume();
  child.wait();
  run.read_until_all_end();
  run.only("box-a").expect({"openat fd.name=/no/sibling proc.pid=$pid proc.exepath~trees_test"});
  EXPECT_EQ(run.only("box-a").count("openat fd.name=/no/outside"), 0);
}

TEST_F(Membership, AHostsProcessBelongsWhereItIsMovedWithAllItsThreads) {
  TreeRun& run = tree();
  run.start();
  const TestCgroup outside;
  run_in("a.service", [&, next = run.cgroup("b.service")] {
    in_child([&] {
      enter_cgroup(outside.path());
      mark("/no/outside");
    });
    std::promise<void> moved;
    const std::jthread sibling([&] {
      moved.get_future().wait();
      mark("/no/sibling");
    });
    enter_cgroup(next);
    moved.set_value();
  });
  run.read_until_all_end();
  run.only("b.service").expect({"openat fd.name=/no/sibling", "procexit raw.arg0=0"});
  const Transcript& left = run.only("a.service");
  EXPECT_EQ(left.count("procexit raw.arg0=-1"), 2);
  EXPECT_EQ(left.count("cgroup_move") + left.count("openat fd.name~/no/"), 0);
}

TEST_F(Membership, CallsAreCountedForTheSessionThatTheCallerIsInByThen) {
  TreeRun& run = tree();
  run.start();
  run_in("a.service", [next = run.cgroup("b.service")] {
    for (int i = 0; i < 30; ++i) syscall(SYS_getpgrp);
    enter_cgroup(next);
    for (int i = 0; i < 50; ++i) syscall(SYS_getpgrp);
  });
  run.read_until_all_end();
  const EventType type = find_event_type("getpgrp").value();
  EXPECT_EQ(run.only("a.service").counted.at(type), 30);
  EXPECT_EQ(run.only("b.service").counted.at(type), 50);
}

TEST_F(Membership, AContainersProcessesStayWhereverTheyGo) {
  TreeRun& run = tree();
  run.start();
  const TestCgroup outside;
  const std::vector<std::string> destinations = {outside.path(), run.top.path(),
                                                 run.cgroup("a.service"), run.cgroup("box-b")};
  const std::vector<std::string> impostor = runtime("box-b");
  run_in("box-a", [&, below = run.cgroup("box-a/below")] {
    enter_cgroup(below);
    for (const std::string& destination : destinations) {
      in_child([&] {
        enter_cgroup(destination);
        in_child([] { exec({"/usr/bin/true", "workload"}); });
      });
    }
    in_child([&] { exec(impostor); });
  });
  run.read_until_all_end();
  EXPECT_EQ(run.sessions.size(), 1);
  EXPECT_EQ(run.only("box-a").count("cgroup_move"), 5);
  EXPECT_EQ(run.only("box-a").count("execve proc.args=workload"), 5);
}

TEST_F(Membership, AStrayKeepsItsSessionOpenAndCanBeDoomed) {
  TreeRun& run = tree();
  run.start();
  const TestCgroup outside;
  Child stray([&, box = run.cgroup("box-a")] {
    enter_cgroup(box);
    enter_cgroup(outside.path());
    pause_child();
  });
  stray.wait_for_pause();
  run.read_until([&] { return run.has_seen("box-a", "cgroup_move"); });
  const TreeRun::Session& session = run.only("box-a");
  EXPECT_TRUE(run.source->is_member(ProcessHandle::of_living(stray.pid())->fd(), session.key, 0));
  run.source->doom(session.key);
  stray.resume();
  EXPECT_EQ(stray.wait(), SIGKILL);
  run.read_until_all_end();
  session.expect({"procexit proc.pid=$pid", "session_end raw.arg0=137"});
}

TEST_F(Membership, ARuntimesSetUpIsNotTheWorkloads) {
  TreeRun& run = tree();
  run.start();
  Child([command = runtime("box-a")] { exec(command); }).wait();
  run_in("shim.service", [command = runtime("box-b", "crun")] { exec(command); });
  run_in("runner", [command = runtime("unknown-form")] { exec(command); });
  run_in("box-c", [command = runtime("box-c/box-nested")] { exec(command); });
  Child([command = runtime("box-d", "runcon")] { exec(command); }).wait();
  run.read_until_all_end();
  for (const char* site : {"box-a", "box-b", "unknown-form", "box-nested"}) {
    run.only(site).one("execve proc.args=workload");
    EXPECT_EQ(run.only(site).count("openat fd.name=/no/set-up"), 0) << site;
  }
  for (const char* site : {"shim.service", "runner", "box-c", "box-d"}) {
    run.only(site).one("openat fd.name=/no/set-up");
    EXPECT_EQ(run.only(site).count("cgroup_move"), 0) << site;
  }
}

TEST_F(Membership, AProcessThatIsAddedToAContainerJoinsItsSession) {
  TreeRun& run = tree();
  run.start();
  Child first([box = run.cgroup("box-a")] {
    enter_cgroup(box);
    mark("/no/first");
    pause_child();
  });
  first.wait_for_pause();
  run_in("shim.service", [command = runtime("box-a/init")] { exec(command); });
  first.resume();
  first.wait();
  run.read_until_all_end();
  run.only("box-a").expect({"execve proc.args=workload", "procexit", "procexit proc.pid=$pid"});
}

TEST_F(Membership, ASingleRunStaysInTheSiteThatStartedIt) {
  TreeRun& run = tree();
  run.start();
  const TempDirectory state;
  run_in("login.service", [&] {
    must(chdir(state.path().c_str()));
    exec({saker_program(), "run", "--", "/usr/bin/true", "inner"},
         {"SAKER_STATE_DIR=" + std::string(state / "state")});
  });
  run.read_until_all_end();
  EXPECT_EQ(run.sessions.size(), 1);
  run.only("login.service").one("execve proc.name=true proc.args=inner proc.pname=saker");
  EXPECT_EQ(run.only("login.service").count("cgroup_move"), 0);
}

TEST_F(Membership, RunningProcessesAreAdoptedAndTheReaderIsNot) {
  TreeRun& run = tree();
  Child parent([box = run.cgroup("box-a")] {
    enter_cgroup(box);
    in_child([] {
      must(chdir("/usr"));
      must(setuid(65534));
      exec({"/bin/sh", "-c", "echo >&0; read line; true 2>&- </no/later"}, {"COLOUR=red"});
    });
  });
  parent.wait_for_pause();
  const std::string home = value_of(own_cgroup_directory());
  enter_cgroup(run.cgroup("box-a"));
  run.events_so_far = 700;
  run.start();
  mark("/no/reader");
  enter_cgroup(run.cgroup("box-b"));
  mark("/no/reader");
  enter_cgroup(home);

  const TreeRun::Session& session = run.only("box-a");
  EXPECT_TRUE(session.is_adopted);
  session.expect({"session_start evt.num=701",
                  "procinfo proc.name=sh proc.args~later proc.cwd=/usr/ user.uid=65534 "
                  "proc.env[COLOUR]=red proc.ppid=$pid proc.pexepath~trees_test"});
  parent.resume();
  parent.wait();
  run.read_until_all_end();
  session.expect({"openat fd.name=/no/later proc.name=sh", "session_end"});
  EXPECT_EQ(run.sessions.size(), 1);
}

TEST_F(Membership, NoForkIsMissedWhileATreeIsAdopted) {
  TreeRun& run = tree();
  const TempDirectory signals;
  // Each generation forks the next and ends, so the only one alive is always new.
  Child first([box = run.cgroup("box-a"), stop = signals / "stop"] {
    enter_cgroup(box);
    pause_child();
    while (access(stop.c_str(), F_OK) != 0) {
      if (must(fork()) != 0) _exit(0);
      usleep(1000);
    }
    mark("/no/last");
  });
  first.wait_for_pause();
  first.resume();
  run.start();
  create_file(signals / "stop");
  run.read_until([&] { return run.has_seen("box-a", "openat fd.name=/no/last"); });
  run.read_until_all_end();
  EXPECT_EQ(run.sessions.size(), 1);
}

}  // namespace
}  // namespace saker::testing

#include <fcntl.h>
#include <grp.h>
#include <linux/capability.h>
#include <linux/sched.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <thread>

#include "tests/kernel/sensor/harness/watch.h"

namespace saker::testing {
namespace {

using Processes = SensorTest;

void finish_child(std::string_view name, long child) {
  if (must(child) == 0) _exit(0);
  note(name, child);
  reap(static_cast<pid_t>(child));
}

TEST_F(Processes, EveryForkCallShowsBothSides) {
  const Transcript seen = watch([] {
    finish_child("forked", syscall(SYS_fork));
    finish_child("cloned", syscall(SYS_clone, SIGCHLD | CLONE_FILES, 0, 0, 0, 0));
    clone_args arguments = {.flags = CLONE_NEWUTS, .exit_signal = SIGCHLD};
    finish_child("third", syscall(SYS_clone3, &arguments, sizeof arguments));
    const pid_t borrowed = vfork();
    if (borrowed == 0) _exit(0);
    finish_child("borrowed", borrowed);
  });
  seen.expect({
      "fork evt.rawres=0 proc.pid=$forked proc.ppid=$pid proc.name=scenario proc.cwd=$dir/",
      "procexit proc.pid=$forked",
      "clone evt.rawres=0 proc.pid=$cloned proc.ppid=$pid evt.arg.flags~CLONE_FILES",
      "clone3 evt.rawres=0 proc.pid=$third proc.ppid=$pid evt.arg.flags~CLONE_NEWUTS",
      "vfork evt.rawres=0 proc.pid=$borrowed proc.ppid=$pid",
  });
  seen.expect({"fork proc.pid=$pid evt.rawres=$forked", "clone proc.pid=$pid evt.rawres=$cloned",
               "clone3 proc.pid=$pid evt.rawres=$third",
               "vfork proc.pid=$pid evt.rawres=$borrowed"});
}

TEST_F(Processes, ARefusedForkIsSeen) {
  watch([] {
    syscall(SYS_clone, CLONE_NEWNS | CLONE_FS, 0, 0, 0, 0);
  }).expect({"clone evt.res=EINVAL proc.pid=$pid evt.arg.flags~CLONE_NEWNS"});
}

TEST_F(Processes, AnExitGivesItsCodeOrSignal) {
  watch([] {
    note("exited", in_child([] { _exit(7); }));
    note("alone", in_child([] { syscall(SYS_exit, 8); }));
    note("killed", in_child([] { raise(SIGKILL); }));
    note("threaded", in_child([] { std::thread([] { _exit(9); }).join(); }));
  })
      .expect({"procexit proc.pid=$exited evt.arg.ret=7 evt.arg.status=1792 raw.arg2=0",
               "procexit proc.pid=$alone evt.arg.ret=8",
               "procexit proc.pid=$killed evt.arg.sig=SIGKILL",
               "procexit proc.pid=$threaded evt.arg.ret=9",
               "procexit proc.pid=$pid evt.arg.ret=0"});
}

TEST_F(Processes, AThreadBelongsToItsProcessAndHasItsOwnName) {
  const Transcript seen = watch([] {
    std::thread([] {
      note("tid", gettid());
      must(prctl(PR_SET_NAME, "worker"));
      mark("in_thread");
    }).join();
    mark("in_main");
  });
  seen.expect(
      {"openat fd.name=$dir/in_thread proc.pid=$pid thread.tid=$tid proc.name=worker "
       "thread.ismain=false proc.exe=scenario",
       "openat fd.name=$dir/in_main thread.tid=$pid proc.name=scenario"});
  EXPECT_EQ(seen.count("procexit"), 1);
}

// Each CPU keeps a copy of what the reader last knew of its last caller.
TEST_F(Processes, AChangeThatIsUndoneOnAnotherCpuIsSeen) {
  const Transcript seen = watch([] {
    cpu_set_t allowed;
    must(sched_getaffinity(0, sizeof allowed, &allowed));
    std::vector<cpu_set_t> cpus;
    for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
      if (CPU_ISSET(cpu, &allowed)) CPU_SET(cpu, &cpus.emplace_back());
    }
    for (int round = 0; round < 20; ++round) {
      const char* name = round % 2 == 0 ? "even" : "odd";
      must(sched_setaffinity(0, sizeof(cpu_set_t), round % 2 == 0 ? &cpus.front() : &cpus.back()));
      must(prctl(PR_SET_NAME, name));
      mark(name);
      mark(name);
    }
  });
  EXPECT_EQ(seen.count("openat fd.name=$dir/even proc.name=even"), 20);
  EXPECT_EQ(seen.count("openat fd.name=$dir/odd proc.name=odd"), 20);
}

TEST_F(Processes, AProcessOutlivesItsMainThread) {
  const Transcript seen = watch([] {
    // The kernel clears it as that thread ends. ASan lets nobody join the main thread.
    static std::atomic<int> main_lives = 1;
    syscall(SYS_set_tid_address, &main_lives);
    std::thread([] {
      while (main_lives != 0) sched_yield();
      mark("late");
      _exit(0);
    }).detach();
    syscall(SYS_exit, 0);
  });
  seen.expect(
      {"openat fd.name=$dir/late proc.pid=$pid proc.exe=scenario", "procexit proc.pid=$pid"});
  EXPECT_EQ(seen.count("procexit"), 1);
}

TEST_F(Processes, ManyThreadsEndingTogetherGiveOneExit) {
  constexpr int kProcesses = 20;
  const Transcript seen = watch(
      [] {
        for (int process = 0; process < kProcesses; ++process) {
          in_child([] {
            for (int thread = 0; thread < 8; ++thread) std::thread(pause).detach();
            _exit(3);
          });
        }
      },
      {.unkept = {EventType::kClone3, EventType::kClone}});
  EXPECT_EQ(seen.count("procexit evt.arg.ret=3"), kProcesses);
  EXPECT_EQ(seen.count("procexit"), kProcesses + 1);
}

TEST_F(Processes, ADaemonKeepsTheAncestryOfItsBirth) {
  watch([] {
    must(prctl(PR_SET_CHILD_SUBREAPER, 1));
    note("middle", in_child([] {
           must(prctl(PR_SET_NAME, "middle"));
           const pid_t middle = getpid();
           if (must(fork()) != 0) return;
           while (getppid() == middle) usleep(1000);
           note("daemon", must(setsid()));
           exec({"/usr/bin/true"});
         }));
    reap(-1);
  })
      .expect({"procexit proc.pid=$middle", "setsid proc.pid=$daemon proc.sid=$daemon",
               "execve proc.name=true proc.pid=$daemon proc.ppid=$middle proc.pname=middle "
               "proc.aname[2]=scenario proc.apid[2]=$pid"});
}

TEST_F(Processes, APidNamespaceGivesBothIds) {
  watch([] {
    must(unshare(CLONE_NEWPID));
    note("init", in_child([] { in_child([] { exec({"/usr/bin/true"}); }); }));
  })
      .expect({"unshare evt.arg.flags=CLONE_NEWPID",
               "clone evt.rawres=0 proc.pid=$init proc.vpid=1 proc.ppid=$pid",
               "execve proc.name=true proc.vpid=2 thread.vtid=2 proc.ppid=$init proc.pvpid=1",
               "procexit proc.pid=$init"});
}

TEST_F(Processes, UserAndGroupChangesShowAtOnce) {
  watch([] {
    const gid_t group = 30;
    must(setgroups(1, &group));
    must(setgid(31));
    must(setregid(32, 33));
    must(setresgid(34, 35, 36));
    must(setreuid(0, 21));
    must(setresuid(-1, 0, -1));
    must(setuid(65534));
    mark("dropped");
    if (setuid(0) == 0) mark("regained");
  })
      .expect({"setgroups evt.arg.size=1", "setgid raw.arg0=31 group.gid=31",
               "setregid raw.arg0=32 raw.arg1=33 group.gid=33",
               "setresgid raw.arg2=36 group.gid=35", "setreuid raw.arg1=21 user.uid=21",
               "setresuid raw.arg1=0 user.uid=0 user.name=root",
               "setuid evt.arg.uid=nobody user.name=nobody",
               "openat fd.name=$dir/dropped user.uid=65534 thread.cap_effective=",
               "setuid evt.res=EPERM evt.arg.uid=root user.uid=65534"});
}

TEST_F(Processes, CapabilityChangesShowAtOnce) {
  watch([] {
    __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    std::array<__user_cap_data_struct, 2> sets{};
    sets[0] = {.effective = 1U << CAP_CHOWN, .permitted = 1U << CAP_CHOWN | 1U << CAP_KILL};
    sets[1] = {.permitted = 1U << (CAP_SYSLOG - 32)};
    must(syscall(SYS_capset, &header, sets.data()));
    in_child([] { mark("inherited"); });
  })
      .expect({"capset thread.cap_effective=CAP_CHOWN thread.cap_permitted~CAP_KILL "
               "thread.cap_permitted~CAP_SYSLOG",
               "openat fd.name=$dir/inherited thread.cap_effective=CAP_CHOWN"});
}

TEST_F(Processes, AUserNamespaceShowsTheCapabilitiesThatItGrants) {
  watch([] {
    must(unshare(CLONE_NEWUSER));
    mark("inside");
  })
      .expect({"unshare evt.arg.flags=CLONE_NEWUSER",
               "openat fd.name=$dir/inside user.uid=0 thread.cap_effective~CAP_SYS_ADMIN"});
}

TEST_F(Processes, ATerminalAndAProcessGroupAreSeen) {
  watch([] {
    const int master = must(posix_openpt(O_RDWR | O_NOCTTY));
    must(unlockpt(master));
    in_child([&] {
      must(setpgid(0, 0));
      note("leader", getpid());
      mark("grouped");
    });
    in_child([&] {
      must(setsid());
      must(open(ptsname(master), O_RDWR));
      struct stat terminal{};
      must(stat(ptsname(master), &terminal));
      note("tty", static_cast<int64_t>(terminal.st_rdev));
      exec({"/usr/bin/true"});
    });
  })
      .expect({"openat fd.name=$dir/grouped proc.vpgid=$leader proc.is_vpgid_leader=true",
               "setsid proc.tty=0", "execve proc.name=true proc.tty=$tty"});
}

}  // namespace
}  // namespace saker::testing

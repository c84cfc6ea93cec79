#include "tests/kernel/manual/readers_machine.h"

#include <fcntl.h>
#include <sched.h>

#include <stdexcept>

#include "tests/support/locations.h"
#include "tests/support/packages.h"

namespace saker::testing {
namespace {

// The daemon's own directories appear at the default paths, so that commands need no flags.
constexpr const char* kFurnish = R"sh(
  set -e
  work=$1 saker=$2 runsc=$3 source=$4 falco_rules=$5
  umask 022
  ip link set lo up
  echo devbox >/proc/sys/kernel/hostname

  mount -t tmpfs -o mode=755 none /run
  mkdir /run/etc /run/etc.work
  mount -t overlay -o lowerdir=/etc,upperdir=/run/etc,workdir=/run/etc.work none /etc
  for directory in /etc/saker /etc/falco /usr/local/bin /var/lib /var/log; do
    mkdir -p $directory
    mount -t tmpfs -o mode=755 none $directory
  done
  mkdir "$work/run" "$work/state" /run/saker /var/lib/saker /etc/saker/rules.d /etc/saker/policies.d
  mount --bind "$work/run" /run/saker
  mount --bind "$work/state" /var/lib/saker
  install "$saker" "$runsc" /usr/local/bin
  install -m 644 "$source/packaging/saker.yaml" /etc/saker
  ln -sf /etc/saker/saker.yaml "$work/saker.yaml"
  [ ! -d "$falco_rules" ] || install -m 644 "$falco_rules"/*.yaml /etc/falco

  mount -t tmpfs -o mode=755 none /home
  [ -e "$saker" ] || install -D /usr/local/bin/saker "$saker"  # the checkout was in a home
  cd /etc
  rm -f hosts sudoers
  echo '127.0.0.1 localhost devbox' >hosts
  sed -i '/^dev:/d' passwd group shadow
  echo 'dev:x:43210:43210::/home/dev:/bin/bash' >>passwd
  echo 'dev:x:43210:' >>group
  echo 'dev:*:1::::::' >>shadow
  echo 'Defaults secure_path=/usr/local/bin:/usr/sbin:/usr/bin' >sudoers
  echo 'dev ALL=(ALL) NOPASSWD: ALL' >>sudoers
  install -d -o dev -g dev /home/dev "$work/shell")sh";

constexpr const char* kLogIn = R"(echo 0 >"$0/cgroup.procs" && umask 022 &&
  exec setpriv --reuid dev --regid dev --clear-groups --reset-env bash --norc)";

constexpr const char* kDaemonCommand = "sudo saker daemon";

bool could_start_a_daemon(const std::string& text) {
  return count_of(text, "saker daemon") > count_of(text, "saker daemon --dry-run");
}

}  // namespace

ReadersMachine::WayBack::WayBack() {
  for (const std::string kind : {"net", "uts", "mnt"}) {
    namespaces.emplace_back(open(("/proc/thread-self/ns/" + kind).c_str(), O_RDONLY | O_CLOEXEC));
  }
}

ReadersMachine::WayBack::~WayBack() {
  for (const UniqueFd& one : namespaces) EXPECT_EQ(setns(one.get(), 0), 0);
}

ReadersMachine::ReadersMachine()
    : shell_cgroup_(Cgroup::create(daemon_.cgroup() + "-shell").value()) {
  const std::string runsc = unpacked_package("runsc") + "/usr/bin/runsc";
  if (unshare(CLONE_NEWNET | CLONE_NEWUTS) != 0) {
    throw std::system_error(errno, std::generic_category(), "cannot make namespaces");
  }
  const CommandResult furnished =
      run_command({"sh", "-c", kFurnish, "sh", daemon_.work().path(), saker_program(), runsc,
                   source_directory(), reference_data() / "falco-rules"});
  if (furnished.status != 0) throw std::runtime_error(furnished.err);
  shell_.emplace(TestDaemon::Words{"sh", "-c", kLogIn, shell_cgroup_.path()}, "/home/dev",
                 Streams::kSocket);
}

ReadersMachine::~ReadersMachine() {
  shell_.reset();
  EXPECT_TRUE(shell_cgroup_.destroy(std::chrono::seconds(30)));
}

CommandResult ReadersMachine::type(const std::string& command) {
  if (command == kDaemonCommand) {
    daemon_.start();
    const std::string log = daemon_.log();
    return {.out = "", .err = log.substr(0, ("\n" + log).find("\nready\n")) + "ready\n"};
  }
  if (could_start_a_daemon(command)) {
    throw std::runtime_error(fmt::format("only '{}' may start a daemon", kDaemonCommand));
  }
  const std::string script = daemon_.work().write("command", command + "\n");
  std::filesystem::permissions(script, std::filesystem::perms{0644});
  const std::string streams = daemon_.work() / "shell";
  // runsc gives its streams to root.
  for (const char* name : {"/out", "/err"}) std::filesystem::remove(streams + name);
  shell_->type(fmt::format(
      "(exit ${{last-0}}); . {0} </dev/null >{1}/out 2>{1}/err; last=$?; echo \"status $last.\"\n",
      script, streams));
  shell_->await("status ");
  return {.status = std::stoi(shell_->await(".")),
          .out = text_of(streams + "/out"),
          .err = text_of(streams + "/err")};
}

CommandResult ReadersMachine::write(const std::string& path, const std::string& text) {
  return type(fmt::format("{}install -D -m 644 /dev/stdin {} <<'END_OF_FILE'\n{}END_OF_FILE",
                          path.starts_with('/') ? "sudo " : "", path, text));
}

}  // namespace saker::testing

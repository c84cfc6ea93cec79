// The rows of docs/limits.md on the users of a sandbox, which take a root of their own.

#include <sched.h>
#include <sys/mount.h>

#include "tests/kernel/sensor/harness/tree.h"
#include "tests/support/checks.h"
#include "tests/support/command.h"
#include "tests/support/locations.h"
#include "tests/support/run_kind.h"
#include "tests/unit/gvisor/played_runsc.h"
#include "tests/unit/limits/harness/limit_cases.h"

namespace saker::testing {
namespace {

// One of the accounts is the group that all the users share.
std::string names_accounts(size_t accounts) {
  const TempDirectory root;
  root.write("etc/passwd", numbered(accounts, "user{0}:x:{0}:0::/:/bin/sh\n"));
  const Child gofer([&] {
    must(chroot(root.path().c_str()));
    pause_child();
  });
  gofer.wait_for_pause();
  PlayedRunsc played;
  played.gofer_pid = gofer.pid();
  const UniqueFd box = played.start("box");
  repeat(accounts - 1,
         [&](uint32_t uid) { PlayedRunsc::send(box, Sender{.uid = uid}.open("/a")); });
  PlayedRunsc::send(box, Sender().open("/last"));
  if (!played.record.awaits({"fd.name=/last"})) return "silence";
  return unless(played.record.count("userinfo") == accounts - 1, "no name");
}

// Once it has found the user, it stops at the runtime directory.
std::string finds_guests_user(size_t file_bytes) {
  const TempDirectory work;
  const std::string passwd =
      work.write("passwd", padded("worker:x:7:7::/:/bin/sh\n", file_bytes, '\n'));
  must(unshare(CLONE_NEWNS));
  must(mount("", "/", "", MS_REC | MS_PRIVATE, nullptr));
  must(mount(passwd.c_str(), "/etc/passwd", "", MS_BIND, nullptr));
  const std::string complaint =
      run_command({build_directory() / "saker-guest", "--user=worker",
                   "--channel=unix:" + work / "none", "--runtime-directory=/dev/null/run", "true"})
          .err;
  return has(complaint, "/dev/null") ? "" : complaint;
}

const LimitTests kGvisorTests("Gvisor",
                              {{"Users and groups looked up in a container, together", "no name",
                                names_accounts}},
                              Needs::kRoot);

// Under a sanitizer the program is dynamic, and asks the C library.
const std::vector<LimitCase> kGuest = {
    {"A guest's `/etc/passwd` or `/etc/group`", "there is no user", finds_guests_user}};
const LimitTests kGuestTests("Guest", kIsSanitized ? std::vector<LimitCase>() : kGuest,
                             Needs::kRoot);

}  // namespace
}  // namespace saker::testing

#include "enforce/bpf/proof.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "enforce/bpf/backends.h"
#include "sys/spawn.h"

namespace saker {
namespace {

enum class Progress : uint8_t { kNothing, kOpenedAllowed, kWasNotDenied };

void unmap(Progress* progress) { munmap(progress, sizeof(*progress)); }

// Shared memory tells how far it got, even if it is killed, or SIGCHLD is ignored.
[[noreturn]] void try_both_files(volatile Progress& progress) {
  if (open("/dev/null", O_RDONLY | O_CLOEXEC) >= 0) {
    progress = Progress::kOpenedAllowed;
    if (open(kProofFile, O_RDONLY | O_CLOEXEC) >= 0 || errno != EACCES) {
      progress = Progress::kWasNotDenied;
    }
  }
  _exit(0);
}

Result<> run_trial(const Cgroup& cgroup) {
  void* const memory =
      mmap(nullptr, sizeof(Progress), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) return fail_system(errno, "cannot map memory");
  const Handle<Progress, unmap> progress(static_cast<Progress*>(memory));
  const Launch launch{.command = {kProofFile},
                      .prepare_as_root = [&]() -> ChildFailure { try_both_files(*progress); }};
  SAKER_LET(child, Child::spawn(launch, cgroup, Inheritance()));
  while (waitpid(child.pid(), nullptr, 0) < 0 && errno == EINTR) {
  }
  if (*progress == Progress::kOpenedAllowed) return {};
  if (*progress == Progress::kNothing) return fail("its programs stopped a permitted open");
  return Failure(Error{.message = "its programs attach, but did not stop a forbidden open",
                       .code = kNeverCalled});
}

}  // namespace

Result<> prove_denial(const std::string& session_id,
                      const std::function<Result<>(const Cgroup&)>& confine) {
  constexpr std::chrono::seconds kPatience{10};
  SAKER_LET(parent, own_cgroup_directory());
  SAKER_LET(cgroup,
            Cgroup::create(fmt::format("{}/saker-proof-{}-{}", parent, session_id, getpid())));
  const Result<> proved = confine(cgroup).and_then([&] { return run_trial(cgroup); });
  const Result<> removed = cgroup.destroy(kPatience);
  return proved ? removed : proved;
}

}  // namespace saker

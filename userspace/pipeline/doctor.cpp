#include "pipeline/doctor.h"

#include <sys/utsname.h>
#include <sys/wait.h>

#include <csignal>
#include <thread>

#include "enforce/guarded_cgroup.h"
#include "sources/kernel/core_shortcut.h"
#include "sources/kernel/kernel_source.h"
#include "sources/kernel/probes.h"
#include "sys/files.h"
#include "sys/spawn.h"
#include "trail/host_key.h"
#include "trail/state_directory.h"
#include "trail/trail_writer.h"

namespace saker {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::pair<int, int> kOldestKernel = {6, 1};
constexpr size_t kMaxBtfBytes = size_t{256} << 20;
constexpr std::chrono::seconds kPatience{20};
constexpr std::chrono::milliseconds kShortWait{2};
constexpr const char* kUseSudo = "run `sudo saker doctor`";

// An error reads "cause; remedy".
Check check_of(std::string name, const Result<std::string>& outcome) {
  if (outcome) return {.name = std::move(name), .detail = *outcome};
  const std::string& message = outcome.error().message;
  const size_t split = message.find("; ");
  return {.name = std::move(name),
          .status = CheckStatus::kFailed,
          .detail = message.substr(0, split),
          .remedy = split == std::string::npos
                        ? "run Saker on the host, or in a privileged container"
                        : message.substr(split + 2)};
}

Check skipped(std::string name, bool is_root) {
  return {.name = std::move(name),
          .status = CheckStatus::kSkipped,
          .detail = "not tried",
          .remedy = is_root ? "mend what failed above" : kUseSudo};
}

Result<std::string> try_root(bool is_root) {
  if (is_root) return "running as root";
  return fail("running as uid {}, and `saker run` needs root; {}", geteuid(), kUseSudo);
}

Result<std::string> try_kernel_version() {
  utsname host{};
  uname(&host);
  const std::string_view release = host.release;
  if (kernel_version() >= kOldestKernel) {
    return fmt::format("Linux {} on {}", release, host.machine);
  }
  return fail("Linux {} is too old; boot {}.{} or later", release, kOldestKernel.first,
              kOldestKernel.second);
}

Result<std::string> try_btf() {
  if (!read_file(kKernelBtfPath, kMaxBtfBytes).value_or("").empty()) return kKernelBtfPath;
  return fail("cannot read {}; mount /sys, and boot a kernel built with CONFIG_DEBUG_INFO_BTF=y",
              kKernelBtfPath);
}

Result<std::string> try_key() {
  SAKER_TRY(host_key());
  return host_public_key_path();
}

Result<std::string> try_state_directory() {
  SAKER_LET(trail, TrailWriter::create({.directory = default_trail_directory(new_session_id())}));
  trail->discard();
  return "wrote a signed trail under " + state_directory();
}

class ExecWitness : public EventSink {
 public:
  void on_event(const Event& event) override {
    if (event.type == EventType::kExecve && event.image != nullptr) program = event.image->path;
  }
  std::string program;
};

// A sleeping process in a cgroup of its own, to watch, freeze and kill.
class Trial {
 public:
  Result<std::string> create_cgroup() {
    SAKER_LET(cgroup, GuardedCgroup::create(new_session_id()));
    cgroup_ = std::move(cgroup);
    return own_cgroup_directory();
  }

  Result<std::string> load_probes() {
    SAKER_LET(source, KernelSource::start({}));
    source_ = std::move(source);
    return "loaded and attached";
  }

  Result<std::string> see_event() {
    ExecWitness witness;
    SAKER_TRY(source_->open_session(cgroup_->cgroup().fd(), {}, witness));
    SAKER_TRY(start_sleeper());
    const Clock::time_point deadline = Clock::now() + kPatience;
    while (witness.program.empty() && Clock::now() < deadline) {
      if (const std::optional<Error> failure = sleeper_->start_failure()) return Failure(*failure);
      std::this_thread::sleep_for(std::min(source_->drain(witness), kShortWait));
    }
    if (witness.program.empty()) return fail("the probes loaded, but did not report an exec");
    return "saw " + witness.program + " start in a test cgroup";
  }

  Result<std::string> freeze() {
    SAKER_TRY(start_sleeper());
    SAKER_TRY(cgroup_->cgroup().set_frozen(true));
    if (cgroup_->cgroup().wait_until_frozen(kPatience)) return "froze a test process";
    return fail("a test process did not freeze; use `--overload drop`, and no `freeze` actions");
  }

  Result<std::string> kill() {
    SAKER_TRY(start_sleeper());
    SAKER_TRY(cgroup_->remove());
    int status = 0;
    waitpid(sleeper_->pid(), &status, 0);
    if (WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL) return "killed it through its cgroup";
    return fail("the test process ended by itself; check that `sleep` is installed");
  }

  bool has_cgroup() const { return cgroup_ != nullptr; }
  const KernelSource* source() const { return source_.get(); }

 private:
  Result<> start_sleeper() {
    if (sleeper_) return {};
    std::signal(SIGCHLD, SIG_DFL);
    SAKER_LET(child, Child::spawn({.command = {"sleep", "3600"}}, cgroup_->cgroup(), inheritance_));
    sleeper_ = std::move(child);
    return {};
  }

  Inheritance inheritance_ = Inheritance::capture();
  std::unique_ptr<GuardedCgroup> cgroup_;
  std::unique_ptr<KernelSource> source_;
  std::optional<Child> sleeper_;
};

}  // namespace

std::vector<Check> examine_host() {
  const bool is_root = geteuid() == 0;
  Trial trial;
  std::vector<Check> checks;
  const auto add = [&](const char* name, bool can_try, const auto& attempt) {
    checks.push_back(can_try ? check_of(name, attempt()) : skipped(name, is_root));
    return checks.back().status == CheckStatus::kOk;
  };
  add("root", true, [&] { return try_root(is_root); });
  add("kernel", true, try_kernel_version);
  const bool has_btf = add("btf", true, try_btf);
  add("cgroup", true, [&] { return is_root ? trial.create_cgroup() : own_cgroup_directory(); });
  const bool has_probes = add("probes", is_root && has_btf, [&] { return trial.load_probes(); });
  add("events", has_probes && trial.has_cgroup(), [&] { return trial.see_event(); });
  add("freeze", trial.has_cgroup(), [&] { return trial.freeze(); });
  add("kill", trial.has_cgroup(), [&] { return trial.kill(); });
  const bool has_key = add("key", is_root, try_key);
  add("state", has_key, try_state_directory);
  if (!has_probes) return checks;
  for (const BlindSpot& spot : trial.source()->blind_spots()) {
    checks.push_back(
        {.name = "blind-spot",
         .status = CheckStatus::kWarning,
         .detail = fmt::format("{}: {}", spot.what, spot.why),
         .remedy = "use a distribution's kernel; until then each trail records this gap"});
  }
  return checks;
}

}  // namespace saker

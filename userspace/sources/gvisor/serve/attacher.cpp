#include "sources/gvisor/serve/attacher.h"

#include "containers/runsc.h"
#include "sources/gvisor/runsc/runsc.h"

namespace saker::gvisor {
namespace {

bool is_running(const SandboxName& sandbox) {
  const std::optional<ContainerState> state = read_container(sandbox, sandbox.id);
  return state && find_sentry(sandbox, state->opening.host_pid);
}

std::vector<SandboxName> find_unconnected(const std::vector<std::string>& patterns,
                                          Attacher::Known known) {
  for (const std::string& pattern : patterns) {
    for (std::string& root : paths_matching(pattern)) known.roots.insert(std::move(root));
  }
  std::vector<SandboxName> found;
  for (const std::string& root : known.roots) {
    for (const SandboxName& sandbox : sandboxes_in(root)) {
      if (known.connected.insert(sandbox).second && is_running(sandbox)) found.push_back(sandbox);
    }
  }
  return found;
}

Result<> attach(const GvisorOptions& options, const SandboxName& sandbox) {
  SAKER_LET(config, config_for(options.runsc, options.socket));
  const Result<> attached = Runsc(options.runsc, sandbox).attach(config);
  return attached || is_running(sandbox) ? attached : Result<>();
}

}  // namespace

void Attacher::search_if_due() {
  const Clock::time_point now = Clock::now();
  if (now < next_search_ || errands_ > 0) return;
  next_search_ = now + kSearchInterval;
  std::erase_if(retry_times_, [&](const auto& entry) { return entry.second <= now; });
  Known known = known_();
  if (options_.roots.empty() && known.roots.empty()) return;
  const bool has_started = commons_.errands.start([this, known = std::move(known)] {
    return [this, found = find_unconnected(options_.roots, known)](SandboxHost&) {
      take_found(found);
    };
  });
  if (has_started) ++errands_;
}

void Attacher::take_found(const std::vector<SandboxName>& found) {
  --errands_;
  const Known known = known_();
  for (const SandboxName& sandbox : found) {
    if (known.connected.contains(sandbox) || retry_times_.contains(sandbox)) continue;
    waiting_.push_back(sandbox);
  }
  attach_more();
}

void Attacher::attach_more() {
  for (; !waiting_.empty() && errands_ < kMaxAtOnce && !commons_.is_stopping;
       waiting_.pop_front()) {
    const bool has_started = commons_.errands.start([this, sandbox = waiting_.front()] {
      return [this, sandbox, outcome = attach(options_, sandbox)](SandboxHost& host) {
        --errands_;
        attach_more();
        if (outcome) return;
        retry_times_[sandbox] = Clock::now() + kRetryInterval;
        host.complain("Sandbox not recorded",
                      fmt::format("cannot attach to the gVisor sandbox {}: {}", sandbox.id,
                                  outcome.error().message));
      };
    });
    if (has_started) ++errands_;
  }
}

}  // namespace saker::gvisor

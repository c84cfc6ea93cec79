#include "pipeline/node/binding/session_policies.h"

#include <algorithm>
#include <deque>
#include <set>

#include "enforce/network/open_sockets.h"
#include "event/file_call.h"
#include "event/finding_id.h"
#include "event/policy_verdict.h"
#include "pipeline/node/binding/site_view.h"
#include "pipeline/node/engine/side_resolver.h"
#include "pipeline/run/limit_watch.h"
#include "policy/judge.h"
#include "policy/limit_findings.h"
#include "sys/sha256.h"
#include "trail/log_state.h"

namespace saker {
namespace {

bool is_exec(const Event& event) {
  return event.type == EventType::kExecve || event.type == EventType::kExecveat;
}

// Otherwise its pids and paths mean nothing here.
bool shares_our_kernel(const SessionHeader& header) {
  return header.isolation == Isolation::kNone || header.isolation == Isolation::kContainer;
}

// Tells the processes that set a container up, which no policy concerns, from the workload's.
class RuntimeProcesses {
 public:
  bool made(const Observation& observation) {
    const Event& event = *observation.event;
    const Process* process = observation.process;
    if (process == nullptr || !looks_like_runtime(*process)) return false;
    if (is_exec(event)) {
      // A refused one was the container's command.
      if (!succeeded(event)) return false;
      // runc runs itself again from memory, but before it enters the container's namespaces.
      if (process->info.vpid != process->pid && namesakes_.size() < kMaxNamesakes) {
        namesakes_.insert(process->info.start_boot_ns);
      }
    }
    for (; process != nullptr; process = process->parent.get()) {
      if (!looks_like_runtime(*process) || namesakes_.contains(process->info.start_boot_ns)) {
        return false;
      }
    }
    return namesakes_.size() < kMaxNamesakes;
  }

 private:
  static constexpr size_t kMaxNamesakes = 1024;

  static bool looks_like_runtime(const Process& process) {
    return process.image != nullptr && are_runtime_arguments(process.image->arguments);
  }

  std::set<uint64_t> namesakes_;  // the workload's, which only call themselves a runtime
};

Finding unresolved_paths_finding(const Observation& cause) {
  return identified(cause,
                    {.kind = FindingKind::kHealth,
                     .rule = "Paths not resolved",
                     .priority = Priority::kWarning,
                     .source = "internal",
                     .message = "the session's files answer too slowly, so some of its calls "
                                "are judged by their spelled paths; what the kernel holds "
                                "is unchanged"});
}

class SessionPolicies final : public BoundPolicies {
 public:
  SessionPolicies(Binding binding, const BindRequest& request, const Cgroup* cgroup, UniqueFd root)
      : binding_(std::move(binding)),
        header_(request.header),
        is_container_(request.site.kind != SiteKind::kHost && shares_our_kernel(header_)) {
    if (shares_our_kernel(header_)) resolver_.emplace(header_.uid, std::move(root));
    describe(header_);
    for (const PlacedPolicy& placed : binding_.policies) {
      const auto strength_of = [this, &placed](const Violation& violation) {
        if (!placed.is_enforced) return Strength::kNone;
        return is_held_ ? placed.coverage.strength_of(violation) : Strength::kReact;
      };
      judges_.emplace_back(placed.policy, strength_of, Judge::Remedy::kEntryInFile);
      if (cgroup != nullptr && placed.is_enforced) {
        watches_.emplace_back(&placed.policy, header_, *cgroup);
      }
    }
    if (cgroup != nullptr && request.has_started) note_sockets(*cgroup);
  }

  void describe(SessionHeader& header) const override {
    header.policy_name = binding_.inherited_names;
    std::string hashes;
    for (const PlacedPolicy& placed : binding_.policies) {
      header.policy_name.append(header.policy_name.empty() ? "" : ",").append(placed.policy.name);
      hashes += placed.policy.sha256;
    }
    header.policy_sha256 =
        binding_.policies.size() > 1 ? to_hex(bytes_of(sha256({hashes}))) : hashes;
    header.policy_coverage = binding_.coverage_lines;
    header.is_confined = binding_.is_confined;
  }

  EventTypeSet types_to_record() const override {
    EventTypeSet types;
    for (const PlacedPolicy& placed : binding_.policies) types |= types_denied_by(placed.policy);
    return types;
  }

  const Event& resolved(const Event& event) override {
    // NOLINTNEXTLINE(bugprone-return-const-ref-from-parameter): an event is never a temporary
    return resolver_ ? resolver_->resolved(event) : event;
  }

  void judge(Observation& observation, std::vector<Finding>& findings) override {
    const Event& event = *observation.event;
    if (!has_begun_) begin(observation, findings);
    if (resolver_ && resolver_->has_given_up() && !std::exchange(has_told_of_paths_, true)) {
      findings.push_back(unresolved_paths_finding(observation));
    }
    if (is_container_ && runtime_.made(observation)) return;
    if (event.time_ns < binding_.start_ns) {
      if (binding_.earlier) binding_.earlier->judge(observation, findings);
      return;
    }
    binding_.start_ns = 0;  // or a step of the clock would bring that time back
    is_held_ = is_held_ || event.time_ns >= binding_.held_ns;
    ask_judges(observation, findings);
  }

  std::vector<Finding> check_limits(const SessionHeader& header, int64_t start_time_ns) override {
    constexpr int64_t kBacklogNs = 10'000'000'000;
    const int64_t now_ns = wall_clock_ns();
    if (now_ns - made_ns_ > kBacklogNs) binding_.earlier.reset();
    std::vector<Finding> findings;
    for (LimitWatch& watch : watches_) {
      std::ranges::move(watch.check_cgroup(), std::back_inserter(findings));
    }
    for (const PlacedPolicy& placed : binding_.policies) {
      const std::optional<int64_t>& limit_ns = placed.policy.limits.time_ns;
      if (!limit_ns || now_ns - start_time_ns < *limit_ns || !overdue_.insert(&placed).second) {
        continue;
      }
      hold_back(findings.emplace_back(time_limit_finding(placed.policy, header, now_ns)), placed);
    }
    return findings;
  }

  std::optional<std::chrono::nanoseconds> time_to_next_check(int64_t start_time_ns) const override {
    if (binding_.earlier) return std::chrono::nanoseconds(0);
    const int64_t age_ns = std::max<int64_t>(wall_clock_ns() - start_time_ns, 0);
    std::optional<std::chrono::nanoseconds> least;
    for (const PlacedPolicy& placed : binding_.policies) {
      const std::optional<int64_t>& limit_ns = placed.policy.limits.time_ns;
      if (!limit_ns || overdue_.contains(&placed)) continue;
      const std::chrono::nanoseconds left(*limit_ns - age_ns);
      least = std::min(least.value_or(left), left);
    }
    return least;
  }

 private:
  // The judges learn of the session's own servers from events, which these came before.
  void note_sockets(const Cgroup& cgroup) {
    const auto lists_peers = [](const PlacedPolicy& one) {
      return one.policy.network_allow.has_value();
    };
    if (std::ranges::none_of(binding_.policies, lists_peers)) return;
    for_each_open_socket(cgroup, [this](int /*fd*/, const Socket& socket) {
      earlier_sockets_.emplace_back(socket, socket.unix_name);
    });
  }

  void begin(const Observation& first, std::vector<Finding>& findings) {
    has_begun_ = true;
    for (auto& [socket, name] : std::exchange(earlier_sockets_, {})) {
      socket.unix_name = name;
      for (Judge& judge : judges_) judge.learn_own_socket(first.event->session, socket);
    }
    if (binding_.notice.empty()) return;
    findings.push_back(identified(first, {.kind = FindingKind::kHealth,
                                          .rule = "Policy in doubt",
                                          .priority = Priority::kError,
                                          .source = "internal",
                                          .message = binding_.notice}));
  }

  // An event gets one finding: that of the policy which asks for the most.
  void ask_judges(Observation& observation, std::vector<Finding>& findings) {
    const size_t first = findings.size();
    const PolicyVerdict* verdict = nullptr;
    for (size_t i = 0; i < judges_.size(); ++i) {
      const size_t before = findings.size();
      judges_[i].judge(observation, findings);
      if (findings.size() == before) continue;
      hold_back(findings.back(), binding_.policies[i]);
      if (before == first || findings.back().action > findings[first].action) {
        std::swap(findings[first], findings.back());
        verdict = observation.verdict;
      }
      findings.resize(first + 1);
    }
    if (verdict != nullptr) observation.verdict = verdict;
  }

  static void hold_back(Finding& finding, const PlacedPolicy& placed) {
    if (placed.is_enforced || finding.action == Action::kAlert) return;
    finding.would_action = std::exchange(finding.action, Action::kAlert);
  }

  Binding binding_;
  SessionHeader header_;
  bool is_container_;
  std::optional<SideResolver> resolver_;
  bool has_told_of_paths_ = false;

  std::deque<Judge> judges_;  // in the order of the policies
  std::vector<LimitWatch> watches_;
  std::set<const PlacedPolicy*> overdue_;
  std::vector<std::pair<Socket, std::string>> earlier_sockets_;
  RuntimeProcesses runtime_;
  int64_t made_ns_ = wall_clock_ns();
  bool has_begun_ = false;
  bool is_held_ = false;
};

}  // namespace

std::string Binding::digest() const {
  std::string text = notice + inherited_names;
  for (const PlacedPolicy& placed : policies) {
    text += fmt::format("\n{} {} {}", placed.policy.name, placed.policy.sha256, placed.is_enforced);
  }
  for (const std::string& line : coverage_lines) text.append("\n").append(line);
  return to_hex(bytes_of(sha256({text})));
}

std::shared_ptr<BoundPolicies> make_bound_policies(Binding binding, const BindRequest& request,
                                                   const Cgroup* cgroup, UniqueFd root) {
  return std::make_shared<SessionPolicies>(std::move(binding), request, cgroup, std::move(root));
}

}  // namespace saker

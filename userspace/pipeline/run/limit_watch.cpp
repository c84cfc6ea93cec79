#include "pipeline/run/limit_watch.h"

#include "enforce/sandbox/backends.h"
#include "event/arena_text.h"
#include "policy/limit_findings.h"
#include "sys/clock.h"
#include "sys/files.h"

namespace saker {
namespace {

using std::chrono::nanoseconds;

// The file has lines of a name and a count. It is forgotten once that count has left zero.
bool has_counted(std::string& file, std::string_view name) {
  constexpr size_t kMaxBytes = 4096;
  if (file.empty()) return false;
  const std::string text = read_file(file, kMaxBytes).value_or("");
  for (std::string_view rest = text; !rest.empty();) {
    std::string_view line = take_until(rest, '\n');
    if (take_until(line, ' ') != name || line == "0") continue;
    file.clear();
    return true;
  }
  return false;
}

}  // namespace

LimitWatch::LimitWatch(const Policy* policy, const SessionHeader& header, const Cgroup& cgroup)
    : policy_(policy), header_(header) {
  if (policy == nullptr || !header.is_confined) return;
  if (policy->limits.pids) pids_events_file_ = limit_events_file(cgroup, "pids");
  if (policy->limits.memory_bytes) memory_events_file_ = limit_events_file(cgroup, "memory");
}

std::optional<Finding> LimitWatch::check_time() {
  if (has_expired_ || policy_ == nullptr || !policy_->limits.time_ns) return {};
  if (std::chrono::steady_clock::now() - start_ < nanoseconds(*policy_->limits.time_ns)) return {};
  has_expired_ = true;
  return time_limit_finding(*policy_, header_, read_clock_ns(CLOCK_REALTIME));
}

std::vector<Finding> LimitWatch::check_cgroup() {
  std::vector<Finding> findings;
  if (has_counted(pids_events_file_, "max")) {
    findings.push_back(pids_limit_finding(*policy_, header_, read_clock_ns(CLOCK_REALTIME)));
  }
  if (has_counted(memory_events_file_, "oom_kill")) {
    findings.push_back(memory_limit_finding(*policy_, header_, read_clock_ns(CLOCK_REALTIME)));
  }
  return findings;
}

}  // namespace saker

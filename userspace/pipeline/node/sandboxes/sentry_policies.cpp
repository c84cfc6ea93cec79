#include "pipeline/node/sandboxes/sentry_policies.h"

#include <sys/socket.h>

#include "event/file_call.h"
#include "policy/judging/path_call.h"
#include "sources/gvisor/gvisor_source.h"
#include "sources/gvisor/wire/points.h"

namespace saker {
namespace {

constexpr std::pair<EventType, const char*> kChanges[] = {
    {EventType::kUnlinkat, "unlink"},   {EventType::kRenameat, "rename"},
    {EventType::kMkdirat, "mkdir"},     {EventType::kLinkat, "link"},
    {EventType::kSymlinkat, "symlink"}, {EventType::kFchmodat, "chmod"},
    {EventType::kFchownat, "chown"},    {EventType::kTruncate, "truncate"}};

constexpr const char* kLooseDatagrams = "datagrams sent without a connect";
constexpr const char* kLinks = "opens through a symbolic link";
constexpr const char* kUntraced = "calls that gVisor does not report";

bool is_local(const IpAddress& address) {
  static const IpNetwork kLocal[] = {IpNetwork::parse("127.0.0.0/8").value(),
                                     IpNetwork::parse("0.0.0.0/32").value(),
                                     IpNetwork::parse("::/127").value()};
  return std::ranges::any_of(kLocal, [&](const IpNetwork& one) { return one.contains(address); });
}

class SentryPolicies final : public BoundPolicies {
 public:
  SentryPolicies(std::shared_ptr<BoundPolicies> inner, SentryNetwork network)
      : inner_(std::move(inner)), network_(network) {}

  void describe(SessionHeader& header) const override { inner_->describe(header); }
  EventTypeSet types_to_record() const override { return inner_->types_to_record(); }
  const Event& resolved(const Event& event) override { return inner_->resolved(event); }

  std::vector<Finding> check_limits(const SessionHeader& header, int64_t start_time_ns) override {
    return inner_->check_limits(header, start_time_ns);
  }

  std::optional<std::chrono::nanoseconds> time_to_next_check(int64_t start_time_ns) const override {
    return inner_->time_to_next_check(start_time_ns);
  }

  void judge(Observation& observation, std::vector<Finding>& findings) override {
    const Event& event = *observation.event;
    const Socket& socket = event.fd.socket;
    if (!judging::reaches_peer(event) || socket.family == AF_UNIX || !socket.has_remote) {
      return inner_->judge(observation, findings);
    }
    const bool is_connected = socket.type == SOCK_STREAM && succeeded(event);
    if (is_local(socket.remote.address)) {
      const bool may_be_own = is_connected || event.result == -EINPROGRESS;
      if (!may_be_own || !network_.has_unknown_servers) inner_->judge(observation, findings);
      return;
    }
    Event refused = event;
    refused.has_result = true;
    refused.result = -EPERM;
    if (!is_connected && event.time_ns >= network_.fenced_from_ns) observation.event = &refused;
    inner_->judge(observation, findings);
    observation.event = &event;
  }

 private:
  std::shared_ptr<BoundPolicies> inner_;
  SentryNetwork network_;
};

}  // namespace

std::vector<Coverage> sentry_coverage(const Policy& policy) {
  using enum PolicyKey;
  std::vector<Coverage> rows = {{.key = kNetworkAllow, .part = kLooseDatagrams}};
  for (const PolicyKey key : {kFilesRead, kFilesWrite, kFilesReadonly, kFilesDeny}) {
    rows.push_back({.key = key, .part = kLinks});
  }
  for (const SyscallClause& clause : policy.syscalls_deny) {
    if (gvisor::shows_call(clause.type)) continue;
    rows.push_back({.key = kSyscallsDeny, .entry = clause.entry, .part = kUntraced});
  }
  std::string calls;
  for (const auto& [type, name] : kChanges) {
    if (!gvisor_gives_path(type)) calls.append(calls.empty() ? "" : ", ").append(name);
  }
  if (calls.empty()) return rows;
  for (const PolicyKey key : {kFilesWrite, kFilesReadonly, kFilesDeny, kExecDeny}) {
    rows.push_back({.key = key, .part = "calls that show no path (" + calls + ")"});
  }
  return rows;
}

std::shared_ptr<BoundPolicies> judged_under_sentry(std::shared_ptr<BoundPolicies> policies,
                                                   SentryNetwork network) {
  return std::make_shared<SentryPolicies>(std::move(policies), network);
}

}  // namespace saker

#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "containers/identifier.h"
#include "event/finding.h"
#include "event/observation.h"
#include "pipeline/node/config.h"
#include "sys/session_site.h"

namespace saker {

// The daemon's policies, read and checked, before any is chosen for a session.
class PolicySet;
Result<std::shared_ptr<const PolicySet>> load_policy_set(const PolicyConfig& config);

// The policies of one session, as the engine's thread needs them.
class BoundPolicies {
 public:
  virtual ~BoundPolicies() = default;
  // These two are for any thread.
  virtual void describe(SessionHeader& header) const = 0;  // policy_* and is_confined
  virtual EventTypeSet types_to_record() const = 0;

  // Each event passes this before the engine, in place of a ResolvingSink: it resolves spelled
  // paths in the session's root. The result holds until the next call.
  virtual const Event& resolved(const Event& event) = 0;
  // As Judge::judge. It leaves the runtime's own processes alone.
  virtual void judge(Observation& observation, std::vector<Finding>& findings) = 0;
  // Call about once a second, and give the findings to Engine::report.
  virtual std::vector<Finding> check_limits(const SessionHeader& header, int64_t start_time_ns) = 0;
  // How long that call can wait while the session has no events. Empty: for ever.
  virtual std::optional<std::chrono::nanoseconds> time_to_next_check(
      int64_t start_time_ns) const = 0;
};

struct BindRequest {
  SessionSite site;
  SessionHeader header;
  bool has_started = true;   // false under the hook, before the first exec
  std::string extra_policy;  // of `session bind`; once given, the binder remembers it
  std::optional<StartingContainer> starting;  // under the hook, for its bundle
  std::string identity_problem;               // Identity::problem
  bool is_sandbox_runtime = false;  // no policy is for it: they are for the sandbox's workload
};

// Chooses each session's policies and has the kernel hold them. Its calls may take a while, so the
// engine's thread makes none. Any number of others may.
class PolicyBinder {
 public:
  static Result<std::unique_ptr<PolicyBinder>> open(const DaemonConfig& config,
                                                    std::shared_ptr<const PolicySet> policies);
  virtual ~PolicyBinder() = default;  // leaves enforcement in place

  // For later calls of `bind`, which also close the outputs' files to a session.
  virtual void use(std::shared_ptr<const PolicySet> policies,
                   const std::vector<outputs::OutputSettings>& outputs) = 0;
  virtual std::shared_ptr<const PolicySet> current() = 0;

  // Null when no policy matches. Calling it again for a site changes its policies with no open
  // moment, or returns the same object if they are the same. After an error what held before still
  // holds; if that is nothing, the session must not run. A bad `extra_policy` gives EINVAL, and a
  // session that `require` or `isolation` refuses EPERM. One that is already gone is only audited.
  virtual Result<std::shared_ptr<BoundPolicies>> bind(const BindRequest& request) = 0;
  virtual void release(const SessionSite& site) = 0;  // once it is empty
  virtual void release_vanished() = 0;                // those whose cgroups are gone

  virtual std::string mechanism() const = 0;
  virtual Result<> check() const = 0;  // that enforcement still holds
};

}  // namespace saker

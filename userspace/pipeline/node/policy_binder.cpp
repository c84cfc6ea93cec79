#include "pipeline/node/policy_binder.h"

#include <algorithm>

#include "enforce/bpf/enforcer.h"
#include "pipeline/node/binding/policy_set.h"
#include "pipeline/node/binding/site_binding.h"
#include "pipeline/run/policy_setup.h"
#include "sys/descriptor_limit.h"

namespace saker {
namespace {

Result<NodeEnforcer::Choice> parse_backend(const std::string& name) {
  if (name == "auto") return NodeEnforcer::Choice::kAuto;
  if (name == "lsm") return NodeEnforcer::Choice::kLsm;
  if (name == "terminate") return NodeEnforcer::Choice::kTerminate;
  return fail("policies.backend cannot be '{}'; choose from auto, lsm, terminate", name);
}

class Binder final : public PolicyBinder {
 public:
  Binder(const DaemonConfig& config, NodeEnforcer::Choice choice,
         std::shared_ptr<const PolicySet> policies)
      : context_{config,
                 BindingRecords(config.runtime_directory),
                 LazyEnforcer(config.runtime_directory, choice),
                 {}},
        policies_(std::move(policies)) {}

  Result<> start(UniqueFd lock) {
    lock_ = std::move(lock);
    const bool enforces = !context_.config.is_audit && !policies_->policies.empty();
    if (enforces || context_.enforcer.has_pins()) SAKER_TRY(context_.enforcer.open());
    for (const uint64_t id : context_.records.cgroup_ids()) {
      const std::string directory = context_.records.read(id).fact(BindingRecord::kDirectory);
      // One that emptied while no daemon ran must pass nothing on.
      release({.directory = directory, .cgroup_id = id});
    }
    return {};
  }

  void use(std::shared_ptr<const PolicySet> policies,
           const std::vector<outputs::OutputSettings>& outputs) override {
    for (const auto& [id, site] : all_sites()) site->warn_if_unclaimed();
    const std::scoped_lock lock(mutex_, context_.outputs_mutex);
    policies_ = std::move(policies);
    context_.outputs = outputs;
  }

  std::shared_ptr<const PolicySet> current() override {
    const std::lock_guard lock(mutex_);
    return policies_;
  }

  Result<std::shared_ptr<BoundPolicies>> bind(const BindRequest& request) override {
    if (request.is_sandbox_runtime && !request.extra_policy.empty()) {
      return Failure(Error{"that session is a sandbox's runtime; bind its workload's", EINVAL});
    }
    const std::shared_ptr<const PolicySet> set =
        request.is_sandbox_runtime ? std::make_shared<PolicySet>() : current();
    const auto open = [&] { return open_cgroup(request.site.directory, request.site.cgroup_id); };
    Result<Cgroup> cgroup = open();
    if (cgroup) {
      auto bound = site_for(id_of(*cgroup), cgroup->path())->bind(*set, request, *cgroup);
      if (bound || (cgroup = open())) return bound;
    }
    if (cgroup.error().code != ENOENT || !request.has_started) return Failure(cgroup.error());
    return bind_vanished(context_, *set, request);
  }

  void release(const SessionSite& site) override {
    site_for(site.cgroup_id, site.directory)->release();
    forget(site.cgroup_id);
  }

  void release_vanished() override {
    for (auto& [id, site] : all_sites()) {
      if (!site->has_vanished()) continue;
      site->release();
      site.reset();
      forget(id);
    }
  }

  std::string mechanism() const override {
    if (context_.config.is_audit) return "none: audit mode";
    const NodeEnforcer* const enforcer = context_.enforcer.if_open();
    return enforcer != nullptr ? enforcer->mechanism() : "none: no policy";
  }

  Result<> check() const override {
    const NodeEnforcer* const enforcer = context_.enforcer.if_open();
    return enforcer != nullptr ? enforcer->check() : Result<>();
  }

 private:
  using Sites = std::map<uint64_t, std::shared_ptr<SiteBinding>>;

  Sites all_sites() {
    const std::lock_guard lock(mutex_);
    return sites_;
  }

  std::shared_ptr<SiteBinding> site_for(uint64_t cgroup_id, const std::string& directory) {
    const std::lock_guard lock(mutex_);
    std::shared_ptr<SiteBinding>& site = sites_[cgroup_id];
    if (!site) site = std::make_shared<SiteBinding>(context_, cgroup_id, directory);
    return site;
  }

  // Unless a later session in the same cgroup is being bound, or has been.
  void forget(uint64_t cgroup_id) {
    const std::lock_guard lock(mutex_);
    const auto site = sites_.find(cgroup_id);
    if (site != sites_.end() && site->second.use_count() == 1 && site->second->is_unused())
      sites_.erase(site);
  }

  UniqueFd lock_;
  BindingContext context_;
  std::mutex mutex_;
  std::shared_ptr<const PolicySet> policies_;
  Sites sites_;
};

}  // namespace

Result<std::unique_ptr<PolicyBinder>> PolicyBinder::open(
    const DaemonConfig& config, std::shared_ptr<const PolicySet> policies) {
  SAKER_LET(choice, parse_backend(config.policies.backend));
  raise_descriptor_limit();  // a session with domain clauses costs nine
  SAKER_LET(lock, lock_enforcement(config.runtime_directory));
  // The hooks carry its name, however it was spelled.
  DaemonConfig resolved = config;
  for (const std::string& real : existing_files({config.runtime_directory})) {
    resolved.runtime_directory = real;
  }
  auto binder = std::make_unique<Binder>(resolved, choice, std::move(policies));
  SAKER_TRY(binder->start(std::move(lock)));
  return binder;
}

}  // namespace saker

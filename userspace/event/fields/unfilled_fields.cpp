// Fields that rules may name, and that are always missing.

#include "event/fields/rows.h"

namespace saker::fields {
namespace {

constexpr std::string_view kNoScheduler = "Needs scheduler events, which are not recorded.";
constexpr std::string_view kNoEntry = "Needs the start of each call, which is not recorded.";
constexpr std::string_view kNoDisplay = "Depends on which events a viewer has shown.";
constexpr std::string_view kNoPlugin = "Belongs to Falco's plugins.";
constexpr std::string_view kNoUsage = "Needs resource usage, which is not recorded.";
constexpr std::string_view kNoCgroup = "Needs each thread's cgroups, which are not recorded.";
constexpr std::string_view kNoTable =
    "Needs a table of all open descriptors, which Saker does not keep.";
constexpr std::string_view kNoProbe = "Needs runtime details that Saker does not collect.";
constexpr std::string_view kNoApiServer =
    "Needs the Kubernetes API server; Falco has retired it too.";

constexpr Form kIndexedList{FieldType::kText, FieldShape::kList, ArgumentUse::kOptionalIndex};

constexpr Field kUnfilledFields[] = {
    row("evt.cpu", kInteger, kNoScheduler, nullptr),
    row("thread.exectime", kInteger, kNoScheduler, nullptr),
    row("thread.totexectime", kInteger, kNoScheduler, nullptr),
    row("thread.cpu", kInteger, kNoScheduler, nullptr),
    row("thread.cpu.user", kInteger, kNoScheduler, nullptr),
    row("thread.cpu.system", kInteger, kNoScheduler, nullptr),
    row("evt.latency", kInteger, kNoEntry, nullptr),
    row("evt.latency.s", kInteger, kNoEntry, nullptr),
    row("evt.latency.ns", kInteger, kNoEntry, nullptr),
    row("evt.latency.human", kText, kNoEntry, nullptr),
    row("evt.wait_latency", kInteger, kNoEntry, nullptr),
    row("evt.deltatime", kInteger, kNoDisplay, nullptr),
    row("evt.deltatime.s", kInteger, kNoDisplay, nullptr),
    row("evt.deltatime.ns", kInteger, kNoDisplay, nullptr),
    row("evt.pluginname", kText, kNoPlugin, nullptr),
    row("evt.plugininfo", kText, kNoPlugin, nullptr),
    row("proc.vmsize", kInteger, kNoUsage, nullptr),
    row("proc.vmrss", kInteger, kNoUsage, nullptr),
    row("proc.vmswap", kInteger, kNoUsage, nullptr),
    row("proc.nthreads", kInteger, kNoUsage, nullptr),
    row("proc.nchilds", kInteger, kNoUsage, nullptr),
    row("thread.vmsize", kInteger, kNoUsage, nullptr),
    row("thread.vmrss", kInteger, kNoUsage, nullptr),
    row("thread.pfmajor", kInteger, kNoUsage, nullptr),
    row("thread.pfminor", kInteger, kNoUsage, nullptr),
    row("thread.cgroups", kText, kNoCgroup, nullptr),
    row("thread.cgroup", kKeyedText, kNoCgroup, nullptr),
    row("proc.fdopencount", kInteger, kNoTable, nullptr),
    row("proc.fdlimit", kInteger, kNoTable, nullptr),
    row("proc.fdusage", kInteger, kNoTable, nullptr),
    row("proc.stdin.type", kText, kNoTable, nullptr),
    row("proc.stdout.type", kText, kNoTable, nullptr),
    row("proc.stderr.type", kText, kNoTable, nullptr),
    row("proc.stdin.name", kText, kNoTable, nullptr),
    row("proc.stdout.name", kText, kNoTable, nullptr),
    row("proc.stderr.name", kText, kNoTable, nullptr),
    row("fd.types", kIndexedList, kNoTable, nullptr),
    row("fdlist.nums", kText, kNoTable, nullptr),
    row("fdlist.names", kText, kNoTable, nullptr),
    row("fdlist.cips", kText, kNoTable, nullptr),
    row("fdlist.sips", kText, kNoTable, nullptr),
    row("fdlist.cports", kText, kNoTable, nullptr),
    row("fdlist.sports", kText, kNoTable, nullptr),
    row("container.healthcheck", kText, kNoProbe, nullptr),
    row("container.liveness_probe", kText, kNoProbe, nullptr),
    row("container.readiness_probe", kText, kNoProbe, nullptr),
    row("container.cni.json", kText, kNoProbe, nullptr),
    row("k8s.pod.cni.json", kText, kNoProbe, nullptr),
    row("proc.is_container_healthcheck", kBool, kNoProbe, nullptr),
    row("proc.is_container_liveness_probe", kBool, kNoProbe, nullptr),
    row("proc.is_container_readiness_probe", kBool, kNoProbe, nullptr),
    row("k8s.rc.name", kText, kNoApiServer, nullptr),
    row("k8s.rc.id", kText, kNoApiServer, nullptr),
    row("k8s.rc.label", kKeyedText, kNoApiServer, nullptr),
    row("k8s.rc.labels", kText, kNoApiServer, nullptr),
    row("k8s.svc.name", kText, kNoApiServer, nullptr),
    row("k8s.svc.id", kText, kNoApiServer, nullptr),
    row("k8s.svc.label", kKeyedText, kNoApiServer, nullptr),
    row("k8s.svc.labels", kText, kNoApiServer, nullptr),
    row("k8s.ns.id", kText, kNoApiServer, nullptr),
    row("k8s.ns.label", kKeyedText, kNoApiServer, nullptr),
    row("k8s.ns.labels", kText, kNoApiServer, nullptr),
    row("k8s.rs.name", kText, kNoApiServer, nullptr),
    row("k8s.rs.id", kText, kNoApiServer, nullptr),
    row("k8s.rs.label", kKeyedText, kNoApiServer, nullptr),
    row("k8s.rs.labels", kText, kNoApiServer, nullptr),
    row("k8s.deployment.name", kText, kNoApiServer, nullptr),
    row("k8s.deployment.id", kText, kNoApiServer, nullptr),
    row("k8s.deployment.label", kKeyedText, kNoApiServer, nullptr),
    row("k8s.deployment.labels", kText, kNoApiServer, nullptr),
};

}  // namespace

std::span<const Field> unfilled_fields() { return kUnfilledFields; }

}  // namespace saker::fields

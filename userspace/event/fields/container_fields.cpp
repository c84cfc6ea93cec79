// container.* and k8s.*, with the values that Falco gives outside containers.

#include "event/fields/rows.h"
#include "event/given_fields.h"

namespace saker::fields {
namespace {

constexpr std::string_view kHost = "host";
constexpr Form kMountText{FieldType::kText, FieldShape::kSingle, ArgumentUse::kKeyOrIndex};

// A JSON event may place itself in a container; what it does not say of that one is missing.
Value on_host(Seen seen, const Value& value) {
  const Value* const id = seen.given == nullptr ? nullptr : seen.given->find("container.id");
  return id == nullptr || text_of(*seen.arena, *id) == kHost ? value : Value();
}

Value host(Seen seen, Argument /*argument*/) { return on_host(seen, kHost); }
Value empty(Seen seen, Argument /*argument*/) { return on_host(seen, ""); }
Value no(Seen seen, Argument /*argument*/) { return on_host(seen, false); }
Value missing(Seen /*seen*/, Argument /*argument*/) { return {}; }

constexpr Field kFields[] = {
    row("container.id", kText, "The first 12 characters of the container's id, or host.", host),
    row("container.full_id", kText, "Its whole id, or host.", host),
    row("container.name", kText, "Its name, or host.", host),
    row("container.type", kText, "Its runtime, or host.", host),
    row("container.image", kText, "Its image's full name; empty on the host.", empty),
    row("container.image.id", kText, "The image's id; empty on the host.", empty),
    row("container.image.repository", kText, "The image's repository; empty on the host.", empty),
    row("container.image.tag", kText, "The image's tag; empty on the host.", empty),
    row("container.image.digest", kText, "The image's digest; empty on the host.", empty),
    row("container.privileged", kBool, "The container is privileged.", no),
    row("container.host_pid", kBool, "It shares the host's pid namespace.", no),
    row("container.host_network", kBool, "It shares the host's network namespace.", no),
    row("container.host_ipc", kBool, "It shares the host's IPC namespace.", no),
    row("container.mounts", kText, "All of its mounts; empty on the host.", empty),
    row("container.mount", kMountText, "One mount, picked by position or by source.", missing),
    row("container.mount.source", kMountText, "That mount's source.", missing),
    row("container.mount.dest", kMountText, "Its destination.", missing),
    row("container.mount.mode", kMountText, "Its mode.", missing),
    row("container.mount.rdwr", kMountText, "Whether it is writable.", missing),
    row("container.mount.propagation", kMountText, "Its propagation.", missing),
    row("container.label", kKeyedText, "The value of one of the container's labels.", missing),
    row("container.labels", kText, "All of its labels.", missing),
    row("container.ip", kText, "Its address.", missing),
    row("container.start_ts", kInteger, "When it started, in nanoseconds since 1970.", missing),
    row("container.duration", kInteger, "Nanoseconds since it started.", missing),
    row("k8s.ns.name", kText, "The pod's namespace.", missing),
    row("k8s.pod.name", kText, "The pod's name.", missing),
    row("k8s.pod.uid", kText, "The pod's UID.", missing),
    row("k8s.pod.id", kText, "An older name for k8s.pod.uid.", missing),
    row("k8s.pod.sandbox_id", kText, "The first 12 characters of its sandbox's id.", missing),
    row("k8s.pod.full_sandbox_id", kText, "Its sandbox's whole id.", missing),
    row("k8s.pod.label", kKeyedText, "The value of one of the pod's labels.", missing),
    row("k8s.pod.labels", kText, "All of its labels.", missing),
    row("k8s.pod.ip", kText, "Its address.", missing),
};

}  // namespace

std::span<const Field> container_fields() { return kFields; }

}  // namespace saker::fields

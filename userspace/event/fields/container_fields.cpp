// container.* and k8s.*, with the values that Falco gives outside containers.

#include <re2/re2.h>

#include <algorithm>
#include <map>
#include <memory>

#include "event/fields/rows.h"
#include "event/given_fields.h"

namespace saker::fields {
namespace {

using Text = std::string_view;
using Info = const ContainerInfo&;

constexpr Text kHostId = "host";
constexpr size_t kShortIdLength = 12;
constexpr size_t kMaxPatterns = 1024;
constexpr Form kMountText{FieldType::kText, FieldShape::kSingle, ArgumentUse::kKeyOrIndex};

enum class OnHost : uint8_t { kMissing, kHost, kEmpty, kFalse };

Value value_of(OnHost on_host) {
  switch (on_host) {
    case OnHost::kHost:
      return kHostId;
    case OnHost::kEmpty:
      return "";
    case OnHost::kFalse:
      return false;
    case OnHost::kMissing:
      break;
  }
  return {};
}

Text short_id(Text id) { return id.substr(0, kShortIdLength); }

Text nested_id(Seen seen) {
  const ProcessDetails* const details = seen.session->find_details(seen.event->pid);
  return details == nullptr ? Text() : details->nested_id;
}

// A microVM is no container itself, so a process there is in the one that its guest names.
Text whole_id(Seen seen) {
  const SessionHeader& header = seen.session->header();
  const bool is_guests_word =
      header.isolation == Isolation::kMicrovm && header.container.id.empty();
  return is_guests_word ? nested_id(seen) : header.container.id;
}

Value read_id(Seen seen, size_t length) {
  const Value* const given = seen.given == nullptr ? nullptr : seen.given->find("container.id");
  const Text id = whole_id(seen);
  if (given == nullptr) return id.empty() ? kHostId : id.substr(0, length);
  const Text given_id = text_of(*seen.arena, *given);
  if (given_id == kHostId) return kHostId;
  return given_id == short_id(id) ? unless_empty(id.substr(0, length)) : Value();
}

// Calls a lambda with the container, and with what else it asks for. A JSON event may place itself
// in another container than its session's; what it does not say of that one is missing.
template <OnHost Outside, typename Read>
Value read_container(Seen seen, [[maybe_unused]] Argument argument) {
  Info info = seen.session->header().container;
  const Value* const given = seen.given == nullptr ? nullptr : seen.given->find("container.id");
  const Text id = given == nullptr ? short_id(whole_id(seen)) : text_of(*seen.arena, *given);
  if (given == nullptr ? id.empty() : id == kHostId) return value_of(Outside);
  if (id != short_id(info.id)) return {};
  if constexpr (std::invocable<Read, Info>) {
    return Read{}(info);
  } else if constexpr (std::invocable<Read, Info, Seen>) {
    return Read{}(info, seen);
  } else {
    return Read{}(info, seen, argument);
  }
}

template <OnHost Outside = OnHost::kMissing, typename Read>
constexpr Reader reader(Read /*read*/) {
  return &read_container<Outside, Read>;
}

template <auto Member, OnHost Outside = OnHost::kMissing>
constexpr Reader kOwnText = reader<Outside>([](Info info) { return unless_empty(info.*Member); });

template <auto Member>
constexpr Reader kPodText = reader([](Info info) { return unless_empty(info.pod.*Member); });

// Whether a runtime or a bundle has described it, so that "no" and "none" mean something.
bool is_described(Info info) { return !info.name.empty() || !info.mounts.empty(); }

template <auto Member>
constexpr Reader kFlag = reader<OnHost::kFalse>(
    [](Info info) { return info.*Member || is_described(info) ? Value(info.*Member) : Value(); });

struct ImageName {
  Text repository;
  Text tag;
};

ImageName split_image(Text image) {
  if (image.starts_with("sha256:")) return {};
  const Text name = image.substr(0, image.find('@'));
  const size_t colon = name.rfind(':');
  if (colon != Text::npos && name.find('/', colon) == Text::npos) {
    return {name.substr(0, colon), name.substr(colon + 1)};
  }
  return {name, name.empty() || name != image ? "" : "latest"};
}

// A pattern that is no regular expression matches nothing.
bool matches(const std::string& text, const std::string& pattern) {
  thread_local std::map<std::string, std::unique_ptr<RE2>> compiled;
  auto found = compiled.find(pattern);
  if (found == compiled.end()) {
    if (compiled.size() >= kMaxPatterns) compiled.clear();
    found = compiled.emplace(pattern, std::make_unique<RE2>(pattern, RE2::Quiet)).first;
  }
  return found->second->ok() && RE2::PartialMatch(text, *found->second);
}

const ContainerMount* pick_mount(Info info, Argument argument, std::string ContainerMount::* by) {
  if (argument.index) {
    return *argument.index < info.mounts.size() ? &info.mounts[*argument.index] : nullptr;
  }
  const auto found = std::ranges::find_if(
      info.mounts, [&](const ContainerMount& mount) { return matches(mount.*by, argument.key); });
  return found == info.mounts.end() ? nullptr : &*found;
}

using MountPart = Text (*)(const ContainerMount&, Arena&);

template <auto Member>
Text part(const ContainerMount& mount, Arena& /*arena*/) {
  return mount.*Member;
}

Text writability(const ContainerMount& mount, Arena& /*arena*/) {
  return mount.is_writable ? "true" : "false";
}

Text whole(const ContainerMount& mount, Arena& arena) {
  return concat(arena, {mount.source, ":", mount.destination, ":", mount.mode, ":",
                        writability(mount, arena), ":", mount.propagation});
}

template <MountPart Part, auto By = &ContainerMount::source>
constexpr Reader kOneMount = reader([](Info info, Seen seen, Argument argument) {
  const ContainerMount* const mount = pick_mount(info, argument, By);
  return mount == nullptr ? Value() : Value(Part(*mount, *seen.arena));
});

std::span<const Value> each_mount(Info info, Arena& arena, MountPart part) {
  const std::span<Value> values = arena.allocate<Value>(info.mounts.size());
  for (size_t i = 0; i < values.size(); ++i) values[i] = part(info.mounts[i], arena);
  return values;
}

template <MountPart Part>
constexpr Reader kEachMount = reader([](Info info, Seen seen) {
  return info.mounts.empty() ? Value() : Value(list_of(each_mount(info, *seen.arena, Part)));
});

Value one_label(const Labels& labels, Argument argument) {
  const auto found = labels.find(argument.key);
  return found == labels.end() ? Value() : Value(found->second);
}

Value all_labels(const Labels& labels, Arena& arena) {
  const std::span<Value> pairs = arena.allocate<Value>(labels.size());
  size_t count = 0;
  for (const auto& [key, value] : labels) {
    if (key.starts_with("io.kubernetes.") || key.starts_with("annotation.")) continue;
    pairs[count++] = concat(arena, {key, ":", value});
  }
  return unless_empty(join(arena, pairs.first(count), ", "));
}

int64_t start_time_ns(Info info, Seen seen) {
  const int64_t own = seen.process == nullptr ? 0 : seen.process->info.pid_namespace_start_time_ns;
  if (own != 0) return own;
  return info.start_time_ns != 0 ? info.start_time_ns : seen.session_start_ns;
}

using enum OnHost;

constexpr Field kContainerFields[] = {
    row("container.id", kText,
        "The first 12 characters of the container's id, or host. In a microVM, the guest's word.",
        [](Seen seen) { return read_id(seen, kShortIdLength); }),
    row("container.full_id", kText, "Its whole id, or host.",
        [](Seen seen) { return read_id(seen, Text::npos); }),
    row("container.name", kText, "Its name, or host.", kOwnText<&ContainerInfo::name, kHost>),
    row("container.type", kText,
        "docker, containerd, cri-o, podman, runc, crun, runsc, unknown, or host.",
        kOwnText<&ContainerInfo::runtime, kHost>),
    row("container.image", kText, "Its image's full name; empty on the host.",
        kOwnText<&ContainerInfo::image, kEmpty>),
    row("container.image.id", kText, "The image's id; empty on the host.",
        kOwnText<&ContainerInfo::image_id, kEmpty>),
    row("container.image.repository", kText, "The image's repository; empty on the host.",
        reader<kEmpty>([](Info info) { return unless_empty(split_image(info.image).repository); })),
    row("container.image.tag", kText, "The image's tag; empty on the host.",
        reader<kEmpty>([](Info info) { return unless_empty(split_image(info.image).tag); })),
    row("container.image.digest", kText, "The image's digest; empty on the host.",
        kOwnText<&ContainerInfo::image_digest, kEmpty>),
    row("container.privileged", kBool, "The container is privileged.",
        kFlag<&ContainerInfo::is_privileged>),
    row("container.host_pid", kBool, "It shares the host's pid namespace.",
        kFlag<&ContainerInfo::has_host_pid>),
    row("container.host_network", kBool, "It shares the host's network namespace.",
        kFlag<&ContainerInfo::has_host_network>),
    row("container.host_ipc", kBool, "It shares the host's IPC namespace.",
        kFlag<&ContainerInfo::has_host_ipc>),
    row("container.mounts", kText,
        "Its mounts of the host's files, as SOURCE:DEST:MODE:RDWR:PROPAGATION with commas "
        "between; empty on the host.",
        reader<kEmpty>([](Info info, Seen seen) {
          if (!is_described(info)) return Value();
          return Value(join(*seen.arena, each_mount(info, *seen.arena, whole), ","));
        })),
    row("container.mount_sources", kTextList, "The source of each of them.",
        kEachMount<part<&ContainerMount::source>>),
    row("container.mount_dests", kTextList, "The destination of each.",
        kEachMount<part<&ContainerMount::destination>>),
    row("container.mount", kMountText,
        "One mount: by position, or the first whose source holds a match for a regular expression.",
        kOneMount<whole>),
    row("container.mount.source", kMountText,
        "That mount's source. Here an expression is matched with the destination.",
        kOneMount<part<&ContainerMount::source>, &ContainerMount::destination>),
    row("container.mount.dest", kMountText, "Its destination; the text `<NA>` without one.",
        reader([](Info info, Seen /*seen*/, Argument argument) {
          // Falco's rules ask that it not be that text, which a missing value would satisfy.
          const ContainerMount* const mount = pick_mount(info, argument, &ContainerMount::source);
          return mount == nullptr ? Value(kUnknownText) : Value(mount->destination);
        })),
    row("container.mount.mode", kMountText, "Its mode.", kOneMount<part<&ContainerMount::mode>>),
    row("container.mount.rdwr", kMountText, "Whether it is writable.", kOneMount<writability>),
    row("container.mount.propagation", kMountText, "Its propagation.",
        kOneMount<part<&ContainerMount::propagation>>),
    row("container.label", kKeyedText, "The value of one of the container's labels.",
        reader([](Info info, Seen /*seen*/, Argument key) { return one_label(info.labels, key); })),
    row("container.labels", kText, "Its labels as KEY:VALUE, without those of Kubernetes itself.",
        reader([](Info info, Seen seen) { return all_labels(info.labels, *seen.arena); })),
    row("container.ip", kText, "Its address.", kOwnText<&ContainerInfo::ip>),
    row("container.start_ts", kInteger, "When it started, in nanoseconds since 1970.",
        reader([](Info info, Seen seen) { return Value(start_time_ns(info, seen)); })),
    row("container.duration", kInteger, "Nanoseconds since it started.",
        reader([](Info info, Seen seen) {
          const auto start_ns = static_cast<uint64_t>(start_time_ns(info, seen));
          return integer(static_cast<uint64_t>(seen.event->time_ns) - start_ns);
        })),
    row("container.nested.id", kText,
        "The short id of the container, nested in this one, that the process is in; or unknown. "
        "The workload names that cgroup, so excuse nothing by it.",
        [](Seen seen) { return unless_empty(short_id(nested_id(seen))); }),
    row("container.nested.full_id", kText, "Its whole id.",
        [](Seen seen) { return unless_empty(nested_id(seen)); }),
    row("k8s.ns.name", kText, "The pod's namespace.", kPodText<&PodInfo::namespace_name>),
    row("k8s.pod.name", kText, "The pod's name.", kPodText<&PodInfo::name>),
    row("k8s.pod.uid", kText, "The pod's UID.", kPodText<&PodInfo::uid>),
    row("k8s.pod.id", kText, "An older name for k8s.pod.uid.", kPodText<&PodInfo::uid>),
    row("k8s.pod.sandbox_id", kText, "The first 12 characters of its sandbox's id.",
        reader([](Info info) { return unless_empty(short_id(info.pod.sandbox_id)); })),
    row("k8s.pod.full_sandbox_id", kText, "Its sandbox's whole id.",
        kPodText<&PodInfo::sandbox_id>),
    row("k8s.pod.label", kKeyedText, "The value of one of the pod's labels.",
        reader([](Info info, Seen /*seen*/, Argument key) {
          return one_label(info.pod.labels, key);
        })),
    row("k8s.pod.labels", kText, "Its labels, likewise.",
        reader([](Info info, Seen seen) { return all_labels(info.pod.labels, *seen.arena); })),
    row("k8s.pod.ip", kText, "Its address.", kPodText<&PodInfo::ip>),
};

}  // namespace

std::span<const Field> container_fields() { return kContainerFields; }

}  // namespace saker::fields

// Kubernetes' container runtime interface. The kubelet keeps a container after its end, so there is
// no hurry to ask, and no stream to follow.

#include <array>
#include <mutex>

#include "containers/cgroup_names.h"
#include "containers/oci/spec.h"
#include "containers/runtimes/answers.h"
#include "containers/runtimes/client.h"
#include "containers/transport/grpc_socket.h"
#include "containers/transport/message_view.h"

namespace saker::containers {
namespace {

// The fields that we read, by their numbers in CRI's api.proto.
constexpr uint32_t kRequestId = 1;
constexpr uint32_t kRequestVerbose = 2;
constexpr uint32_t kAnswerStatus = 1;
constexpr uint32_t kAnswerInfo = 2;
constexpr uint32_t kVersionRuntimeName = 2;
constexpr uint32_t kStatusId = 1;
constexpr uint32_t kStatusMetadata = 2;
constexpr uint32_t kMetadataName = 1;
constexpr uint32_t kMetadataUid = 2;
constexpr uint32_t kMetadataNamespace = 3;
constexpr uint32_t kContainerStartedAt = 5;
constexpr uint32_t kCriImage = 8;
constexpr uint32_t kContainerImageRef = 9;
constexpr uint32_t kCriLabels = 12;
constexpr uint32_t kContainerMounts = 14;
constexpr uint32_t kMountContainerPath = 1;
constexpr uint32_t kMountHostPath = 2;
constexpr uint32_t kMountReadOnly = 3;
constexpr uint32_t kMountPropagation = 5;
constexpr uint32_t kPodNetwork = 5;
constexpr uint32_t kPodLinux = 6;
constexpr uint32_t kPodLabels = 7;
constexpr uint32_t kNetworkIp = 1;
constexpr uint32_t kLinuxNamespaces = 1;
constexpr uint32_t kNamespacesOptions = 2;
constexpr uint32_t kOptionsNetwork = 1;
constexpr uint32_t kOptionsPid = 2;
constexpr uint32_t kOptionsIpc = 3;
constexpr uint32_t kImageName = 1;  // in an ImageSpec; in an Image, the id
constexpr int64_t kModeNode = 2;

ContainerMount mount_of(const MessageView& mount) {
  constexpr std::array kPropagations = {"private", "rslave", "rshared"};
  const auto propagation = static_cast<size_t>(mount.number(kMountPropagation));
  return {.source = mount.text(kMountHostPath),
          .destination = mount.text(kMountContainerPath),
          .is_writable = mount.number(kMountReadOnly) == 0,
          .propagation = propagation < kPropagations.size() ? kPropagations[propagation] : ""};
}

}  // namespace

// containerd and CRI-O both put the spec and the pod's id in a verbose answer.
Record record_of_container(const MessageView& answer) {
  const MessageView status = answer[kAnswerStatus];
  const JsonView details = JsonView::parse(label_of(answer.labels(kAnswerInfo), "info"));
  Record record = record_of_spec(details["runtimeSpec"], "").value_or(Record());
  Record stated{.info = {.id = status.text(kStatusId),
                         .name = status[kStatusMetadata].text(kMetadataName),
                         .image = status[kCriImage].text(kImageName),
                         .image_digest = digest_in(status.text(kContainerImageRef)),
                         .labels = status.labels(kCriLabels),
                         .start_time_ns = status.number(kContainerStartedAt),
                         .pod = {.sandbox_id = details["sandboxID"].text()}}};
  for (const MessageView& mount : status.all(kContainerMounts)) {
    stated.info.mounts.push_back(mount_of(mount));
  }
  merge(record, stated);
  return record;
}

void apply_pod(const MessageView& status, ContainerInfo& info) {
  const MessageView metadata = status[kStatusMetadata];
  info.pod = {.name = metadata.text(kMetadataName),
              .namespace_name = metadata.text(kMetadataNamespace),
              .uid = metadata.text(kMetadataUid),
              .sandbox_id = status.text(kStatusId),
              .labels = status.labels(kPodLabels),
              .ip = status[kPodNetwork].text(kNetworkIp)};
  info.ip = info.pod.ip;
  const MessageView modes = status[kPodLinux][kLinuxNamespaces][kNamespacesOptions];
  info.has_host_network = info.has_host_network || modes.number(kOptionsNetwork) == kModeNode;
  info.has_host_pid = info.has_host_pid || modes.number(kOptionsPid) == kModeNode;
  info.has_host_ipc = info.has_host_ipc || modes.number(kOptionsIpc) == kModeNode;
}

namespace {

class CriClient final : public Client {
 public:
  CriClient(const std::string& socket, Timeout timeout) : grpc_(socket, timeout) {}

  Result<> probe(const std::stop_token& stop) override {
    SAKER_LET(version, call("RuntimeService/Version", "", stop));
    const std::lock_guard lock(mutex_);
    runtime_ = MessageView(version).text(kVersionRuntimeName);
    return {};
  }

  void follow(RecordCache& /*announced*/, const std::stop_token& /*stop*/) override {}

  std::optional<Record> recall(const Question& /*question*/, RecordCache& /*announced*/) override {
    return {};
  }

  Result<> ask(const Question& question, RecordCache& /*announced*/,
               std::optional<Record>& record) override {
    if (!is_long_id(question.id)) return {};
    SAKER_LET(container, call("RuntimeService/ContainerStatus",
                              text_field(kRequestId, question.id) + true_field(kRequestVerbose)));
    if (MessageView(container)[kAnswerStatus].text(kStatusId) == question.id) {
      record = record_of_container(MessageView(container));
      SAKER_TRY(add_image_id(record->info));
    }
    std::string sandbox_id = record ? record->info.pod.sandbox_id : question.sandbox_id;
    if (sandbox_id.empty()) sandbox_id = question.id;  // a pod's first container is the pod
    SAKER_LET(pod, call("RuntimeService/PodSandboxStatus", text_field(kRequestId, sandbox_id)));
    const MessageView status = MessageView(pod)[kAnswerStatus];
    if (status.text(kStatusId) == sandbox_id) {
      // CRI-O admits to a container only once it is created.
      if (!record) record = Record{.is_provisional = sandbox_id != question.id};
      apply_pod(status, record->info);
      if (sandbox_id == question.id) record->info.name = record->info.pod.name;
    }
    const std::lock_guard lock(mutex_);
    if (record) record->info.runtime = runtime_;
    return {};
  }

 private:
  // An unknown object gives an empty answer.
  Result<std::string> call(std::string_view method, const std::string& message,
                           const std::stop_token& stop = {}) const {
    Result<std::string> answer = grpc_.call({fmt::format("/runtime.v1.{}", method), message}, stop);
    if (!answer && answer.error().code == ENOSYS) {
      answer = grpc_.call({fmt::format("/runtime.v1alpha2.{}", method), message}, stop);
    }
    return unless_absent(std::move(answer));
  }

  Result<> add_image_id(ContainerInfo& info) const {
    const std::string name =
        info.image_digest.empty()
            ? info.image
            : info.image.substr(0, info.image.find('@')) + "@" + info.image_digest;
    const Result<std::string> image =
        call("ImageService/ImageStatus", text_field(kRequestId, text_field(kImageName, name)));
    if (!image && image.error().code == ETIMEDOUT) return Failure(image.error());
    if (image)
      info.image_id = without_algorithm(MessageView(*image)[kAnswerStatus].text(kImageName));
    return {};
  }

  GrpcSocket grpc_;
  std::mutex mutex_;
  std::string runtime_;
};

}  // namespace

std::unique_ptr<Client> make_cri_client(const std::string& socket, Timeout timeout) {
  return std::make_unique<CriClient>(socket, timeout);
}

}  // namespace saker::containers

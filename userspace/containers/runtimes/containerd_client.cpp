// containerd's own API. It announces a container, with its spec, well before it starts one.

#include <algorithm>

#include "containers/oci/spec.h"
#include "containers/runtimes/answers.h"
#include "containers/runtimes/client.h"
#include "containers/transport/grpc_socket.h"
#include "containers/transport/message_view.h"

namespace saker::containers {
namespace {

// The fields that we read, by their numbers in containerd's api/.
constexpr uint32_t kOnly = 1;  // of a request or an answer that has one field
constexpr uint32_t kAnyValue = 2;
constexpr uint32_t kContainerId = 1;
constexpr uint32_t kContainerLabels = 2;
constexpr uint32_t kContainerImage = 3;
constexpr uint32_t kContainerSpec = 5;
constexpr uint32_t kEnvelopeNamespace = 2;
constexpr uint32_t kEnvelopeTopic = 3;
constexpr uint32_t kEnvelopeEvent = 4;
constexpr uint32_t kCreationImage = 2;
constexpr uint32_t kImageTarget = 3;
constexpr uint32_t kDescriptorDigest = 2;

constexpr size_t kMaxNamespaces = 64;

std::string method(std::string_view name) { return fmt::format("/containerd.services.{}", name); }

// A label that we add. Images too are looked up by namespace.
constexpr const char* kNamespaceLabel = "io.containerd.namespace";

void name_container(const std::string& space, const std::string& image, ContainerInfo& info) {
  info.runtime = space == "moby" ? "docker" : "containerd";
  if (space == "moby") {
    info.labels.clear();  // they are Docker's own notes, and not the container's
    return;
  }
  if (info.image.empty()) info.image = image;
  if (info.name.empty()) info.name = label_of(info.labels, "nerdctl/name");
  if (info.name.empty()) info.name = info.id;
  info.labels[kNamespaceLabel] = space;
}

}  // namespace

std::optional<Record> record_of(const std::string& space, const MessageView& container) {
  std::optional<Record> record = record_of_spec(
      JsonView::parse(container[kContainerSpec][kAnyValue].bytes()), container.text(kContainerId));
  if (!record) return {};
  record->info.labels = container.labels(kContainerLabels);
  name_container(space, container.text(kContainerImage), record->info);
  return record;
}

namespace {

class ContainerdClient final : public Client {
 public:
  ContainerdClient(const std::string& socket, Timeout timeout) : grpc_(socket, timeout) {}

  Result<> probe(const std::stop_token& stop) override {
    SAKER_TRY(grpc_.call({method("version.v1.Version/Version")}, stop));
    return {};
  }

  void follow(RecordCache& announced, const std::stop_token& stop) override {
    for (const std::string& space : namespaces(stop).value_or(std::vector<std::string>())) {
      const auto on_container = [&](std::string_view message) {
        if (const auto record = record_of(space, MessageView(message)[kOnly])) {
          announced.put(space + "/" + record->info.id, *record);
        }
      };
      (void)grpc_.list({method("containers.v1.Containers/ListStream"), "", space}, on_container,
                       stop);
    }
    (void)grpc_.follow(
        {method("events.v1.Events/Subscribe"), text_field(kOnly, R"(topic~="^/containers/")")},
        [&](std::string_view envelope) { on_event(MessageView(envelope), announced, stop); }, stop);
  }

  std::optional<Record> recall(const Question& question, RecordCache& announced) override {
    return announced.find_at(question.place);
  }

  Result<> ask(const Question& question, RecordCache& announced,
               std::optional<Record>& record) override {
    if (!record) SAKER_TRY(search(question, record));
    if (!record) record = announced.find_at(question.place);
    if (!record) record = announced.find_id(question.id);
    if (!record || record->info.image.empty()) return {};
    ContainerInfo& info = record->info;
    SAKER_LET(image, unless_absent(
                         grpc_.call({method("images.v1.Images/Get"), text_field(kOnly, info.image),
                                     label_of(info.labels, kNamespaceLabel)},
                                    {})));
    info.image_digest = MessageView(image)[kOnly][kImageTarget].text(kDescriptorDigest);
    return {};
  }

 private:
  Result<std::vector<std::string>> namespaces(const std::stop_token& stop) const {
    SAKER_LET(answer, grpc_.call({method("namespaces.v1.Namespaces/List")}, stop));
    std::vector<std::string> names;
    for (const MessageView& space : MessageView(answer).all(kOnly)) {
      if (names.size() < kMaxNamespaces) names.push_back(space.text(kOnly));
    }
    return names;
  }

  Result<std::optional<Record>> get(const std::string& space, const std::string& id,
                                    const std::stop_token& stop) const {
    SAKER_LET(answer,
              unless_absent(grpc_.call(
                  {method("containers.v1.Containers/Get"), text_field(kOnly, id), space}, stop)));
    return record_of(space, MessageView(answer)[kOnly]);
  }

  // For one whose announcement has not reached us.
  Result<> search(const Question& question, std::optional<Record>& record) const {
    const auto is_foreign = [](unsigned char c) { return std::isgraph(c) == 0; };
    if (std::ranges::any_of(question.id, is_foreign)) return {};
    SAKER_LET(spaces, namespaces({}));
    for (const std::string& space : spaces) {
      SAKER_LET(found, get(space, question.id, {}));
      if (found && question.place.is_named_by(*found)) record = std::move(found);
    }
    return {};
  }

  void on_event(const MessageView& envelope, RecordCache& announced, const std::stop_token& stop) {
    const std::string space = envelope.text(kEnvelopeNamespace);
    const MessageView event = envelope[kEnvelopeEvent][kAnyValue];
    const std::string id = event.text(kContainerId);
    const std::string key = space + "/" + id;
    const std::string topic = envelope.text(kEnvelopeTopic);
    if (topic == "/containers/delete") {
      announced.mark_removed(key);
    } else if (const std::optional<Record> record = get(space, id, stop).value_or(std::nullopt)) {
      announced.put(key, *record);
    } else if (topic == "/containers/create") {
      // It is gone already. Its cgroup was most likely the one that containerd's clients choose.
      Record gone{.info = {.id = id}, .cgroups_path = "/" + key};
      name_container(space, event.text(kCreationImage), gone.info);
      announced.put(key, std::move(gone));
    }
  }

  GrpcSocket grpc_;
};

}  // namespace

std::unique_ptr<Client> make_containerd_client(const std::string& socket, Timeout timeout) {
  return std::make_unique<ContainerdClient>(socket, timeout);
}

}  // namespace saker::containers

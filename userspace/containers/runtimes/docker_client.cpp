// Docker's API, which Podman also speaks. Both make an inspection wait while the container starts,
// so until then identity comes from the `create` event and, with Docker, from the list.

#include <algorithm>

#include "containers/cgroup_names.h"
#include "containers/json_view.h"
#include "containers/runtimes/answers.h"
#include "containers/runtimes/client.h"
#include "containers/transport/http_socket.h"
#include "event/time_text.h"

namespace saker::containers {
namespace {

// With filters={"type":["container"]}.
constexpr const char* kEvents = "/events?filters=%7B%22type%22%3A%5B%22container%22%5D%7D";
// Podman looks for new events in its log four times a second.
constexpr Timeout kEventDelay{750};

std::string without_first_slash(const std::string& name) {
  return name.substr(name.starts_with('/') ? 1 : 0);
}

// What an entry of the list and an inspection have in common.
ContainerInfo info_of(const JsonView& container) {
  ContainerInfo info{.id = container["Id"].text()};
  for (const JsonView& mount : container["Mounts"].items()) {
    info.mounts.push_back({mount["Source"].text(), mount["Destination"].text(),
                           mount["Mode"].text(), mount["RW"].is_true(),
                           mount["Propagation"].text()});
  }
  for (const JsonView& network : container["NetworkSettings"]["Networks"].items()) {
    if (info.ip.empty()) info.ip = network["IPAddress"].text();
  }
  info.has_host_network = container["HostConfig"]["NetworkMode"].text() == "host";
  return info;
}

}  // namespace

Record record_of_listing(const JsonView& entry) {
  Record record{.info = info_of(entry), .has_started = entry["State"].text() == "running"};
  for (const std::string& name : entry["Names"].texts()) {
    if (name.rfind('/') == 0) record.info.name = name.substr(1);  // the others are links
  }
  record.info.image = entry["Image"].text();
  record.info.image_id = without_algorithm(entry["ImageID"].text());
  record.info.labels = entry["Labels"].labels();
  const bool has_address =
      !record.info.has_host_network && entry["HostConfig"]["NetworkMode"].text() != "none";
  record.is_provisional = has_address && !record.has_started;
  return record;
}

Record record_of_inspection(const JsonView& container) {
  Record record{.info = info_of(container), .has_started = true};
  ContainerInfo& info = record.info;
  const JsonView host = container["HostConfig"];
  info.name = without_first_slash(container["Name"].text());
  info.image = container["Config"]["Image"].text();
  info.image_id = without_algorithm(container["Image"].text());
  info.labels = container["Config"]["Labels"].labels();
  info.is_privileged = host["Privileged"].is_true();
  info.has_host_pid = host["PidMode"].text() == "host";
  info.has_host_ipc = host["IpcMode"].text() == "host";
  info.start_time_ns = parse_rfc3339(container["State"]["StartedAt"].text()).value_or(0);
  const std::string parent = host["CgroupParent"].text();
  record.cgroup_parents = {parent, slice_path(parent.substr(0, 255))};
  if (parent.empty()) {
    record.cgroup_parents = {"/docker", "/system.slice", "/libpod_parent", "/machine.slice"};
  }
  return record;
}

Record record_of_event(const JsonView& actor) {
  Record record{.info = {.id = actor["ID"].text(), .labels = actor["Attributes"].labels()},
                .is_provisional = true};
  Labels& labels = record.info.labels;
  record.info.name = label_of(labels, "name");
  record.info.image = label_of(labels, "image");
  for (const char* key : {"name", "image", "containerExitCode", "podId"}) labels.erase(key);
  return record;
}

namespace {

bool is_plain_reference(std::string_view image) {
  return !image.empty() && image.find("..") == std::string_view::npos &&
         std::ranges::all_of(image, [](unsigned char c) {
           return std::isalnum(c) != 0 ||
                  std::string_view("./:@_-").find(static_cast<char>(c)) != std::string_view::npos;
         });
}

class DockerClient final : public Client {
 public:
  DockerClient(std::string runtime, const std::string& socket, Timeout timeout)
      : runtime_(std::move(runtime)), http_(socket, timeout), timeout_(timeout) {}

  Result<> probe(const std::stop_token& stop) override {
    SAKER_TRY(http_.get("/_ping", stop));
    return {};
  }

  void follow(RecordCache& announced, const std::stop_token& stop) override {
    const auto on_line = [&](std::string_view line) {
      const JsonView event = JsonView::parse(line);
      const std::string action = event["Action"].text();
      Record record = record_of_event(event["Actor"]);
      const std::string id = record.info.id;
      record.info.runtime = runtime_;
      record.has_started = action == "start";
      if (!is_long_id(id)) return;
      if (action == "create" || action == "start") announced.put(id, std::move(record));
      if (action == "die" || action == "destroy" || action == "remove") announced.mark_removed(id);
    };
    (void)http_.follow(kEvents, on_line, stop);
  }

  std::optional<Record> recall(const Question& question, RecordCache& announced) override {
    return announced.find(question.id);
  }

  Result<> ask(const Question& question, RecordCache& announced,
               std::optional<Record>& record) override {
    if (!is_long_id(question.id)) return {};
    if (runtime_ == "docker") SAKER_TRY(add_listing(question.id, record));
    const bool may_be_locked = record ? !record->has_started : runtime_ == "podman";
    if (!question.is_starting && !(may_be_locked && record && question.has_spec)) {
      SAKER_TRY(add_inspection(question.id, record));
    }
    if (!record && question.has_spec) {
      record = announced.find(question.id, std::min(timeout_, kEventDelay));
    }
    if (!record) return {};
    record->info.runtime = runtime_;
    return add_image(record->info);
  }

 private:
  Result<JsonView> get(const std::string& target) const {
    SAKER_LET(body, unless_absent(http_.get(target, {})));
    JsonView answer = JsonView::parse(body);
    if (!answer && !body.empty()) return fail("its answer is not JSON of a sane size");
    return answer;
  }

  // With filters={"id":[ID]}.
  Result<> add_listing(const std::string& id, std::optional<Record>& record) const {
    SAKER_LET(list, get("/containers/json?all=1&filters=%7B%22id%22%3A%5B%22" + id + "%22%5D%7D"));
    for (const JsonView& entry : list.items()) {
      if (entry["Id"].text() == id) add_to(record, record_of_listing(entry));
    }
    return {};
  }

  Result<> add_inspection(const std::string& id, std::optional<Record>& record) const {
    const Result<JsonView> container = get("/containers/" + id + "/json");
    // Podman fails in several ways for one that it is removing.
    if (!container && (!record || container.error().code == ETIMEDOUT)) {
      return Failure(container.error());
    }
    if (record) record->is_provisional = false;
    if (container && (*container)["Id"].text() == id) {
      add_to(record, record_of_inspection(*container));
    }
    return {};
  }

  Result<> add_image(ContainerInfo& info) const {
    const std::string reference = info.image_id.empty() ? info.image : info.image_id;
    if (!is_plain_reference(reference)) return {};
    SAKER_LET(image, get("/images/" + reference + "/json"));
    if (info.image_id.empty()) info.image_id = without_algorithm(image["Id"].text());
    for (const std::string& digest : image["RepoDigests"].texts()) {
      const bool is_its_repository = info.image.starts_with(digest.substr(0, digest.find('@')));
      if (info.image_digest.empty() || is_its_repository) info.image_digest = digest_in(digest);
    }
    const std::vector<std::string> tags = image["RepoTags"].texts();
    const bool is_by_id = info.image_id.starts_with(without_algorithm(info.image)) &&
                          (info.image.starts_with("sha256:") || is_long_id(info.image));
    if (is_by_id && !tags.empty()) info.image = tags.front();
    return {};
  }

  std::string runtime_;
  HttpSocket http_;
  Timeout timeout_;
};

}  // namespace

std::unique_ptr<Client> make_docker_client(const std::string& socket, Timeout timeout) {
  return std::make_unique<DockerClient>("docker", socket, timeout);
}

std::unique_ptr<Client> make_podman_client(const std::string& socket, Timeout timeout) {
  return std::make_unique<DockerClient>("podman", socket, timeout);
}

}  // namespace saker::containers

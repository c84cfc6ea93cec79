#include <absl/strings/ascii.h>

#include "event/arena_text.h"
#include "outputs/formats/attack.h"
#include "outputs/formats/own_fields.h"
#include "outputs/formats/writers.h"

namespace saker::outputs {
namespace {

constexpr Text kEcsVersion = "9.4.0";
// By priority, on the scale of Elastic Security's rules.
constexpr std::array<int64_t, 8> kEcsSeverities = {99, 99, 99, 73, 47, 21, 21, 21};

struct Categorization {
  Text category;
  Text type;
  Text action;  // as Elastic's own agent words it, since stock rules ask for that
};

Categorization categorization_of(Activity activity) {
  using enum Activity;
  switch (activity) {
    case kNone:
      return {"host", "info"};
    case kCall:
      return {"process", "info"};
    case kExec:
      return {"process", "start", "exec"};
    case kFork:
      return {"process", "start", "fork"};
    case kExit:
      return {"process", "end", "end"};
    case kSetUser:
      return {"process", "change", "uid_change"};
    case kFileCreate:
      return {"file", "creation", "creation"};
    case kFileRead:
    case kFileOpen:
      return {"file", "access", "open"};
    case kFileWrite:
      return {"file", "change", "modification"};
    case kFileDelete:
      return {"file", "deletion", "deletion"};
    case kFileRename:
      return {"file", "change", "rename"};
    case kFileSetAttributes:
    case kFileSetSecurity:
    case kMount:
    case kUnmount:
      return {"file", "change"};
    case kFileGetAttributes:
      return {"file", "info"};
    case kConnect:
      return {"network", "start", "connection_attempted"};
    case kAccept:
      return {"network", "start", "connection_accepted"};
    case kBind:
    case kListen:
    case kTraffic:
      return {"network", "info"};
    case kShutdown:
      return {"network", "end"};
    case kDnsQuery:
      return {"network", "protocol", "lookup_requested"};
    case kDnsAnswer:
      return {"network", "protocol", "lookup_result"};
  }
  return {};
}

class EcsWriter {
 public:
  EcsWriter(std::string& out, const Facts& facts, Cutter& cutter)
      : json_(out, cutter), facts_(facts), event_(facts.event), cutter_(cutter) {}

  void write() {
    json_.object("", [&] {
      json_.time("@timestamp", facts_.time_ns);
      json_.object("ecs", [&] { json_.whole_text("version", kEcsVersion); });
      json_.text("message", facts_.message);
      json_.texts("tags", facts_.tags);
      json_.object("event", [&] { event(); });
      json_.object("log", [&] { log(); });
      json_.object("agent", [&] {
        json_.whole_text("type", "saker");
        json_.text("version", facts_.version);
      });
      json_.object("host", [&] { host(); });
      if (facts_.finding != nullptr) json_.object("rule", [&] { rule(); });
      json_.object("threat", [&] { threat(); });
      subjects();
      json_.object("container", [&] { container(); });
      json_.object("orchestrator", [&] { orchestrator(); });
      json_.object("saker", [&] { own_fields(); });
    });
  }

 private:
  void one(JsonWriter::Key key, Text value) {
    json_.list(key, [&] { json_.text("", value); });
  }

  void log() {
    std::string level(name_of(facts_.priority));
    absl::AsciiStrToLower(&level);
    json_.whole_text("level", level);
  }

  void categories() {
    const Finding* const finding = facts_.finding;
    const bool is_detection = finding != nullptr && finding->kind != FindingKind::kHealth;
    // After a failed exec the process is still the caller, which did not start.
    const bool is_failed_exec =
        event_.activity == Activity::kExec && event_.outcome == CallOutcome::kFailure;
    const Categorization sort =
        categorization_of(is_failed_exec ? Activity::kCall : event_.activity);
    json_.list("category", [&] {
      if (is_detection) json_.whole_text("", "intrusion_detection");
      if (!is_detection || event_.activity != Activity::kNone) json_.whole_text("", sort.category);
    });
    json_.list("type", [&] {
      if (sort.category == "network" && sort.type != "info" && !is_dns(event_.activity)) {
        json_.whole_text("", "connection");
      }
      json_.whole_text("", sort.type);
      if (is_detection && finding->action == Action::kDeny) json_.whole_text("", "denied");
    });
    const Text fallback = event_.type.empty() ? facts_.kind : event_.type;
    json_.whole_text("action", sort.action.empty() ? fallback : sort.action);
  }

  void event() {
    constexpr std::array<Text, 4> kKinds = {"alert", "event", "state", "state"};
    constexpr std::array<Text, 4> kDatasets = {"saker.finding", "saker.event", "saker.checkpoint",
                                               "saker.heartbeat"};
    constexpr std::array<Text, 3> kOutcomes = {"unknown", "success", "failure"};
    json_.whole_text("id", facts_.id);
    json_.whole_text("kind", kKinds[static_cast<size_t>(facts_.record)]);
    categories();
    json_.whole_text("code", event_.type);
    if (event_.seen != nullptr && event_.seen->event->has_result) {
      json_.whole_text("outcome", kOutcomes[static_cast<size_t>(event_.outcome)]);
    }
    json_.whole_text("module", "saker");
    json_.whole_text("dataset", kDatasets[static_cast<size_t>(facts_.record)]);
    json_.number("sequence", facts_.event_number);
    if (facts_.finding != nullptr) {
      json_.number("severity", kEcsSeverities[static_cast<size_t>(facts_.priority)]);
    }
    if (facts_.last_time_ns) json_.time("start", facts_.time_ns);
    json_.time("end", facts_.last_time_ns);
  }

  void host() {
    json_.text("name", facts_.hostname);
    if (!cutter_.is_brief()) {
      json_.text("hostname", facts_.hostname);
      json_.text("architecture", facts_.session->architecture);
    }
    json_.object("os", [&] {
      json_.whole_text("type", "linux");
      if (!cutter_.is_brief()) json_.text("kernel", facts_.session->kernel);
    });
  }

  void rule() {
    json_.text("name", facts_.title);
    json_.whole_text("category", facts_.kind);
  }

  void threat() {
    const Attacks attacks = attacks_in(facts_.tags);
    if (attacks.tactics.empty() && attacks.techniques.empty()) return;
    json_.whole_text("framework", "MITRE ATT&CK");
    const std::span<const Tactic> tactics = cutter_.items<Tactic>(attacks.tactics);
    json_.object("tactic", [&] {
      json_.list("id", [&] {
        for (const Tactic& tactic : tactics) json_.whole_text("", tactic.id);
      });
      json_.list("name", [&] {
        for (const Tactic& tactic : tactics) json_.whole_text("", tactic.name);
      });
    });
    std::vector<Text> techniques;
    std::vector<Text> subtechniques;
    for (const Text tag : attacks.techniques) {  // they are sorted
      const Text id = tag.substr(0, kTechniqueIdSize);
      if (techniques.empty() || techniques.back() != id) techniques.push_back(id);
      if (tag != id) subtechniques.push_back(tag);
    }
    json_.object("technique", [&] {
      json_.texts("id", techniques);
      json_.object("subtechnique", [&] { json_.texts("id", subtechniques); });
    });
  }

  void subjects() {
    json_.object("process", [&] {
      process(event_.process);
      if (event_.process.pid) json_.number("exit_code", event_.exit_code);
      if (!cutter_.is_brief()) json_.object("parent", [&] { process(event_.parent); });
    });
    json_.object("user", [&] { account(event_.user.uid, event_.user.name); });
    json_.object("file", [&] { file(); });
    json_.object("source", [&] { endpoint(event_.network.client); });
    json_.object("destination", [&] { endpoint(event_.network.server); });
    json_.object("dns", [&] { dns(); });
    json_.object("error", [&] { json_.whole_text("code", event_.error); });
    if (cutter_.is_brief()) return;
    json_.object("group", [&] { account(event_.user.gid, event_.user.group); });
    json_.object("network", [&] { network(); });
    json_.object("related", [&] { related(); });
  }

  void process(const ProcessFacts& process) {
    json_.number("pid", process.pid);
    json_.text("name", process.name);
    json_.text("executable", process.path);
    json_.text("command_line", process.command_line);
    if (cutter_.is_brief()) return;
    json_.texts("args", process.arguments);
    if (!process.arguments.empty()) json_.number("args_count", std::ssize(process.arguments));
    json_.text("entity_id", process.entity_id);
    json_.number("vpid", process.vpid);
    json_.time("start", process.start_ns);
    json_.text("working_directory", process.directory);
    json_.object("hash", [&] { json_.text("sha256", process.sha256); });
  }

  void account(Text id, Text name) {
    json_.whole_text("id", id);
    json_.text("name", name);
  }

  void file() {
    constexpr std::array<Text, 4> kTypes = {"", "file", "dir", "symlink"};
    const FileFacts& file = event_.file;
    json_.text("path", file.path);
    if (file.path.empty() || cutter_.is_brief()) return;
    const Text name = filename_of(file.path);
    json_.text("name", name);
    if (file.path.starts_with('/')) json_.text("directory", directory_of(file.path));
    const size_t dot = name.rfind('.');
    if (dot != Text::npos && dot > 0) json_.text("extension", name.substr(dot + 1));
    json_.whole_text("type", kTypes[static_cast<size_t>(file.type)]);
    json_.whole_text("inode", file.inode);
    json_.text("target_path", file.link_target);
  }

  void endpoint(const EndpointFacts& end) {
    if (end.ip.empty()) {
      json_.text("address", end.unix_name);
    } else if (!cutter_.is_brief()) {
      json_.whole_text("address", end.ip);
    }
    json_.whole_text("ip", end.ip);
    json_.number("port", end.port);
    json_.text("domain", end.domain);
  }

  void network() {
    const NetworkFacts& network = event_.network;
    if (is_dns(event_.activity)) json_.whole_text("protocol", "dns");
    if (!network.server.is_known()) return;
    const Text version = network.server.is_v6() ? "ipv6" : "ipv4";
    json_.whole_text("type", network.server.ip.empty() ? "unix" : version);
    json_.whole_text("transport", network.transport);
    json_.whole_text("direction", network.is_inbound ? "ingress" : "egress");
  }

  void dns() {
    if (!is_dns(event_.activity)) return;
    const NetworkFacts& network = event_.network;
    json_.whole_text("type", event_.activity == Activity::kDnsQuery ? "query" : "answer");
    json_.object("question", [&] {
      json_.text("name", network.dns_name);
      json_.whole_text("type", network.dns_type);
    });
    json_.whole_text("response_code", network.dns_code);
    json_.list("resolved_ip", [&] { answers(); });
  }

  void answers() {
    for (const Text ip : cutter_.items(event_.network.dns_answers)) json_.whole_text("", ip);
  }

  void related() {
    const NetworkFacts& network = event_.network;
    json_.list("ip", [&] {
      json_.whole_text("", network.client.ip);
      if (network.server.ip != network.client.ip) json_.whole_text("", network.server.ip);
      answers();
    });
    one("hosts", network.dns_name.empty() ? network.server.domain : network.dns_name);
    one("user", event_.user.name);
    one("hash", event_.process.sha256);
  }

  void container() {
    const ContainerInfo& info = facts_.session->container;
    json_.text("id", facts_.container.id);
    if (cutter_.is_brief()) return;
    json_.text("name", info.name);
    json_.text("runtime", info.runtime);
    json_.object("image", [&] {
      json_.text("name", facts_.container.repository);
      one("tag", facts_.container.tag);
      json_.object("hash", [&] { one("all", info.image_digest); });
    });
    json_.object("security_context", [&] { json_.flag("privileged", info.is_privileged); });
  }

  void orchestrator() {
    const PodInfo& pod = facts_.session->container.pod;
    if (pod.name.empty()) return;
    json_.whole_text("type", "kubernetes");
    json_.text("namespace", pod.namespace_name);
    json_.object("resource", [&] {
      json_.whole_text("type", "pod");
      json_.text("name", pod.name);
      if (!cutter_.is_brief()) json_.text("id", pod.uid);
      if (shows_all_labels(facts_)) write_labels(json_, "label", pod.labels, ':', cutter_);
    });
  }

  void own_fields() {
    write_own_fields(json_, facts_, cutter_);
    if (shows_all_labels(facts_)) {
      json_.object("container", [&] {
        write_labels(json_, "labels", facts_.session->container.labels, '=', cutter_);
      });
    }
    json_.flag("truncated", cutter_.has_cut());
  }

  JsonWriter json_;
  const Facts& facts_;
  const EventFacts& event_;
  Cutter& cutter_;
};

}  // namespace

void write_ecs(std::string& out, const Facts& facts, Cutter& cutter) {
  cutter.limit_to_terms();
  EcsWriter(out, facts, cutter).write();
}

}  // namespace saker::outputs

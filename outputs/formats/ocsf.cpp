#include "event/finding_words.h"
#include "outputs/formats/ocsf_objects.h"
#include "outputs/formats/own_fields.h"
#include "outputs/formats/writers.h"

namespace saker::outputs {
namespace {

constexpr Text kOcsfVersion = "1.8.0";
constexpr int64_t kOther = 99;

struct Choice {
  int64_t id = 0;
  Text caption;
};

struct Class {
  int64_t uid = 0;
  Text name;
  Text category;
};

constexpr Class kBase = {0, "Base Event", "Uncategorized"};
constexpr Class kFile = {1001, "File System Activity", "System Activity"};
constexpr Class kKernel = {1003, "Kernel Activity", "System Activity"};
constexpr Class kProcess = {1007, "Process Activity", "System Activity"};
constexpr Class kDetection = {2004, "Detection Finding", "Findings"};
constexpr Class kNetwork = {4001, "Network Activity", "Network Activity"};
constexpr Class kDns = {4003, "DNS Activity", "Network Activity"};

// By priority.
constexpr Choice kOcsfSeverities[] = {{6, "Fatal"},         {5, "Critical"},     {5, "Critical"},
                                      {4, "High"},          {3, "Medium"},       {2, "Low"},
                                      {1, "Informational"}, {1, "Informational"}};

struct Type {
  Class of;
  Choice activity;
};

Choice opening(const EventFacts& event) {
  if (event.outcome != CallOutcome::kFailure) return {1, "Open"};
  return event.error == "ECONNREFUSED" ? Choice{5, "Refuse"} : Choice{4, "Fail"};
}

Type type_of(const Facts& facts) {
  using enum Activity;
  if (facts.finding != nullptr) return {kDetection, {1, "Create"}};
  const EventFacts& event = facts.event;
  switch (event.activity) {
    case kNone:
      break;
    case kCall:
      return {kKernel, {4, "Invoke"}};
    case kExec:
    case kFork:
      return {kProcess, {1, "Launch"}};
    case kExit:
      return {kProcess, {2, "Terminate"}};
    case kSetUser:
      return {kProcess, {5, "Set User ID"}};
    case kFileCreate:
      return {kFile, {1, "Create"}};
    case kFileRead:
      return {kFile, {2, "Read"}};
    case kFileWrite:
      return {kFile, {3, "Update"}};
    case kFileDelete:
      return {kFile, {4, "Delete"}};
    case kFileRename:
      return {kFile, {5, "Rename"}};
    case kFileSetAttributes:
      return {kFile, {6, "Set Attributes"}};
    case kFileSetSecurity:
      return {kFile, {7, "Set Security"}};
    case kFileGetAttributes:
      return {kFile, {8, "Get Attributes"}};
    case kMount:
      return {kFile, {12, "Mount"}};
    case kUnmount:
      return {kFile, {13, "Unmount"}};
    case kFileOpen:
      return {kFile, {14, "Open"}};
    case kConnect:
    case kAccept:
      return {kNetwork, opening(event)};
    case kBind:
      return {kNetwork, {kOther, "Bind"}};
    case kListen:
      return {kNetwork, {7, "Listen"}};
    case kTraffic:
      return {kNetwork, {6, "Traffic"}};
    case kShutdown:
      return {kNetwork, {2, "Close"}};
    case kDnsQuery:
      return {kDns, {1, "Query"}};
    case kDnsAnswer:
      return {kDns, {2, "Response"}};
  }
  return {kBase, {kOther, event.type.empty() ? facts.kind : event.type}};
}

class OcsfWriter {
 public:
  OcsfWriter(std::string& out, const Facts& facts, Cutter& cutter)
      : json_(out, cutter), facts_(facts), event_(facts.event), cutter_(cutter) {}

  void write() {
    json_.object("", [&] {
      classification();
      json_.number("time", milliseconds_of(facts_.time_ns));
      json_.text("message", facts_.message);
      objects_.device();
      if (facts_.finding != nullptr) finding();
      if (facts_.record == RecordKind::kEvent) event();
      json_.object("unmapped", [&] { json_.object("saker", [&] { own_fields(); }); });
      json_.object("metadata", [&] { metadata(); });
    });
  }

 private:
  using Key = JsonWriter::Key;

  void choice(Key id_key, Key caption_key, const Choice& chosen) {
    json_.number(id_key, chosen.id);
    json_.whole_text(caption_key, chosen.caption);
  }

  void classification() {
    const auto [of, activity] = type_of(facts_);
    choice("class_uid", "class_name", {of.uid, of.name});
    choice("category_uid", "category_name", {of.uid / 1000, of.category});
    choice("activity_id", "activity_name", activity);
    std::string name(of.name);
    name.append(": ").append(activity.id == kOther ? "Other" : activity.caption);
    choice("type_uid", "type_name",
           {of.uid * 100 + activity.id, cutter_.is_brief() ? Text() : name});
    choice("severity_id", "severity", kOcsfSeverities[static_cast<size_t>(facts_.priority)]);
  }

  // A kill or a freeze may follow a call that succeeded, so only a denial is "Blocked".
  void response() {
    const Action action = facts_.finding->action;
    const Choice other = {kOther, past_tense(action).empty() ? facts_.action : past_tense(action)};
    const auto pick = [&](const Choice& for_alert, const Choice& for_denial) {
      if (action == Action::kAlert) return for_alert;
      return action == Action::kDeny ? for_denial : other;
    };
    choice("action_id", "action", pick({3, "Observed"}, {2, "Denied"}));
    choice("disposition_id", "disposition", pick({19, "Alert"}, {2, "Blocked"}));
  }

  void finding() {
    choice("status_id", "status", {1, "New"});
    json_.flag("is_alert", true);
    response();
    json_.number("count", std::min<int64_t>(facts_.count, INT32_MAX));
    if (facts_.last_time_ns) {
      json_.number("start_time", milliseconds_of(facts_.time_ns));
      json_.number("end_time", milliseconds_of(*facts_.last_time_ns));
    }
    json_.object("finding_info", [&] { finding_info(); });
    json_.list("evidences", [&] { json_.object("", [&] { evidence(); }); });
    if (cutter_.is_brief()) return;
    objects_.actor(event_.process);
    objects_.attacks();
    json_.object("policy", [&] {
      if (facts_.finding->kind == FindingKind::kPolicy) {
        json_.text("name", facts_.session->policy_name);
      }
    });
    json_.list("resources", [&] { json_.object("", [&] { pod(); }); });
  }

  void finding_info() {
    json_.whole_text("uid", facts_.id);
    json_.text("title", facts_.title);
    objects_.attacks();
    if (cutter_.is_brief()) return;
    json_.list("types", [&] { json_.whole_text("", facts_.kind); });
    json_.object("analytic", [&] {
      json_.text("name", facts_.title);
      const bool is_learnt = facts_.finding->kind == FindingKind::kBaseline;
      choice("type_id", "type", is_learnt ? Choice{2, "Behavioral"} : Choice{1, "Rule"});
    });
  }

  void evidence() {
    objects_.process("process", event_.process);
    objects_.file("file", event_.file);
    objects_.connection();
    objects_.dns_query();
  }

  void pod() {
    const PodInfo& pod = facts_.session->container.pod;
    if (pod.name.empty()) return;
    json_.whole_text("type", "Pod");
    json_.text("name", pod.name);
    json_.text("namespace", pod.namespace_name);
    json_.text("uid", pod.uid);
    write_labels(json_, "labels", pod.labels, '=', cutter_);
  }

  void event() {
    const Activity activity = event_.activity;
    if (event_.outcome == CallOutcome::kSuccess) choice("status_id", "status", {1, "Success"});
    if (event_.outcome == CallOutcome::kFailure) choice("status_id", "status", {2, "Failure"});
    json_.whole_text("status_code", event_.error);
    if (needs_process(activity)) return process_activity();
    objects_.actor(event_.process);
    if (needs_file(activity)) file_activity();
    if (needs_endpoint(activity)) objects_.connection();
    if (is_dns(activity)) dns_activity();
    if (activity != Activity::kCall) return;
    json_.object("kernel", [&] {
      json_.whole_text("name", event_.type);
      json_.whole_text("system_call", event_.type);
      choice("type_id", "type", {2, "System Call"});
      json_.text("path", event_.file.path);
    });
  }

  void process_activity() {
    const bool is_exec = event_.activity == Activity::kExec;
    const bool is_launch = is_exec || event_.activity == Activity::kFork;
    const bool has_failed = is_exec && event_.outcome == CallOutcome::kFailure;
    if (is_launch) {
      choice("launch_type_id", "launch_type", is_exec ? Choice{3, "Exec"} : Choice{2, "Fork"});
    }
    json_.number("exit_code", if_small(event_.exit_code));
    const bool is_by_parent = is_launch && !has_failed && event_.parent.pid;
    objects_.actor(is_by_parent ? event_.parent : event_.process);
    if (has_failed) {
      objects_.process("process", {.pid = event_.process.pid, .path = event_.file.path});
    } else {
      objects_.process("process", event_.process);
    }
  }

  void file_activity() {
    if (event_.file.old_path.empty()) return objects_.file("file", event_.file);
    objects_.file("file", {.path = event_.file.old_path});
    objects_.file("file_result", event_.file);
  }

  void dns_activity() {
    constexpr int64_t kLastListedCode = 11;
    const NetworkFacts& network = event_.network;
    objects_.connection();
    if (!network.server.is_known() && !network.client.is_known()) {
      json_.object("dst_endpoint", [&] { json_.whole_text("name", "unknown"); });
    }
    objects_.dns_query();
    if (event_.activity != Activity::kDnsAnswer) return;
    const auto& args = event_.seen->event->args;
    if (args[2] >= 0 && args[2] <= kLastListedCode) {
      constexpr Text kCodes[] = {"NoError", "FormError", "ServError", "NXDomain",
                                 "NotImp",  "Refused",   "YXDomain",  "YXRRSet",
                                 "NXRRSet", "NotAuth",   "NotZone",   "DSOTYPENI"};
      choice("rcode_id", "rcode", {args[2], kCodes[args[2]]});
    } else {
      choice("rcode_id", "rcode", {kOther, network.dns_code});
    }
    json_.list("answers", [&] {
      for (const Text ip : cutter_.items(network.dns_answers)) {
        json_.object("", [&] {
          json_.whole_text("rdata", ip);
          if (cutter_.is_brief()) return;
          json_.whole_text("type", ip.find(':') == Text::npos ? "A" : "AAAA");
          json_.number("ttl", if_small(args[3]));
        });
      }
    });
  }

  void own_fields() {
    write_own_fields(json_, facts_, cutter_);
    json_.object("pod", [&] {
      json_.text("name", facts_.session->container.pod.name);
      json_.text("namespace", facts_.session->container.pod.namespace_name);
    });
  }

  void metadata() {
    json_.whole_text("version", kOcsfVersion);
    json_.whole_text("uid", facts_.id);
    json_.object("product", [&] {
      json_.whole_text("name", "Saker");
      json_.whole_text("vendor_name", "Saker");
      json_.text("version", facts_.version);
    });
    json_.list("profiles", [&] {
      json_.whole_text("", "host");
      json_.whole_text("", "container");
      if (facts_.finding != nullptr) json_.whole_text("", "security_control");
    });
    json_.text("correlation_uid", facts_.session_id);
    if (!cutter_.is_brief()) {
      json_.number("sequence", if_small(facts_.event_number));
      json_.whole_text("event_code", event_.type);
      json_.texts("labels", facts_.tags);
    }
    json_.flag("is_truncated", cutter_.has_cut());
  }

  JsonWriter json_;
  const Facts& facts_;
  const EventFacts& event_;
  Cutter& cutter_;
  OcsfObjects objects_{json_, facts_, cutter_};
};

}  // namespace

void write_ocsf(std::string& out, const Facts& facts, Cutter& cutter) {
  cutter.limit_to_terms();
  OcsfWriter(out, facts, cutter).write();
}

}  // namespace saker::outputs

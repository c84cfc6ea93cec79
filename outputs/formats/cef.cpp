#include <array>

#include "outputs/formats/writers.h"
#include "sys/escape.h"

namespace saker::outputs {
namespace {

constexpr std::array<Text, 8> kCefSeverities = {"10", "9", "9", "7", "5", "3", "1", "0"};

// The lengths of CEF's dictionary, which count characters. Bytes are never fewer.
constexpr size_t kUsual = 1023;
constexpr size_t kCustom = 4000;

class CefWriter {
 public:
  CefWriter(std::string& out, const Facts& facts, Cutter& cutter)
      : out_(out), facts_(facts), event_(facts.event), cutter_(cutter) {}

  void write() {
    out_ += "CEF:0|Saker|Saker|";
    header(facts_.version.empty() ? "unknown" : facts_.version, 31);
    class_id();
    header(facts_.title, 512);
    header(kCefSeverities[static_cast<size_t>(facts_.priority)], 2);
    out_.append("externalId=").append(facts_.id);
    own("cat", facts_.kind);
    text("dvchost", facts_.hostname, 100);
    text("msg", facts_.message, kUsual);
    labelled("cs1", "session", facts_.session_id);
    response();
    process();
    file();
    network();
    container();
    trail();
    if (cutter_.has_cut()) own("SakerTruncated", "true");
    // Last, because parsers trim the last value.
    number("rt", milliseconds_of(facts_.time_ns));
  }

 private:
  // CEF can escape the ends of lines in an extension, and no other control character.
  Text visible(Text whole, size_t limit, Text kept) {
    Text rest = whole_characters(cutter_.text(whole), limit + 4);
    scratch_.clear();
    while (!rest.empty()) {
      const Text line = rest.substr(0, rest.find_first_of(kept));
      append_for_terminal(scratch_, line);
      scratch_ += rest.substr(line.size(), 1);
      rest.remove_prefix(std::min(rest.size(), line.size() + 1));
    }
    if (scratch_.size() <= limit) return scratch_;
    cutter_.note_cut();
    scratch_.resize(whole_characters(scratch_, limit - kCutMark.size()).size());
    return scratch_ += kCutMark;
  }

  void escaped(Text text, char delimiter) {
    size_t start = 0;
    for (size_t i = 0; i < text.size(); ++i) {
      const char c = text[i];
      if (c != delimiter && c != '\\' && c != '\n' && c != '\r') continue;
      out_.append(text.substr(start, i - start)) += '\\';
      out_ += c == '\n' ? 'n' : (c == '\r' ? 'r' : c);
      start = i + 1;
    }
    out_ += text.substr(start);
  }

  void header(Text value, size_t limit) {
    escaped(visible(value, limit, ""), '|');
    out_ += '|';
  }

  void class_id() {
    std::string id(facts_.kind);
    if (facts_.finding != nullptr || facts_.record == RecordKind::kEvent) {
      id.append(":").append(facts_.title);
    }
    header(id, kUsual);
  }

  void key(Text name) { out_.append(" ").append(name) += '='; }

  // For values that need no escape.
  void own(Text name, Text value) {
    if (value.empty()) return;
    key(name);
    out_ += value;
  }

  void number(Text name, Number value) {
    if (value) own(name, std::to_string(*value));
  }

  void text(Text name, Text value, size_t limit) {
    if (value.empty()) return;
    key(name);
    escaped(visible(value, limit, "\n\r"), '=');
  }

  void label(Text name, Text meaning) {
    out_.append(" ").append(name).append("Label=").append(meaning);
  }

  void labelled(Text name, Text meaning, Text value) {
    if (value.empty()) return;
    label(name, meaning);
    text(name, value, kCustom);
  }

  void labelled(Text name, Text meaning, Number value) {
    if (value) label(name, meaning);
    number(name, value);
  }

  void response() {
    own("act", facts_.action);
    own("SakerWouldAction", facts_.would_action);
    if (facts_.last_time_ns) {
      number("cnt", std::min<int64_t>(facts_.count, INT32_MAX));
      number("start", milliseconds_of(facts_.time_ns));
      number("end", milliseconds_of(*facts_.last_time_ns));
    }
    std::string tags;
    for (const Text tag : facts_.tags) tags.append(tags.empty() ? "" : ",").append(tag);
    labelled("cs2", "tags", tags);
    labelled("cn1", "eventNumber", facts_.event_number);
    own("SakerEventType", event_.type);
    if (event_.outcome != CallOutcome::kUnknown) {
      own("outcome", event_.outcome == CallOutcome::kSuccess ? "success" : "failure");
    }
    own("reason", event_.error);
  }

  void process() {
    const ProcessFacts& process = event_.process;
    if (process.pid) number("spid", static_cast<int32_t>(*process.pid));
    text("sproc", process.name, kUsual);
    own("suid", event_.user.uid);
    text("suser", event_.user.name, kUsual);
    labelled("cs3", "commandLine", process.command_line);
    if (cutter_.is_brief()) return;
    text("SakerExecutable", process.path, kCustom);
    text("SakerExecutableSha256", process.sha256, kCustom);
    labelled("cn2", "parentPid", event_.parent.pid);
    text("SakerParentName", event_.parent.name, kCustom);
    labelled("cn3", "step", event_.step);
  }

  void file() {
    const FileFacts& file = event_.file;
    text("filePath", file.path, kUsual);
    if (cutter_.is_brief()) return;
    text("fname", file.path.substr(file.path.rfind('/') + 1), kUsual);
    text("oldFilePath", file.old_path, kUsual);
  }

  // CEF 0 has only IPv4 addresses in `src` and `dst`.
  void address(const EndpointFacts& end, Text v4_name, Text v6_name, Text meaning) {
    if (end.is_v6()) label(v6_name, meaning);
    own(end.is_v6() ? v6_name : v4_name, end.ip);
  }

  void network() {
    const NetworkFacts& network = event_.network;
    address(network.client, "src", "c6a2", "Source IPv6 Address");
    number("spt", network.client.port);
    address(network.server, "dst", "c6a3", "Destination IPv6 Address");
    number("dpt", network.server.port);
    text("dhost", network.server.domain, kUsual);
    text("destinationServiceName", network.server.unix_name, kUsual);
    text("destinationDnsDomain", network.dns_name, 255);
    if (network.server.is_known()) own("deviceDirection", network.is_inbound ? "0" : "1");
    std::string transport(network.transport);
    for (char& c : transport) c = static_cast<char>(c - 'a' + 'A');
    own("proto", transport);
  }

  void container() {
    const ContainerInfo& info = facts_.session->container;
    labelled("cs4", "containerId", facts_.container.id);
    if (!info.pod.name.empty()) {
      labelled("cs5", "pod", info.pod.namespace_name + '/' + info.pod.name);
    }
    if (cutter_.is_brief()) return;
    text("SakerContainerName", info.name, kCustom);
    text("SakerContainerImage", info.image, kCustom);
  }

  void trail() {
    text("SakerTrailOrigin", facts_.origin, kCustom);
    number("SakerTrailSize", facts_.trail_size);
    number("SakerIntervalMs", facts_.interval_ms);
    if (facts_.checkpoint.size() > kCustom) return own("SakerCheckpoint", facts_.checkpoint);
    if (!facts_.checkpoint.empty()) label("cs6", "checkpoint");
    own("cs6", facts_.checkpoint);
  }

  std::string& out_;
  const Facts& facts_;
  const EventFacts& event_;
  Cutter& cutter_;
  std::string scratch_;
};

}  // namespace

void write_cef(std::string& out, const Facts& facts, Cutter& cutter) {
  CefWriter(out, facts, cutter).write();
}

}  // namespace saker::outputs

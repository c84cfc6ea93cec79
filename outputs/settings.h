#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "event/finding.h"
#include "outputs/formats/format.h"
#include "sys/result.h"

namespace saker::outputs {

enum class SinkType : uint8_t {
  kStdout,
  kFile,
  kSyslog,
  kWebhook,
  kSplunk,
  kElasticsearch,
  kOpensearch,
  kOtlp,
  kKafka,
};

std::string_view name_of(SinkType type);

// Where a credential is kept. Settings never hold the value, so they may be printed.
struct Secret {
  std::string file;
  std::string variable;

  bool is_set() const { return !file.empty() || !variable.empty(); }
  // Afresh at each call, without a BOM or a line's end. The error never shows the value.
  Result<std::string> read() const;
  bool operator==(const Secret&) const = default;
};

struct TlsSettings {
  bool verifies = true;
  std::string ca_file;  // with neither, the system's authorities
  std::string ca_directory;
  std::string certificate;
  std::string key;
  bool operator==(const TlsSettings&) const = default;
};

struct SinkSettings {
  SinkType type{};
  Format format{};
  std::chrono::milliseconds timeout{10'000};
  TlsSettings tls;
  std::string username;
  Secret password;
  Secret token;

  // file
  std::string path;
  uint64_t rotate_bytes = 0;  // 0: never
  uint32_t kept_files = 5;

  // syslog: unix:PATH, tcp://HOST:PORT or tls://HOST:PORT. The HTTP sinks: http:// or https://.
  std::string url;
  std::string facility = "user";
  uint64_t max_message_bytes = 0;  // syslog, with the header. 0: what rsyslog takes by default
  std::map<std::string, std::string> headers;
  std::string index;        // splunk, elasticsearch and opensearch
  uint32_t batch_size = 1;  // webhook: above 1, lines of NDJSON in one request

  // kafka
  std::vector<std::string> brokers;
  std::string topic;
  std::map<std::string, std::string> properties;  // librdkafka's

  bool operator==(const SinkSettings&) const = default;
};

// Which of a trail's records go out.
struct Selection {
  bool sends_findings = true;
  bool sends_events = false;
  bool sends_checkpoints = true;  // and heartbeats
  Priority least_priority = Priority::kDebug;
  std::vector<FindingKind> kinds;  // empty: all
  std::string condition;           // empty: all
  // Of one rule in one session, findings past this many in a window become one count. 0: never.
  uint32_t storm_limit = 100;
  std::chrono::milliseconds storm_window{10'000};
  bool operator==(const Selection&) const = default;
};

struct OutputSettings {
  std::string name;  // names its cursor, so it is a safe file name
  SinkSettings sink;
  Selection selection;
  std::chrono::milliseconds checkpoint_interval{60'000};  // at most one, the newest, this often
  std::chrono::milliseconds heartbeat_interval{60'000};
  bool operator==(const OutputSettings&) const = default;
};

}  // namespace saker::outputs

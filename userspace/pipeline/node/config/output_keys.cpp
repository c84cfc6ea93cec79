#include "pipeline/node/config/output_keys.h"

#include <absl/strings/ascii.h>

#include <algorithm>

#include "detect/rule_set.h"
#include "event/time_text.h"
#include "pipeline/node/config/tree.h"
#include "sys/byte_size.h"

namespace saker::config {
namespace {

using detect::YamlNode;
using In = const Setting&;
using SinkOut = outputs::OutputSettings&;

constexpr std::string_view kHttp = "webhook splunk elasticsearch opensearch otlp";
constexpr std::string_view kWithUrl = "syslog webhook splunk elasticsearch opensearch otlp";
constexpr std::string_view kRemote = "syslog webhook splunk elasticsearch opensearch otlp kafka";
constexpr std::string_view kWithLogin = "webhook elasticsearch opensearch otlp kafka";

bool contains(std::string_view text, auto part) {
  return text.find(part) != std::string_view::npos;
}

bool is_made_of(std::string_view text, std::string_view punctuation) {
  return !text.empty() && std::ranges::all_of(text, [&](char each) {
    return absl::ascii_isalnum(each) || contains(punctuation, each);
  });
}

Result<> read_name(In in, SinkOut out) {
  constexpr size_t kMaxBytes = 64;
  const std::string& name = in.node().text;
  if (is_made_of(name, "_-.") && absl::ascii_isalnum(name[0]) && name.size() <= kMaxBytes) {
    return in.into(out.name);
  }
  return in.refuse("up to 64 letters, digits, dots, dashes and underscores, such as siem-eu");
}

// A list of the key's choices, or one alone, as their places.
Result<std::vector<size_t>> read_choices(In in) {
  std::vector<size_t> places;
  const YamlNode& node = in.node();
  for (const YamlNode* item : node.items.empty() ? std::vector{&node} : node.items) {
    SAKER_LET(place, in.part(*item).choice());
    places.push_back(place);
  }
  return places;
}

Result<> read_send(In in, SinkOut out) {
  SAKER_LET(places, read_choices(in));
  out.selection.sends_findings = std::ranges::count(places, 0) > 0;
  out.selection.sends_events = std::ranges::count(places, 1) > 0;
  out.selection.sends_checkpoints = std::ranges::count(places, 2) > 0;
  return {};
}

Result<> read_kinds(In in, SinkOut out) {
  SAKER_LET(places, read_choices(in));
  for (const size_t place : places) out.selection.kinds.push_back(static_cast<FindingKind>(place));
  return {};
}

Result<> read_condition(In in, SinkOut out) {
  SAKER_TRY(in.into(out.selection.condition));
  if (out.selection.condition.empty()) return {};
  const Result<std::unique_ptr<Filter>> filter = Filter::compile(out.selection.condition);
  return filter ? Result<>() : fault(in.node(), "in the condition: " + filter.error().message);
}

Result<> read_storm_limit(In in, SinkOut out) {
  out.selection.storm_limit = 0;
  if (in.node().text == "none" || in.count_into(out.selection.storm_limit, UINT32_MAX)) return {};
  return in.refuse("a whole number from 1, or none to send every finding");
}

Result<> read_interval(In in, std::chrono::milliseconds& interval) {
  using namespace std::chrono_literals;
  interval = std::chrono::duration_cast<std::chrono::milliseconds>(
      std::chrono::nanoseconds(parse_duration(in.node().text).value_or(0)));
  if (interval >= 100ms && interval <= 24h) return {};
  return in.refuse("a duration from 100ms to 24h, with its unit, such as 5m");
}

Result<> read_message_size(In in, SinkOut out) {
  out.sink.max_message_bytes = parse_byte_size(in.node().text).value_or(0);
  return out.sink.max_message_bytes > 0 ? Result<>() : in.refuse("a size, such as 64KiB");
}

// The value is not shown, since it may be the credential itself.
Result<> read_variable(In in, outputs::Secret& secret) {
  const std::string& name = in.node().text;
  if (is_made_of(name, "_") && !absl::ascii_isdigit(name[0])) return in.into(secret.variable);
  return fault(in.node(), "give the name of an environment variable, without a $, not its value");
}

// Any other shape is refused unseen, for the same reason.
Result<> read_mapping(In in, std::map<std::string, std::string>& texts) {
  return in.node().is_map() ? in.into(texts) : fault(in.node(), "give a mapping: {NAME: value}");
}

bool has_any(const std::string& name, std::initializer_list<std::string_view> parts) {
  const std::string lower = absl::AsciiStrToLower(name);
  return std::ranges::any_of(parts, [&](std::string_view part) { return contains(lower, part); });
}

Result<> read_headers(In in, SinkOut out) {
  for (const auto& [name, value] : in.node().entries) {
    if (!has_any(name->text,
                 {"authorization", "cookie", "token", "secret", "password", "api-key", "apikey"}) ||
        contains(value->text, "${token}")) {
      continue;
    }
    return fault(*name,
                 fmt::format("the header {:.100} holds a credential; write ${{token}} in its "
                             "place, and set token_file or token_env",
                             name->text));
  }
  return read_mapping(in, out.sink.headers);
}

Result<> read_properties(In in, SinkOut out) {
  for (const auto& [name, value] : in.node().entries) {
    if (!has_any(name->text, {"password", "passphrase", "secret", "key.pem", "jaas"})) continue;
    return fault(*name, fmt::format("the property {:.100} holds a credential; use password_file, "
                                    "password_env or tls.key",
                                    name->text));
  }
  return read_mapping(in, out.sink.properties);
}

// Choices are in the order of the enumerators that they stand for.
constexpr OutputKey kOutputKeys[] = {
    {.name = "type",
     .shape = Shape::kChoice,
     .choices = "stdout file syslog webhook splunk elasticsearch opensearch otlp kafka",
     .help = "The sink. It is required.",
     .read = [](In in, SinkOut out) { return in.choice_into(out.sink.type); }},
    {.name = "name",
     .help = "Names it in the status, and names its cursor. By default the type.",
     .read = read_name},
    {.name = "format",
     .shape = Shape::kChoice,
     .choices = "falco ocsf ecs cef text",
     .help = "By default `cef` for syslog, `ocsf` for Splunk, `ecs` for Elasticsearch, OpenSearch "
             "and OTLP, and otherwise `falco`.",
     .read = [](In in, SinkOut out) { return in.choice_into(out.sink.format); }},
    {.name = "send",
     .shape = Shape::kChoices,
     .choices = "findings events checkpoints",
     .fallback = "[findings, checkpoints]",
     .help = "What goes out. Heartbeats go with checkpoints.",
     .read = read_send},
    {.name = "priority",
     .shape = Shape::kPriority,
     .fallback = "debug",
     .help = "Leave out less severe findings.",
     .read = [](In in, SinkOut out) { return in.into(out.selection.least_priority); }},
    {.name = "kinds",
     .shape = Shape::kChoices,
     .choices = "rule policy baseline health",
     .help = "Send only these kinds of finding.",
     .read = read_kinds},
    {.name = "condition",
     .help = "Send only the events that match, and their findings.",
     .read = read_condition},
    {.name = "storm.limit",
     .shape = Shape::kCountOrNone,
     .fallback = "100",
     .help = "In one window, further findings of one rule and session become a count.",
     .read = read_storm_limit},
    {.name = "storm.window",
     .shape = Shape::kDuration,
     .fallback = "10s",
     .help = "The length of that window.",
     .read = [](In in, SinkOut out) { return in.into(out.selection.storm_window); }},
    {.name = "checkpoint_interval",
     .shape = Shape::kDuration,
     .fallback = "1m",
     .help = "Send the newest checkpoint this often, if the trail has grown.",
     .read = [](In in, SinkOut out) { return read_interval(in, out.checkpoint_interval); }},
    {.name = "heartbeat_interval",
     .shape = Shape::kDuration,
     .fallback = "1m",
     .help = "Send a heartbeat this often.",
     .read = [](In in, SinkOut out) { return read_interval(in, out.heartbeat_interval); }},
    {.name = "timeout",
     .shape = Shape::kDuration,
     .fallback = "10s",
     .help = "How long one batch may take before it is tried again.",
     .read = [](In in, SinkOut out) { return in.into(out.sink.timeout); }},
    {.name = "path",
     .types = "file",
     .help = "The file to append to. It is required.",
     .read = [](In in, SinkOut out) { return in.path_into(out.sink.path); }},
    {.name = "rotate_size",
     .types = "file",
     .shape = Shape::kSize,
     .fallback = "none",
     .help = "Start a new file at this size.",
     .read =
         [](In in, SinkOut out) {
           return in.size_into(out.sink.rotate_bytes, Setting::None::kAllowed);
         }},
    {.name = "keep_files",
     .types = "file",
     .shape = Shape::kCount,
     .fallback = "5",
     .help = "How many rotated files to keep.",
     .read = [](In in, SinkOut out) { return in.count_into(out.sink.kept_files, 1000); }},
    {.name = "url",
     .types = kWithUrl,
     .help = "The receiver. It is required, but syslog's default is `unix:/dev/log`.",
     .read = [](In in, SinkOut out) { return read_url(in, out.sink.url); }},
    {.name = "facility",
     .types = "syslog",
     .fallback = "user",
     .help = "Such as `auth` or `local0`.",
     .read = [](In in, SinkOut out) { return in.into(out.sink.facility); }},
    {.name = "max_message_size",
     .types = "syslog",
     .shape = Shape::kSize,
     .help = "The longest message that the receiver takes. By default rsyslog's.",
     .read = read_message_size},
    {.name = "headers",
     .types = kHttp,
     .shape = Shape::kMapping,
     .help = "More HTTP headers. `${token}` in a value stands for the token.",
     .read = read_headers},
    {.name = "batch_size",
     .types = "webhook",
     .shape = Shape::kCount,
     .fallback = "1",
     .help = "Above 1, a request holds up to this many records, one on each line.",
     .read = [](In in, SinkOut out) { return in.count_into(out.sink.batch_size, 10'000); }},
    {.name = "index",
     .types = "splunk elasticsearch opensearch",
     .help = "The index or data stream. By default the token's, or `logs-saker-default`.",
     .read = [](In in, SinkOut out) { return in.into(out.sink.index); }},
    {.name = "brokers",
     .types = "kafka",
     .shape = Shape::kList,
     .help = "Each as HOST:PORT. It is required.",
     .read = [](In in, SinkOut out) { return in.into(out.sink.brokers); }},
    {.name = "topic",
     .types = "kafka",
     .help = "The topic. It is required.",
     .read = [](In in, SinkOut out) { return in.into(out.sink.topic); }},
    {.name = "properties",
     .types = "kafka",
     .shape = Shape::kMapping,
     .help = "More of librdkafka's settings.",
     .read = read_properties},
    {.name = "token_file",
     .types = kHttp,
     .help = "A file that holds the token.",
     .read = [](In in, SinkOut out) { return in.path_into(out.sink.token.file); }},
    {.name = "token_env",
     .types = kHttp,
     .help = "Or the environment variable that does.",
     .read = [](In in, SinkOut out) { return read_variable(in, out.sink.token); }},
    {.name = "username",
     .types = kWithLogin,
     .help = "For HTTP's basic authentication, or SASL.",
     .read = [](In in, SinkOut out) { return in.into(out.sink.username); }},
    {.name = "password_file",
     .types = kWithLogin,
     .help = "A file that holds the password.",
     .read = [](In in, SinkOut out) { return in.path_into(out.sink.password.file); }},
    {.name = "password_env",
     .types = kWithLogin,
     .help = "Or the environment variable that does.",
     .read = [](In in, SinkOut out) { return read_variable(in, out.sink.password); }},
    {.name = "tls.verify",
     .types = kRemote,
     .shape = Shape::kBoolean,
     .fallback = "true",
     .help = "Check the receiver's certificate and name.",
     .read = [](In in, SinkOut out) { return in.into(out.sink.tls.verifies); }},
    {.name = "tls.ca_file",
     .types = kRemote,
     .help = "The authorities to trust, as PEM. By default the system's.",
     .read = [](In in, SinkOut out) { return in.into(out.sink.tls.ca_file); }},
    {.name = "tls.ca_directory",
     .types = kRemote,
     .help = "Or a directory of them, named by their hashes.",
     .read = [](In in, SinkOut out) { return in.into(out.sink.tls.ca_directory); }},
    {.name = "tls.certificate",
     .types = kRemote,
     .help = "The file of a client certificate, as PEM.",
     .read = [](In in, SinkOut out) { return in.into(out.sink.tls.certificate); }},
    {.name = "tls.key",
     .types = kRemote,
     .help = "The file of its private key.",
     .read = [](In in, SinkOut out) -> Result<> {
       if (!contains(in.node().text, "-----BEGIN")) return in.into(out.sink.tls.key);
       return fault(in.node(), "tls.key holds a key; put that in a file, and give its path");
     }},
};

}  // namespace

std::span<const OutputKey> all_output_keys() { return kOutputKeys; }

Result<> read_url(const Setting& setting, std::string& url) {
  const std::string_view text = setting.node().text;
  const size_t scheme_end = text.find("://");
  const std::string_view rest = text.substr(scheme_end == text.npos ? 0 : scheme_end + 3);
  if (!contains(rest.substr(0, rest.find_first_of("/?#")), '@') || text.starts_with("unix:")) {
    return setting.into(url);
  }
  return fault(setting.node(),
               "the URL holds a credential; give an entry of outputs a username, and a "
               "password_file or password_env");
}

}  // namespace saker::config

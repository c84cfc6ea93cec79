#include <gtest/gtest.h>

#include "pipeline/node/config.h"
#include "pipeline/node/config/output_keys.h"
#include "pipeline/outputs/output_setup.h"
#include "tests/support/checks.h"
#include "tests/support/locations.h"
#include "tests/support/temp_directory.h"

namespace saker::testing {
namespace {

using namespace std::chrono_literals;
using outputs::Format;
using outputs::OutputSettings;
using outputs::SinkType;
using Words = std::vector<std::string>;

class OutputConfig : public ::testing::Test {
 protected:
  Result<DaemonConfig> load(const std::string& text, const Words& overrides = {}) {
    return load_config({.file = work.write("saker.yaml", text), .overrides = overrides});
  }

  std::vector<OutputSettings> good(const std::string& text, const Words& overrides = {}) {
    const Result<DaemonConfig> config = load(text, overrides);
    EXPECT_TRUE(config) << config.error().message;
    return config.value_or(DaemonConfig()).outputs;
  }

  std::string fault(const std::string& text) {
    const Result<DaemonConfig> config = load(text);
    return config ? "accepted" : config.error().message;
  }

  TempDirectory work;
};

TEST_F(OutputConfig, EachTypeHasItsDefaultNameAndFormat) {
  const std::tuple<const char*, const char*, Format> cases[] = {
      {"stdout", "", Format::kFalco},
      {"file", "path: f", Format::kFalco},
      {"syslog", "", Format::kCef},
      {"webhook", "url: u", Format::kFalco},
      {"splunk", "url: u", Format::kOcsf},
      {"elasticsearch", "url: u", Format::kEcs},
      {"opensearch", "url: u", Format::kEcs},
      {"otlp", "url: u", Format::kEcs},
      {"kafka", "brokers: [b], topic: t", Format::kFalco}};
  for (const auto& [type, keys, format] : cases) {
    const OutputSettings output =
        good(fmt::format("outputs: [{{type: {}, {}}}]", type, keys)).at(0);
    EXPECT_EQ(output.name, type);
    EXPECT_EQ(outputs::name_of(output.sink.type), type);
    EXPECT_EQ(output.sink.format, format);
  }
}

TEST_F(OutputConfig, TheDefaultsInTheReferenceAreTheRealOnes) {
  for (const config::OutputKey& key : config::all_output_keys()) {
    if (key.fallback.empty()) continue;
    const std::string_view type =
        key.types.empty() ? "file" : key.types.substr(0, key.types.find(' '));
    const std::string text =
        fmt::format("outputs: [{{type: {}, {}: a}}]", type, type == "file" ? "path" : "url");
    EXPECT_TRUE(good(text) == good(text, {fmt::format("outputs[0].{}={}", key.name, key.fallback)}))
        << key.name;
  }
}

TEST_F(OutputConfig, ValuesReachTheirSettingsHoweverTheFileWasSaved) {
  const OutputSettings output =
      good(
          "\xEF\xBB\xBFoutputs:\r\n- format: text\r\n  type: webhook\r\n  url: http://a/\r\n"
          "  send: events\r\n  kinds: [health, policy]\r\n  priority: error\r\n"
          "  storm: {limit: none, window: 1m}\r\n  heartbeat_interval: 1h\r\n  tls: {verify: no}",
          {"outputs[0].url=https://b/@c?d=e", "outputs[0].token_env=KEY",
           "outputs[0].headers.X-Api-Key=${token}"})
          .at(0);
  EXPECT_TRUE(output.sink == (outputs::SinkSettings{.type = SinkType::kWebhook,
                                                    .format = Format::kText,
                                                    .tls = {.verifies = false},
                                                    .token = {.variable = "KEY"},
                                                    .url = "https://b/@c?d=e",
                                                    .headers = {{"X-Api-Key", "${token}"}}}));
  EXPECT_TRUE(output.selection ==
              (outputs::Selection{.sends_findings = false,
                                  .sends_events = true,
                                  .sends_checkpoints = false,
                                  .least_priority = Priority::kError,
                                  .kinds = {FindingKind::kHealth, FindingKind::kPolicy},
                                  .storm_limit = 0,
                                  .storm_window = 1min}));
  EXPECT_EQ(output.heartbeat_interval, 1h);
}

TEST_F(OutputConfig, AnyTlsKeyTurnsKafkasTlsOn) {
  const std::string text = "outputs: [{type: kafka, brokers: [b], topic: t}]";
  EXPECT_TRUE(good(text).at(0).sink.properties.empty());
  EXPECT_EQ(
      good(text, {"outputs[0].tls.verify=true"}).at(0).sink.properties.at("security.protocol"),
      "ssl");
}

TEST_F(OutputConfig, AFaultNamesItsLineAndRemedy) {
  const std::pair<const char*, const char*> cases[] = {
      {"{type: file,\n  pth: a}", ":3: unknown key 'pth' in outputs; did you mean 'path'?"},
      {"{type: otlp, ca_file: a}", "did you mean 'tls.ca_file'?"},
      {"{type: otlp, tls: {verfy: no}}", "did you mean 'tls.verify'?"},
      {"{type: otlp, tls.verify: no}", "nest its parts"},
      {"{type: otlp, tls: true}", "tls is a group"},
      {"{type: stdout, topic: a}",
       "topic does not apply to an output of type stdout; it is for kaf"},
      {"{type: http}", "type is 'http'; give stdout, file, syslog, webhook"},
      {"stdout", ":2: each entry of outputs is a mapping with a type"},
      {"{type: splunk}", "needs a url"},
      {"{type: kafka, brokers: [a]}", "needs a topic"},
      {"{type: opensearch, url: u, format: cef}", "takes only JSON"},
      {"{type: stdout}\n- {type: stdout}", ":3: two outputs are named 'stdout'"},
      {"{type: file, path: a}\n- {type: file, name: b, path: a}", "two outputs write to a"},
      {"{type: stdout, name: ../a}", "letters, digits"},
      {"{type: stdout, send: []}", "send is an empty list; give findings, events or checkpoints"},
      {"{type: stdout, kinds: [rules]}", "kinds is 'rules'; give rule, policy"},
      {"{type: stdout, condition: proc.nmae = a}", ":2: in the condition: "},
      {"{type: otlp, url: u, token_env: A, token_file: a}", "keep one"},
      {"{type: otlp, url: u, username: a}", "go together"}};
  for (const auto& [entry, expected] : cases) {
    EXPECT_TRUE(has(fault(std::string("outputs:\n- ") + entry), expected));
  }
}

TEST_F(OutputConfig, AnInlineCredentialIsRefusedAndNotShown) {
  const std::pair<const char*, const char*> cases[] = {
      {"type: splunk, token: dummy-7", "use token_file or token_env"},
      {"type: opensearch, password: dummy-7", "use password_file or password_env"},
      {"type: splunk, token_env: dummy-7", "not its value"},
      {"type: otlp, url: 'https://me:dummy-7@host/'", "the URL holds a credential"},
      {"type: otlp, headers: {authorization: Bearer dummy-7}", "write ${token}"},
      {"type: otlp, headers: 'Authorization: dummy-7'", "give a mapping"},
      {"type: otlp, tls: {key: '-----BEGIN dummy-7'}", "put that in a file"},
      {"type: kafka, properties: {sasl.password: dummy-7}", "use password_file"}};
  for (const auto& [keys, expected] : cases) {
    const std::string message = fault(fmt::format("outputs: [{{{}}}]", keys));
    EXPECT_TRUE(has(message, expected));
    EXPECT_FALSE(has(message, "dummy-7"));
  }
}

TEST_F(OutputConfig, FalcosKeysBecomeOutputs) {
  const std::string text = R"(
syslog_output: {enabled: true}
file_output: {enabled: false, keep_alive: false, filename: ./events.txt}
http_output: {enabled: true, url: "https://a/", ca_cert: "", ca_bundle: b.pem, ca_path: /certs,
              mtls: true, client_key: k, compress_uploads: true, max_consecutive_timeouts: 0})";
  const std::vector<OutputSettings> list = good(text);
  ASSERT_EQ(list.size(), 2U);
  EXPECT_EQ(list[0].sink.url, "unix:/dev/log");
  EXPECT_EQ(list[0].sink.format, Format::kText);
  EXPECT_TRUE(list[0].selection ==
              (outputs::Selection{.sends_checkpoints = false, .storm_limit = 0}));
  EXPECT_TRUE(list[1].sink.tls ==
              (outputs::TlsSettings{
                  .ca_file = "b.pem", .certificate = "/etc/ssl/certs/client.crt", .key = "k"}));
  EXPECT_EQ(good(text, {"json_output=true"}).at(1).sink.format, Format::kFalco);
  EXPECT_TRUE(
      has(fault("file_output: {enabled: true}"), ":1: file_output is enabled; give it a filename"));
  EXPECT_TRUE(has(fault("http_output: {echo: true}"), "Saker lacks this option"));
}

TEST_F(OutputConfig, EveryExampleInTheManualLoads) {
  size_t examples = 0;
  for (const auto& file : std::filesystem::directory_iterator(source_directory() / "docs")) {
    if (file.path().extension() != ".md") continue;
    const std::string page = text_of(file.path());
    for (size_t start = page.find("```yaml"); start != page.npos;
         start = page.find("```yaml", start)) {
      start = page.find('\n', start);
      const std::string text = page.substr(start, page.find("```", start) - start);
      if (!has(text, "\noutputs:") && !has(text, "_output:")) continue;
      ++examples;
      EXPECT_FALSE(good(text).empty()) << file.path() << text;
    }
  }
  EXPECT_GE(examples, 4U);
}

TEST_F(OutputConfig, EverySpellingOfATrailHasTheSameCursors) {
  work.write("a/checkpoint", "");
  std::filesystem::create_directory_symlink("a", work / "link");
  EXPECT_EQ(outputs_directory(work / "link/"), outputs_directory(work / "./a"));
  EXPECT_NE(outputs_directory(work / "a"), outputs_directory(work / "b/a"));
}

}  // namespace
}  // namespace saker::testing

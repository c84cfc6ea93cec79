#include "pipeline/node/config.h"

#include <gtest/gtest.h>

#include "event/time_text.h"
#include "pipeline/node/config/reference.h"
#include "pipeline/node/engine/setup.h"
#include "tests/support/checks.h"
#include "tests/support/locations.h"
#include "tests/support/temp_directory.h"

namespace saker::testing {
namespace {

using Words = std::vector<std::string>;

class Config : public ::testing::Test {
 protected:
  Result<DaemonConfig> load(const std::string& text, const Words& overrides = {}) {
    return load_config({.file = work.write("saker.yaml", text), .overrides = overrides});
  }

  DaemonConfig good(const std::string& text, const Words& overrides = {}) {
    const Result<DaemonConfig> config = load(text, overrides);
    EXPECT_TRUE(config) << config.error().message;
    return config.value_or(DaemonConfig());
  }

  std::string fault(const std::string& text, const Words& overrides = {}) {
    const Result<DaemonConfig> config = load(text, overrides);
    return config ? "accepted" : config.error().message;
  }

  std::unique_ptr<RuleSet> rules(const Words& overrides) {
    const std::string file = work.write("rules.yaml", R"(
- {rule: "Open a?", priority: NOTICE, tags: [files], <<: &rest {
    desc: d, output: o, condition: evt.type = openat}}
- {rule: Open ab, priority: CRITICAL, tags: [files, keys], <<: *rest}
- {rule: Off, priority: ERROR, enabled: false, <<: *rest}
)");
    const DaemonConfig config = good("rules_files: [" + file + "]", overrides);
    return RuleSet::load(config.rules_files, config.rule_options).value();
  }

  Words enabled(const Words& overrides) { return rules(overrides)->rules_naming(~EventTypeSet()); }

  TempDirectory work;
};

TEST_F(Config, AnEmptyFileGivesABoundedTrailAndNoListener) {
  const DaemonConfig config = good("# nothing\nmetrics:\n");
  EXPECT_EQ(config.trail.limits.retain_bytes, uint64_t{4} << 30);
  EXPECT_EQ(config.trail.limits.retain_age_ns, kNanosPerSecond * 30 * 24 * 3600);
  EXPECT_TRUE(config.trail.append);
  EXPECT_EQ(config.metrics.address + config.api.address, "");
  EXPECT_EQ(config.rules_files, Words{});
  EXPECT_FALSE(config.runtimes.cri_sockets);
  EXPECT_FALSE(config.is_audit || config.pauses_on_overload);
}

TEST_F(Config, ValuesReachTheirSettingsHoweverTheFileWasSaved) {
  const DaemonConfig config = good(
      "\xEF\xBB\xBFmode: audit\r\noverload: pause\r\nrule_matching: first\r\nrule_paths: both\r\n"
      "watch_config_files: No\r\nring_size: 2MiB\r\nlog_level: notice\r\nlog_format: json\r\n"
      "runtimes: {runc_roots: [], timeout: 250ms}\r\ntrail: {retention: {size: none}}\r\n"
      "redaction: {disable: [jwt]}\r\n");
  EXPECT_TRUE(config.is_audit && config.pauses_on_overload && !config.watch_config_files);
  EXPECT_EQ(config.rule_options.matching, RuleMatching::kFirst);
  EXPECT_EQ(config.rule_options.paths, PathMatching::kBoth);
  EXPECT_EQ(config.ring_bytes, size_t{2} << 20);
  EXPECT_EQ(config.log_settings.level, log::Level::kWarning);
  EXPECT_EQ(config.log_settings.format, log::Format::kJson);
  EXPECT_EQ(config.runtimes.runc_roots, Words{});
  EXPECT_EQ(config.runtimes.timeout.count(), 250);
  EXPECT_EQ(config.trail.limits.retain_bytes, 0U);
  EXPECT_EQ(config.redaction.disabled, Words{"jwt"});
}

TEST_F(Config, SandboxKeysReachTheirSources) {
  EXPECT_EQ(good("").gvisor, GvisorOptions());
  const DaemonConfig config = good(
      "gvisor: {socket: /s, roots: []}\nguests: {boot_wait: none, on_silence: kill-session,\n"
      "  channels: [{transport: unix-vsock, path: /vms/*/v.sock, name: 'vm-{}', labels: {a: b}}]}",
      {"guests.channels[].transport=vsock", "guests.channels[1].cid=7"});
  EXPECT_EQ(config.gvisor, (GvisorOptions{.socket = "/s", .roots = {}}));
  EXPECT_TRUE(config.guests.kills_on_silence);
  EXPECT_EQ(config.guests.boot_wait.count(), 0);
  ASSERT_EQ(config.guests.channels.size(), 2U);
  EXPECT_EQ(config.guests.channels[0].transport, GuestTransport::kUnixVsock);
  EXPECT_EQ(config.guests.channels[0].labels, (Labels{{"a", "b"}}));
  EXPECT_EQ(config.guests.channels[1].cid, 7U);
}

TEST_F(Config, EachChangedKeyThatNoReloadAppliesIsNamed) {
  const DaemonConfig running = good("guests: {channels: [{transport: vsock, cid: 3}]}");
  EXPECT_EQ(keys_needing_restart(running, good("mode: enforce\npriority: error\n"
                                               "guests: {channels: [{cid: 3, transport: vsock}]}")),
            "");
  EXPECT_EQ(keys_needing_restart(running, good("runtimes: {runc_roots: []}")),
            "runtimes.runc_roots, guests.channels");
}

TEST_F(Config, OverridesSetAppendAndIndex) {
  const DaemonConfig config =
      good("scope: {cgroups: &both [/a, /b]}\npolicies: {sources: *both}",
           {"scope.cgroups[1]=[x]", "scope.cgroups[]=/c=d", "rules_files[]=mine.yaml",
            "metrics.address=[::1]:80", "policies.variables.HOME={h}", "trail={key_file: k}"});
  EXPECT_EQ(config.cgroups, (Words{"/a", "[x]", "/c=d"}));
  EXPECT_EQ(config.policies.sources, (Words{"/a", "/b"}));
  EXPECT_EQ(config.rules_files, (Words{"shipped", "mine.yaml"}));
  EXPECT_EQ(config.metrics.address, "[::1]:80");
  EXPECT_EQ(config.policies.variables.at("HOME"), "{h}");
  EXPECT_GT(config.trail.limits.retain_bytes, 0U);
  EXPECT_EQ(good("metrics: {address: 'a:1'}", {"metrics.address="}).metrics.address, "");
}

TEST_F(Config, AFaultInTheFileNamesItsLineAndRemedy) {
  const std::pair<const char*, const char*> cases[] = {
      {"\nrules_file: [a]", ":2: unknown key 'rules_file'; did you mean 'rules_files'?"},
      {"trail:\n  retension: {}", ":2: unknown key 'trail.retension'; did you mean 'trail.reten"},
      {"cgroups: [/a]", "did you mean 'scope.cgroups'?"},
      {"program_output: {enabled: true}", "that is Falco's; Saker starts no program"},
      {"load_plugins: []", "that is Falco's; Saker has no plugins"},
      {"metrics.address: a", "nest its parts"},
      {"metrics: {enabled: true}", "the keys here are address"},
      {"policies: [a]", "policies is a group; put the value under one of its keys: sources"},
      {"mode: watch", ":1: mode is 'watch'; give enforce or audit"},
      {"mode: audit\nmode: enforce", ":2: the key 'mode' is repeated"},
      {"mode: audit\n---\nmode: enforce", "a second document"},
      {"- rule: a", "a configuration is a mapping"},
      {"rules_files: []", "rules_files is an empty list"},
      {"scope: {cgroups: /a}", "give a list"},
      {"scope: {cgroups: ['']}", "an item of scope.cgroups is ''"},
      {"scope: {max_sessions: 0}", "a whole number from 1"},
      {"runtimes: {timeout: 2}", "with its unit"},
      {"ring_size: 3MiB", "a power of two"},
      {"metrics: {address: 9765}", "HOST:PORT"},
      {"api: {address: 'localhost:1'}", "only with mutual TLS"},
      {"trail: {retention: {segment_size: 3GiB}}", "over half"},
      {"rules: [{disable: {name: a}}]", "use 'rule' or 'tag'"},
      {"guests: {channels: /a}", "give a list"},
      {"guests: {channels: [{path: /a}]}", "needs a transport"},
      {"guests: {channels: [{transport: tcp}]}", "give vsock, unix-vsock or serial"},
      {"guests: {channels: [{transport: serial, paht: /a}]}", "did you mean 'path'?"},
      {"guests:\n  channels: [{transport: vsock, path: /a}]", ":2: "},
      {"rules: [{disable: a}]", "as in `- disable: {tag: posture}`"}};
  for (const auto& [text, message] : cases) EXPECT_TRUE(has(fault(text), message)) << text;
}

TEST_F(Config, AFaultInAnOverrideNamesIt) {
  const std::pair<const char*, const char*> cases[] = {
      {"log_levle=info", "-o log_levle: unknown key 'log_levle'; did you mean 'log_level'?"},
      {"mode", "give KEY=VALUE"},
      {"a..b=1", "this is no key"},
      {"rules_files[x]=1", "this is no key"},
      {"rules_files[2]=a", "no item 2"},
      {"mode[]=a", "is no list"},
      {"mode.a=b", "has no keys"},
      {"rules=[{]", "-o rules: invalid YAML"}};
  for (const auto& [text, message] : cases) EXPECT_TRUE(has(fault("", {text}), message)) << text;
  EXPECT_TRUE(has(fault("", {"api.socket=" + std::string(108, 'a')}), "may have 107 bytes"));
}

TEST_F(Config, RulesAreChosenInOrderAndByPriority) {
  EXPECT_EQ(enabled({}), (Words{"Open a?", "Open ab"}));
  EXPECT_EQ(enabled({"rules[].disable.rule=Open a?"}), Words{"Open ab"});
  EXPECT_EQ(enabled({"rules[].disable.rule=*", "rules[].enable.tag=keys"}), Words{"Open ab"});
  EXPECT_EQ(enabled({"rules[].enable.rule=O*", "rules[].disable.tag=files"}), Words{"Off"});
  EXPECT_EQ(enabled({"priority=error", "rules[].enable.rule=*"}), (Words{"Open ab", "Off"}));
  EXPECT_NE(rules({})->sha256(), rules({"priority=error"})->sha256());
  EXPECT_EQ(rules({"rules[].disable.tag=kyes"})->warnings(),
            Words{"the setting `rules` disables the tag 'kyes', but there is none; did you mean "
                  "'keys'?"});
}

TEST_F(Config, AnEmptyRuleDirectoryIsAFaultOnlyOnItsOwn) {
  EXPECT_TRUE(RuleSet::load({"shipped", work.path()}));
  EXPECT_FALSE(RuleSet::load({work.path()}));
}

TEST_F(Config, TheShippedFileAndTheManualsExampleLoad) {
  EXPECT_EQ(good(text_of(source_directory() / "packaging/saker.yaml")).metrics.address,
            "127.0.0.1:9765");
  const std::string page = text_of(source_directory() / "docs/configuration.md");
  const size_t start = page.find('\n', page.find("```yaml"));
  EXPECT_EQ(good(page.substr(start, page.find("```", start) - start)).cgroups.size(), 1U);
}

TEST(ConfigManual, ItsTableAndSchemaAreCurrent) {
  EXPECT_TRUE(has(text_of(source_directory() / "docs/configuration.md"), config::reference_table()))
      << "paste in `saker daemon --config-reference`";
  EXPECT_TRUE(text_of(source_directory() / "docs/configuration.schema.json") ==
              config::json_schema())
      << "run `saker daemon --config-schema >docs/configuration.schema.json`";
}

}  // namespace
}  // namespace saker::testing

#include <gtest/gtest.h>

#include "detect/authoring/rule_tests.h"
#include "detect/limits.h"
#include "sessions/flat_event_reader.h"
#include "tests/support/temp_directory.h"
#include "tests/unit/detect/fixtures.h"

namespace saker::testing {
namespace {

// One execve for each name.
Lines runs_of(const Lines& names) {
  Lines events;
  for (const std::string& name : names) {
    events.push_back(fmt::format("{{'evt.type':'execve','proc.name':'{}'}}", name));
  }
  return events;
}

std::string fired_on_abc(const Lines& texts) { return fired(texts, runs_of({"a", "b", "c"})); }

TEST(Lists, OnlyWholeNamesExpand) {
  EXPECT_EQ(fired({"- {list: tools, items: [a]}\n- {list: my_tools, items: [b]}\n" +
                   rule_text("r", "proc.name in (my_tools, tools2)")},
                  runs_of({"a", "b", "my_a", "tools2", "a2"})),
            "r@2 r@4");
}

TEST(Lists, AreText) {
  const std::string lists =
      "- {list: none, items: []}\n- {list: one, items: [a]}\n- {list: two, items: [one, none]}\n"
      "- {list: deep, items: [two, deep]}\n- {list: odd, items: ['\"b\"', x y]}\n";
  for (const char* condition :
       {"proc.name in (none, one)", "proc.name in (a,none)", "proc.name in (none, none, a, none)",
        "proc.name=one", "proc.name in (deep)", "proc.name = a and not proc.name in (none)"}) {
    EXPECT_EQ(fired_on_abc({lists + rule_text("r", condition)}), "r@1") << condition;
  }
  EXPECT_EQ(fired({lists + rule_text("r", "proc.name in (odd)")}, runs_of({"x y", "b", "x"})),
            "r@1 r@2");
}

TEST(Overrides, ChangeEarlierDefinitions) {
  const std::string base = "- {list: l, items: [a]}\n- {macro: m, condition: proc.name in (l)}\n" +
                           rule_text("r", "m or proc.name = b");
  const std::pair<const char*, const char*> cases[] = {
      {"", "r@1 r@2"},
      {"- {list: l, items: [c]}", "r@2 r@3"},
      {"- {list: l, items: [c], append: true}", "r@1 r@2 r@3"},
      {"- {list: l, items: [c], override: {items: append}}", "r@1 r@2 r@3"},
      {"- {macro: m, condition: evt.num=0, override: {condition: replace}}", "r@2"},
      {"- {macro: m, condition: or proc.name=c, override: {condition: append}}", "r@1 r@2 r@3"},
      {"- {rule: r, condition: and evt.num=0, append: true}", "r@1"},  // no parentheses are added
      {"- {rule: r, condition: proc.name=c, override: {condition: replace}}", "r@3"},
      {"- {rule: r, enabled: false}", ""},
      {"- {rule: r, enabled: no, override: {enabled: replace}}", ""},
      {"- {rule: r, threshold: {count: 2, within: 1s}, override: {threshold: replace}}", "r@2"},
  };
  for (const auto& [change, expected] : cases) {
    EXPECT_EQ(fired_on_abc({base, change}), expected) << change;
  }
}

TEST(Overrides, AppendAndReplaceInOneItem) {
  const auto findings =
      findings_of({rule_text("r", "proc.name=a", "tags: [z]"),
                   "- {rule: r, output: more, tags: [y], priority: Error, action: kill, override:\n"
                   "   {output: append, tags: append, priority: replace, action: replace}}"},
                  runs_of({"a"}));
  ASSERT_EQ(findings.size(), 1U);
  EXPECT_TRUE(findings[0].message.starts_with("o more "));
  EXPECT_EQ(findings[0].tags, (Lines{"y", "z"}));
  EXPECT_EQ(findings[0].priority, Priority::kError);
  EXPECT_EQ(findings[0].action, Action::kKill);
}

TEST(Rules, KeepTheirPlaceWhenRedefined) {
  const Lines texts = {rule_text("x", "evt.num=0") + rule_text("y", "proc.name=a"),
                       rule_text("x", "proc.name=a")};
  EXPECT_EQ(fired_on_abc(texts), "x@1 y@1");
  EXPECT_EQ(fired(texts, runs_of({"a"}), {.matching = RuleMatching::kFirst}), "x@1");
}

TEST(Macros, AreImplicitlyParenthesised) {
  EXPECT_EQ(fired_on_abc({rule_text("r", "m and proc.name != a") +
                          "- {macro: m, condition: proc.name=a or proc.name=b}"}),
            "r@2");
}

TEST(Exceptions, ExcludeTheirValues) {
  const std::pair<const char*, const char*> cases[] = {
      {"{name: e, fields: proc.name}", "r@1 r@2 r@3"},
      {"{name: e, fields: proc.name, values: [a, l]}", "r@3"},
      {"{name: e, fields: proc.name, comps: endswith anyof, values: [c]}", "r@1 r@2"},
      {"{name: e, fields: [proc.name, evt.type], values: [[a, execve], [b, open]]}", "r@2 r@3"},
      {"{name: e, fields: [proc.name], comps: [in], values: [[[a, c]]]}", "r@2"},
      {"{name: e, fields: [proc.name], comps: [in], values: [[l]]}", "r@1 r@3"},
      {"{name: e, fields: [toupper(proc.name)], comps: ['!='], values: [[A]]}", "r@1"},
  };
  for (const auto& [exception, expected] : cases) {
    EXPECT_EQ(fired_on_abc({"- {list: l, items: [b]}\n" +
                            rule_text("r", "proc.name=a or proc.name exists",
                                      fmt::format("exceptions: [{}]", exception))}),
              expected)
        << exception;
  }
  EXPECT_EQ(fired_on_abc({rule_text("r", "proc.name exists",
                                    "exceptions: [{name: e, fields: proc.name, values: [a]}]"),
                          "- {rule: r, exceptions: [{name: e, values: [b]}],\n"
                          "   override: {exceptions: append}}"}),
            "r@3");
}

TEST(Output, IsWordedAsFalcoWordsIt) {
  const auto findings = findings_of(
      {"- rule: r\n  desc: d\n  priority: warning\n  condition: evt.type=execve\n  output: >\n"
       "    *(%proc.name) %2proc.name|%5proc.name|%toupper(proc.pname) %fd.sport %proc.argv\n"
       "    %proc.pids%container.info\n"},
      {"{'evt.type':'execve','evt.time':'2026-01-01T00:00:01Z','proc.name':'cat','proc.pid':7,"
       "'proc.pname':'sh','proc.argv':['cat','x']}"});
  ASSERT_EQ(findings.size(), 1U);
  EXPECT_EQ(findings[0].message,
            "(cat) ca|cat  |SH <NA> (cat,x) 7s container_id=host container_name=host "
            "container_image_repository= container_image_tag= k8s_pod_name=<NA> k8s_ns_name=<NA>");
  std::string fields;
  for (const auto& [name, json] : findings[0].output_fields) fields += name + '=' + json + ' ';
  EXPECT_EQ(fields, as_json("container.id='host' container.image.repository='' "
                            "container.image.tag='' container.name='host' "
                            "evt.time=1767225601000000000 fd.sport=null k8s.ns.name=null "
                            "k8s.pod.name=null proc.argv=['cat','x'] proc.name='cat' proc.pid=7 "
                            "proc.pname='sh' toupper(proc.pname)='SH' "));
}

TEST(Output, FieldsGiveEveryTimeInNanoseconds) {
  const auto findings =
      findings_of({"- {rule: r, desc: d, priority: info, condition: evt.type=execve,\n"
                   "   output: '%evt.time.iso8601 %evt.datetime'}"},
                  {"{'evt.type':'execve','evt.time':'2026-01-01T00:00:01Z'}"});
  ASSERT_EQ(findings.size(), 1U);
  EXPECT_TRUE(findings[0].message.starts_with("2026-01-01T00:00:01.000000000+0000 "));
  Lines times;
  for (const auto& [name, json] : findings[0].output_fields) {
    if (json == "1767225601000000000") times.push_back(name);
  }
  EXPECT_EQ(times, (Lines{"evt.datetime", "evt.time", "evt.time.iso8601"}));
}

TEST(Findings, HaveStableAndDistinctIds) {
  const Lines texts = {rule_text("x", "proc.name=a") + rule_text("y", "proc.name=a")};
  Lines events = runs_of({"a", "a"});
  events.emplace_back("{'evt.type':'execve','proc.name':'a','session.id':'other'}");
  std::set<std::string> ids;
  for (const Finding& finding : findings_of(texts, events)) ids.insert(finding.id);
  EXPECT_EQ(ids.size(), 6U);
  EXPECT_EQ(findings_of(texts, events), findings_of(texts, events));
}

TEST(Paths, BothTriesTheResolvedPathAndShowsIt) {
  const std::string condition = "evt.type=openat and fd.directory=/etc and fd.filename=shadow";
  const Lines texts = {rule_text("both", condition, "paths: both") + rule_text("plain", condition) +
                       rule_text("spelled", condition, "paths: spelled") +
                       "- {rule: both, output: '%fd.name', override: {output: replace}}"};
  const Lines events = {"{'evt.type':'openat','fd.name':'/tmp/x','fd.realpath':'/etc/shadow'}",
                        "{'evt.type':'openat','fd.name':'/etc/shadow','fd.realpath':'/mnt/y'}",
                        "{'evt.type':'openat','fd.name':'/etc/x','fd.realpath':'/tmp/shadow'}"};
  EXPECT_EQ(fired(texts, events), "both@1 both@2 plain@2 spelled@2");
  EXPECT_EQ(fired(texts, events, {.paths = PathMatching::kBoth}),
            "both@1 plain@1 both@2 plain@2 spelled@2");
  EXPECT_TRUE(findings_of(texts, events)[0].message.starts_with("/etc/shadow "));
}

TEST(Paths, BothReachesTheArgumentsOfAnOpen) {
  const Lines events = {
      "{'evt.type':'openat','proc.cwd':'/tmp','evt.arg.name':'x','fd.realpath':'/etc/shadow',"
      "'evt.arg.flags':'O_RDWR|O_CREAT'}"};
  for (const char* condition :
       {"evt.arg.name=/etc/shadow and evt.arg.flags contains O_CREAT",
        "evt.rawarg.name=/etc/shadow", "evt.args contains 'name=/etc/shadow '",
        "fd.name=/etc/shadow and evt.abspath=/tmp/x"}) {
    EXPECT_EQ(fired({rule_text("plain", condition) + rule_text("both", condition, "paths: both")},
                    events),
              "both@1")
        << condition;
  }
}

// Resolving the name, as Falco does, would match the first connection.
TEST(Domains, AreNeverLookedUpForARule) {
  EXPECT_EQ(
      fired({rule_text("r", "evt.type=connect and fd.sip.name in (localhost)")},
            {"{'evt.type':'connect','fd.sip':'127.0.0.1','fd.sport':80}",
             "{'evt.type':'connect','fd.sip':'192.0.2.1','fd.sport':80,'fd.domain':'localhost'}"}),
      "r@2");
}

TEST(EventTypes, HealthReachesOnlyRulesThatNameItAndBookkeepingNone) {
  EXPECT_EQ(fired({rule_text("any", "evt.type != open") + rule_text("loss", "evt.type = loss") +
                   rule_text("book", "evt.type = userinfo")},
                  {"{'evt.type':'loss'}", "{'evt.type':'userinfo'}", "{'evt.type':'getpid'}"}),
            "loss@1 any@3");
}

TEST(EventTypes, OnlyThoseThatCanMatchAreSwitchedOn) {
  const auto rules = detect::make_rule_set(
      load_texts({rule_text("a", "evt.type in (read, getpid) and evt.type != getpid") +
                  rule_text("b", "not evt.type = write") + rule_text("c", "not evt.type != mmap") +
                  rule_text("d", "evt.type = close and evt.num = 0") +
                  rule_text("e", "evt.type = write and evt.buffer contains x", "enabled: false")}));
  EXPECT_EQ(detect::names_of(rules->named_types()),
            (std::vector<std::string_view>{"read", "mmap"}));
  EXPECT_EQ(rules->enabled_rules(), 4U);
  EXPECT_FALSE(rules->reads_data());
  EXPECT_TRUE(
      detect::make_rule_set(load_texts({rule_text("a", "evt.buffer exists")}))->reads_data());
}

// Each word is a process name, its pid and the second at which it runs: "a1@5".
Lines timed(std::string_view words) {
  Lines events;
  std::istringstream stream{std::string(words)};
  for (std::string word; stream >> word;) {
    events.push_back(
        fmt::format("{{'evt.type':'execve','proc.name':'{}','proc.pid':{},'evt.time':'2026-01-"
                    "01T00:00:{:0>2}Z'}}",
                    word[0], word[1], word.substr(3)));
  }
  return events;
}

std::string sequence_of(std::string_view by, std::string_view steps) {
  return fmt::format(
      "- {{rule: s, desc: d, output: o, priority: INFO,\n"
      "    sequence: {{by: {}, within: 10s, steps: [{}]}}}}\n",
      by, steps);
}

TEST(Sequence, MatchesStepsInOrderWithinTheWindow) {
  const std::string rule = sequence_of("session.id", "proc.name=a, proc.name=b, proc.name=c");
  const std::pair<const char*, const char*> cases[] = {
      {"a1@0 x1@1 b2@2 c3@10", "s@4"},
      {"a1@0 b1@2 c1@11", ""},
      {"b1@0 a1@1 c1@2", ""},
      {"a1@0 a1@5 b1@6 c1@14", "s@4"},
      {"a1@0 b1@1 a1@5 c1@9", "s@4"},
      {"a1@0 b1@1 a1@5 c1@12", ""},
      {"a1@0 b1@1 c1@2 b1@3 c1@4", "s@3"},
      {"a1@0 b1@1 c1@2 a1@3 b1@4 c1@5", "s@3 s@6"},
  };
  for (const auto& [words, expected] : cases)
    EXPECT_EQ(fired({rule}, timed(words)), expected) << words;
}

TEST(Sequence, KeepsKeysApartAndUsesAnEventOnce) {
  EXPECT_EQ(fired({sequence_of("[proc.pid, proc.name]", "evt.type=execve, evt.type=execve")},
                  timed("a1@0 a2@0 b1@0 a1@1")),
            "s@4");
  EXPECT_EQ(fired({sequence_of("dns.name", "proc.name=a, proc.name=b")}, timed("a1@0 b1@0")), "");
}

TEST(Sequence, TheEventThatEndsOneMayBeginTheNext) {
  EXPECT_EQ(
      fired({sequence_of("[]", "proc.name=a, proc.name exists")}, timed("a1@0 a1@1 b1@2 b1@3")),
      "s@2 s@3");
}

TEST(Sequence, IsExplainedByItsLastStep) {
  const auto rules =
      detect::make_rule_set(load_texts({sequence_of("[]", "proc.name=a, proc.name=b")}));
  FlatEventReader reader;
  const auto observation = reader.read_json(as_json(runs_of({"b"})[0]));
  ASSERT_TRUE(observation);
  EXPECT_EQ(rules->explain("s", **observation),
            (Lines{"true   step 2 of 2; earlier events matched those before it",
                   "  true   proc.name = b  [proc.name is b]"}));
}

TEST(Sequence, AFailedTestNamesTheKeyThatIsMissing) {
  const auto book = load_texts(
      {sequence_of("fd.name", "evt.type=open, evt.type=execve"),
       "- {rule: s, override: {tests: append},\n"
       "   tests: [{match: true, events: [{evt.type: open, fd.name: /a}, {evt.type: execve}]}]}"});
  const auto results = detect::run_tests(book);
  ASSERT_EQ(results.size(), 1U);
  ASSERT_EQ(results[0].details.size(), 3U);
  EXPECT_EQ(results[0].details[0], "step 1: true for event 1");
  EXPECT_EQ(results[0].details[1], "step 2: true for event 2 (not counted, as fd.name is missing)");
}

TEST(Sequence, StateBelongsToOneSessionAndEndsWithIt) {
  const auto rules =
      detect::make_rule_set(load_texts({sequence_of("[]", "proc.name=a, proc.name=b")}));
  const std::string other = "{'evt.type':'execve','proc.name':'b','session.id':'other'}";
  EXPECT_TRUE(
      findings_of(*rules, {runs_of({"a"})[0], other, "{'evt.type':'session_end'}"}).empty());
  // A new reader gives the next session the same key.
  EXPECT_TRUE(findings_of(*rules, runs_of({"b"})).empty());
  EXPECT_EQ(findings_of(*rules, runs_of({"a", "b"})).size(), 1U);
}

TEST(Sequence, EvictsTheOldestKeyAndCountsIt) {
  const auto rules =
      detect::make_rule_set(load_texts({sequence_of("fd.name", "evt.type=open, evt.type=openat")}));
  Lines events;
  for (size_t i = 0; i < detect::kMaxWindowKeys + 2; ++i) {
    events.push_back(fmt::format("{{'evt.type':'open','fd.name':'/{}'}}", i));
  }
  events.emplace_back("{'evt.type':'openat','fd.name':'/1'}");
  events.emplace_back("{'evt.type':'openat','fd.name':'/2'}");
  const auto findings = findings_of(*rules, events);
  ASSERT_EQ(findings.size(), 1U);
  EXPECT_EQ(findings[0].event_number, events.size());
  EXPECT_EQ(rules->evictions(), 2U);
}

TEST(Threshold, SlidesAndResetsWhenItFires) {
  const std::string rule =
      rule_text("t", "proc.name=a", "threshold: {by: proc.pid, count: 3, within: 10s}");
  const std::pair<const char*, const char*> cases[] = {
      {"a1@0 a1@5 a1@10", "t@3"},          {"a1@0 a1@5 a1@11 a1@12", "t@4"},
      {"a1@0 a2@0 b1@0 a1@0", ""},         {"a1@0 a1@0 a1@0 a1@0 a1@0 a1@0 a1@0", "t@3 t@6"},
      {"a1@0 a1@6 a1@12 a1@18 a1@24", ""},
  };
  for (const auto& [words, expected] : cases)
    EXPECT_EQ(fired({rule}, timed(words)), expected) << words;
  EXPECT_EQ(fired({rule_text("early", "proc.name=a and evt.num=1") + rule}, timed("a1@0 a1@0 a1@0"),
                  {.matching = RuleMatching::kFirst}),
            "early@1 t@3");
}

TEST(Explain, ShowsTheDecidingPartsWithTheirValues) {
  const auto rules = detect::make_rule_set(
      load_texts({"- {macro: m, condition: proc.name=x or dns.name=y}\n" +
                  rule_text("r", "evt.type=execve and m and not proc.name in (a, b)")}));
  FlatEventReader reader;
  const Observation& observation = **reader.read_json(as_json(runs_of({"a"})[0]));
  EXPECT_EQ(rules->explain("r", observation),
            (Lines{"false  m", "  false  proc.name = x  [proc.name is a]",
                   "  false  dns.name = y  [dns.name is missing]", "false  not",
                   "  true   proc.name in (a, b)  [proc.name is a]"}));
}

TEST(RuleSetLoad, TakesDirectoriesInOrderAndGivesOneLineOnError) {
  const TempDirectory directory;
  directory.write("2.yml", "- {rule: r, enabled: false}");
  directory.write("1.yaml", rule_text("r", "proc.name=a") + rule_text("k", "a.b=c", "source: k8s"));
  directory.write("notes.txt", "not rules");
  const auto rules = RuleSet::load({directory.path()});
  ASSERT_TRUE(rules) << rules.error().message;
  EXPECT_EQ((*rules)->enabled_rules(), 0U);
  EXPECT_EQ((*rules)->warnings(),
            Lines{directory / "1.yaml:12:11: the rule 'k' is skipped: Saker has no source 'k8s'"});

  const std::string bad = directory.write("3.yaml", rule_text("r", "nope"));
  EXPECT_EQ(
      RuleSet::load({bad}).error().message,
      fmt::format("{0}:2:14: unknown macro 'nope' (`saker rules check {0}` lists every problem)",
                  bad));
  EXPECT_EQ(RuleSet::load({directory / "absent.yaml"}).error().code, ENOENT);
}

}  // namespace
}  // namespace saker::testing

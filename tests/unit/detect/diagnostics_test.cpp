#include <gtest/gtest.h>

#include <random>

#include "detect/authoring/reports.h"
#include "detect/limits.h"
#include "tests/support/temp_directory.h"
#include "tests/unit/detect/fixtures.h"

namespace saker::testing {
namespace {

constexpr const char* kExec = "evt.type=execve";

struct Case {
  Lines texts;
  std::string expected;  // part of the only problem
};

void expect_only(Lines (*problems_of)(const detect::Rulebook&), const std::vector<Case>& cases) {
  for (const auto& [texts, expected] : cases) {
    const Lines problems = problems_of(*load_texts(texts));
    ASSERT_EQ(problems.size(), 1U) << expected << ::testing::PrintToString(problems);
    EXPECT_NE(problems[0].find(expected), std::string::npos)
        << problems[0] << "\nlacks " << expected;
  }
}

std::string repeated(std::string_view text, size_t times) {
  std::string all;
  for (size_t i = 0; i < times; ++i) all += text;
  return all;
}

// `pattern` for 1 to `count`, with {0} as the number and {1} as the one before.
std::string chained(std::string_view pattern, size_t count) {
  std::string all;
  for (size_t i = 1; i <= count; ++i) all += fmt::format(fmt::runtime(pattern), i, i - 1);
  return all;
}

TEST(Positions, AreRightInEveryKindOfScalar) {
  const auto in = [](std::string_view condition) { return Lines{rule_text("r", condition)}; };
  expect_only(errors_of,
              {{in("evt.type=open and bad"), "a.yaml:2:32:"},
               {in("evt.type=open\n    and bad"), "a.yaml:3:9:"},
               {in(">- # note\n    evt.type=open\n\n      and  bad\n"), "a.yaml:5:12:"},
               {in("|\n    proc.name=é and bad"), "a.yaml:3:21:"},
               {in("'proc.name=''a b'' and bad'"), "a.yaml:2:37:"},
               {in(R"("proc.name=\"\u00e9\"\tand bad")"), "a.yaml:2:41:"},
               {in("&name !!str evt.type=open and bad"), "a.yaml:2:44:"},
               {in(">\n    (evt.type=open\n"), "a.yaml:3:19: expected 'and', 'or' or ')'"}});
}

TEST(Positions, FollowMacrosListsAppendsAndExceptions) {
  const std::string macro = "\n- macro: m\n  condition: proc.name=a and proc.nmae=b\n";
  const std::string list = "- list: l\n  items: [open,\n    opne]\n";
  expect_only(
      errors_of,
      {{{macro, rule_text("x", "m"), rule_text("y", "m")}, "a.yaml:3:30: unknown field"},
       {{list, rule_text("r", "evt.type in (l)")}, "a.yaml:3:5: unknown event type 'opne'"},
       {{"- {list: l, items: [a, b c]}", rule_text("r", "proc.name in (l) and bad")},
        "b.yaml:2:35:"},
       {{rule_text("r", kExec), "- rule: r\n  append: true\n  condition: and bad"}, "b.yaml:3:18:"},
       {{rule_text("r", kExec, "exceptions: [{name: e, fields: [proc.pid], values: [[1], [x]]}]")},
        "a.yaml:6:61: proc.pid takes a whole number"},
       {{rule_text("r", kExec), "- {rule: r, output: a %fd.nmae, override: {output: append}}"},
        "b.yaml:1:24: unknown field 'fd.nmae'; did you mean 'fd.name'?"}});
  expect_only(warnings_of,
              {{{"- {macro: m, condition: evt.dir=<}", rule_text("r", "evt.type=open and m")},
                "a.yaml:1:25: evt.dir is deprecated"}});
}

TEST(Errors, NameTheCause) {
  const auto with = [](std::string_view more) { return Lines{rule_text("r", kExec, more)}; };
  const auto then = [](std::string later) {
    return Lines{rule_text("r", kExec), std::move(later)};
  };
  const auto sequence = [](std::string_view body) {
    return Lines{
        fmt::format("- {{rule: s, desc: d, output: o, priority: INFO, sequence: {}}}", body)};
  };
  expect_only(
      errors_of,
      {{with("action: kil"), "a.yaml:6:11: 'action' must be one of alert, kill, kill-session"},
       {with("action: deny"), "'action' must be one of"},
       {with("paths: resolved"), "'paths' must be one of spelled, both"},
       {with("enabled: maybe"), "must be true or false"},
       {with("tags: one"), "'tags' must be a list"},
       {with("threshold: {count: 0, within: 1s}"), "'count' must be a whole number from 1"},
       {with("threshold: {count: 2, within: 10}"), "'within' must be a time"},
       {with("threshold: {count: 2, within: 1s, bye: a}"), "unknown key 'bye'; did you mean 'by'?"},
       {with("threshold: {count: 2, within: 1s, by: proc.pi}"), "unknown field 'proc.pi'"},
       {with("tests: [{events: [{evt.type: open}]}]"), "the key 'match' is missing"},
       {with("sequence: {within: 1s, steps: [evt.num=1, evt.num=2]}"), "not both"},
       {sequence("{within: 1s, steps: [evt.num=1]}"), "a sequence takes 2 to 32 steps"},
       {sequence("{within: 1s, steps: [evt.num=1, '']}"), "'steps' is empty"},
       {sequence("{within: 1s, steps: [evt.num=1, bad]}"), "unknown macro 'bad'"},
       {then("- {rule: r, priority: INFO, override: {priority: append}}"), "use 'replace'"},
       {then("- {rule: r, desc: x, output: y, override: {desc: append}}"),
        "'output' is not listed"},
       {then("- {rule: r, override: {desc: append}}"), "which this item lacks"},
       {then("- {rule: r, append: true, desc: x, override: {desc: append}}"), "cannot go with"},
       {then("- {rule: R, enabled: false}"), "no earlier rule 'R' to change; did you mean 'r'?"},
       {then(rule_text("r", kExec, "source: k8s")), "which cannot change"},
       {{rule_text("r", "m"), "- {macro: m, condition: evt.num=1}"}, "a.yaml:2:14: unknown macro"},
       {{"- {macro: a, condition: b}\n- {macro: b, condition: evt.num=1}"}, "is defined later"},
       {{"- {macro: a, condition: evt.num=1}\n- {macro: b, condition: a}\n- {macro: a, condition: "
         "b}"},
        "refers to itself"},
       {{rule_text("r", "no.such=1", "enabled: false")}, "unknown field"},
       {{rule_text("r", "no.such=1 and", "skip-if-unknown-filter: true")}, "expected a field"},
       {{"- required_engine_version: 1.0.0"}, "need engine version 1.0.0"},
       {{"- required_plugin_versions: [{name: json, version: 0.1.0}]"}, "need the Falco plugin"}});
}

TEST(Errors, AreAllReportedWithSourceAndCaret) {
  const auto book = load_texts({rule_text("x", "proc.nmae=a or\tproc.pid=b") + "- macro: m\n"});
  EXPECT_EQ(
      check_report(*book, detect::ReportForm::kText),
      "a.yaml:2:14: error: unknown field 'proc.nmae'; did you mean 'proc.name'? [unknown-field]\n"
      "    2 |   condition: proc.nmae=a or proc.pid=b\n"
      "      |              ^\n"
      "a.yaml:2:38: error: proc.pid takes a whole number, not 'b' [type]\n"
      "    2 |   condition: proc.nmae=a or proc.pid=b\n"
      "      |                                      ^\n"
      "a.yaml:7:3: error: the key 'condition' is missing [invalid-item]\n"
      "    7 | - macro: m\n"
      "      |   ^\n"
      "Invalid: 3 errors and 0 warnings in 1 file\n");
}

TEST(Warnings, NameAKeyThatADeprecatedChangeIgnores) {
  for (const char* change :
       {"- {action: kill, rule: r, enabled: true}",
        "- {action: kill, rule: r, append: true, condition: and proc.pid=1}"}) {
    const Lines warnings = warnings_of(*load_texts({rule_text("r", kExec), change}));
    EXPECT_EQ(warnings.size(), 2U) << change;
    EXPECT_EQ(std::ranges::count(
                  warnings, "b.yaml:1:12: 'action' is ignored here; to change it, use 'override'"),
              1)
        << change;
  }
}

TEST(Warnings, PointAtSlips) {
  const auto in = [](std::string_view condition) { return Lines{rule_text("r", condition)}; };
  const auto never_filled = std::ranges::find_if(all_fields(), [](const Field& field) {
    return field.read == nullptr && field.argument == ArgumentUse::kNone;
  });
  expect_only(
      warnings_of,
      {{{"- {macro: m, condition: no.such=1}"}, "the macro 'm' is never used"},
       {{"- {list: l, items: []}"}, "the list 'l' is never used"},
       {{"- rulle: r"}, "is ignored; did you mean 'rule'?"},
       {{rule_text("r", kExec, "acton: kill")}, "unknown key 'acton' is ignored; did you mean"},
       {{rule_text("r", kExec, "desc: again")}, "the key 'desc' is repeated"},
       {{rule_text("r", "no.such=1", "skip-if-unknown-filter: true")}, "the rule 'r' is skipped"},
       {in("evt.type=open and evt.type=openat"), "can never match"},
       {in("evt.type=open and evt.num=0"), "can never match"},
       {in("evt.type=open and proc.name in ()"), "can never match"},
       {in("evt.type=open and proc.name=a and proc.name in (b, c)"),
        "needs both `proc.name = a` and `proc.name in (b, c)`"},
       {in("evt.type=open and proc.pid=1 and not (proc.pid<2 or proc.tty=0)"),
        "`not proc.pid < 2`"},
       {in("evt.type=open and proc.name=unattended-upgrade"), "write 'unattended-upgr'"},
       {in("proc.name=a"), "is tried on every recorded event"},
       {in("evt.type in (open, read)"), "very frequent calls (read)"},
       {in("evt.type=open and proc.name=proc.pname"), "write val(proc.pname)"},
       {in("evt.type=open and proc.name=\u201Ca\u201D"), "a curly quote"},
       {in("evt.type=execve and proc.exe_sha256 in (ab12, AB34)"), "in lower case"},
       {in("evt.type=open and tolower(fd.name) endswith .PEM"), "in lower case"},
       {in("evt.type in (open, pread64)"), "write 'pread'"},
       {in("evt.type=open and evt.arg.fd > 9"), "compares letters"},
       {in("evt.type=connect and fd.net in (10.0.0.0/8, ::1/128)"), "only its first value"},
       {in(fmt::format("evt.type=open and {} exists", never_filled->name)),
        fmt::format("never fills the field {}", never_filled->name)}});
  for (const char* condition : {"proc.aname=a and proc.aname=b", "fd.port=1 and fd.port=2",
                                "proc.name in (a, b) and not (proc.name=a and proc.pid=1)",
                                "proc.name in (a, b) and proc.name != a",
                                "evt.is_open_read=true and evt.is_open_read!=false"}) {
    EXPECT_EQ(warnings_of(*load_texts(in(fmt::format("evt.type=open and {}", condition)))),
              Lines{});
  }
  EXPECT_EQ(warnings_of(*load_texts({rule_text("r", "evt.type=read", "warn_evttypes: false")})),
            Lines{});
}

std::string as_utf16(std::u16string_view text, bool is_big_endian) {
  std::string bytes;
  for (const char16_t unit : text) {
    bytes += static_cast<char>(is_big_endian ? unit >> 8 : unit);
    bytes += static_cast<char>(is_big_endian ? unit : unit >> 8);
  }
  return bytes;
}

TEST(SavedFiles, LoadTheSameInAnyEncoding) {
  const std::string clean = "- macro: m\n  condition: >\n    proc.name=é😀\n    and bad\n";
  const std::u16string wide =
      u"- macro: m\r\n  condition: >\r\n    proc.name=é😀\r\n    and bad\r\n";
  const auto expected = load_texts({clean});
  for (const std::string& saved :
       {"\xEF\xBB\xBF" + clean, as_utf16(u"\uFEFF" + wide, false), as_utf16(u"\uFEFF" + wide, true),
        as_utf16(wide, false),
        std::string("- macro: m\r  condition: >\r    proc.name=é😀\r    and bad\r")}) {
    const auto book = load_texts({saved});
    EXPECT_EQ(book->sha256, expected->sha256);
    EXPECT_EQ(errors_of(*book), Lines{"a.yaml:4:9: unknown macro 'bad'"});
  }
}

TEST(SavedFiles, MayUseAnchorsMergesAndDocuments) {
  EXPECT_EQ(
      fired({"---\n# nothing\n---\n"
             "- &base {rule: x, desc: d, output: o, priority: INFO, condition: &c evt.num=1}\n"
             "- {<<: *base, rule: y}\n- {rule: z, condition: evt.num=2, <<: [*base]}\n"
             "- {macro: m, condition: *c}\n...\n---\n" +
             rule_text("w", "m")},
            {"{'evt.type':'open'}", "{'evt.type':'open'}"}),
      "x@1 y@1 w@1 z@2");
}

TEST(SavedFiles, ThatCannotLoadNameTheCause) {
  expect_only(
      errors_of,
      {{{"- macro: m\n\tcondition: evt.num=1\n"}, "a.yaml:2:1: YAML cannot be indented with tabs"},
       {{"- macro: m\n  condition: >\n\tevt.num=1\n"}, "a.yaml:3:1: YAML cannot be indented"},
       {{"- list: l\n  items:\n  \t- a\n"}, "a.yaml:3:3: YAML cannot be indented"},
       {{std::string("\x7F"
                     "ELF\x02\0\0",
                     7)},
        "not UTF-8 or UTF-16 text"},
       {{"\xFF\xFE-"}, "not UTF-8 or UTF-16 text"},
       {{"- list:\u00A0l\n  items: []\n"}, "a.yaml:1:8: invalid YAML near this no-break space"},
       {{"- &a [*a]"}, "an alias cannot stand inside"},
       {{"[]\n, x"}, "unexpected character"}});
}

TEST(Limits, AreRefusedByName) {
  using namespace detect;  // NOLINT(google-build-using-namespace)
  const auto in = [](const std::string& condition) { return Lines{rule_text("r", condition)}; };
  const auto nested = [](size_t depth) {
    return repeated("(", depth) + kExec + repeated(")", depth);
  };
  const std::string first = "- {macro: m0, condition: evt.num=1}\n";
  const std::string wide = fmt::format("- {{list: l0, items: [{}]}}\n", repeated("x", 100'000));
  expect_only(
      errors_of,
      {{{"- &a0 [x]\n" + chained("- &a{0} [*a{1}, *a{1}, *a{1}]\n", 40)}, "aliases written out"},
       {{repeated("[", 100'000)}, "deeper than the limit of 64"},
       {{repeated("[a, ", kMebibyte)}, "limit of 1 MiB"},
       {in(repeated("a", 2 * kMebibyte)), "limit of 1 MiB"},
       {{"[]\n#" + repeated("a", 2 * kMebibyte) + "\n---\n[]"}, "limit of 1 MiB"},
       {{repeated("- ", 100'000) + "x"}, "deeper than the limit of 64"},
       {in(nested(kMaxNesting + 1)), "deeper than the limit of 200"},
       {in(repeated("tolower(", 100'000)), "deeper than the limit of 200"},
       {{first + chained("- {{macro: m{0}, condition: m{1} or m{1}}}\n", 60)},
        "100000 comparisons"},
       {{first + chained("- {{macro: m{0}, condition: m{1}}}\n", 1500)}, "1000 levels"},
       {{"- {list: l0, items: [x]}\n" + chained("- {{list: l{0}, items: [l{1}, l{1}]}}\n", 60) +
         rule_text("r", "proc.name in (l60)")},
        "250000 items"},
       {{wide + rule_text("r", "proc.name in (" + repeated("l0,", 400) + "x)")}, "32 MiB"},
       {in("proc.name glob " + repeated("a*", kMaxGlobBytes)), "limit of 1024 bytes"},
       {in("proc.name regex '" + repeated("[a-z]{1000}", 20) + "'"), "10000 instructions"}});
  EXPECT_EQ(errors_of(*load_texts(in(nested(kMaxNesting)))), Lines{});
  EXPECT_EQ(fired({first + chained("- {{macro: m{0}, condition: m{1} and evt.num<{0}0}}\n", 490) +
                   rule_text("r", "m490")},
                  {"{'evt.type':'open'}"}),
            "r@1");
}

TEST(Limits, AHugeFileIsNotRead) {
  const TempDirectory directory;
  const std::string path = directory.write("huge.yaml", "");
  std::filesystem::resize_file(path, size_t{1} << 34U);
  EXPECT_NE(RuleSet::load({path}).error().message.find("limit of 8 MiB"), std::string::npos);
}

// Whatever is cut or spliced, the load ends, and every problem has a place in the file.
TEST(DamagedFiles, NeverCrashTheLoader) {
  const std::string whole =
      "- {list: l, items: [a, 'b c']}\n- macro: m\n  condition: >\n    tolower(proc.name) in "
      "(l)\n" +
      rule_text("r", "\"m and not (fd.name glob '*x' or fd.sport > 1)\"",
                "exceptions: [{name: e, fields: [proc.name], comps: [in], values: [[[z]]]}]") +
      "- &s {rule: s, desc: d, output: '%5proc.aname[1]', priority: INFO,\n"
      "   sequence: {by: [proc.pid], within: 1s, steps: [m, evt.type=open]}}\n"
      "- {rule: r, condition: or m, override: {condition: append}}\n- {<<: *s, rule: t}\n";
  ASSERT_EQ(errors_of(*load_texts({whole})), Lines{});
  std::mt19937 random(1);
  for (int round = 0; round < 3000; ++round) {
    std::string text = whole;
    for (size_t edits = 1 + random() % 3; edits > 0; --edits) {
      text.replace(random() % text.size(), random() % 6,
                   whole.substr(random() % whole.size(), random() % 6));
    }
    const auto book = load_texts({text});
    for (const detect::Problem& problem : book->diagnostics.problems()) {
      ASSERT_GE(locate(problem.origin).line, 1U) << text;
    }
    if (book->diagnostics.errors() == 0) {
      findings_of(*detect::make_rule_set(book), {"{'evt.type':'open','proc.name':'a'}"});
    }
  }
}

}  // namespace
}  // namespace saker::testing

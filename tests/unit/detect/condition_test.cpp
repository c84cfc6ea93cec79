#include <gtest/gtest.h>

#include "sessions/flat_event_reader.h"
#include "tests/unit/detect/fixtures.h"

namespace saker::testing {
namespace {

void expect_verdicts(const std::string& event, const Lines& holding, const Lines& failing) {
  FlatEventReader reader;
  const auto observation = reader.read_json(as_json(event));
  ASSERT_TRUE(observation) << observation.error().message;
  for (const Lines* conditions : {&holding, &failing}) {
    for (const std::string& condition : *conditions) {
      const auto filter = Filter::compile(condition);
      ASSERT_TRUE(filter) << condition << ": " << filter.error().message;
      EXPECT_EQ((*filter)->matches(**observation), conditions == &holding) << condition;
    }
  }
}

constexpr const char* kOpen =
    "{'evt.type':'openat','fd.name':'/etc/ssl/My Key.pem','proc.name':'cat','proc.pname':'cat',"
    "'proc.cmdline':'cat -n','evt.rawres':3,'evt.is_open_read':true,'user.loginuid':-1}";

TEST(Condition, ComparesText) {
  expect_verdicts(kOpen,
                  {"proc.name=cat",
                   "proc.name == 'cat'",
                   "proc.name != ca",
                   "proc.name in (ls,\"cat\")",
                   "proc.name in(a,b,c,d,e,f,g,cat)",
                   "proc.name in cat",
                   "proc.name intersects (cat)",
                   "fd.name contains 'y K'",
                   "fd.name contains ''",
                   "fd.name icontains KEY",
                   "fd.name startswith /etc",
                   "fd.name endswith .pem",
                   "fd.name glob /e*.pe?",
                   "fd.name glob '*/[K-M]y *'",
                   "fd.name iglob '*KEY.PEM'",
                   "fd.name regex '/etc/.*(pem|key)'",
                   "fd.name pmatch (/usr, /etc/ssl/)",
                   "fd.name pmatch (/*/ssl)",
                   "fd.name pmatch (/)",
                   "fd.name exists",
                   R"(proc.name = "c\x61t")",
                   R"(fd.name startswith "\/etc")"},
                  {"proc.name=Cat", "proc.name in ()", "proc.name in (a,b,c,d,e,f,g,ca)",
                   "fd.name contains KEY", "fd.name startswith etc", "fd.name endswith .pe",
                   "fd.name glob /etc", "fd.name glob '*KEY*'", "fd.name regex etc",
                   "fd.name pmatch (/etc/ss)", "fd.name pmatch (/*.pem)", "fd.name pmatch ()"});
}

TEST(Condition, ComparesNumbersAndBooleans) {
  expect_verdicts(kOpen,
                  {"evt.rawres=3", "evt.rawres>=3", "evt.rawres > -1", "evt.rawres<0x10",
                   "evt.rawres <= 3", "evt.rawres in (1, '3')", "evt.rawres in (1,2,3,4,5,6,7)",
                   "user.loginuid=-1", "evt.is_open_read=true", "evt.is_open_read != false",
                   "evt.rawarg.fd = 3", "evt.dir=<", "evt.num != 0"},
                  {"evt.rawres<3", "evt.rawres > 10", "evt.rawres != 3", "evt.is_open_read=false",
                   "evt.dir=>", "evt.num=0", "evt.type=open", "evt.type=pread64"});
}

TEST(Condition, NotBindsTighterThanAndThanOr) {
  expect_verdicts(kOpen,
                  {"evt.rawres=3 or evt.rawres=1 and evt.rawres=2", "not not evt.rawres=3",
                   "not evt.rawres=3 or evt.rawres=3", "not(evt.rawres=1)and(evt.rawres=3)"},
                  {"(evt.rawres=3 or evt.rawres=1) and evt.rawres=2",
                   "not evt.rawres=1 and evt.rawres=1", "not (evt.rawres=3 or evt.rawres=3)"});
}

TEST(Condition, AMissingFieldFailsEveryComparison) {
  expect_verdicts(kOpen, {"not fd.sport = 1", "not fd.sport != 1", "not dns.name exists"},
                  {"fd.sport = 1", "fd.sport != 1", "dns.name != allof (a,b,c,d,e,f,g)",
                   "proc.name != val(dns.name)", "len(dns.name) >= 0"});
}

TEST(Condition, QuantifiersCountMatches) {
  expect_verdicts(kOpen,
                  {"fd.name contains anyof (zz, ssl)", "fd.name contains allof (etc, ssl)",
                   "fd.name contains oneof (etc, zz)", "proc.name != allof (a,b,c,d,e,f,g)",
                   "proc.name != anyof (cat, ls)", "fd.name regex anyof (a, '.*pem')",
                   "proc.name != oneof and evt.rawres=3"},
                  {"fd.name contains allof (etc, zz)", "fd.name contains oneof (etc, ssl)",
                   "fd.name contains anyof ()", "fd.name contains allof ()",
                   "proc.name != allof (a,b,c,d,e,f,cat)"});
}

TEST(Condition, TransformsValues) {
  expect_verdicts(
      kOpen,
      {"toupper(proc.name) = CAT", "tolower(basename(fd.name)) = 'my key.pem'", "len(proc.name)=3",
       "proc.name = val(proc.pname)", "proc.cmdline startswith val(proc.name)",
       "len(fd.name) > len(proc.name)", "concat(proc.name, '-', proc.pname) = cat-cat",
       "join('+', (proc.name, 'x', 1)) = cat+x+1", "proc.name != toupper(proc.pname)"},
      {"proc.name = proc.pname", "b64(fd.name) exists", "concat(proc.name, dns.name) exists"});
  expect_verdicts(
      "{'evt.type':'execve','proc.name':'aGk=','proc.argv':['nc','-nx','-t','5','-evil','--long',"
      "'a','-q']}",
      {"b64(proc.name) = hi", "len(proc.argv) = 8", "join(':', proc.argv) startswith nc:-nx:-t",
       "getopt((proc.args[1], proc.args[2]), 't:')[t] = 5", "getopt(proc.argv, 'nt:e:q')[t] = 5",
       "getopt(proc.argv, 'nt:e:q')[e] = vil",
       "join(' ', getopt(proc.argv, 'nt:e:q')) = 'n ? t 5 e vil'", "proc.argv intersects (a, z)",
       "toupper(proc.argv) intersects (A)",
       "proc.argv in (nc, -nx, -t, 5, -evil, --long, a, -q, z)"},
      {"getopt(proc.argv, 'nt:e:q')[q] exists", "proc.argv in (a, -t)",
       "proc.argv intersects (z)"});
}

TEST(Condition, AnUnindexedAncestorFieldHoldsForAnyAncestor) {
  expect_verdicts("{'evt.type':'execve','proc.name':'id','proc.aname':['sh','nginx']}",
                  {"proc.aname = nginx", "proc.aname != nginx", "proc.aname in (sh)",
                   "proc.aname[2] startswith ng", "toupper(proc.aname) = SH"},
                  {"proc.aname = id", "proc.aname[1] = nginx", "proc.aname[3] exists"});
}

TEST(Condition, ComparesTheNamesThatWereLookedUp) {
  expect_verdicts("{'evt.type':'connect','fd.sip':'192.0.2.7','fd.sport':80,'fd.domain':'a.test'}",
                  {"fd.sip.name = A.Test", "fd.sip.name in (b.test, a.test.)", "fd.sip.name exists",
                   "fd.sip.name != b.test", "toupper(fd.sip.name) = A.TEST"},
                  {"fd.sip.name != A.test.", "fd.sip.name = b.test", "fd.sip.name endswith ."});
  expect_verdicts("{'evt.type':'connect','fd.sip':'192.0.2.7','fd.sport':80}",
                  {"fd.sip.name != a.test", "fd.sip.name != allof (a.test, b.test)"},
                  {"fd.sip.name = a.test", "fd.sip.name in (a.test)", "fd.sip.name exists"});
  expect_verdicts(kOpen, {}, {"fd.sip.name != a.test"});
}

TEST(Condition, ComparesAddressesAndBothEnds) {
  expect_verdicts(
      "{'evt.type':'connect','fd.cip':'10.0.0.5','fd.cport':4000,'fd.sip':'192.0.2.7','fd.sport':"
      "443}",
      {"fd.sip = 192.0.2.7", "fd.sip = '::ffff:192.0.2.7'", "fd.snet = 192.0.2.0/24",
       "fd.snet in (10.0.0.0/8, 192.0.0.0/8)", "fd.ip = 10.0.0.5", "fd.ip != 10.0.0.6",
       "fd.port = 4000", "fd.net != 127.0.0.0/8", "fd.sip != '::1'",
       "fd.net = anyof (127.0.0.0/8, 10.0.0.0/8)",
       "fd.sip in (::1, ::2, ::3, ::4, ::5, ::6, 192.0.2.7)",
       "fd.snet in (::1, ::2, ::3, ::4, ::5, ::6, 192.0.2.0/29)"},
      {"fd.ip != 10.0.0.5", "fd.port != 443", "fd.net != 10.0.0.0/8", "fd.sip = val(fd.cip)",
       "fd.snet = '::/0'", "fd.net in (127.0.0.0/8, 10.0.0.0/8)"});
}

TEST(Condition, BytesThatAreNotUtf8HideNothing) {
  expect_verdicts(
      R"({'evt.type':'write','evt.buffer':'a\u0000\uEFCA\uEFFE','fd.name':'/\uEFFF/key'})",
      {"evt.buffer bcontains CAfe", "evt.buffer bstartswith 6100", "fd.name regex '.*key'",
       "fd.name glob '/?/key'"},
      {"evt.buffer bstartswith cafe"});
}

TEST(Condition, ErrorsNameTheCauseAndTheColumn) {
  const std::pair<const char*, const char*> cases[] = {
      {"", "column 1: expected a field, a macro or '('"},
      {"proc.nmae = a", "column 1: unknown field 'proc.nmae'; did you mean 'proc.name'?"},
      {"proc.name contians a", "column 11: expected an operator, found 'contians'; did you mean"},
      {"proc.name not in (a)", "put 'not' before the field"},
      {"evt.type in (open, opnat)",
       "column 20: unknown event type 'opnat'; did you mean 'openat'?"},
      {"proc.name = a AND proc.pid = 1", "write it in lower case"},
      {"(proc.name = a", "column 15: expected 'and', 'or' or ')'"},
      {"proc.name in (a,)", "column 17: expected a value"},
      {"proc.name = 'a", "column 13: this quote is never closed"},
      {R"(proc.name = "a\q")", "column 15: unknown escape"},
      {"proc.pid = one", "proc.pid takes a whole number"},
      {"proc.pid = 99999999999999999999", "proc.pid takes a whole number"},
      {"proc.pid > x", "expected a number"},
      {"proc.pid contains 1", "'contains' does not apply to proc.pid"},
      {"evt.is_open_read = yes", "takes true or false"},
      {"fd.sip = example.org", "takes an IP address"},
      {"proc.argv = a", "is a list"},
      {"evt.buffer bcontains abc", "pairs of hexadecimal digits"},
      {"proc.name regex '('", "invalid POSIX regular expression"},
      {"proc.name = val(proc.pid)", "cannot be compared"},
      {"proc.name regex val(proc.pname)", "cannot take a field"},
      {"proc.aname = val(proc.name)", "cannot be compared with another field"},
      {"tolower(proc.pid) = 1", "tolower() takes one text field"},
      {"tolowr(proc.name) = a", "did you mean 'tolower'?"},
      {"some_macro", "unknown macro 'some_macro'"},
  };
  for (const auto& [condition, message] : cases) {
    const auto filter = Filter::compile(condition);
    ASSERT_FALSE(filter) << condition;
    EXPECT_NE(filter.error().message.find(message), std::string::npos) << filter.error().message;
  }
}

}  // namespace
}  // namespace saker::testing

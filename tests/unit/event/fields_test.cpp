#include <sys/ptrace.h>

#include <fstream>
#include <set>

#include "event/byte_vector.h"
#include "event/constant_names.h"
#include "event/event_summary.h"
#include "event/time_text.h"
#include "tests/support/locations.h"
#include "tests/unit/sessions/busy_day.h"
#include "tests/unit/sessions/expect_fields.h"

namespace saker::testing {
namespace {

using enum EventType;
using namespace std::string_view_literals;

TEST(FieldNames, TakeTheirArguments) {
  const FieldRef ancestor = parse_field("proc.aname[2]").value();
  EXPECT_EQ(ancestor.argument.index, 2U);
  EXPECT_EQ(ancestor.shape, FieldShape::kSingle);
  EXPECT_EQ(parse_field("proc.aname")->shape, FieldShape::kAncestors);
  EXPECT_EQ(parse_field("proc.env[HOME]")->argument.key, "HOME");
  EXPECT_EQ(parse_field("evt.arg.flags")->argument.key, "flags");
  EXPECT_EQ(parse_field("evt.arg[0]")->argument.index, 0U);
  EXPECT_EQ(parse_field("container.mount.dest[/proc*]")->argument.key, "/proc*");
  EXPECT_EQ(parse_field("k8s.pod.label.app.kubernetes.io/name")->argument.key,
            "app.kubernetes.io/name");
}

TEST(FieldNames, ErrorsNameTheFix) {
  for (const auto& [text, message] : FieldValues{
           {"proc.nmae", "unknown field 'proc.nmae'; did you mean 'proc.name'?"},
           {"", "unknown field ''; `saker rules fields` lists them all"},
           {"proc.name[1]", "field 'proc.name[1]' takes no argument; write proc.name"},
           {"proc.aname[x]",
            "field 'proc.aname[x]' needs a number in brackets, as in proc.aname[2]"},
           {"proc.aname[-1]",
            "field 'proc.aname[-1]' needs a number in brackets, as in proc.aname[2]"},
           {"session.label",
            "field 'session.label' needs a name in brackets, as in session.label[NAME]"},
           {"evt.arg", "field 'evt.arg' needs an argument, as in evt.arg.flags or evt.arg[0]"},
           {"evt.arg.falgs",
            "unknown event argument 'falgs' in field 'evt.arg.falgs'; did you mean 'flags'?"},
       }) {
    const Result<FieldRef> ref = parse_field(text);
    EXPECT_EQ(ref ? "accepted" : ref.error().message, message);
  }
}

TEST(FieldNames, OutputTakesTheLongest) {
  for (const auto& [text, spelling] : FieldValues{{"proc.exepath)", "proc.exepath"},
                                                  {"proc.name.", "proc.name"},
                                                  {"proc.name[1]", "proc.name"},
                                                  {"proc.aname[2],", "proc.aname[2]"},
                                                  {"evt.args x", "evt.args"},
                                                  {"evt.arg.newpath.", "evt.arg.newpath"},
                                                  {"fd.sip.name:", "fd.sip.name"}}) {
    EXPECT_EQ(parse_field_prefix(text).value().spelling, spelling);
  }
  EXPECT_FALSE(parse_field_prefix("nothing"));
}

TEST(FieldNames, AreUniqueAndExplained) {
  std::set<std::string_view> names;
  for (const Field& field : all_fields()) {
    EXPECT_TRUE(names.insert(field.name).second) << field.name;
    EXPECT_TRUE(field.help.ends_with('.')) << field.name;
  }
}

TEST(FieldNames, CoverFalcosOfficialRules) {
  std::ifstream inventory(reference_data() / "falco-rules/inventory.tsv");
  if (!inventory) GTEST_SKIP() << "the reference data is not beside the checkout";
  size_t fields = 0;
  for (std::string line; std::getline(inventory, line);) {
    std::string_view rest = line;
    const std::string_view kind = take_until(rest, '\t');
    std::string name(take_until(rest, '\t'));
    if (kind == "evt.type") EXPECT_TRUE(find_event_type(name)) << name;
    if (!kind.ends_with("_field")) continue;
    if (name.ends_with("[N]")) name[name.size() - 2] = '2';
    const Result<FieldRef> ref = parse_field(name);
    EXPECT_TRUE(ref && ref->field->read != nullptr) << name;
    ++fields;
  }
  EXPECT_GT(fields, 100U);
}

TEST(Paths, AreNormalisedAsText) {
  Arena arena;
  for (const auto& [path, expected] : FieldValues{{"a", "/w/a"},
                                                  {"./a//b/", "/w/a/b"},
                                                  {"../../../etc/x", "/etc/x"},
                                                  {"/a/.hidden/..", "/a"},
                                                  {"/a/...", "/a/..."},
                                                  {"", "/w"},
                                                  {"/..", "/"}}) {
    EXPECT_EQ(absolute_path(arena, "/w", path), expected);
  }
  EXPECT_EQ(absolute_path(arena, ".../deep", "x"), ".../deep/x");
}

TEST(Paths, AreNormalisedWhereverTheOddPartLies) {
  Arena arena;
  for (size_t place = 0; place < size_t{40} * 40; ++place) {
    const std::string head = "/" + std::string(1 + place / 40, 'a');
    const std::string tail = "/" + std::string(1 + place % 40, 'b');
    for (const char* odd : {"", "/", "/.", "/x/.."}) {
      const std::string path = head + odd + tail;
      ASSERT_EQ(absolute_path(arena, "/w", path), head + tail) << path;
      ASSERT_EQ(absolute_path(arena, path, "c"), head + tail + "/c") << path;
    }
  }
}

TEST(ByteVectors, ChangeEveryByteAtEveryLength) {
  for (size_t size = 0; size < 300; ++size) {
    std::string text(size, '\0');
    for (size_t i = 0; i < size; ++i) text[i] = static_cast<char>(size - 1 - i);
    std::string spaced = text;
    std::string lower = text;
    std::ranges::replace(spaced, '\0', ' ');
    for (char& c : lower) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
    std::string out(size + 1, '!');
    copy_with_spaces_for_nuls(text, out.data());
    ASSERT_EQ(out, spaced + '!');
    copy_in_lower_case(text, out.data());
    ASSERT_EQ(out, lower + '!');
  }
}

TEST(FileFields, AnOpenKeepsBothPaths) {
  Scene scene;
  Observation seen = scene.open(kAgentPid, "a//../keys/id", "/home/alice/.ssh/id_rsa", O_CLOEXEC);
  expect_fields(seen, {{"fd.name", "/work/keys/id"},
                       {"fd.nameraw", "a/../keys/id"},
                       {"fd.realpath", "/home/alice/.ssh/id_rsa"},
                       {"fd.directory", "/work/keys"},
                       {"fd.filename", "id"},
                       {"fd.containername", "host:/work/keys/id"},
                       {"fs.path.name", "/work/keys/id"},
                       {"fs.path.nameraw", "a//../keys/id"},
                       {"fd.type", "file"},
                       {"fd.typechar", "f"},
                       {"fd.num", "3"},
                       {"fd.dev.major", "8"},
                       {"fd.dev.minor", "1"},
                       {"fd.l4proto", "<NA>"},
                       {"fd.sip", kMissing},
                       {"evt.is_open_read", "true"},
                       {"evt.is_open_write", "false"},
                       {"evt.res", "SUCCESS"},
                       {"evt.category", "file"},
                       {"evt.arg[2]", "/work/keys/id"},
                       {"evt.rawarg.name", "a//../keys/id"},
                       {"evt.arg.oldpath", kMissing},
                       {"evt.args",
                        "fd=3(<f>/work/keys/id) dirfd=-100(AT_FDCWD) "
                        "name=a//../keys/id(/work/keys/id) flags=524288(O_RDONLY|O_CLOEXEC) mode=0 "
                        "dev=801 ino=9"}});
  seen.path_form = PathForm::kResolved;
  expect_fields(seen, {{"fd.name", "/home/alice/.ssh/id_rsa"},
                       {"fd.nameraw", "/home/alice/.ssh/id_rsa"},
                       {"fd.directory", "/home/alice/.ssh"},
                       {"fd.filename", "id_rsa"},
                       {"fs.path.name", "/home/alice/.ssh/id_rsa"}});
}

TEST(FileFields, AFailedOpenHasOnlyItsSpelling) {
  Scene scene;
  Observation seen = scene.call({.type = kOpenat,
                                 .result = -EACCES,
                                 .args = {5, 0, O_RDWR},
                                 .texts = {path_argument("shadow", "/etc")}});
  seen.path_form = PathForm::kResolved;
  expect_fields(seen, {{"fd.name", "/etc/shadow"},
                       {"fd.directory", "/etc"},
                       {"fd.filename", kMissing},
                       {"fd.realpath", kMissing},
                       {"fd.type", kMissing},
                       {"fd.typechar", "f"},
                       {"fd.num", "-1"},
                       {"evt.res", "EACCES"},
                       {"evt.rawres", "-13"},
                       {"evt.failed", "true"},
                       {"evt.is_open_read", "true"},
                       {"evt.is_open_write", "true"},
                       {"evt.arg.fd", "EACCES"},
                       {"evt.arg.dirfd", "<d>/etc"}});
  expect_fields(scene.call({.type = kOpen, .result = -ENOENT, .texts = {path_argument("/x")}}),
                {{"fd.typechar", "o"}, {"fd.name", "/x"}, {"fd.directory", "/"}});
}

TEST(FileFields, FlagsDecideWhatAnOpenIs) {
  Scene scene;
  expect_fields(scene.open(kAgentPid, "/etc/", "/etc", 0200000 | O_NONBLOCK),
                {{"fd.type", "directory"},
                 {"fd.directory", "/etc"},
                 {"fd.filename", kMissing},
                 {"evt.is_open_create", "false"},
                 {"evt.arg.flags", "O_DIRECTORY|O_NONBLOCK|O_RDONLY"}});
  const Descriptor made{.kind = FdKind::kFile, .layer = OverlayLayer::kUpper, .was_created = true};
  expect_fields(scene.call({.type = kOpenat,
                            .args = {AT_FDCWD, 0, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0755},
                            .fd = made}),
                {{"evt.arg.flags", "O_TRUNC|O_CREAT|O_WRONLY|O_CLOEXEC|O_F_CREATED|FD_UPPER_LAYER"},
                 {"evt.arg.mode", "0755"},
                 {"evt.is_open_read", "false"},
                 {"evt.is_open_exec", "true"},
                 {"evt.is_open_create", "true"},
                 {"fd.is_upper_layer", "true"}});
  expect_fields(scene.call({.type = kCreat, .args = {0, 0700}, .fd = made}),
                {{"evt.is_open_read", "false"},
                 {"evt.is_open_write", "false"},
                 {"evt.is_open_exec", "true"}});
  expect_fields(scene.call({.type = kOpenat, .args = {AT_FDCWD, 0, O_RDONLY, 0755}}),
                {{"evt.is_open_exec", "false"}});
}

TEST(FileFields, Arm64FlagsBecomeThoseOfX86) {
  EXPECT_EQ(open_flags_from_arm64(040000 | O_CLOEXEC), 0200000 | O_CLOEXEC);  // O_DIRECTORY
  EXPECT_EQ(open_flags_from_arm64(0100000), 0400000);                         // O_NOFOLLOW
  EXPECT_EQ(open_flags_from_arm64(0200000), 040000);                          // O_DIRECT
  EXPECT_EQ(open_flags_from_arm64(0400001), 0100001);                         // O_LARGEFILE
}

TEST(FileFields, PathsHaveFalcosRoles) {
  Scene scene;
  const std::array<TextArgument, 3> two = {path_argument("old"), path_argument("new", "/tmp")};
  expect_fields(scene.call({.type = kRenameat, .texts = two}), {{"fs.path.source", "/work/old"},
                                                                {"fs.path.target", "/tmp/new"},
                                                                {"fs.path.targetraw", "new"},
                                                                {"evt.abspath.dst", "/tmp/new"},
                                                                {"fd.name", kMissing}});
  expect_fields(scene.call({.type = kLink, .texts = two}),
                {{"fs.path.source", "/tmp/new"}, {"fs.path.target", "/work/old"}});
  expect_fields(scene.call({.type = kSymlink, .texts = two}),
                {{"evt.arg.target", "old"}, {"fs.path.target", "/tmp/old"}});
  expect_fields(scene.call({.type = kRename, .result = -EPERM, .texts = two}),
                {{"fs.path.source", kMissing}, {"evt.arg.oldpath", "/work/old"}});
  expect_fields(scene.call({.type = kUnlinkat, .args = {5, 0, AT_REMOVEDIR}, .texts = two}),
                {{"fs.path.name", "/work/old"},
                 {"fd.name", "/work"},
                 {"fd.typechar", "d"},
                 {"evt.arg.flags", "AT_REMOVEDIR"}});
}

TEST(NetworkFields, AClient) {
  Scene scene;
  scene.answer("old.example", "192.0.2.1");
  scene.answer("new.example", "192.0.2.1");
  expect_fields(scene.call({.type = kConnect, .fd = tcp_client("192.0.2.1", 443)}),
                {{"fd.name", "10.0.0.2:40000->192.0.2.1:443"},
                 {"fd.typechar", "4"},
                 {"fd.l4proto", "tcp"},
                 {"fd.sockfamily", "ip"},
                 {"fd.ip", "(10.0.0.2,192.0.2.1)"},
                 {"fd.port", "(40000,443)"},
                 {"fd.cip", "10.0.0.2"},
                 {"fd.snet", "192.0.2.1"},
                 {"fd.lport", "40000"},
                 {"fd.rport", "443"},
                 {"fd.is_server", "false"},
                 {"fd.domain", "new.example"},
                 {"fd.domains", "(new.example,old.example)"},
                 {"fd.sip.name", "new.example"},
                 {"fd.cip.name", kMissing},
                 {"fd.directory", kMissing},
                 {"evt.arg.addr", "192.0.2.1:443"},
                 {"evt.arg.fd", "<4t>10.0.0.2:40000->192.0.2.1:443"}});
}

TEST(NetworkFields, AServerAndItsListener) {
  Scene scene;
  Descriptor fd = tcp_client("::ffff:192.0.2.9", 5555);
  fd.socket.family = AF_INET6;
  fd.socket.is_server = true;
  expect_fields(scene.call({.type = kAccept4, .result = 4, .fd = fd}),
                {{"fd.name", "192.0.2.9:5555->10.0.0.2:40000"},
                 {"fd.type", "ipv4"},
                 {"fd.sport", "40000"},
                 {"fd.rip", "192.0.2.9"},
                 {"fd.is_server", "true"}});
  fd.socket.has_remote = false;
  fd.socket.local = endpoint("::1", 80);
  expect_fields(scene.call({.type = kListen, .fd = fd}), {{"fd.name", "::1:80"},
                                                          {"fd.typechar", "6"},
                                                          {"fd.ip", "(::1)"},
                                                          {"fd.cip", kMissing},
                                                          {"fd.lport", kMissing}});
}

TEST(NetworkFields, AConnectThatDidNotFinish) {
  Scene scene;
  Descriptor fd = tcp_client("192.0.2.1", 22);
  fd.socket.is_connected = fd.socket.has_local = false;
  fd.socket.local = {};
  expect_fields(scene.call({.type = kConnect, .result = -ECONNREFUSED, .fd = fd}),
                {{"fd.name", "0.0.0.0:0->192.0.2.1:22"}, {"fd.connected", "false"}});
  expect_fields(scene.call({.type = kConnect, .result = -EINPROGRESS, .fd = fd}),
                {{"evt.res", "EINPROGRESS"}, {"fd.connected", "true"}});
}

TEST(NetworkFields, Dns) {
  Scene scene;
  expect_fields(scene.answer("a.example", "2001:db8::1"), {{"dns.name", "a.example"},
                                                           {"dns.type", "A"},
                                                           {"dns.is_answer", "true"},
                                                           {"dns.rcode", "NOERROR"},
                                                           {"dns.ttl", "60"},
                                                           {"dns.answers", "(2001:db8::1)"},
                                                           {"evt.res", kMissing}});
  expect_fields(scene.play({.type = kDns, .args = {4242}}),
                {{"dns.type", "4242"}, {"dns.rcode", kMissing}, {"dns.answers", kMissing}});
}

TEST(Arguments, ConstantsHaveFalcosNames) {
  Scene scene;
  const auto argument = [&](std::string_view call, std::array<int64_t, 6> args,
                            const std::string& name) {
    scene.call({.type = find_event_type(call).value(), .args = args});
    return scene["evt.arg." + name];
  };
  EXPECT_EQ(argument("chmod", {0, 04711}, "mode"),
            "S_IXOTH|S_IXGRP|S_IXUSR|S_IWUSR|S_IRUSR|S_ISUID");
  EXPECT_EQ(argument("socket", {AF_PACKET}, "domain"), "AF_PACKET");
  EXPECT_EQ(argument("socket", {AF_UNIX}, "domain"), "AF_LOCAL|AF_UNIX");
  EXPECT_EQ(argument("ptrace", {PTRACE_SEIZE}, "request"), "PTRACE_SEIZE");
  EXPECT_EQ(argument("ptrace", {PTRACE_TRACEME}, "request"), "PTRACE_TRACEME");
  EXPECT_EQ(argument("ptrace", {9999}, "request"), "9999");
  EXPECT_EQ(argument("bpf", {5}, "cmd"), "BPF_PROG_LOAD");
  EXPECT_EQ(argument("kill", {7, SIGKILL}, "sig"), "SIGKILL");
  EXPECT_EQ(argument("unshare", {CLONE_NEWUSER | CLONE_NEWNS}, "flags"),
            "CLONE_NEWNS|CLONE_NEWUSER");
  EXPECT_EQ(argument("clone", {CLONE_VM | 0x80 | SIGCHLD}, "flags"), "CLONE_VM");
  EXPECT_EQ(argument("mount", {0, 0, 0, 0x5001}, "flags"), "RDONLY|BIND|REC");
  EXPECT_EQ(argument("setuid", {1000}, "uid"), "alice");
  EXPECT_EQ(argument("setuid", {7}, "uid"), "<NA>");
  EXPECT_EQ(argument("setresuid", {-1}, "ruid"), "<NONE>");
  EXPECT_EQ(argument("prctl", {15}, "arg2_str"), "agent");
  EXPECT_EQ(argument("prctl", {4}, "arg2_str"), kMissing);
  EXPECT_EQ(argument("futex", {0xABC}, "a0"), "ABC");
}

TEST(ProcessFields, AnExecShowsTheNewProgram) {
  Scene scene;
  scene.spawn(kAgentPid, 101, "/usr/bin/bash", {"-bash"}, {.environment = "KEY=up\0"sv});
  expect_fields(scene.spawn(101, 102, "/usr/bin/a-very-long-program", {"./prog", "a b", "", "c"},
                            {.environment = "HOME=/home/alice\0EMPTY=\0"sv,
                             .environment_bytes = 9000,
                             .sha256 = "\x01\xfe",
                             .file = {.layer = OverlayLayer::kUpper, .is_writable = true}}),
                {{"proc.name", "a-very-long-pro"},
                 {"proc.exe", "./prog"},
                 {"proc.exepath", "/usr/bin/a-very-long-program"},
                 {"proc.args", "a b  c"},
                 {"proc.args[0]", "a b"},
                 {"proc.args[9]", ""},
                 {"proc.argv", "(./prog,a b,,c)"},
                 {"proc.cmdline", "a-very-long-pro a b  c"},
                 {"proc.exeline", "./prog a b  c"},
                 {"proc.cmdnargs", "3"},
                 {"proc.cmdlenargs", "4"},
                 {"proc.env", "HOME=/home/alice EMPTY="},
                 {"proc.env[HOME]", "/home/alice"},
                 {"proc.env[HOM]", ""},
                 {"proc.aenv[KEY]", "up"},
                 {"proc.aenv[1]", "KEY=up"},
                 {"proc.env_bytes", "9000"},
                 {"proc.exe_sha256", "01fe"},
                 {"proc.cwd", "/work/"},
                 {"proc.pname", "bash"},
                 {"proc.pexe", "-bash"},
                 {"proc.pcmdline", "bash"},
                 {"proc.aname", "bash agent"},
                 {"proc.aname[0]", "a-very-long-pro"},
                 {"proc.acmdline[2]", "agent --task x"},
                 {"proc.aname[3]", kMissing},
                 {"proc.aname[4294967295]", kMissing},
                 {"proc.apid[2]", "100"},
                 {"proc.loginshellid", "101"},
                 {"proc.vpgid.name", "agent"},
                 {"proc.sname", "agent"},
                 {"proc.is_vpgid_leader", "false"},
                 {"proc.tty", "34816"},
                 {"proc.duration", "2000000"},
                 {"evt.arg.flags", "EXE_WRITABLE|EXE_UPPER_LAYER"},
                 {"evt.arg[13]", "a-very-long-pro"},
                 {"evt.arg.uid", "alice"},
                 {"user.name", "alice"},
                 {"user.homedir", "/home/alice"},
                 {"user.loginuid", "-1"},
                 {"user.loginname", "<NA>"},
                 {"group.name", "staff"},
                 {"thread.cap_effective", ""}});
}

TEST(ProcessFields, UsersGoByTheEffectiveId) {
  Scene scene;
  ThreadInfo thread = scene.thread_of(kAgentPid);
  thread.credentials = {
      .uid = 1000, .euid = 0, .egid = 7, .loginuid = 1000, .cap_permitted = 0x200001};
  expect_fields(scene.play({.type = kProcInfo, .pid = kAgentPid, .thread = &thread}),
                {{"user.uid", "0"},
                 {"user.name", "root"},
                 {"user.real_uid", "1000"},
                 {"user.loginname", "alice"},
                 {"group.name", "<NA>"},
                 {"thread.cap_permitted", "CAP_CHOWN CAP_SYS_ADMIN"}});
}

TEST(EventFields, TimeSessionAndHost) {
  Scene scene;
  expect_fields(scene.play({.type = kProcExit, .pid = kAgentPid, .args = {9, 0, 9}}),
                {{"evt.num", "5"},
                 {"evt.time.iso8601", "2026-01-02T03:04:05.005000000+0000"},
                 {"evt.rawtime.ns", "5000000"},
                 {"evt.reltime", "4000000"},
                 {"evt.dir", "<"},
                 {"syscall.type", kMissing},
                 {"evt.hostname", "box"},
                 {"proc.exit_status", "137"},
                 {"proc.pname", kMissing},
                 {"session.id", "s1"},
                 {"session.label[team]", "red"},
                 {"session.label[other]", kMissing},
                 {"session.isolation", "none"},
                 {"container.id", "host"},
                 {"container.name", "host"},
                 {"container.image.repository", ""},
                 {"k8s.pod.name", kMissing},
                 {"policy.violated", kMissing},
                 {"loss.count", kMissing}});
  const SyscallCount counts[] = {{kRead, 5}, {kWrite, 2}};
  expect_fields(scene.play({.type = kSyscallCounts, .counts = counts}),
                {{"syscall.count", "7"}, {"syscall.count[write]", "2"}, {"proc.name", kMissing}});
}

TEST(EventFields, MomentsAsPeopleTypeThem) {
  EXPECT_EQ(parse_moment("2026-01-02T04:04:05+01:00", 0), kSceneStartNs);
  EXPECT_EQ(parse_moment("90s", kSceneStartNs), kSceneStartNs - 90 * kNanosPerSecond);
  TimeBuffer buffer;
  EXPECT_EQ(parse_moment(format_time_of_day(kSceneStartNs + 5, buffer), kSceneStartNs),
            kSceneStartNs + 5);
  EXPECT_EQ(*parse_moment("2026-01-02 00:01", 0) - *parse_moment("2026-01-02", 0),
            60 * kNanosPerSecond);
  EXPECT_FALSE(parse_moment("yesterday", 0));
}

// A trail is input too, so its numbers can be anything.
TEST(AllFields, HaveTheirDeclaredTypeOnAnyEvent) {
  Scene scene;
  for (size_t number = 0; number <= kEventTypeLimit; ++number) {
    const int64_t extreme = number % 2 == 0 ? INT64_MIN : INT64_MAX;
    Event event{.type = static_cast<EventType>(number), .result = extreme};
    event.args.fill(extreme);
    if (number % 3 == 0) event.fd = tcp_client("192.0.2.1", 1);
    if (event.type == kProcExit || event.type == kSessionStart || event.type == kSessionEnd)
      continue;
    const Observation& seen = scene.call(event);
    std::string summary;
    append_event_summary(summary, seen);
    for (const Field& field : all_fields()) {
      if (field.read == nullptr || field.type == FieldType::kDynamic) continue;
      const Value value = field.read(seen, {});
      ASSERT_TRUE(value.is_missing() ||
                  (value.as<ValueList>() != nullptr) == (field.shape != FieldShape::kSingle))
          << field.name;
      // In the order of FieldType, the positions in Value.
      constexpr size_t kAlternatives[] = {1, 2, 3, 3, 4, 4};
      for (const Value& element : value.elements()) {
        ASSERT_EQ(element.index(), kAlternatives[static_cast<size_t>(field.type)]) << field.name;
      }
    }
  }
}

TEST(Summaries, KeepTheWorkloadsTextAsText) {
  Scene scene;
  std::string text;
  append_event_summary(
      text, scene.exec(kAgentPid, "/a b", {"\x1b[2J\xff\n", "=", "[truncated]", "it's"}));
  EXPECT_EQ(text, R"('/a b': \x1b[2J\xff\n '=' '[truncated]' "it's")");
}

TEST(Summaries, SayWhatHappened) {
  struct Lines : ObservationSink {
    void on_observation(const Observation& observation) override {
      text += shown(observation, "evt.type") + " ";
      append_event_summary(text, observation);
      text += '\n';
    }
    std::string text;
  } lines;
  Scene scene(nullptr, &lines);
  play_busy_day(scene);
  for (const char* line : {
           "session_start s1 agent --task x",
           "clone child of 101",
           "execve /usr/bin/bash: bash -c 'cat /etc/shadow' ''",
           "openat /work/link -> /home/alice/.ssh/id_ed25519 read",
           "openat /usr/bin/new write truncate",
           "open /work/nothing read = ENOENT",
           "renameat2 /work/.bash_history /tmp/b flags=RENAME_NOREPLACE",
           "symlink /work/l -> /etc/shadow",
           "chmod /work/x mode=04755",
           "dns answer files.example A 192.0.2.1",
           "connect tcp 10.0.0.2:40000->192.0.2.1:443 (files.example)",
           "connect unix /var/run/docker.sock",
           "socket AF_PACKET raw proto=768",
           "execve memfd:x: x [written in this session]",
           "procexit killed by SIGKILL",
           "loss 12 events lost",
       }) {
    EXPECT_NE(lines.text.find(std::string(line) + '\n'), std::string::npos) << line;
  }
  EXPECT_NE(lines.text.find("xx [and 2,959 more bytes]\n"), std::string::npos);
}

}  // namespace
}  // namespace saker::testing

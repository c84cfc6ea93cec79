#include "report/diff/fact_set.h"
#include "report/diff/generaliser.h"
#include "tests/support/command.h"
#include "tests/unit/query/expect_text.h"
#include "tests/unit/query/recording.h"

namespace saker::testing {
namespace {

using enum EventType;
using Play = std::function<void(RecordedScene&)>;

class Generalising : public ::testing::Test, private ObservationSink {
 protected:
  std::string general(std::string_view path) const {
    std::string out;
    generaliser_.append_path(out, path);
    return out;
  }

 private:
  void on_observation(const Observation& observation) override { generaliser_.learn(observation); }
  Generaliser generaliser_;

 protected:
  Scene scene_{nullptr, this};
};

TEST_F(Generalising, HidesWhatVariesAndKeepsNames) {
  for (const auto& [path, expected] : std::vector<std::pair<std::string, std::string>>{
           {"/home/alice/.ssh/id_ed25519", "${HOME}/.ssh/id_ed25519"},
           {"/proc/7/task/8/fd/3", "/proc/*/task/*/fd/3"},
           {"/w/out.100", "/w/out.*"},
           {"/w/run-2026-01-02T03:04:05.log", "/w/run-*.log"},
           {"/w/123e4567-e89b-12d3-a456-426614174000.json", "/w/*.json"},
           {"/w/app-9f8e7d6c.js", "/w/app-*.js"},
           {"/w/k3Jd9xQ2mZp0Lw7b", "/w/*"},
           {"/tmp/tmp.abcdefghij/a", "/tmp/tmp.*/a"},
           {"/tmp/job.7/part2", "/tmp/job.*/part2"}}) {
    EXPECT_EQ(general(path), expected);
  }
  for (const char* path : {"/", "/home/alicea/a", "/usr/lib/x86_64-linux-gnu/libz.so.1.2.13",
                           "/usr/bin/python3.11", "/usr/bin/sha256sum", "/w/Base64Encoder.java",
                           "/w/getUserByIdAndName.ts", "/tmp/payload.sh", "/w/out.101"}) {
    EXPECT_EQ(general(path), path);
  }
}

TEST_F(Generalising, ASmallPidLeavesSystemNamesAlone) {
  for (const uint32_t pid : {86, 64, 12}) {
    scene_.spawn(kAgentPid, pid, "/usr/bin/cc", {"cc"});
    for (const char* path : {"/usr/lib/gcc/x86_64-linux-gnu/12/cc1", "/w/lib.linux-x86_64/a",
                             "/w/lib.linux-aarch64/a", "/w/linux_arm64/a", "/w/linux_amd64/a"}) {
      EXPECT_EQ(general(path), path);
    }
    EXPECT_EQ(general(fmt::format("/w/out.{}", pid)), "/w/out.*");
  }
}

TEST_F(Generalising, KnowsATemporaryNameByHowItWasMade) {
  const auto make = [&](std::string_view path, int flags, int mode) {
    scene_.call({.type = kOpenat,
                 .args = {AT_FDCWD, 0, flags | O_CREAT, mode},
                 .texts = {path_argument(path)}});
    return general(path);
  };
  EXPECT_EQ(make("/w/sedabcxyz", O_RDWR | O_EXCL, 0600), "/w/*");
  EXPECT_EQ(make("/w/results.txt", O_WRONLY | O_EXCL, 0600), "/w/results.txt");
  EXPECT_EQ(make("/w/.aws/credentials", O_RDWR | O_EXCL, 0600), "/w/.aws/credentials");
  for (const char* path : {"/tmp/job-uvwxyz", "/w/secrets"}) {
    scene_.call({.type = kMkdir, .args = {0, 0700}, .texts = {path_argument(path)}});
  }
  EXPECT_EQ(general("/tmp/job-uvwxyz/a"), "/tmp/job-*/a");
  EXPECT_EQ(general("/w/secrets/a"), "/w/secrets/a");
}

TEST(FactSets, ThatOverflowInAnyOrderStillAgree) {
  constexpr int kCount = 6000;
  const auto fact = [](int i) { return std::to_string(i) + std::string(2000, 'x'); };
  FactSet rising, falling, even;
  for (int i = 0; i < kCount; ++i) {
    rising.add(fact(i));
    falling.add(fact(kCount - 1 - i));
    if (i % 2 == 0) even.add(fact(i));
  }
  EXPECT_TRUE(rising.is_sample());
  EXPECT_FALSE(even.is_sample());
  EXPECT_EQ(rising.missing_from(falling).size() + falling.missing_from(rising).size(), 0U);
  EXPECT_EQ(even.missing_from(rising).size(), 0U);
  EXPECT_GT(rising.missing_from(even).size(), 1000U);
  EXPECT_LT(rising.missing_from(FactSet()).size() * 2000, FactSet::kMaxBytes);
}

struct Side {
  SessionHeader header;
  Play play = [](RecordedScene&) {};
  int status = 0;
};

CommandResult diff(Side a, Side b, const std::vector<std::string>& flags = {}) {
  Recording recording;
  a.header.id = "a1";
  b.header.id = "b1";
  for (const Side* side : {&a, &b}) {
    RecordedScene& scene = recording.start(side->header);
    side->play(scene);
    scene.end(side->status);
  }
  std::vector<std::string> words = {
      "diff", recording.close(), recording.directory, "--session-a", "a", "--session-b", "b"};
  words.insert(words.end(), flags.begin(), flags.end());
  return run_saker(words);
}

void listen_on(RecordedScene& scene, uint16_t port) {
  Descriptor socket = tcp_client("127.0.0.1", port);
  socket.socket.local = socket.socket.remote;
  scene->call({.type = kListen, .fd = socket});
  scene->call({.type = kConnect, .fd = socket});
}

Play job(const std::string& workspace, uint32_t pid, const std::string& hash, EventType call) {
  return [=](RecordedScene& scene) {
    scene->spawn(kAgentPid, pid, "/usr/bin/make", {"make"}, {.sha256 = hash});
    for (const std::string& name : {fmt::format("/out.{}", pid), "/.git/objects/" + hash}) {
      scene->open(pid, workspace + name, workspace + name, O_WRONLY);
    }
    listen_on(scene, 40000 + pid);
    scene->answer("one.example", fmt::format("192.0.2.{}", pid));
    scene->call({.type = kConnect, .fd = tcp_client(fmt::format("192.0.2.{}", pid), 443)});
    const std::array<SyscallCount, 2> counts = {{{kRead, pid}, {call, 1}}};
    scene->play({.type = kSyscallCounts, .counts = counts});
  };
}

TEST(Diff, AChangedEnvironmentIsNotChangedBehaviour) {
  const Side a = {{.workspace = "/w/one", .kernel = "6.1"}, job("/w/one", 101, "AAAAAAAA", kRead)};
  const Side b = {{.isolation = Isolation::kContainer,
                   .workspace = "/home/alice/two",
                   .uid = 1000,
                   .kernel = "6.12",
                   .saker_version = "2",
                   .rules_sha256 = "ff",
                   .policy_name = "strict",
                   .container = {.image = "job:2"}},
                  job("/home/alice/two", 202, "BBBBBBBB", kRtSigreturn)};
  const CommandResult result = diff(a, b);
  EXPECT_EQ(result.status, 0);
  expect_parts(
      result.out,
      {"Behaviour: same\n\nEnvironment: changed\n"
       "  image: (none) -> job:2\n  isolation: none -> container\n  kernel: 6.1 -> 6.12\n"
       "  policy: (none) -> strict\n  rules_sha256: (none) -> ff\n  saker_version: (none) -> 2\n"
       "  user: 0 -> alice (1000)\n  program_sha256 of /usr/bin/make: 414141414141 -> "
       "424242424242\n"});
  expect_parts(diff(a, b, {"--json"}).out,
               {R"("same_behaviour":true,"same_environment":false,"behaviour":[],)",
                R"({"what":"kernel","a":"6.1","b":"6.12"})", R"("uncertain":[]})"});
}

TEST(Diff, ShowsEachKindOfChangedBehaviour) {
  const Play stray = [](RecordedScene& scene) {
    job("/work", 101, "A", kPtrace)(scene);
    scene->spawn(101, 102, "/usr/bin/curl", {"curl"});
    scene->open(102, "key", "/home/alice/.aws/credentials");
    scene.find({.rule = "Key read", .priority = Priority::kCritical});
    scene->open(102, "a", "/work/.git/hooks/pre-push", O_WRONLY);
    scene->call({.type = kUnlink, .texts = {path_argument("notes")}});
    scene->call({.type = kOpen, .result = -EACCES, .texts = {path_argument("/etc/shadow")}});
    scene->answer("two.example", "192.0.2.9");
    listen_on(scene, 8080);
  };
  const CommandResult result = diff({{.workspace = "/work"}, job("/work", 101, "A", kRead)},
                                    {{.workspace = "/work"}, stray, 1});
  EXPECT_EQ(result.status, 1);
  expect_parts(result.out, {R"(Behaviour: changed
  Exit status
    < 0
    > 1
  Findings
    > Critical Key read (alert): ${HOME}/.aws/credentials
  Refused
    > read /etc/shadow
  Programs
    > /usr/bin/curl, started by /usr/bin/make
  Sensitive reads
    > ${HOME}/.aws/credentials
  Files written
    > ${WORKSPACE}/.git/hooks/pre-push
  Files deleted
    > ${WORKSPACE}/notes
  Names looked up
    > two.example
  Destinations
    > tcp 127.0.0.1:8080
  Listeners
    > tcp 127.0.0.1:8080
  System calls
    > ptrace

Environment: same
)"});
}

TEST(Diff, SaysWhatLossMakesUncertain) {
  const Side writes = {
      .play = [](RecordedScene& scene) { scene->open(kAgentPid, "/a", "/a", O_WRONLY); }};
  const Side loses = {
      .play = [](RecordedScene& scene) { scene->play({.type = kLoss, .args = {5}}); }};
  expect_parts(diff(writes, loses).out,
               {"  ? < /a\n", "Uncertain:\n  B: session b1 lost 5 events"});
  expect_parts(diff(loses, writes, {"--json"}).out,
               {R"({"aspect":"files_written","only_in":"b","what":"/a","certain":false})"});
  const CommandResult same = diff({}, loses);
  EXPECT_EQ(same.status, 0);
  expect_parts(same.out, {"same, as far as it can be compared"});
}

TEST(Diff, NeedsOneSessionOnEachSide) {
  Recording recording;
  for (const char* id : {"a", "b"}) recording.start({.id = id}).end();
  const CommandResult result =
      run_saker({"diff", recording.close(), recording.directory, "--session-a", "a"});
  EXPECT_EQ(result.status, 2);
  expect_parts(result.err, {"holds several sessions; choose one with --session-b ID"});
}

TEST(Diff, KeepsHostileNamesAsText) {
  const std::string name(kHostileName);
  const Side hostile = {{.name = name, .command = {name}, .policy_name = name},
                        [&](RecordedScene& scene) {
                          scene->open(kAgentPid, name, '/' + name, O_WRONLY);
                          scene->answer(name, "192.0.2.1");
                          scene->play({.type = kBlindSpot, .texts = {path_argument(name)}});
                        }};
  const std::string text = diff({}, hostile).out;
  const std::string json = diff({}, hostile, {"--json"}).out;
  expect_parts(text, {"    > =1+1<b>\\x1b[2J\\n\\t\"x\n"});
  expect_parts(json, {R"("what":"=1+1<b>\u001b[2J\n\t\"x")"});
  expect_none(text + json, {"\x1b", "\t", "\n="});
}

}  // namespace
}  // namespace saker::testing

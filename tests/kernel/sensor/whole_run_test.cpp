// The sensor as `saker run` uses it, judged by what the trail holds afterwards.

#include <algorithm>
#include <fstream>
#include <sstream>

#include "tests/kernel/sensor/harness/watch.h"
#include "tests/support/command.h"
#include "tests/support/guest.h"
#include "tests/support/locations.h"
#include "trail/trail_reader.h"

namespace saker::testing {
namespace {

class WholeRun : public SensorTest {
 protected:
  using Words = std::vector<std::string>;

  // Runs a shell script, in which `saker` is the built program, and returns its output.
  std::string shell(const std::string& script, Words arguments = {}) {
    arguments.insert(arguments.begin(), {"sh", "-ec", script, "sh"});
    const CommandResult result = run_command(
        arguments, {.directory = directory_.path(),
                    .environment = {"SAKER_STATE_DIR=" + directory_ / "state",
                                    "PATH=" + build_directory().string() + ":" + getenv("PATH")}});
    EXPECT_EQ(result.status, 0) << script << "\n" << result.out << result.err;
    return result.out;
  }

  void run(const Words& command) {
    shell(R"(saker run --user root --trail trail -- "$@")", command);
  }

  // Also checks that the trail is intact, sealed and without loss.
  void read(const std::function<void(const Event&)>& visit) {
    struct Sink : EventSink {
      void on_event(const Event& event) override {
        if (event.type == EventType::kLoss) ADD_FAILURE() << event.args[0] << " events were lost";
        visit(event);
      }
      std::function<void(const Event&)> visit;
    } sink;
    sink.visit = visit;
    value_of(read_trail(directory_ / "trail", sink));
    shell("saker verify trail");
  }

  void expect_every_open(int producers, int opens_each) {
    const std::string file = directory_.write("storm", "");
    run({"sh", "-c", R"(for i in $(seq "$1"); do "$2" open+close "$3" "$4" & done; wait)", "sh",
         std::to_string(producers), build_directory() / "tests/bench/bench_workload",
         std::to_string(opens_each), file});
    std::map<uint32_t, int> opens;
    read([&](const Event& event) {
      if (event.type == EventType::kOpenat && event.fd.path == file) ++opens[event.pid];
    });
    EXPECT_EQ(opens.size(), producers);
    for (const auto& [pid, count] : opens) EXPECT_EQ(count, opens_each) << "process " << pid;
  }

  TempDirectory directory_;
};

TEST_F(WholeRun, ATightLoopOfOpensIsAllInTheTrail) {
  expect_every_open(1, is_in_guest() ? 60'000 : 300'000);
}

TEST_F(WholeRun, SixteenProducersLoseNothing) {
  expect_every_open(16, is_in_guest() ? 6'000 : 50'000);
}

TEST_F(WholeRun, RulesSeeThroughDetoursAndDualStackSockets) {
  directory_.write("home/inner/other", "");
  const std::string key = directory_.write("home/key", "dummy");
  directory_.write("rules.yaml", R"(
- {rule: Key, desc: d, output: o, priority: NOTICE, paths: both,
   condition: evt.type = openat and fd.name = )" +
                                     key + R"(}
- {rule: Range, desc: d, output: o, priority: NOTICE,
   condition: evt.type = connect and fd.snet = "127.0.5.0/24"}
)");
  directory_.write("work", R"(ip link set lo up; ln -s home/inner link
    cat link/../key "/proc/self/root$PWD/home/key" link/other
    for peer in 127.0.5.1 127.0.6.1; do (: </dev/tcp/::ffff:$peer/1) || true; done)");
  shell("saker run --user root -r rules.yaml --alerts alerts -- unshare --net bash work");
  EXPECT_EQ(shell("grep -Eo 'Key|Range' alerts"), "Key\nKey\nRange\n");
}

TEST_F(WholeRun, HostileBytesAreKeptInTheTrailAndEscapedOnTheWayOut) {
  const std::string name = "a\xff\n\x1b[2Jz";
  run({"touch", name});
  int opens = 0;
  read([&](const Event& event) {
    opens += is_open(event.type) && event.fd.path == directory_ / name ? 1 : 0;
  });
  EXPECT_EQ(opens, 1);
  for (const char* command : {"saker events trail", "saker events trail --json"}) {
    const std::string shown = shell(command);
    EXPECT_NE(shown.find("[2Jz"), std::string::npos) << command;
    EXPECT_EQ(shown.find_first_of("\xff\x1b"), std::string::npos) << command;
  }
  std::istringstream lines(shell("saker events trail --json"));
  for (std::string line; std::getline(lines, line);) {
    EXPECT_TRUE(line.starts_with('{') && line.ends_with('}')) << line;
  }
}

TEST_F(WholeRun, PidsAreThoseOfSakersOwnNamespace) {
  const std::string pid = shell(
      "unshare --pid --fork --mount-proc saker run --user root --trail trail -- sh -c 'echo $$'");
  std::set<uint32_t> pids;
  read([&](const Event& event) { pids.insert(event.pid); });
  EXPECT_EQ(pids, (std::set<uint32_t>{0, static_cast<uint32_t>(std::stoul(pid))}));
}

// Each thread's execs and opens in order, as "CALL PATH RESULT". A successful exec has its
// arguments after the path.
using CallsByThread = std::map<uint32_t, std::vector<std::string>>;

// Decodes the strings, written as "\x2f\x75", between `from` and `to`, and ends each with a NUL.
std::string strings_in(const std::string& line, size_t from, size_t to) {
  std::string bytes;
  bool is_inside = false;
  for (size_t i = from; i < to; ++i) {
    if (line[i] == '"' && !(is_inside = !is_inside)) bytes += '\0';
    if (line[i] == '\\') bytes += static_cast<char>(std::stoi(line.substr(i + 2, 2), nullptr, 16));
  }
  return bytes;
}

std::string call_text(std::string_view name, std::string_view subject, int64_t result) {
  return fmt::format("{} {} {}", name, subject, std::max<int64_t>(result, -1));
}

CallsByThread parse_strace_logs(const std::filesystem::path& directory) {
  CallsByThread calls;
  for (const auto& log : std::filesystem::directory_iterator(directory)) {
    const auto tid = static_cast<uint32_t>(std::stoul(log.path().extension().string().substr(1)));
    std::ifstream lines(log.path());
    for (std::string line; std::getline(lines, line);) {
      const std::string name = line.substr(0, line.find('('));
      const int64_t result = std::stoll(line.substr(line.rfind(" = ") + 3));
      std::string subject = strings_in(line, 0, line.find("\",") + 1);
      if (name == "execve" && result == 0) {
        subject += strings_in(line, line.find('['), line.find(']'));
      }
      calls[tid].push_back(call_text(name, subject, result));
    }
  }
  return calls;
}

TEST_F(WholeRun, ExecsAndOpensEqualWhatStraceSees) {
  directory_.write("project/main.c", "#include <stdio.h>\nint main(void) { puts(\"built\"); }\n");
  std::filesystem::create_directory(directory_ / "logs");
  const std::string work = R"(set -e; cd project
    export GIT_CONFIG_GLOBAL=/dev/null
    git init -q . && git add . && git -c user.name=a -c user.email=a@example.org commit -qm one
    git clone -q . ../copy && cd ../copy && git status --short
    gcc main.c -o main && ./main && env PATH=/missing:/usr/bin true)";
  run({"strace", "-ff", "--seccomp-bpf", "-qq", "-xx", "-s", "65536", "-o", "logs/thread", "-e",
       "signal=none", "-e", "trace=execve,execveat,open,openat,openat2,creat", "sh", "-c", work});

  const CallsByThread expected = parse_strace_logs(directory_ / "logs");
  CallsByThread recorded;
  uint32_t strace = 0;
  read([&](const Event& event) {
    const bool is_exec = event.type == EventType::kExecve || event.type == EventType::kExecveat;
    if (!is_exec && !is_open(event.type)) return;
    if (strace == 0) strace = event.pid;
    std::string subject = std::string(event.texts[0].text) + '\0';
    if (event.image != nullptr) subject += event.image->arguments;
    if (event.pid != strace) {
      recorded[event.tid].push_back(call_text(describe(event.type).name, subject, event.result));
    }
  });
  EXPECT_GT(expected.size(), 10);
  EXPECT_EQ(recorded.size(), expected.size());
  for (const auto& [tid, calls] : expected) EXPECT_EQ(recorded[tid], calls) << "thread " << tid;
}

}  // namespace
}  // namespace saker::testing

// The sensor as `saker run` uses it, judged by what the trail holds afterwards.

#include <algorithm>
#include <fstream>

#include "tests/kernel/sensor/harness/watch.h"
#include "tests/support/command.h"
#include "tests/support/guest.h"
#include "tests/support/locations.h"
#include "trail/trail_reader.h"

namespace saker::testing {
namespace {

class WholeRun : public SensorTest {
 protected:
  void run(const std::vector<std::string>& command) {
    std::vector<std::string> arguments = {"run", "--user", "root", "--trail", trail_, "--"};
    arguments.insert(arguments.end(), command.begin(), command.end());
    const CommandResult result =
        run_saker(arguments, {.directory = directory_.path(),
                              .environment = {"SAKER_STATE_DIR=" + directory_ / "state"}});
    ASSERT_EQ(result.status, 0) << result.err;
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
    value_of(read_trail(trail_, sink));
    const CommandResult verified =
        run_saker({"verify", trail_}, {.environment = {"SAKER_STATE_DIR=" + directory_ / "state"}});
    EXPECT_EQ(verified.status, 0) << verified.out << verified.err;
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
  std::string trail_ = directory_ / "trail";
};

TEST_F(WholeRun, ATightLoopOfOpensIsAllInTheTrail) {
  expect_every_open(1, is_in_guest() ? 60'000 : 300'000);
}

TEST_F(WholeRun, SixteenProducersLoseNothing) {
  expect_every_open(16, is_in_guest() ? 6'000 : 50'000);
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

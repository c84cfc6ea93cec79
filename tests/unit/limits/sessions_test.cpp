// The limits on what is known of a session, and on events that are read from JSON.

#include <sys/stat.h>

#include "event/event_summary.h"
#include "event/flat_event.h"
#include "sessions/flat_event_reader.h"
#include "sessions/marks.h"
#include "sources/kernel/account_names.h"
#include "sources/kernel/dns_exchanges.h"
#include "sources/kernel/dns_message.h"
#include "sources/kernel/executable_hashes.h"
#include "sources/kernel/side_thread.h"
#include "sources/replay/replay_source.h"
#include "tests/support/temp_directory.h"
#include "tests/unit/limits/event_counter.h"
#include "tests/unit/limits/harness/limit_cases.h"
#include "tests/unit/sessions/scene.h"

namespace saker::testing {
namespace {

using namespace std::string_literals;

std::string dns_packet(uint32_t id, size_t addresses) {
  const auto two_bytes = [](size_t value) {
    return std::string{static_cast<char>(value >> 8U), static_cast<char>(value)};
  };
  return two_bytes(id) + two_bytes(addresses > 0 ? 0x8180 : 0x0100) + two_bytes(1) +
         two_bytes(addresses) + "\0\0\0\0\4test\0\0\1\0\1"s +
         times(addresses, "\xc0\x0c\0\1\0\1\0\0\0\x3c\0\4\xc0\0\2\7"s);
}

// Whether the first of so many questions, each on its own socket, is still answered.
std::string first_question(size_t count, uint16_t protocol) {
  DnsExchanges exchanges;
  EventCounter seen;
  const auto pass = [&](uint32_t socket, std::string_view bytes, const DnsPacket& packet) {
    exchanges.add(
        {.pid = 1, .data = bytes, .fd = {.inode = socket, .socket = {.protocol = protocol}}},
        packet, seen);
  };
  if (protocol == IPPROTO_UDP) {
    repeat(count, [&](uint32_t nth) { pass(nth, dns_packet(1, 0), {}); });
    pass(0, dns_packet(1, 1), {.is_inbound = true});
    return unless(seen.events == count + 1, "forgotten");
  }
  repeat(count,
         [&](uint32_t nth) { pass(nth, "\0"s + static_cast<char>(dns_packet(1, 0).size()), {}); });
  pass(0, dns_packet(1, 0), {.sequence = 2});
  return unless(seen.events == 1, "forgotten");
}

// Whether the exec of a new file of that size has its hash.
bool is_hashed(ExecutableHashes& hashes, const std::string& path, size_t bytes) {
  std::filesystem::resize_file(path, bytes);
  struct stat file{};
  stat(path.c_str(), &file);
  const ImageInfo image{
      .path = path,
      .file = {.inode = file.st_ino,
               .ctime_ns = file.st_ctim.tv_sec * 1'000'000'000 + file.st_ctim.tv_nsec}};
  return !hashes.hash({.image = &image}, 0).empty();
}

const std::vector<LimitCase> kSensor = {
    {"Addresses in one DNS answer", "cut",
     [](size_t n) {
       DnsMessage message;
       return unless(
           parse_dns(dns_packet(1, n), message) && message.addresses.size() == n && !message.is_cut,
           "cut");
     }},
    {"DNS questions that await an answer", "forgotten",
     [](size_t n) { return first_question(n, IPPROTO_UDP); }},
    {"DNS connections over TCP", "forgotten",
     [](size_t n) { return first_question(n, IPPROTO_TCP); }},
    {"Segments of one that arrive out of order", "dropped",
     [](size_t n) {
       const std::string question = dns_packet(1, 0);
       const std::string stream = "\0"s + static_cast<char>(question.size()) + question;
       DnsExchanges exchanges;
       EventCounter seen;
       const auto pass = [&](uint32_t from, size_t bytes) {
         exchanges.add({.pid = 1,
                        .data = std::string_view(stream).substr(from, bytes),
                        .fd = {.socket = {.protocol = IPPROTO_TCP}}},
                       {.sequence = from}, seen);
       };
       pass(0, 1);
       repeat(n, [&](uint32_t nth) { pass(2 + nth, nth + 1 == n ? stream.size() : 1); });
       pass(1, 1);
       return unless(seen.events == 1, "dropped");
     }},
    {"An executable that is hashed", "no hash",
     [](size_t n) {
       ExecutableHashes hashes(ExecutableHashes::Patience::kUnlimited);
       return unless(is_hashed(hashes, TempDirectory().write("a", ""), n), "no hash");
     }},
    {"Hashing that events wait for, each second", "later",
     [](size_t n) {
       ExecutableHashes hashes(ExecutableHashes::Patience::kRationed);
       EventCounter seen;
       const TempDirectory work;
       const bool is_at_once = is_hashed(hashes, work.write("a", ""), n);
       hashes.collect(seen, SessionKey{});
       return is_at_once ? "" : seen.events == 1 ? "later" : "never";
     }},
    {"Files that are hashed in the background", "no hash",
     [](size_t n) {
       ExecutableHashes hashes(ExecutableHashes::Patience::kRationed);
       const TempDirectory work;
       is_hashed(hashes, work.write("ration", ""), ExecutableHashes::kRationBytes);
       repeat(n, [&](uint32_t nth) { is_hashed(hashes, work.write(std::to_string(nth), ""), 1); });
       EventCounter seen;
       hashes.collect(seen, SessionKey{});
       return unless(seen.events == n, "no hash");
     }},
    {"Reads of workloads' files and memory that are under way or hang", "not started",
     [](size_t n) {
       std::promise<void> answer;
       const auto hang = [answered = answer.get_future().share()] { answered.wait(); };
       std::vector<std::future<void>> reads;
       repeat(n, [&](uint32_t) { reads.push_back(start_aside(hang)); });
       answer.set_value();
       while (side_thread_count > 0) std::this_thread::yield();
       return unless(reads.back().valid(), "not started");
     }},
    {"Users, and groups, looked up in a session", "no name",
     [](size_t n) {
       AccountNames names;
       EventCounter seen;
       for (size_t left = n; left-- > 0;) {  // root comes last
         const ThreadInfo thread{.credentials = {.uid = static_cast<uint32_t>(left * 100'003)}};
         seen.events = 0;
         names.introduce({.thread = &thread}, seen);
       }
       return unless(seen.events == 1, "no name");
     }},
};
const LimitTests kSensorTests("Sensor", kSensor);

// Each new process is the child of the one before.
void descend(Scene& scene, size_t generations) {
  repeat(generations, [&](uint32_t nth) { scene.fork(kAgentPid + nth, kAgentPid + nth + 1); });
}

constexpr size_t kLongCommandBytes = size_t{1} << 20U;

// Gives the sessions `bytes` of command lines, and then has the tracker look at its budgets.
std::string keeps_commands(size_t bytes, uint32_t sessions) {
  SessionTracker tracker;
  const std::string command = filler(kLongCommandBytes);
  const ImageInfo image{.arguments = command};
  const ProcessInfo process;
  const auto exec = [&](uint32_t nth) {
    tracker.observe({.type = EventType::kExecve,
                     .session = SessionKey{nth % sessions},
                     .pid = nth + 1,
                     .process = &process,
                     .image = &image});
  };
  repeat(sessions, [&](uint32_t key) {
    tracker.observe({.type = EventType::kSessionStart, .session = SessionKey{key}});
  });
  repeat(bytes / kLongCommandBytes, exec);
  repeat(128, [&](uint32_t) { exec(0); });
  bool is_whole = true;
  repeat(sessions, [&](uint32_t key) {
    tracker.for_each_process(SessionKey{key}, [&](const Process& each) {
      is_whole &= each.image->arguments.size() == command.size();
    });
  });
  return unless(is_whole, "cut");
}

const std::vector<LimitCase> kSessions = {
    {"Living processes", "forgotten",
     [](size_t n) {
       Scene scene;
       const ProcessInfo process;
       repeat(n - 1, [&](uint32_t nth) {
         scene.tracker.observe(
             {.type = EventType::kClone, .pid = kAgentPid + 1 + nth, .process = &process});
       });
       return unless(scene.look_at(kAgentPid).process != nullptr, "forgotten");
     }},
    {"Threads with a state of their own", "agent",
     [](size_t n) {
       Scene scene;
       const ThreadInfo thread;
       repeat(n, [&](uint32_t nth) {
         scene.tracker.observe({.type = EventType::kProcInfo,
                                .pid = kAgentPid,
                                .tid = kAgentPid + 1 + nth,
                                .thread = &thread});
       });
       return scene.look_at(kAgentPid, kAgentPid + n).thread->name;
     }},
    {"Ancestors that a field looks at", "not seen",
     [](size_t n) {
       Scene scene;
       descend(scene, n);
       return unless(scene[fmt::format("proc.aname[{}]", n)] == "agent", "not seen");
     }},
    {"Generations in which dead ancestors are kept", "replaced",
     [](size_t n) {
       Scene scene;
       descend(scene, n + 1);
       repeat(n, [&](uint32_t nth) { scene.exit(kAgentPid + nth + 1); });
       return unless(
           scene.look_at(kAgentPid + n + 1).process->parent->parent->pid == kAgentPid + n - 1,
           "replaced");
     }},
    {"Memory for a session's processes", "cut", [](size_t n) { return keeps_commands(n, 1); }},
    {"Addresses with DNS names", "forgotten",
     [](size_t n) {
       Scene scene;
       repeat(n, [&](uint32_t nth) {
         scene.answer("a.test", fmt::format("10.0.{}.{}", nth / 256, nth % 256));
       });
       return unless(
           !scene.look_at(kAgentPid).session->domains_of(endpoint("10.0.0.0", 0).address).empty(),
           "forgotten");
     }},
    {"Names of one address", "forgotten",
     [](size_t n) {
       Scene scene;
       repeat(n, [&](uint32_t nth) { scene.answer(fmt::format("{}.test", nth), "10.0.0.0"); });
       return unless(
           scene.look_at(kAgentPid).session->domains_of(endpoint("10.0.0.0", 0).address).size() ==
               n,
           "forgotten");
     }},
    {"Written files", "counts as written",
     [](size_t n) {
       Scene scene;
       Event write = *scene.open(kAgentPid, "/a", "/a", O_WRONLY, 1).event;
       while (++write.fd.inode <= n) scene.tracker.observe(write);
       return unless(!scene.exec(kAgentPid, "/b", {"b"}, {.file = {.ctime_ns = scene.now_ns}})
                          .process->image->code_written,
                     "counts as written");
     }},
    {"Users, and groups, whose names a record gives", "no name",
     [](size_t n) {
       Scene scene;
       repeat(n, [&](uint32_t uid) {
         scene.tracker.observe({.type = EventType::kUserInfo, .args = {uid}, .texts = {{{"a"}}}});
       });
       return unless(scene.look_at(kAgentPid).session->find_user(n - 1) != nullptr, "no name");
     }},
    {"Process trees, names and written files of all sessions", "cut",
     [](size_t n) { return keeps_commands(n, 8); }, 1024},
};
const LimitTests kSessionsTests("Sessions", kSessions);

std::string claim_cut(const Claim& claim) {
  return unless(!mark_path(claim).ends_with("cut"), "cut");
}

// Whether `follower` is in the step that a mark by `marker` opens.
std::string follows_mark(Scene& scene, uint32_t marker, uint32_t follower) {
  const uint32_t step = scene.call({.type = EventType::kMark, .pid = marker}).process->step;
  return unless(scene.look_at(follower).process->step == step, "stays");
}

const std::vector<LimitCase> kMarks = {
    {"The values in a hook's JSON", "no text",
     [](size_t n) {
       return unless(claim_from_hook(R"({"command": "ls", "a": )" + times(n - 2, "[") +
                                     times(n - 2, "]") + "}")
                             .value()
                             .text == "ls",
                     "no text");
     }},
    {"Ancestors of the marking process that follow it to the new step", "stays",
     [](size_t n) {
       Scene scene;
       descend(scene, n + 1);
       return follows_mark(scene, kAgentPid + n + 1, kAgentPid + 1);
     }},
    {"Living agents and their wrappers that follow it", "stays",
     [](size_t n) {
       Scene scene;
       scene.exec(kAgentPid, "/bin/env", {"env", "agent"});
       repeat(n - 1, [&](uint32_t nth) { scene.fork(kAgentPid, kAgentPid + 1 + nth); });
       return follows_mark(scene, kAgentPid, kAgentPid + n - 1);
     }},
    {"A claim", "cut", [](size_t n) { return claim_cut({.text = filler(n)}); }},
    {"A claim's tool", "cut", [](size_t n) { return claim_cut({.tool = filler(n)}); }},
    {"A claim's reason", "cut", [](size_t n) { return claim_cut({.reason = filler(n)}); }},
};
const LimitTests kMarksTests("Marks", kMarks);

std::string replay_refusal(const std::string& lines) {
  struct : ObservationSink {
    void on_observation(const Observation& /*observation*/) override {}
  } sink;
  return refusal_of(replay(TempDirectory().write("events.jsonl", lines), sink));
}

const std::vector<LimitCase> kReplay = {
    {"A line of JSON events", "longer than 16 MiB",
     [](size_t n) { return replay_refusal(padded(R"({"evt.type": "open"})", n) + "\n"); }},
    {"Fields in that line", "more than 1024 fields",
     [](size_t n) {
       return replay_refusal("{" + numbered(n - 1, R"("session.label[a{0}]": "b",)") +
                             R"("evt.type": "open"})");
     }},
    {"Lists within that line", "a list within a list",
     [](size_t n) {
       return replay_refusal(R"({"evt.type": "execve", "proc.argv": )" + times(n, "[") + R"("a")" +
                             times(n, "]") + "}");
     }},
    {"A container's mounts in that line", "left out",
     [](size_t n) {
       const std::string mounts =
           numbered(n - 1, "/{0}:/{0}::true:rprivate,") + "/a:/last::true:rprivate";
       FlatEventReader reader;
       const Observation& seen = *needed(
           reader.read(std::array<FlatField, 2>{{{"evt.type", std::string_view("session_start")},
                                                 {"container.mounts", std::string_view(mounts)}}}));
       return unless(seen.session->header().container.mounts.size() == n, "left out");
     }},
    {"Open sessions in JSON events", "more than 65536 sessions",
     [](size_t n) {
       return replay_refusal(
           numbered(n, "{{\"evt.type\": \"session_start\", \"session.id\": \"{0}\"}}\n"));
     }},
    {"A command line that `events` shows as text", "counted",
     [](size_t n) {
       Scene scene;
       std::string line;
       append_event_summary(line, scene.exec(kAgentPid, "/a", {filler(n)}));
       return unless(line.ends_with(filler(n)), "counted");
     }},
    {"A command line that `events --json` repeats", "left out",
     [](size_t n) {
       Scene scene;
       scene.exec(kAgentPid, "/a", {"a", filler(n - 3)});
       std::string line;
       append_flat_event(line, scene.look_at(kAgentPid));
       return unless(line.find(filler(n - 3)) != std::string::npos, "left out");
     }},
};
const LimitTests kReplayTests("Replay", kReplay);

}  // namespace
}  // namespace saker::testing

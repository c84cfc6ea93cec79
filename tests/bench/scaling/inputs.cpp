#include "tests/bench/scaling/inputs.h"

#include <fcntl.h>

#include <array>

#include "event/session_header.h"
#include "tests/bench/comparison.h"
#include "tests/bench/scaling/usage.h"
#include "tests/support/locations.h"
#include "trail/trail_writer.h"

namespace saker::bench {
namespace {

using enum EventType;
using testing::TempDirectory;

constexpr uint32_t kAgentPid = 100;

class SyntheticAgent {
 public:
  explicit SyntheticAgent(TrailWriter& writer) : writer_(writer) {}

  Result<> play(uint64_t events) {
    const SessionHeader header{.id = "0123456789ab", .command = {"agent"}, .workspace = "/work"};
    add({.type = kSessionStart, .header = &header});
    start(kAgentPid, 1, "agent");
    for (uint32_t pid = kAgentPid + 1; number_ < events; ++pid) {
      start(pid, kAgentPid, fmt::format("tool-{}", pid));
      open(pid, fmt::format("/usr/include/{}.h", pid), O_RDONLY);
      open(pid, fmt::format("/work/src/{}/{}.c", pid % 97, pid), O_RDONLY);
      open(pid, fmt::format("/home/a/{}/.env", pid), O_RDONLY);
      for (const char* top : {"/work/out", "/work/node_modules", "/tmp", "/etc"}) {
        open(pid, fmt::format("{}/{}/{}.o", top, pid % 97, pid), O_WRONLY | O_CREAT);
      }
      add({.type = kProcExit, .pid = pid});
      SAKER_TRY(writer_.tick());
    }
    add({.type = kSessionEnd});
    return {};
  }

 private:
  void add(Event event) {
    event.number = ++number_;
    event.time_ns = 1'767'323'045'000'000'000 + static_cast<int64_t>(number_) * 100'000;
    event.tid = event.pid;
    event.has_result = is_syscall(event.type);
    writer_.on_event(event);
  }

  void start(uint32_t pid, uint32_t parent, const std::string& name) {
    const ProcessInfo process{.start_boot_ns = number_, .parent_pid = parent};
    const ThreadInfo thread{.name = name, .cwd = "/work"};
    const std::string path = "/usr/bin/" + name;
    const std::string arguments = name + '\0';
    const ImageInfo image{.path = path, .arguments = arguments};
    add({.type = kClone, .pid = pid, .process = &process, .thread = &thread});
    add({.type = kExecve, .pid = pid, .process = &process, .thread = &thread, .image = &image});
  }

  void open(uint32_t pid, const std::string& path, int flags) {
    add({.type = kOpenat,
         .pid = pid,
         .result = 3,
         .args = {AT_FDCWD, 0, flags},
         .texts = {{{.text = path, .is_present = true}}},
         .fd = {.kind = FdKind::kFile,
                .was_created = flags != O_RDONLY,
                .number = 3,
                .inode = number_,
                .path = path}});
  }

  TrailWriter& writer_;
  uint64_t number_ = 0;
};

Result<> play_into_trail(const std::string& directory, const std::string& key, uint64_t events) {
  SAKER_LET(writer, TrailWriter::create({.directory = directory, .key_file = key}));
  SAKER_TRY(SyntheticAgent(*writer).play(events));
  SAKER_TRY(writer->close());
  return {};
}

}  // namespace

Result<> write_trail(const std::string& directory, const std::string& key, uint64_t events) {
  SAKER_TRY(in_child("writing a trail",
                     [&] { return exit_status(play_into_trail(directory, key, events)); }));
  return {};
}

// As in Falco's own, each rule has a list and a macro of exceptions.
std::string write_rules(const TempDirectory& directory, int rules) {
  constexpr std::array<std::string_view, 6> kTests = {
      "evt.type in (open, openat) and fd.name startswith /usr/include/x{}",
      "evt.type in (open, openat) and evt.is_open_write = true and fd.name endswith .x{}",
      "evt.type in (open, openat) and fd.name contains /x{}/",
      "evt.type in (open, openat) and fd.name glob /home/*/x{}/*",
      "evt.type = execve and proc.cmdline icontains x{}",
      "evt.type = execve and proc.name = x{} and proc.aname[2] exists"};
  std::string text;
  for (int i = 0; i < rules; ++i) {
    text += fmt::format(
        "- {{list: list{0}, items: [a{0}, b{0}, c{0}, d{0}, e{0}]}}\n"
        "- {{macro: allowed{0}, condition: 'proc.name in (list{0}) or proc.pname = f{0}'}}\n"
        "- {{rule: r{0}, desc: d, output: '%proc.cmdline %user.name', priority: INFO,\n"
        "   condition: '{1} and not allowed{0}'}}\n",
        i, fmt::format(fmt::runtime(kTests[i % kTests.size()]), i));
  }
  return directory.write(fmt::format("rules-{}.yaml", rules), text);
}

// Every clause names a directory that exists, so that each costs a rule or a mount.
std::string write_policy(const TempDirectory& directory, int clauses) {
  constexpr int kFixedClauses = 4;
  std::vector<std::string> lists = {
      fmt::format("  read:\n  - /usr\n  - /etc\n  - {}\n", testing::build_directory().native()),
      fmt::format("  write:\n  - {}\n", directory / "project"), "  readonly:\n", "  deny:\n"};
  for (int i = 0; i < clauses - kFixedClauses; ++i) {
    const size_t list = i % lists.size();
    const std::string name = fmt::format("{}/{}", list < 2 ? "elsewhere" : "project/src", i);
    directory.write(name + "/file", "");
    lists[list] += fmt::format("  - {}\n", directory / name);
  }
  return directory.write(
      fmt::format("{}.yaml", clauses),
      "version: 1\nname: bench\nfiles:\n" + lists[0] + lists[1] + lists[2] + lists[3]);
}

}  // namespace saker::bench

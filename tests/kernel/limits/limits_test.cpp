// The rows of docs/limits.md that need the kernel.

#include <arpa/inet.h>
#include <bpf/bpf.h>
#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "containers/transport/grpc_socket.h"
#include "enforce/bpf/node_enforcer.h"
#include "enforce/network/dns_proxy.h"
#include "enforce/network/open_sockets.h"
#include "enforce/network/socket_hooks.h"
#include "enforce/sandbox/staged_directory.h"
#include "enforce/veth/veth_filters.h"
#include "policy/loader.h"
#include "sys/files.h"
#include "tests/kernel/daemon/harness/test_daemon.h"
#include "tests/kernel/sensor/harness/tree.h"
#include "tests/kernel/veth/frames.h"
#include "tests/support/checks.h"
#include "tests/support/locations.h"
#include "tests/unit/limits/harness/limit_cases.h"
#include "trail/keys.h"
#include "trail/text_forms.h"
#include "trail/trail_writer.h"

namespace saker::testing {
namespace {

using namespace std::string_literals;

constexpr std::string_view kQuestion("\0\1\1\0\0\1\0\0\0\0\0\0\1a\4test\0\0\1\0\1", 24);

// A scenario can capture nothing, so it asks `given_size`.
Transcript watch_sized(size_t size, Scenario scenario) {
  return watch(scenario, {.prepare = [size] { create_file("size", std::to_string(size)); }});
}

size_t given_size() { return std::stoul(text_of("size")); }

void send_datagram(int socket, SocketAddress peer, std::string_view bytes) {
  must(sendto(socket, bytes.data(), bytes.size(), 0, peer.get(), peer.size()));
}

// The kernel's tables of recent entries set some aside for each CPU that uses them.
void stay_on_one_cpu() {
  cpu_set_t cpus{};
  CPU_SET(sched_getcpu(), &cpus);
  must(sched_setaffinity(0, sizeof(cpus), &cpus));
}

// Whether a container's cgroup at that path is a session of its own.
std::string tells_apart(const std::string& path) {
  TreeRun run;
  run.start();
  in_child_born_in(run.cgroup(path + "/box-a"), [] { mark("/no/a"); });
  run.read_until([&] { return !run.sessions.empty(); });
  run.read_until_all_end();
  return unless(run.has_seen("box-a", "openat fd.name=/no/a"), "its ancestor's");
}

// Whether a process of a site with so many busy cgroups is seen to enter a container.
std::string follows_move(const std::string& site, size_t places) {
  TreeRun run;
  bool is_told_apart = false;
  run.keeps = [&](const Event& event) {
    is_told_apart |= event.texts[kNestedIdSlot].text == "box-b";
    return is_open(event.type);
  };
  run.start({.max_sessions = 1024});
  std::deque<Child> residents;
  repeat(places, [&](uint32_t nth) {
    residents
        .emplace_back(
            [own = run.cgroup(fmt::format("{}/{}", site, nth)), next = run.cgroup("box-b")] {
              enter_cgroup(own);
              mark("/no/here");
              pause_child();
              enter_cgroup(next);
              mark("/no/moved");
            })
        .wait_for_pause();
  });
  run.read_until([&] {
    return !run.sessions.empty() && run.only(site).count("openat fd.name=/no/here") == places;
  });
  residents.front().resume();
  residents.front().wait();
  residents.clear();
  run.read_until_all_end();
  return unless(is_told_apart || run.has_seen("box-b", "openat fd.name=/no/moved"), "stays");
}

// A cgroup namespace hides the levels above it from all but a BPF program. This one is never
// attached.
size_t own_cgroup_level() {
  for (int level = 0;; ++level) {
    const std::array<bpf_insn, 3> id_at_level = {
        {{.code = BPF_ALU64 | BPF_MOV | BPF_K, .dst_reg = BPF_REG_1, .imm = level + 1},
         {.code = BPF_JMP | BPF_CALL, .imm = BPF_FUNC_get_current_ancestor_cgroup_id},
         {.code = BPF_JMP | BPF_EXIT}}};
    const UniqueFd program(must(bpf_prog_load(BPF_PROG_TYPE_RAW_TRACEPOINT, nullptr, "GPL",
                                              id_at_level.data(), id_at_level.size(), nullptr)));
    bpf_test_run_opts outcome{};
    outcome.sz = sizeof(outcome);
    must(bpf_prog_test_run_opts(program.get(), &outcome));
    if (outcome.retval == 0) return level;
  }
}

std::string sees_tree_at(size_t level) {
  TreeRun run;
  run.source = start_source({.max_sessions = 64, .watches_trees = true});
  const std::string deep = "a" + times(level - own_cgroup_level() - 2, "/a");
  const Result<> watched = run.source->watch_tree(needed(Cgroup::open(run.cgroup(deep))), run, run);
  if (!watched) return refusal_of(watched);
  in_child_born_in(run.cgroup(deep + "/box-a"), [] { mark("/no/a"); });
  run.read_until([&] { return run.has_seen("box-a", "openat fd.name=/no/a"); });
  run.read_until_all_end();
  return {};
}

const std::vector<LimitCase> kSensor = {
    {"`evt.buffer`", "cut",
     [](size_t n) {
       const Transcript seen = watch_sized(n, [] {
         send_datagram(socket(AF_INET, SOCK_DGRAM, 0), {"127.0.0.1", 9}, filler(given_size()));
       });
       return unless(seen.one("sendto")["evt.buffer"] == filler(n), "cut");
     }},
    {"A DNS datagram", "cut",
     [](size_t n) {
       const Transcript seen = watch_sized(n, [] {
         send_datagram(socket(AF_INET, SOCK_DGRAM, 0), {"127.0.0.1", 53},
                       padded(std::string(kQuestion), given_size()));
       });
       return unless(seen.one("dns")["evt.truncated"] == "false", "cut");
     }},
    {"Remembered datagram peers", "again",
     [](size_t n) {
       const Scenario scenario = [] {
         stay_on_one_cpu();
         const int fd = must(socket(AF_INET, SOCK_DGRAM, 0));
         const size_t peers = given_size();
         repeat(peers + 1, [&](uint32_t nth) {
           send_datagram(fd, {"127.0.0.1", static_cast<uint16_t>(1000 + nth % peers)}, "a");
         });
       };
       Transcript seen =
           watch(scenario, {.prepare = [n] { create_file("size", std::to_string(n)); },
                            .unkept = {EventType::kSendto}});
       return unless(seen.recorded[EventType::kSendto] == static_cast<int64_t>(n), "again");
     }},
    {"A container's `/etc/passwd` or `/etc/group`", "no name",
     [](size_t n) {
       TreeRun run;
       run.start();
       const TempDirectory root;
       root.write("etc/passwd", padded("inmate:x:0:0::/:\n", n, '#'));
       const Child child([&, box = run.cgroup("box-a")] {
         const int procs = must(open((box + "/cgroup.procs").c_str(), O_WRONLY));
         must(chroot(root.path().c_str()));
         must(write(procs, "0", 1));
         mark("/no/a");
         pause_child();
       });
       run.read_until([&] { return run.has_seen("box-a", "openat fd.name=/no/a"); });
       return unless(run.has_seen("box-a", "openat user.name=inmate"), "no name");
     }},
    {"Watched trees of cgroups", "at most 64",
     [](size_t n) {
       TreeRun run;
       run.source = start_source({.watches_trees = true});
       Result<> last;
       repeat(n, [&](uint32_t nth) {
         last = run.source->watch_tree(needed(Cgroup::open(run.cgroup(std::to_string(nth)))), run,
                                       run);
       });
       return refusal_of(last);
     }},
    {"A tree's top below the root cgroup", "more than 32 levels", sees_tree_at},
    {"Cgroups below a tree's top", "its ancestor's",
     [](size_t n) { return tells_apart("a" + times(n - 2, "/a")); }},
    {"The path below a tree's top, without its last name", "its ancestor's",
     [](size_t n) { return tells_apart(padded(times(3, filler(199) + "/"), n - 1, 'x')); }},
    {"A session's places, about one for each busy cgroup", "stays",
     [](size_t n) { return follows_move("box-a", n); }},
    {"The places of a unit or login", "stays",
     [](size_t n) { return follows_move("a.service", n); }, kUsualMebibytes, Runs::kOnlyWhenLong},
    {"Places in use or unread, beyond 1.25 for each allowed session", "unwatched",
     [](size_t n) {
       TreeRun run;
       run.keeps = [](const Event&) { return false; };
       run.start({.max_sessions = 1});
       repeat(n, [&](uint32_t) { in_child_born_in(run.cgroup("box-a"), [] {}); });
       run.read_until_all_end();
       return unless(std::ranges::count(run.missed, "") == 0, "unwatched");
     }},
    {"A hook's JSON", "no text",
     [](size_t n) {
       TreeRun run;
       run.start();
       const TempDirectory work;
       const std::string input = work.write("input", padded(R"({"command": "claimed")", n) + "}");
       in_child_born_in(run.cgroup("box-a"), [&] {
         must(dup2(must(open(input.c_str(), O_RDONLY)), STDIN_FILENO));
         exec({saker_program(), "mark"});
       });
       run.read_until([&] { return run.has_seen("box-a", "procexit"); });
       return unless(run.has_seen("box-a", "* evt.args~claimed"), "no text");
     }},
};
const LimitTests kSensorTests("Sensor", kSensor, Needs::kRoot);

// A directory in which all may be written, and its tmpfs, which is mounted nowhere.
struct StagedScratch {
  explicit StagedScratch(size_t file_bytes) {
    std::filesystem::resize_file(work.write("staged", ""), file_bytes);
    directory.accept_new_names();
    needed(directory.fill(script));
  }

  static std::string tmpfs() {
    for (const auto& descriptor : std::filesystem::directory_iterator("/proc/self/fd")) {
      if (access((descriptor.path() / "staged").c_str(), F_OK) == 0) return descriptor.path();
    }
    throw std::runtime_error("no tmpfs is open");
  }

  TempDirectory work;
  Policy policy;
  Evaluator evaluator{policy};
  PathSet none;
  MountScript script;
  StagedDirectory directory{work.path(), {evaluator, none, none, none, none, none, none}};
};

const std::vector<LimitCase> kLandlock = {
    {"A file that is copied into that tmpfs", "mounted",
     [](size_t n) {
       const StagedScratch staged(n);
       return unless(staged.directory.has_copy_of(staged.work / "staged"), "mounted");
     }},
    {"A directory's path within that tmpfs", "cannot save",
     [](size_t n) {
       const StagedScratch staged(0);
       const std::string path = padded(times(10, "/" + filler(99)), n, 'x');
       std::filesystem::create_directories(StagedScratch::tmpfs() + path);
       const Result<> saved = staged.directory.save();
       EXPECT_EQ(std::filesystem::exists(staged.work / path.substr(1)), saved.has_value());
       return refusal_of(saved);
     }},
};
const LimitTests kLandlockTests("Landlock", kLandlock, Needs::kRoot);

// A policy's DNS proxy on loopback, with a resolver that never answers.
class SilentProxy {
 public:
  SilentProxy() {
    saker::SocketAddress address;
    must(getsockname(resolver_.get(), address.get(), &address.size));
    const std::array<bpf_insn, 2> pass_all = {
        {{.code = BPF_ALU | BPF_MOV | BPF_K, .imm = -1}, {.code = BPF_JMP | BPF_EXIT}}};
    const UniqueFd filter(must(bpf_prog_load(BPF_PROG_TYPE_SOCKET_FILTER, nullptr, "GPL",
                                             pass_all.data(), pass_all.size(), nullptr)));
    proxy_ = needed(DnsProxy::open(gate_, filter.get(), {.resolvers = {address}}));
  }

  std::string ask(size_t questions) {
    const UniqueFd client(connect_to({"127.0.0.1", proxy_->ports().udp4}, SOCK_DGRAM));
    repeat(questions, [&](uint32_t) {
      must(write(client.get(), kQuestion.data(), kQuestion.size()));
      serve_one();
    });
    // This one is refused at once, so any earlier answer comes before its own.
    const std::string unlisted = std::string(kQuestion).replace(13, 1, "b");
    must(write(client.get(), unlisted.data(), unlisted.size()));
    serve_one();
    std::array<char, 512> answer{};
    must(read(client.get(), answer.data(), answer.size()));
    return unless((answer[3] & 0xF) == 3, "SERVFAIL");
  }

  std::string connect(size_t connections) {
    std::vector<UniqueFd> clients;
    repeat(connections, [&](uint32_t) {
      clients.emplace_back(connect_to({"127.0.0.1", proxy_->ports().tcp4}));
      serve_one();
    });
    std::vector<pollfd> open;
    proxy_->add_awaited(open);
    return unless(open.size() == connections, "closed");
  }

 private:
  void serve_one() {
    std::vector<pollfd> listeners;
    for (const int fd : proxy_->listener_fds()) listeners.push_back({.fd = fd, .events = POLLIN});
    must(poll(listeners.data(), listeners.size(), 60'000));
    proxy_->take_turn();
  }

  const Policy policy_ = needed(load_policy({.allow_net = {"a.test:443"}}));
  const DomainGate gate_{policy_, -1};
  const UniqueFd resolver_{serve({"127.0.0.1", 0}, SOCK_DGRAM)};
  std::unique_ptr<DnsProxy> proxy_;
};

// Whether a socket is found in each of so many descriptors, which processes of one cgroup share.
std::string finds_sockets(size_t descriptors) {
  constexpr size_t kOfEach = 1000;
  const TestCgroup cgroup;
  std::deque<Child> holders;
  for (size_t made = 0; made < descriptors; made += kOfEach) {
    const Child& holder = holders.emplace_back([&] {
      enter_cgroup(cgroup.path());
      must(dup2(serve({"127.0.0.1", 0}, SOCK_DGRAM), 0));
      must(close_range(1, UINT_MAX, 0));
      repeat(std::min(kOfEach, descriptors - made) - 1, [](uint32_t) { must(dup(0)); });
      raise(SIGSTOP);
    });
    waitpid(holder.pid(), nullptr, WUNTRACED);
  }
  size_t found = 0;
  for_each_open_socket(cgroup, [&](int, const Socket&) { ++found; });
  return unless(found == descriptors, "not found");
}

const std::vector<LimitCase> kNetwork = {
    {"Lookups in progress", "SERVFAIL", [](size_t n) { return SilentProxy().ask(n); }},
    {"TCP connections to the DNS proxy", "closed",
     [](size_t n) { return SilentProxy().connect(n); }},
    {"Flows on a sandbox's veth", "forgotten",
     [](size_t n) {
       stay_on_one_cpu();
       const Policy policy = needed(load_policy({.allow_net = {"192.0.2.9:443"}}));
       const VethFilters filters = needed(load_veth_filters(policy, filter_mark("test"), {}));
       const auto call = [](uint32_t nth) {
         return Frame{"192.0.2.1", static_cast<uint16_t>(nth + 1), "198.51.100.2", 80};
       };
       repeat(n, [&](uint32_t nth) { verdict_of(filters[0].get(), call(nth).bytes()); });
       return unless(verdict_of(filters[1].get(), call(0).answer(kAck).bytes()) == "passed",
                     "forgotten");
     }},
    {"Open addresses, for each port or aligned block of ports", "closed",
     [](size_t n) {
       stay_on_one_cpu();
       const Policy policy = needed(load_policy({.allow_net = {"a.test:443"}}));
       const auto hooks = needed(SocketHooks::load(policy));
       repeat(n, [&](uint32_t nth) {
         needed(grant_address(hooks->grants_fd(),
                              IpAddress::parse(fmt::format("2001:db8::{:x}", nth)).value(),
                              policy.network_allow->at(0), std::chrono::hours(1)));
       });
       std::array<char, 256> key{};
       size_t open = 0;
       while (bpf_map_get_next_key(hooks->grants_fd(), open == 0 ? nullptr : key.data(),
                                   key.data()) == 0)
         ++open;
       return unless(open == n, "closed");
     }},
    {"Descriptors of a running session that are searched for its own sockets", "not found",
     finds_sockets},
};
const LimitTests kNetworkTests("Network", kNetwork, Needs::kRoot);

const std::vector<LimitCase> kBindings = {
    {"The path of a confined cgroup", "over 128 levels deep",
     [](size_t n) {
       must(unshare(CLONE_NEWNS));
       must(mount("", "/", "", MS_REC | MS_PRIVATE, nullptr));
       const TempDirectory work;
       const TestCgroup top;
       const std::string path = top.path() + times(n - count_of(top.path(), "/"), "/a");
       std::filesystem::create_directories(path);
       const Policy policy{.deny = {{{PolicyKey::kFilesDeny}, "/no"}}};
       const Result<> confined =
           needed(NodeEnforcer::open(work / "pins", NodeEnforcer::Choice::kTerminate))
               ->confine(needed(Cgroup::open(path)), std::vector<Confinement>{{.policy = policy}},
                         NodeEnforcer::From::kNow);
       needed(NodeEnforcer::remove(work / "pins"));
       return refusal_of(confined);
     }},
};
const LimitTests kBindingsTests("Bindings", kBindings, Needs::kRoot);

// Whether that many bytes of findings, each of a new rule, reach the trail once it has room again.
std::string outlasts_full_disk(size_t bytes) {
  constexpr size_t kFindingBytes = 4096;
  const TempDirectory work;
  must(unshare(CLONE_NEWNS));
  must(mount("", "/", "", MS_REC | MS_PRIVATE, nullptr));
  must(mount("tmpfs", work.path().c_str(), "tmpfs", 0, "size=2m"));
  needed(generate_key_files(work / "key"));
  const auto writer =
      needed(TrailWriter::create({.directory = work / "trail", .key_file = work / "key"}));
  writer->on_event({.type = EventType::kSessionStart, .number = 1});
  needed(writer->flush());
  const UniqueFd file(must(open(work.write("filler", "").c_str(), O_WRONLY)));
  while (write_all(file.get(), filler(4096), "filler")) continue;
  while (writer->take_findings().empty()) {
    writer->on_finding({}, {.message = random_bytes(256)});
    needed(writer->flush());
  }
  repeat(bytes / kFindingBytes, [&](uint32_t nth) {
    writer->on_finding({}, {.rule = std::to_string(nth), .message = filler(kFindingBytes)});
  });
  must(ftruncate(file.get(), 0));
  const TrailTotals totals = needed(writer->close());
  umount2(work.path().c_str(), MNT_DETACH);
  return unless(!totals.ran_out_of_room, "counted");
}

const std::vector<LimitCase> kTrails = {
    {"Records of one kind held while the disk is full", "counted", outlasts_full_disk},
};
const LimitTests kTrailsTests("Trails", kTrails, Needs::kRoot);

constexpr size_t kDaemonMebibytes = 2048;  // each thread's stack counts

// Whether the gate holds that many bytes of events, shared between containers that nobody knows.
std::string gate_holds(size_t bytes, size_t containers) {
  constexpr size_t kEventBytes = 4000;
  TestDaemon daemon;
  const std::string rules =
      daemon.work().write("rules.yaml",
                          "- {rule: Read, desc: d, output: '%fd.name', priority: INFO, condition: "
                          "evt.type = openat and fd.name startswith /no/}");
  daemon.start({"-r", rules, "-o", "runtimes.identity_wait=10m", "-o", "ring_size=16MiB"});
  std::vector<std::unique_ptr<RunningProgram>> shells;
  repeat(containers, [&](uint32_t nth) {
    shells.push_back(daemon.start_in(
        fmt::format("docker-{:a<64}.scope", nth + 10),
        fmt::format(
            "exec 2>&-; i=0; while [ $((i += 1)) -le {} ]; do true <{}; done; echo done; exec cat",
            bytes / containers / kEventBytes, padded("/absent/", kEventBytes - 40, 'x'))));
    shells.back()->await("done");
    // The ring keeps their order, so by this alert the daemon has seen all those events.
    daemon.run_in("other", fmt::format("cat /no/{}.", nth));
    daemon.await_alert({fmt::format("/no/{}.", nth)});
  });
  return unless(daemon.alerts({"Session identity missing"}).empty(), "let go");
}

const std::vector<LimitCase> kDaemon = {
    {"Events held for a new session", "let go", [](size_t n) { return gate_holds(n, 1); },
     kDaemonMebibytes},
    {"Events held for all new sessions", "let go", [](size_t n) { return gate_holds(n, 20); },
     kDaemonMebibytes},
    {"A session's labels", "may have 32768 bytes",
     [](size_t n) {
       TestDaemon daemon;
       daemon.start();
       const auto shell = daemon.start_in("work", "exec sh");
       CommandResult bound;
       eventually([&] {
         bound = daemon.saker(
             {"session", "bind", "work", "--socket", daemon.socket(), "--label", "a=" + filler(n)});
         return bound.status == 0 || has(bound.err, "labels");
       });
       return bound.err;
     },
     kDaemonMebibytes},
    {"Fields that a stream asks for", "at most 256 fields",
     [](size_t n) {
       TestDaemon daemon;
       daemon.start();
       std::stop_source answered;
       const std::string request = times(n, "\x2A\x08"s + "evt.type");  // `fields` has the tag 5
       const Result<> followed =
           containers::GrpcSocket(daemon.socket(), std::chrono::minutes(1))
               .follow(
                   {"/saker.api.v1.Daemon/StreamEvents", request},
                   [&](std::string_view) { answered.request_stop(); }, answered.get_token());
       return answered.stop_requested() ? "" : refusal_of(followed);
     },
     kDaemonMebibytes},
};
const LimitTests kDaemonTests("Daemon", kDaemon, Needs::kRoot);

}  // namespace
}  // namespace saker::testing

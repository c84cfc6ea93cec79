// When a tree's sessions start and end, and what is left of them.

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "tests/kernel/sensor/harness/tree.h"
#include "tests/support/heap.h"

namespace saker::testing {
namespace {

using Lifetimes = SensorTest;

ino_t id_of(const std::string& cgroup) {
  struct stat directory{};
  must(stat(cgroup.c_str(), &directory));
  return directory.st_ino;
}

std::unique_ptr<Child> resident(const std::string& cgroup) {
  auto child = std::make_unique<Child>([&] {
    enter_cgroup(cgroup);
    for (;; syscall(SYS_getpgrp)) {
      mark("/no/resident");
      pause_child();
    }
  });
  child->wait_for_pause();
  return child;
}

size_t entry_count(const bpf_map* map) {
  std::array<uint64_t, 2> key{};
  size_t count = 0;
  while (bpf_map_get_next_key(bpf_map__fd(map), count > 0 ? key.data() : nullptr, key.data()) ==
         0) {
    ++count;
  }
  return count;
}

TEST_F(Lifetimes, ContainersThatAreGoneBeforeTheReaderLooksHaveAllTheirEvents) {
  constexpr size_t kContainers = 200;
  TreeRun run;
  run.keeps = [](const Event& event) { return event.type != EventType::kOpenat; };
  run.start({.max_sessions = 2});
  std::vector<ino_t> ids;
  for (size_t i = 0; i < kContainers; ++i) {
    const std::string leaf = run.cgroup("pods/box-a/leaf");
    ids.push_back(id_of(leaf + "/.."));
    in_child_born_in(leaf, [i] { exec({"/usr/bin/false", std::to_string(i)}); });
    value_of(value_of(Cgroup::open(run.cgroup("pods"))).destroy(std::chrono::minutes(1)));
  }
  run.read_until_all_end();
  ASSERT_EQ(run.sessions.size(), kContainers);
  for (size_t i = 0; i < kContainers; ++i) {
    EXPECT_EQ(run.sessions[i].site.cgroup_id, ids[i]);
    EXPECT_EQ(run.sessions[i].site.directory, run.top.path() + "/pods/box-a");
    run.sessions[i].expect({"session_start", fmt::format("execve proc.pid=$pid proc.args={}", i),
                            "procexit proc.pid=$pid", "session_end raw.arg0=1"});
  }
  EXPECT_TRUE(run.missed.empty());
}

TEST_F(Lifetimes, ACgroupThatFillsAgainIsANewSession) {
  TreeRun run;
  run.start();
  const std::string box = run.cgroup("box-a");
  in_child_born_in(box, [] { mark("/no/first"); });
  // A newer kernel takes a task out of its cgroup a moment after it can be reaped.
  while (!run.top.is_empty()) usleep(1000);
  in_child_born_in(box, [] { mark("/no/second"); });
  run.read_until_all_end();
  ASSERT_EQ(run.sessions.size(), 2);
  run.sessions[0].one("openat fd.name=/no/first");
  run.sessions[1].one("openat fd.name=/no/second");
  EXPECT_EQ(run.sessions[1].counted.at(EventType::kOpenat), 1);
}

TEST_F(Lifetimes, ASessionCanBeOpenedBeforeAnythingRuns) {
  TreeRun run;
  run.start();
  const SessionKey key = value_of(run.source->session_at(run.cgroup("box-a/leaf"), run));
  in_child_born_in(run.cgroup("box-a"), [] { mark("/no/first"); });
  value_of(run.source->session_at(run.cgroup("box-never"), run));
  EXPECT_FALSE(run.source->session_at(run.top.path() + "-other", run));
  run.read_until_all_end();
  EXPECT_EQ(run.only("box-a").key, key);
  run.only("box-a").one("openat fd.name=/no/first");
  run.only("box-never").one("session_end");
}

TEST_F(Lifetimes, ACgroupBeyondTheLimitIsNamedAndThereIsRoomLater) {
  TreeRun run;
  run.start({.max_sessions = 1});
  auto first = resident(run.cgroup("box-a"));
  Child second([box = run.cgroup("box-b")] {
    enter_cgroup(box);
    mark("/no/missed");
    pause_child();
    exec({"/usr/bin/true"});
  });
  second.wait_for_pause();
  run.read_until([&] { return !run.missed.empty(); });
  EXPECT_EQ(run.missed, std::vector{run.cgroup("box-b")});
  first.reset();
  run.read_until_all_end();
  second.resume();
  second.wait();
  run.read_until_all_end();
  run.only("box-b").one("execve proc.name=true");
}

TEST_F(Lifetimes, AReaderSoFarBehindThatNoPlaceIsLeftIsTold) {
  TreeRun run;
  run.keeps = [](const Event&) { return false; };
  run.start({.max_sessions = 1});
  for (int i = 0; i < 300; ++i) in_child_born_in(run.cgroup("box-a"), [] {});
  run.read_until_all_end();
  EXPECT_EQ(std::ranges::count(run.missed, ""), 1);
}

TEST_F(Lifetimes, SuspendingEndsOnlyWhatIsOverAndTheNextWatchGoesOn) {
  TreeRun run;
  run.start();
  const auto child = resident(run.cgroup("box-a"));
  in_child_born_in(run.cgroup("box-over"), [] {});
  while (!value_of(Cgroup::open(run.cgroup("box-over"))).is_empty()) usleep(1000);
  run.source->suspend(run);
  EXPECT_TRUE(run.only("box-over").has_ended);
  run.only("box-a").expect({"openat fd.name=/no/resident", "syscall_counts"});
  EXPECT_FALSE(run.only("box-a").has_ended);

  TreeRun next;
  next.source = start_source({.watches_trees = true});
  value_of(next.source->watch_tree(run.top, next, next));
  EXPECT_TRUE(next.only("box-a").is_adopted);
  EXPECT_FALSE(next.source->watch_tree(value_of(Cgroup::open(run.cgroup("box-a"))), next, next));
}

TEST_F(Lifetimes, WhatIsRecordedChangesWhileSessionsRun) {
  TreeRun run;
  run.start();
  const auto child = resident(run.cgroup("box-a"));
  const EventType call = find_event_type("getpgrp").value();
  for (const bool is_named : {false, true, false}) {
    KernelSourceOptions options;
    options.named_types[index_of(call)] = is_named;
    EXPECT_EQ(std::ranges::count(run.source->record(options), call), is_named ? 1 : 0);
    child->resume();
    child->wait_for_pause();
  }
  run.source->suspend(run);
  EXPECT_EQ(run.only("box-a").count("getpgrp"), 1);
  EXPECT_EQ(run.only("box-a").counted.at(call), 3);
}

TEST_F(Lifetimes, FloodsCostAQuietSessionNothingAndEachIsCountedExactly) {
  constexpr int kFlooders = 24;
  constexpr int kCalls = 12'000;
  TreeRun run;
  run.keeps = [](const Event&) { return false; };
  run.start({.ring_bytes = size_t{2} << 20, .max_sessions = 64});
  for (int i = 0; i < kFlooders; ++i) {
    in_child_born_in(run.cgroup(fmt::format("box-{}", i)), [] {
      for (int call = 0; call < kCalls; ++call) rmdir("/no/flood");
      for (int call = 0; call < kCalls; ++call) connect(-1, nullptr, 0);
    });
  }
  EXPECT_GT(run.source->ring_fill(), 0.75);
  in_child_born_in(run.cgroup("box-quiet"), [] { exec({"/usr/bin/true"}); });
  run.read_until_all_end();
  EXPECT_EQ(run.only("box-quiet").lost, 0);
  EXPECT_EQ(run.only("box-quiet").recorded.at(EventType::kExecve), 1);
  for (int i = 0; i < kFlooders; ++i) {
    TreeRun::Session seen = run.only(fmt::format("box-{}", i));
    EXPECT_GT(seen.lost, 0);
    EXPECT_EQ(seen.recorded[EventType::kRmdir] + seen.recorded[EventType::kConnect] +
                  seen.recorded[EventType::kProcExit] + seen.lost,
              2 * kCalls + 1);
  }
}

TEST_F(Lifetimes, TenThousandCgroupsLeaveNothingBehind) {
  constexpr int kRounds = 100;
  constexpr size_t kEachRound = 100;
  TreeRun run;
  run.keeps = [](const Event&) { return false; };
  bpf_object* probes = nullptr;
  run.start({.max_sessions = 16, .before_load = [&](bpf_object* object) { probes = object; }});
  size_t early_heap_bytes = 0;
  for (int round = 0; round < kRounds; ++round) {
    run.sessions.clear();
    if (round == kRounds / 10) early_heap_bytes = heap_bytes();
    // One process tours them all, which is much quicker than one in each.
    Child([&] {
      for (size_t i = 0; i < kEachRound; ++i) {
        enter_cgroup(run.cgroup(fmt::format("{}.service", i)));
        mark("/no/tour");
        if (i > 0) rmdir(fmt::format("{}/{}.service", run.top.path(), i - 1).c_str());
      }
    }).wait();
    run.read_until_all_end();
    ASSERT_EQ(run.sessions.size(), kEachRound);
  }
  run.sessions.clear();
  EXPECT_LT(heap_bytes(), early_heap_bytes + 65536);
  EXPECT_TRUE(run.missed.empty());
  for (const char* name : {"places", "scopes"}) {
    EXPECT_EQ(entry_count(bpf_object__find_map_by_name(probes, name)), 0) << name;
  }
  const bpf_map* const queue = bpf_object__find_map_by_name(probes, "free_places");
  uint32_t free_places = 0;
  for (uint32_t key = 0; bpf_map_lookup_and_delete_elem(bpf_map__fd(queue), nullptr, &key) == 0;) {
    ++free_places;
  }
  EXPECT_EQ(free_places, bpf_map__max_entries(queue));
}

}  // namespace
}  // namespace saker::testing

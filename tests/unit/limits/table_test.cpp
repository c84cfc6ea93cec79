// Ties docs/limits.md to the tests, and gives endless input to each kind of file.

#include <gtest/gtest.h>
#include <sys/stat.h>

#include <thread>

#include "api/http/metrics.h"
#include "bpf/enforce/control.h"
#include "bpf/events.h"
#include "enforce/bpf/automaton.h"
#include "guest/agent/settings.h"
#include "pipeline/node/config.h"
#include "sessions/marks.h"
#include "sources/guest/intake.h"
#include "sources/guest/orders.h"
#include "sources/guest/protocol/codec.h"
#include "sources/gvisor/runsc/program.h"
#include "sources/gvisor/serve/inquiry.h"
#include "sources/kernel/probes.h"
#include "sources/kernel/uring_requests.h"
#include "sys/files.h"
#include "tests/support/checks.h"
#include "tests/support/command.h"
#include "tests/support/locations.h"
#include "tests/support/temp_directory.h"
#include "tests/unit/limits/harness/caps.h"
#include "tests/unit/limits/harness/limit_cases.h"

namespace saker::testing {
namespace {

// A row whose two sides another test has, by the same constant or by the setting of that default.
struct TestedElsewhere {
  std::string name;
  size_t value;
  const char* file;
  const char* test;
  const char* test_within = test;  // if that side has one of its own
};

std::vector<TestedElsewhere> tested_elsewhere() {
  const DaemonConfig defaults =
      needed(load_config({.file = TempDirectory().write("saker.yaml", "")}));
  const LearningConfig& learning = defaults.baselines.learning;
  const TrailLimits trail = defaults.trail.limits.with_defaults();
  return {
      {"A path, spelled or resolved", WIRE_PATH_BYTES, "kernel/sensor/file_test.cpp",
       "APathPastTheLimitIsFlaggedAndKeepsItsEnd", "APathAtTheLimitIsWholeHoweverItIsDivided"},
      {"A program's arguments", WIRE_ARGUMENT_BYTES, "kernel/sensor/exec_test.cpp",
       "ArgumentsPastTheLimitAreFlaggedWithTheirLength",
       "ArgumentsAndEnvironmentAreWholeAtTheirLimits"},
      {"A program's environment", WIRE_ENVIRONMENT_BYTES, "kernel/sensor/exec_test.cpp",
       "AnEnvironmentPastTheLimitIsFlaggedWithItsLength",
       "ArgumentsAndEnvironmentAreWholeAtTheirLimits"},
      {"io_uring requests that await a result", UringRequests::kCapacity,
       "unit/sources/record_test.cpp", "AFullTableLetsTheOldestGo"},
      {"The automaton of a policy's paths", Automaton::kMaxCells * sizeof(Automaton().cells[0]),
       "unit/enforce/automaton_test.cpp", "TakesPathsUpToItsLastCell"},
      {"Places in patterns that all its states stand for", Automaton::kMaxNodesInStates,
       "unit/enforce/automaton_test.cpp", "TakesStarsUpToItsBoundOnWork"},
      {"The default ring", default_ring_bytes(1), "unit/limits/table_test.cpp", "FollowsTheCpus"},
      {"Questions to runsc about a sandbox's processes, at once", 50, "unit/gvisor/source_test.cpp",
       "QuestionsAboutProcessesAreRationed"},
      {"Terms of a search", 16, "browser/page.test.js", R"(sixteen terms"(report)"},
      {"Bindings above one process", MAX_HOLDS, "kernel/terminate/node_test.cpp",
       "AProcessUnderTooManyBindingsIsRefusedEverything"},
      {"Open sessions", defaults.max_sessions, "kernel/daemon/load_test.cpp",
       "SessionsBeyondTheLimitAreReported"},
      {"Series of `saker_findings_total`", kMaxRuleSeries, "unit/api/stream_test.cpp",
       "RulesBeyondTheLimitShareASeriesAndEarlierOnesKeepTheirs"},
      {"Sandboxes asked for their processes at once", gvisor::kMaxListingsAtOnce,
       "unit/gvisor/source_test.cpp", "FewSandboxesAreListedAtOnceAndOrdersDoNotWaitForThem"},
      {"runsc's memory", gvisor::kMaxProgramDataBytes, "unit/gvisor/source_test.cpp",
       "ItsOutputAndItsMemoryAreLimited"},
      {"VMs that are served", defaults.guests.max_guests, "unit/guest_source/channels_test.cpp",
       "BeyondTheLimitAVmWaitsForRoom"},
      {"A batch's records", guest::kMaxBatchPayloadBytes, "unit/guest_protocol/protocol_test.cpp",
       "EachLimitHoldsOnBothSides"},
      {"Each text of a `Hello`", guest::kMaxNameBytes, "unit/guest_protocol/protocol_test.cpp",
       "EachLimitHoldsOnBothSides"},
      {"Any other text in a guest's message", guest::kMaxTextBytes,
       "unit/guest_protocol/protocol_test.cpp", "EachLimitHoldsOnBothSides"},
      {"The places, rows and warnings of a `Held`, together", guest::kMaxHeldItems,
       "unit/guest_protocol/protocol_test.cpp", "EachLimitHoldsOnBothSides"},
      {"`filehash` events at once", guest::kMaxHashesAtOnce, "unit/guest_source/hostile_test.cpp",
       "HashesOfTheWrongLengthOrBeyondTheirRationAreLoss"},
      {"Orders that a guest has not answered", guest::Orders::kMaxWaiting,
       "unit/guest_source/session_test.cpp", "ThoseUnansweredAreReportedOnceAndCapped"},
      {"Events that a guest's host has not acknowledged", guest::Settings().buffer_bytes,
       "kernel/guest_agent/agent_test.cpp",
       "EventsSurviveReconnectsAndBeyondTheBufferTheirLossIsCountedExactly"},
      {"The daemon's trail", trail.retain_bytes, "unit/trail/store_test.cpp",
       "APrunedTrailVerifiesAndItsLongSessionKeepsHeaderAndProcesses"},
      {"One session in that trail", trail.session_quota_bytes, "unit/trail/store_test.cpp",
       "AFloodNeitherPushesOutOthersNorHidesItsOwnDeeds"},
      {"A segment", trail.segment_bytes, "unit/trail/store_test.cpp",
       "SegmentsRotateBySizeAndByAgeAndReadAsOne"},
      {"Workloads that the daemon learns", learning.max_workloads,
       "kernel/baseline/daemon_test.cpp", "InventedNamesDisplaceOnlyOneAnother"},
      {"Sessions that it profiles at once", learning.max_sessions,
       "kernel/baseline/daemon_test.cpp", "OnlySoManySessionsAreProfiledAtOnce"},
      {"One workload's sessions, in memory", learning.max_workload_bytes,
       "kernel/baseline/daemon_test.cpp", "AWorkloadKeepsItsNewestSessionsWithinItsSize"},
  };
}

TEST(Table, OtherTestsExistAndHaveTheStatedValues) {
  for (const TestedElsewhere& row : tested_elsewhere()) {
    EXPECT_EQ(stated_limit(row.name).value, row.value) << row.name;
    const std::string source = text_of(source_directory() / "tests" / row.file);
    for (const std::string test : {row.test, row.test_within})
      EXPECT_NE(source.find(test + ") {"), std::string::npos) << row.file << " lacks " << test;
  }
}

TEST(Table, EachRowHasOneCase) {
  std::vector<std::string> names = LimitTests::names();
  for (const TestedElsewhere& row : tested_elsewhere()) names.push_back(row.name);
  const std::string kernel_cases =
      text_of(source_directory() / "tests/kernel/limits/limits_test.cpp") +
      text_of(source_directory() / "tests/kernel/limits/accounts_test.cpp") +
      text_of(source_directory() / "tests/kernel/terminate/node_test.cpp");
  std::set<std::string> seen;
  for (const StatedLimit& row : stated_limits()) {
    EXPECT_TRUE(seen.insert(row.name).second) << row.name << " stands twice";
    EXPECT_EQ(
        std::ranges::count(names, row.name) + count_of(kernel_cases, "{\"" + row.name + "\","), 1)
        << row.name;
  }
  EXPECT_GE(seen.size(), names.size());
}

TEST(Table, TheCapsStopAProbeThatTakesTooMuch) {
  if (kIsSanitized) return;
  const Probe take = [](size_t bytes) { return filler(bytes).substr(0, 1); };
  EXPECT_EQ(probe_under_caps(take, size_t{1} << 20U), "x");
  EXPECT_THROW(probe_under_caps(take, size_t{1} << 30U), std::runtime_error);
}

TEST(RingSize, FollowsTheCpus) {
  const std::map<size_t, size_t> mebibytes = {{1, 16}, {4, 16}, {5, 32}, {64, 256}, {1024, 256}};
  for (const auto& [cpus, size] : mebibytes) EXPECT_EQ(default_ring_bytes(cpus), size << 20U);
}

std::string complaint_of(const std::vector<std::string>& arguments) {
  return probe_under_caps(
      [&](size_t) {
        const CommandResult result = run_saker(arguments);
        return result.status == 1 || result.status == 2 ? result.out + result.err : "no refusal";
      },
      0);
}

TEST(EndlessInput, IsRefusedByEachReader) {
  const std::vector<std::vector<std::string>> commands = {
      {"rules", "check", "/dev/zero"},
      {"policy", "check", "/dev/zero"},
      {"outputs", "test", "--config", "/dev/zero"},
      {"baseline", "show", "/dev/zero"}};
  for (const auto& command : commands)
    EXPECT_TRUE(has(complaint_of(command), "larger than the limit")) << command[0];
  EXPECT_TRUE(has(complaint_of({"events", "/dev/zero"}), "longer than 16 MiB"));
}

TEST(EndlessInput, NestingInAHooksJsonTakesLittleMemory) {
  const std::string brackets(size_t{16} << 20U, '[');
  for (const std::string& json : {brackets, R"({"tool_input": ")" + brackets + R"("})"}) {
    EXPECT_EQ(probe_under_caps([&](size_t) { return claim_from_hook(json).value().text; }, 0), "");
  }
}

TEST(Fifo, OneWithoutAWriterIsRefused) {
  const TempDirectory work;
  ASSERT_EQ(mkfifo((work / "a.yaml").c_str(), 0600), 0);
  EXPECT_TRUE(has(complaint_of({"rules", "check", work.path()}),
                  "a.yaml is a pipe that nobody opened for writing"));
}

TEST(Fifo, OneWithAWriterIsReadToItsEnd) {
  const TempDirectory work;
  const std::string path = work / "fifo";
  ASSERT_EQ(mkfifo(path.c_str(), 0600), 0);
  for (const std::string& text : {filler(size_t{1} << 20U), std::string()}) {
    const std::jthread writer([&] { work.write("fifo", text); });
    EXPECT_TRUE(needed(read_file(path, text.size())) == text);
  }
}

}  // namespace
}  // namespace saker::testing

#include "tests/bench/monitors.h"

#include <poll.h>

#include "detect/rule_set.h"
#include "sources/kernel/plans.h"
#include "sys/files.h"
#include "tests/bench/empty_probe.h"
#include "tests/bench/everything_on.h"
#include "tests/support/locations.h"
#include "tests/support/running_program.h"
#include "trail/trail_reader.h"

namespace saker::bench {
namespace {

using Place = Monitor::Place;

constexpr size_t kMaxLogBytes = size_t{1} << 30;

std::string peer_script(std::string_view name) {
  return testing::source_directory() / "tests/bench/peers" / name;
}

// The calls that Saker records under all rules, spelled by `spell`, with commas between.
Result<std::string> recorded_calls(const std::function<std::string(const EventTypeInfo&)>& spell) {
  SAKER_LET(rules, RuleSet::load(all_rules()));
  const EventTypeSet recorded = recorded_types(rules->named_types());
  std::string list;
  for (const EventTypeInfo& info : all_event_types()) {
    if (!is_syscall(info.type) || !recorded[index_of(info.type)]) continue;
    list += (list.empty() ? "" : ",") + spell(info);
  }
  return list;
}

double share_missing(int64_t found, const Opens& opens) {
  return 1 - static_cast<double>(found) / static_cast<double>(opens.count);
}

Result<double> loss_in_log(const std::string& file, const std::string& mark, const Opens& opens) {
  SAKER_LET(log, read_file(file, kMaxLogBytes));
  int64_t found = 0;
  for (size_t at = 0; (at = log.find(mark, at)) != std::string::npos; at += mark.size()) ++found;
  return share_missing(found, opens);
}

Result<double> loss_in_trail(const Opens& opens, const Place& place) {
  struct Counter : EventSink {
    void on_event(const Event& event) override {
      if (is_open(event.type) && event.texts[0].text == path) ++found;
    }
    std::string_view path;
    int64_t found = 0;
  } counter;
  counter.path = opens.path;
  SAKER_TRY(read_trail(place / "trail", counter));
  return share_missing(counter.found, opens);
}

Result<double> loss_in_falco(const Opens& /*opens*/, const Place& place) {
  SAKER_LET(log, read_file(place / "log", kMaxLogBytes));
  const auto number_after = [&](std::string_view label) -> Result<double> {
    const size_t at = log.rfind(label);
    if (at == std::string::npos) return fail("Falco printed no '{}' in:\n{}", label, log);
    return std::strtod(log.c_str() + at + label.size(), nullptr);
  };
  SAKER_LET(events, number_after("Driver Events:"));
  SAKER_LET(drops, number_after("Driver Drops:"));
  return drops / events;
}

Result<CommandCost> watch_with_nothing(const Words& command, const Place& /*place*/) {
  return time_command(command);
}

Result<CommandCost> watch_with_empty_probe(const Words& command, const Place& /*place*/) {
  return attach_empty_probe().and_then([&](const UniqueFd&) { return time_command(command); });
}

Result<CommandCost> watch_another_session(const Words& command, const Place& place) {
  testing::RunningProgram saker(
      run_with_everything_on(place / "trail") + Words{"sh", "-c", "echo ready; read line"},
      place.path(), testing::Streams::kSocket);
  // No deadline: a guest's clock races ahead while it waits for the host's files.
  pollfd output{.fd = saker.fd(), .events = POLLIN};
  poll(&output, 1, -1);
  saker.await("ready\n");
  Result<CommandCost> run = time_command(command);
  saker.type("\n");
  if (saker.await_exit() != 0) return fail("saker run failed: {}", saker.output());
  return run;
}

Result<CommandCost> watch_with_saker(const Words& command, const Place& place) {
  return time_command(run_with_everything_on(place / "trail") + command);
}

Result<Monitor> strace_monitor() {
  // The question mark forgives a call that this strace or architecture lacks.
  SAKER_LET(calls, recorded_calls([](const auto& info) { return fmt::format("?{}", info.name); }));
  const Words strace = {"strace", "-f", "--seccomp-bpf", "-e", "trace=" + calls, "-o"};
  return Monitor{.key = "strace",
                 .name = "strace -f --seccomp-bpf",
                 .watch =
                     [=](const Words& command, const Place& place) {
                       return time_command(strace + Words{place / "log"} + command);
                     },
                 .loss =
                     [](const Opens& opens, const Place& place) {
                       return loss_in_log(place / "log", '"' + opens.path + "\", O_", opens);
                     },
                 .is_slow = true};
}

}  // namespace

Result<std::vector<Monitor>> local_monitors() {
  const auto wants = [](std::string_view key) { return is_chosen("SAKER_BENCH_MONITORS", key); };
  std::vector<Monitor> monitors = {{"none", "no probe", watch_with_nothing},
                                   {"empty", "empty probe", watch_with_empty_probe}};
  if (wants("outside")) {
    monitors.push_back({"outside", "saker, outside a session", watch_another_session});
  }
  if (wants("saker")) monitors.push_back({"saker", "saker run", watch_with_saker, loss_in_trail});
  if (wants("strace")) {
    SAKER_LET(strace, strace_monitor());
    monitors.push_back(std::move(strace));
  }
  return monitors;
}

Result<Monitor> auditd_monitor(const std::string& package, const std::string& library_package) {
  // By number, since auditctl does not know the newest names. Guests are x86-64, as these are.
  SAKER_LET(calls,
            recorded_calls([](const auto& info) { return std::to_string(index_of(info.type)); }));
  const Words auditd = {peer_script("auditd"), package, library_package, calls};
  return Monitor{.key = "auditd",
                 .name = "auditd",
                 .watch =
                     [=](const Words& command, const Place& place) {
                       return time_command(auditd + Words{place.path()} + command);
                     },
                 .loss =
                     [](const Opens& opens, const Place& place) {
                       return loss_in_log(place / "log", " name=\"" + opens.path + '"', opens);
                     },
                 .is_slow = true};
}

Monitor falco_monitor(const std::string& program) {
  return {.key = "falco",
          .name = "Falco",
          .watch =
              [=](const Words& command, const Place& place) {
                return time_command(Words{peer_script("falco"), program, place.path()} +
                                    official_rule_files() + Words{"--"} + command);
              },
          .loss = loss_in_falco,
          .is_slow = true};
}

}  // namespace saker::bench

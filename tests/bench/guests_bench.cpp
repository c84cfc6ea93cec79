// What one daemon takes from many microVM guests at once, with the shipped rules and the trail.

#include <chrono>
#include <csignal>

#include "tests/bench/comparison.h"
#include "tests/kernel/daemon/harness/vital_signs.h"
#include "tests/kernel/guest_crowd/harness/crowd.h"

namespace saker::bench {
namespace {

using testing::cpu_seconds_of;
using testing::Crowd;

constexpr size_t kEvents = 1'000'000;

// The guests send while the daemon is stopped, so that their own work is not in the time.
Result<double> measure(size_t guests, double baseline_rate) {
  Crowd crowd;
  testing::TestDaemon& daemon = crowd.daemon();
  crowd.add_guests(guests);
  daemon.send(SIGSTOP);
  crowd.send(kEvents / guests / Crowd::kBatchEvents);
  const double cpu_before = cpu_seconds_of(daemon.pid());
  const auto start = std::chrono::steady_clock::now();
  daemon.send(SIGCONT);
  crowd.await_acknowledgement();
  const std::chrono::duration<double> wall = std::chrono::steady_clock::now() - start;
  const double cpu = cpu_seconds_of(daemon.pid()) - cpu_before;
  const double memory_mib = static_cast<double>(testing::memory_kib(daemon.pid(), "VmHWM")) / 1024;
  daemon.stop();

  const size_t recorded = testing::count_of(
      daemon.saker({"events", daemon.trail(), "--fields", "fd.name"}).out, "/work/");
  const double rate = kEvents / wall.count();
  fmt::print("{:>8}{:>12}{:>10}{:>12.0f}{:>12.2f}{:>13.0f} ns{:>10.0f} MiB\n", guests, recorded,
             daemon.alerts().size(), rate, baseline_rate > 0 ? rate / baseline_rate : 1.0,
             cpu * 1e9 / kEvents, memory_mib);
  if (recorded != kEvents) return fail("{} of {} events were recorded", recorded, kEvents);
  return rate;
}

Result<> run() {
  fmt::print("\n{:>8}{:>12}{:>10}{:>12}{:>12}{:>16}{:>14}\n", "guests", "recorded", "findings",
             "events/s", "/ 1 guest", "CPU an event", "peak memory");
  SAKER_LET(baseline_rate, measure(1, 0));
  SAKER_TRY(measure(200, baseline_rate));
  return {};
}

}  // namespace
}  // namespace saker::bench

int main() { return saker::bench::exit_status(saker::bench::run()); }

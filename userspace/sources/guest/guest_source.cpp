#include "sources/guest/guest_source.h"

#include <fcntl.h>
#include <sys/epoll.h>
#include <sys/stat.h>

#include <algorithm>
#include <map>

#include "sources/guest/channels/finder.h"
#include "sources/guest/machine.h"
#include "sources/kernel/plans.h"
#include "sys/descriptor_limit.h"
#include "sys/directory_entries.h"

namespace saker {
namespace {

using namespace std::chrono_literals;
using guest::Clock;
using guest::Machine;

constexpr uint32_t kFinderId = 0;
constexpr uint32_t kFirstGuestCid = 3;
constexpr std::chrono::milliseconds kLongestTick = 100ms;
constexpr std::chrono::milliseconds kShortestHeartbeat = 20ms;
constexpr std::chrono::hours kLongestHeartbeat = 1h;
// epoll puts what it has returned last in line, so each busy guest gets its turn.
constexpr size_t kTurnsPerDrain = 8;

static_assert(guest::kDefaultPort == 725, "GuestOptions::port has the same default");

std::vector<EventType> listed(const EventTypeSet& types) {
  std::vector<EventType> list;
  for (const EventTypeInfo& info : all_event_types()) {
    if (types[index_of(info.type)]) list.push_back(info.type);
  }
  return list;
}

class GuestSource final : public SandboxSource {
 public:
  explicit GuestSource(const GuestOptions& options) : around_{.options = options} {}

  Result<> start() {
    const std::string& directory = around_.options.state_directory;
    if (mkdir(directory.c_str(), 0700) == 0 || errno == EEXIST) {
      around_.notes.reset(open(directory.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    }
    if (const int code = errno; !around_.notes)
      return fail_system(code, "cannot make " + directory);
    const std::vector<std::string> earlier_keys = entry_names(around_.notes.get());
    SAKER_LET(keys, finder_.emplace(around_.options).start(earlier_keys));
    for (const std::string& key : earlier_keys) {
      if (!keys.contains(key)) unlinkat(around_.notes.get(), key.c_str(), 0);
    }
    around_.epoll.reset(epoll_create1(EPOLL_CLOEXEC));
    epoll_event news{.events = EPOLLIN, .data = {.u64 = kFinderId}};
    if (epoll_ctl(wake_fd(), EPOLL_CTL_ADD, finder_->wake_fd(), &news) == 0) return {};
    const int code = errno;
    return fail_system(code, "cannot wait for guests");
  }

  std::chrono::milliseconds drain(SandboxHost& host) override {
    if (!finder_) return kLongestTick;
    std::array<epoll_event, kTurnsPerDrain> ready;
    const int count = epoll_wait(wake_fd(), ready.data(), ready.size(), 0);
    for (const epoll_event& event : std::span(ready).first(std::max(count, 0))) {
      const auto id = static_cast<uint32_t>(event.data.u64 >> 32U);
      if (id == kFinderId) take_news(host);
      if (const auto found = machines_.find(id); found != machines_.end()) {
        found->second.on_readable(static_cast<int>(event.data.u64), host);
        if (found->second.is_finished()) machines_.erase(found);
      }
    }
    const auto interval = std::min(kLongestTick, around_.options.heartbeat / 4);
    if (Clock::now() >= ticked_at_ + interval) tick(host);
    if (count > 0) return 0ms;
    return std::max(
        1ms, std::chrono::ceil<std::chrono::milliseconds>(ticked_at_ + interval - Clock::now()));
  }

  int wake_fd() const override { return around_.epoll.get(); }

  void suspend(SandboxHost& host) override {
    for (auto& [id, machine] : machines_) machine.suspend(host);
    machines_.clear();
    finder_.reset();
  }

  std::vector<EventType> record(const SandboxRecording& recording) override {
    const guest::Record record{.named_types = listed(recording.named_types),
                               .stream_data = recording.stream_data,
                               .waits_for_hashes = recording.waits_for_hashes};
    if (std::exchange(around_.record, record) != record) {
      for (auto& [id, machine] : machines_) {
        if (machine.session() != nullptr) machine.session()->send_recording();
      }
    }
    return listed(recorded_types(recording.named_types));
  }

  bool hold(SessionKey session, const std::vector<Policy>& policies) override {
    const Result<Machine*> machine = find(session);
    return machine && (*machine)->session()->hold({.policies = policies});
  }

  Result<> kill_process(SessionKey session, const Process& process) override {
    SAKER_LET(machine, find(session));
    return machine->session()->order({.kind = guest::OrderKind::kKillProcess,
                                      .pid = process.pid,
                                      .start_boot_ns = process.info.start_boot_ns});
  }

  Result<> kill_session(SessionKey session) override {
    SAKER_LET(machine, find(session));
    return machine->kill();
  }

  Result<> set_frozen(SessionKey session, bool is_frozen) override {
    SAKER_LET(machine, find(session));
    return machine->session()->order(
        {.kind = is_frozen ? guest::OrderKind::kFreeze : guest::OrderKind::kThaw});
  }

  SandboxCounts counts() const override {
    SandboxCounts counts = around_.counts;
    counts.connections = around_.pool.count;
    return counts;
  }

 private:
  Result<Machine*> find(SessionKey key) {
    for (auto& [id, machine] : machines_) {
      if (machine.session() != nullptr && machine.session()->key() == key) return &machine;
    }
    return fail("the VM is gone");
  }

  void take_news(SandboxHost& host) {
    guest::Finder::News news = finder_->take();
    around_.counts.refused_connections += news.refused_connections;
    for (std::string& problem : news.problems) {
      host.complain(guest::rule::kUnwatched, std::move(problem));
    }
    for (guest::Arrival& arrival : news.arrivals) {
      auto found = std::ranges::find_if(machines_, [&arrival](const auto& entry) {
        return &entry.second.channel() == arrival.channel.get();
      });
      if (found == machines_.end()) {
        if (++last_id_ == kFinderId) ++last_id_;
        found = machines_.try_emplace(last_id_, last_id_, arrival.channel, around_).first;
        found->second.start(host);
      }
      if (arrival.connection) found->second.add_connection(std::move(arrival.connection));
    }
  }

  void tick(SandboxHost& host) {
    const Clock::time_point now = Clock::now();
    const Clock::duration pause = now - std::exchange(ticked_at_, now);
    for (auto& [id, machine] : machines_) {
      if (pause > around_.options.heartbeat) machine.excuse(pause);
      machine.tick(now, host);
    }
    std::erase_if(machines_, [](const auto& entry) { return entry.second.is_finished(); });
  }

  guest::Surroundings around_;
  std::optional<guest::Finder> finder_;
  std::map<uint32_t, Machine> machines_;
  uint32_t last_id_ = kFinderId;
  Clock::time_point ticked_at_ = Clock::now();
};

}  // namespace

Result<> check_channel(const GuestChannel& channel) {
  if (channel.transport != GuestTransport::kVsock) {
    if (channel.cid != 0) return fail("'cid' is only for the transport vsock; remove it");
    if (channel.path.empty()) return fail("a channel needs 'path', the VMM's Unix socket");
    if (channel.path.ends_with('/'))
      return fail("'path' names a socket, such as {}*.sock", channel.path);
    return {};
  }
  if (!channel.path.empty()) {
    return fail("the transport vsock has no 'path'; for Firecracker's form, use unix-vsock");
  }
  if (channel.cid != 0 && channel.cid < kFirstGuestCid) {
    return fail("'cid' {} is the host's own; a guest's is at least {}", channel.cid,
                kFirstGuestCid);
  }
  return {};
}

Result<std::unique_ptr<SandboxSource>> start_guest_source(const GuestOptions& options) {
  for (const GuestChannel& channel : options.channels) SAKER_TRY(check_channel(channel));
  if (options.heartbeat < kShortestHeartbeat || options.heartbeat > kLongestHeartbeat) {
    return fail("guests.heartbeat must be from {}ms to {}h", kShortestHeartbeat.count(),
                kLongestHeartbeat.count());
  }
  raise_descriptor_limit();  // a guest takes up to ten
  auto source = std::make_unique<GuestSource>(options);
  SAKER_TRY(source->start());
  return source;
}

}  // namespace saker

#include "tests/kernel/daemon/harness/vital_signs.h"

#include <bpf/bpf.h>
#include <fmt/core.h>
#include <poll.h>
#include <sched.h>

#include <filesystem>
#include <set>
#include <stdexcept>

#include "sys/handles.h"
#include "tests/support/checks.h"
#include "tests/support/command.h"
#include "tests/support/running_program.h"

namespace saker::testing {
namespace {

std::filesystem::directory_iterator listing(pid_t process, const std::string& name) {
  return std::filesystem::directory_iterator("/proc/" + std::to_string(process) + '/' + name);
}

std::optional<size_t> number_after(std::string_view text, const std::string& label) {
  const size_t at = text.find(label);
  if (at == std::string_view::npos) return {};
  return std::stoul(std::string(text.substr(at + label.size(), 32)));
}

size_t count_inner_maps(int map, uint32_t slots) {
  size_t count = 0;
  for (uint32_t slot = 0, id = 0; slot < slots; ++slot) {
    if (bpf_map_lookup_elem(map, &slot, &id) == 0) ++count;
  }
  return count;
}

std::optional<size_t> count_entries(int map, const bpf_map_info& info) {
  if (info.type == BPF_MAP_TYPE_ARRAY_OF_MAPS) return count_inner_maps(map, info.max_entries);
  if (info.type != BPF_MAP_TYPE_HASH && info.type != BPF_MAP_TYPE_LPM_TRIE) return {};
  std::vector<char> key(info.key_size);
  size_t count = 0;
  while (bpf_map_get_next_key(map, count == 0 ? nullptr : key.data(), key.data()) == 0) ++count;
  return count;
}

}  // namespace

bool in_time(const std::function<bool()>& condition) {
  return eventually([&] { return condition() || poll(nullptr, 0, 100) != 0; });
}

void enter_own_network() {
  if (unshare(CLONE_NEWNET) != 0 || run_command({"ip", "link", "set", "lo", "up"}).status != 0) {
    throw std::runtime_error("cannot make a network namespace");
  }
}

std::string http(const std::string& path, const std::vector<std::string>& curl_flags) {
  std::vector<std::string> command = {
      "curl", "-qs", "--noproxy", "*", "-w", "%{stderr}%{http_code}", kMetricsAddress + path};
  command.insert(command.end(), curl_flags.begin(), curl_flags.end());
  const CommandResult result = run_command(command);
  return result.err + ' ' + result.out;
}

double metric(const std::string& series) {
  const std::string page = http("/metrics");
  const size_t at = page.find('\n' + series + ' ');
  return at == std::string::npos ? -1 : std::stod(page.substr(at + series.size() + 2));
}

// Threads that it starts have its name, at least at first, and come later in the list.
pid_t engine_thread_of(pid_t daemon) {
  for (const auto& task : listing(daemon, "task")) {
    if (text_of(task.path() / "comm") == "saker-engine\n") return std::stoi(task.path().filename());
  }
  throw std::runtime_error("the daemon has no engine");
}

double cpu_seconds_of(pid_t process) {
  clockid_t clock{};
  timespec time{};
  clock_getcpuclockid(process, &clock);
  clock_gettime(clock, &time);
  return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_nsec) / 1e9;
}

size_t memory_kib(pid_t process, const std::string& key) {
  return number_after(text_of(fmt::format("/proc/{}/status", process)), key + ':').value();
}

// Of the mappings of BPF maps, only a ring's is read-only and larger than a page.
size_t ring_kib(pid_t process) {
  const std::string text = text_of(fmt::format("/proc/{}/smaps", process));
  size_t total = 0;
  for (size_t at = 0; (at = text.find(" r--s ", at + 1)) != std::string::npos;) {
    const std::string_view rest = std::string_view(text).substr(at);
    if (!rest.substr(0, rest.find('\n')).ends_with("bpf-map")) continue;
    if (number_after(rest, "Size:") > getpagesize() / 1024) total += *number_after(rest, "Rss:");
  }
  return total;
}

std::vector<BpfMap> maps_of(pid_t process) {
  std::vector<BpfMap> maps;
  std::set<size_t> ids;
  for (const auto& descriptor : listing(process, "fdinfo")) {
    const std::string facts = text_of(descriptor.path());
    const std::optional<size_t> id = number_after(facts, "map_id:");
    if (!id || !ids.insert(*id).second) continue;
    const UniqueFd map(bpf_map_get_fd_by_id(*id));
    bpf_map_info info{};
    uint32_t size = sizeof(info);
    if (bpf_obj_get_info_by_fd(map.get(), &info, &size) != 0) continue;
    maps.push_back({.name = info.name,
                    .bytes = number_after(facts, "memlock:").value_or(0),
                    .entries = count_entries(map.get(), info),
                    .is_ring = info.type == BPF_MAP_TYPE_RINGBUF,
                    .is_mapped = (info.map_flags & BPF_F_MMAPABLE) != 0});
  }
  return maps;
}

size_t map_entries(pid_t process, const std::string& name) {
  for (const BpfMap& map : maps_of(process)) {
    if (map.name == name) return map.entries.value();
  }
  throw std::runtime_error("the process has no map named " + name);
}

}  // namespace saker::testing

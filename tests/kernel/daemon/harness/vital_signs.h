#pragma once

#include <sys/types.h>

#include <functional>
#include <optional>
#include <string>
#include <vector>

// Looking at a running daemon from outside.
namespace saker::testing {

inline constexpr const char* kMetricsAddress = "127.0.0.1:9753";

// Moves the calling thread to a network of its own, where that address is free.
void enter_own_network();

// As `eventually`, for a condition that starts a program and must leave the processors to others.
bool in_time(const std::function<bool()>& condition);

// The status code, a space and the body.
std::string http(const std::string& path, const std::vector<std::string>& curl_flags = {});
double metric(const std::string& series);  // -1 if it is absent

pid_t engine_thread_of(pid_t daemon);

double cpu_seconds_of(pid_t process);

size_t memory_kib(pid_t process, const std::string& key);  // of /proc/PID/status, such as VmRSS
// The resident part of its mappings of BPF rings. It maps a ring twice, so this is twice the size.
size_t ring_kib(pid_t process);
inline size_t peak_kib_without_rings(pid_t process) {
  return memory_kib(process, "VmHWM") - ring_kib(process);
}

struct BpfMap {
  std::string name;
  size_t bytes = 0;  // as the kernel accounts for it
  // Of a hash, a trie or an array of maps, but not of a cache that evicts.
  std::optional<size_t> entries;
  bool is_ring = false;
  bool is_mapped = false;  // so the process's resident memory holds it
};
std::vector<BpfMap> maps_of(pid_t process);  // that it has open

// Of the first BPF map of that name that the process has open. Throws if there is none.
size_t map_entries(pid_t process, const std::string& name);

}  // namespace saker::testing

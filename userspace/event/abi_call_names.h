#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace saker {

// The names that libseccomp may have for one of our event types. Most of them name nothing.
inline std::vector<std::string> names_on_any_abi(std::string_view name) {
  // What the 32-bit ABIs call the same thing, where that is not the name with a suffix.
  constexpr const char* kSuffixes[] = {"", "32", "64", "_time64"};
  constexpr std::pair<std::string_view, const char*> kOtherNames[] = {
      {"mmap", "mmap2"},
      {"umount2", "umount"},
      {"umount", "umount2"},
      {"lseek", "_llseek"},
      {"select", "_newselect"},
      {"newfstatat", "fstatat64"},
      {"getrlimit", "ugetrlimit"},
      {"wait4", "waitpid"},
      {"settimeofday", "stime"},
      {"sendto", "send"},
      {"recvfrom", "recv"},
      {"setpriority", "nice"},
      {"fadvise64", "fadvise64_64"},
      {"rt_sigaction", "sigaction"},
      {"rt_sigaction", "signal"},
      {"rt_sigprocmask", "sigprocmask"}};
  std::vector<std::string> names;
  for (const char* suffix : kSuffixes) names.push_back(std::string(name) + suffix);
  for (const auto& [ours, other] : kOtherNames) {
    if (ours == name) names.emplace_back(other);
  }
  return names;
}

}  // namespace saker

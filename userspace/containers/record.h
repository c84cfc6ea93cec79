#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "event/container_info.h"

namespace saker::containers {

// How a container's first program is started.
struct Launch {
  std::vector<std::string> command;
  uint32_t uid = 0;
  uint32_t seccomp_mode = 0;
  std::string lsm_label;
  uint64_t capabilities = 0;
};

// What one source says of a container. What it does not say is empty.
struct Record {
  ContainerInfo info;
  std::optional<Launch> launch;
  std::string cgroups_path;                 // as in an OCI spec
  std::vector<std::string> cgroup_parents;  // without that: its cgroup is a child of one of these
  bool has_started = false;
  bool is_provisional = false;
};

// What `better` says replaces what `record` did. A weakness that either reports stays.
void merge(Record& record, const Record& better);

// Cuts it to the limits that docs/limits.md states, and returns about how many bytes it holds.
size_t trim(Record& record);

// Fills in the pod and the container's name from the labels that the kubelet sets. An image can
// hold such labels too, so they count only for a container that is known to be the kubelet's.
void apply_kubelet_labels(const Labels& labels, ContainerInfo& info);

std::string label_of(const Labels& labels, std::string_view key);
std::string without_algorithm(std::string_view image_id);  // "sha256:"
std::string digest_in(std::string_view image_reference);   // what follows its @

}  // namespace saker::containers

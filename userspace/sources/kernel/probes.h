#pragma once

#include <memory>
#include <span>
#include <vector>

#include "bpf/control.h"
#include "sources/kernel/kernel_source.h"
#include "sys/handles.h"

struct bpf_link;
struct probes;  // NOLINT(readability-identifier-naming): bpftool names it

namespace saker {

std::pair<int, int> kernel_version();  // major and minor

void destroy_link(bpf_link* link);
void destroy_skeleton(probes* skeleton);
using Link = Handle<bpf_link, destroy_link>;
using Skeleton = Handle<probes, destroy_skeleton>;

// The loaded programs and their maps.
class Probes {
 public:
  // The packet programs on one session's cgroup, and that cgroup's place in the scope.
  struct Scope {
    uint64_t cgroup_id = 0;
    std::vector<Link> links;
    std::vector<BlindSpot> blind_spots;
  };

  static Result<std::unique_ptr<Probes>> load(const KernelSourceOptions& options);
  Probes(const Probes&) = delete;
  Probes& operator=(const Probes&) = delete;
  ~Probes();

  const std::vector<BlindSpot>& blind_spots() const { return blind_spots_; }
  int ring_fd() const;
  size_t ring_bytes() const;

  // Memory that the probes read and write at any moment: use atomic operations.
  std::span<session_state> sessions() const { return sessions_; }
  uint32_t& reader_is_asleep();

  Result<Scope> add_scope(int cgroup_fd, uint32_t session_key);
  void remove_scope(Scope scope);

  std::optional<member> find_member(int pidfd) const;

  // Runs that the kernel skipped because the program was already running on that CPU.
  uint64_t skipped_runs() const;

 private:
  Probes() = default;
  Result<> load_what_loads(const KernelSourceOptions& options);
  Result<> map_sessions(size_t count);
  void attach_tracepoints();

  Skeleton skeleton_;
  std::vector<Link> links_;
  std::span<session_state> sessions_;
  std::vector<BlindSpot> blind_spots_;
};

}  // namespace saker

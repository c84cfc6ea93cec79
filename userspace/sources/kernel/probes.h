#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "bpf/control.h"
#include "sources/kernel/kernel_source.h"
#include "sources/kernel/ring.h"
#include "sys/handles.h"

struct bpf_link;
struct probes;  // NOLINT(readability-identifier-naming): bpftool names it

namespace saker {

std::pair<int, int> kernel_version();  // major and minor
size_t default_ring_bytes(size_t cpus);

// For memory that the probes use too.
template <typename T>
std::atomic_ref<T> shared(T& value) {
  return std::atomic_ref<T>(value);
}

// All but the key, of a slot that the probes do not use. Another thread may still be asking for its
// backlog.
void clear_slot(session_state& state);

void destroy_link(bpf_link* link);
void destroy_skeleton(probes* skeleton);
using Link = Handle<bpf_link, destroy_link>;
using Skeleton = Handle<probes, destroy_skeleton>;

// The loaded programs and their maps.
class Probes {
 public:
  // The packet programs on the cgroup of a session or a tree, and its entry in the scope.
  struct Scope {
    uint64_t cgroup_id = 0;
    std::vector<Link> links;
    std::vector<BlindSpot> blind_spots;
  };

  // Descriptors of the maps in bpf/places.h.
  struct PlaceMaps {
    int places;
    int free_places;
    int claims;
    int scopes;
  };

  static Result<std::unique_ptr<Probes>> load(const KernelSourceOptions& options);
  Probes(const Probes&) = delete;
  Probes& operator=(const Probes&) = delete;
  ~Probes();

  const std::vector<BlindSpot>& blind_spots() const { return blind_spots_; }
  Ring& ring() { return *ring_; }
  size_t ring_bytes() const;

  // Memory that the probes read and write at any moment: use atomic operations.
  std::span<session_state> sessions() const { return sessions_; }
  uint32_t& reader_is_asleep();
  slot_set& changed_slots();
  slot_set& counting_slots();
  tree_state& tree_news();

  void set_recording(const KernelSourceOptions& options);
  void detach();

  PlaceMaps place_maps() const;
  Result<Scope> add_tree(int cgroup_fd, uint32_t number);
  // Runs adopt_task over all tasks, and returns its records.
  Result<std::string> visit_tasks();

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
  void attach_packet_programs(int cgroup_fd, uint32_t session_key, Scope& scope);

  Skeleton skeleton_;
  std::vector<Link> links_;
  bpf_link* task_iterator_ = nullptr;  // one of `links_`
  std::span<session_state> sessions_;
  std::optional<Ring> ring_;
  std::vector<BlindSpot> blind_spots_;
};

}  // namespace saker

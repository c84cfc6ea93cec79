#include "enforce/bpf/binding_table.h"

#include <bpf/bpf.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <algorithm>
#include <atomic>
#include <cstring>

#include "sys/clock.h"

namespace saker {
namespace {

constexpr __u64 kAllProcesses = UINT64_MAX;

template <typename T>
void store(T& field, std::type_identity_t<T> value) {
  std::atomic_ref(field).store(value);
}

uint32_t own_mount_namespace() {
  struct stat status{};
  return stat("/proc/self/ns/mnt", &status) == 0 ? static_cast<uint32_t>(status.st_ino) : 0;
}

}  // namespace

std::vector<uint64_t> cgroups_in(int slots_map) {
  std::vector<uint64_t> ids;
  uint64_t id = 0;
  while (bpf_map_get_next_key(slots_map, ids.empty() ? nullptr : &ids.back(), &id) == 0) {
    ids.push_back(id);
  }
  return ids;
}

Result<std::unique_ptr<BindingTable>> BindingTable::open(const Maps& maps, uint32_t instance) {
  void* const memory = mmap(nullptr, maps.capacity * sizeof(binding), PROT_READ | PROT_WRITE,
                            MAP_SHARED, maps.bindings, 0);
  if (memory == MAP_FAILED) return fail_system(errno, "cannot map the table of confined cgroups");
  std::unique_ptr<BindingTable> self(
      new BindingTable(maps, instance, {static_cast<binding*>(memory), maps.capacity}));
  SAKER_TRY(self->read_rulebooks());
  self->read_bindings();
  return self;
}

BindingTable::~BindingTable() { munmap(bindings_.data(), bindings_.size_bytes()); }

Result<> BindingTable::read_rulebooks() {
  uint32_t id = 0;
  for (uint32_t number = 0; bpf_map_lookup_elem(maps_.rulebooks, &number, &id) == 0; ++number) {
    const UniqueFd map(bpf_map_get_fd_by_id(id));
    const uint32_t key = HEAD_PAGE;
    automaton_page page{};
    if (!map || bpf_map_lookup_elem(map.get(), &key, &page) != 0) {
      return fail_system(errno, "cannot read the pinned policies", "Saker needs CAP_SYS_ADMIN");
    }
    std::memcpy(&shelf_.emplace_back().head, &page, sizeof(rulebook_head));
  }
  return {};
}

// Its last writer can have died at any step.
void BindingTable::read_bindings() {
  for (uint32_t slot = 0; slot < bindings_.size(); ++slot) {
    binding& entry = bindings_[slot];
    if (entry.cgroup_id == 0) continue;
    uint32_t listed = 0;
    if (bpf_map_lookup_elem(maps_.cgroup_slots, &entry.cgroup_id, &listed) != 0 || listed != slot ||
        entry.rulebook >= shelf_.size()) {
      store(entry.cgroup_id, 0);
      continue;
    }
    slots_.emplace(entry.cgroup_id, slot);
    ++shelf_[entry.rulebook].users;
    if (entry.only_for != 0) release(entry.cgroup_id);
  }
}

Result<uint32_t> BindingTable::shelve(const Rulebook& rulebook) {
  auto place = std::ranges::find_if(shelf_, [&](const Shelved& shelved) {
    return std::ranges::equal(shelved.head.digest, rulebook.head.digest);
  });
  if (place != shelf_.end()) return static_cast<uint32_t>(place - shelf_.begin());
  place = std::ranges::find(shelf_, 0U, &Shelved::users);
  const auto number = static_cast<uint32_t>(place - shelf_.begin());
  SAKER_LET(map, rulebook.create_map());
  const int fd = map.get();
  if (bpf_map_update_elem(maps_.rulebooks, &number, &fd, BPF_ANY) != 0) {
    return fail_system(errno, "cannot give the kernel another policy");
  }
  if (place == shelf_.end()) shelf_.emplace_back();
  shelf_[number].head = rulebook.head;
  return number;
}

Result<uint32_t> BindingTable::reserve(const Rulebook& rulebook) {
  SAKER_LET(number, shelve(rulebook));
  ++shelf_[number].users;
  return number;
}

Result<> BindingTable::add(uint64_t cgroup_id, uint32_t rulebook, Start start) {
  // Slots are taken in turn, so that a program that is still running does not see its own reused.
  uint32_t slot = next_slot_;
  while (bindings_[slot].cgroup_id != 0) slot = (slot + 1) % maps_.capacity;
  next_slot_ = (slot + 1) % maps_.capacity;
  const bool is_at_once = start == Start::kNow || start == Start::kTrial;
  const bool admits_runtimes = start == Start::kNow || start == Start::kWorkloadExec;
  bindings_[slot] = {.cgroup_id = cgroup_id,
                     .holds_before_ns = is_at_once ? kAllProcesses : 0,
                     .rulebook = rulebook,
                     .outer_namespace = start == Start::kAnyExec ? own_mount_namespace() : 0,
                     .only_for = start == Start::kTrial ? instance_ : 0,
                     .admits_runtimes = static_cast<__u8>(admits_runtimes)};
  if (bpf_map_update_elem(maps_.cgroup_slots, &cgroup_id, &slot, BPF_NOEXIST) != 0) {
    bindings_[slot].cgroup_id = 0;
    return fail_system(errno, "cannot give the kernel another cgroup");
  }
  slots_.emplace(cgroup_id, slot);
  return {};
}

Result<> BindingTable::bind(uint64_t cgroup_id, const Rulebook& rulebook, Start start) {
  const bool is_new = !slots_.contains(cgroup_id);
  // The last place is for the trial of the next programs.
  if (is_new && slots_.size() + (start == Start::kTrial ? 0 : 1) >= maps_.capacity) {
    return fail("{} cgroups are confined already, which is the limit; end some", slots_.size());
  }
  SAKER_LET(number, shelve(rulebook));
  if (is_new) SAKER_TRY(add(cgroup_id, number, start));
  binding& entry = bindings_[slots_.at(cgroup_id)];
  if (!is_new) --shelf_[entry.rulebook].users;
  ++shelf_[number].users;
  store(entry.rulebook, number);
  if (start == Start::kWorkloadExec) store(entry.has_started, 0);
  if (start == Start::kNow) {
    // A child that is forked before the clock is read is older, and a later one inherits.
    store(entry.holds_before_ns, kAllProcesses);
    store(entry.holds_before_ns, static_cast<__u64>(read_clock_ns(CLOCK_BOOTTIME)));
  }
  return {};
}

void BindingTable::release(uint64_t cgroup_id) {
  const auto found = slots_.find(cgroup_id);
  if (found == slots_.end()) return;
  bpf_map_delete_elem(maps_.cgroup_slots, &cgroup_id);
  binding& entry = bindings_[found->second];
  --shelf_[entry.rulebook].users;
  store(entry.cgroup_id, 0);
  slots_.erase(found);
}

std::vector<rulebook_head> BindingTable::rulebooks() const {
  std::vector<rulebook_head> heads;
  for (const Shelved& shelved : shelf_) {
    if (shelved.users > 0) heads.push_back(shelved.head);
  }
  return heads;
}

}  // namespace saker

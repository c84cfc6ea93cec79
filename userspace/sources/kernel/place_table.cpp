#include "sources/kernel/place_table.h"

#include <bpf/bpf.h>

namespace saker {
namespace {

// A newer place may have taken the entry.
void erase_if_names(int map, const void* key, PlaceKey place) {
  PlaceKey named{};
  if (bpf_map_lookup_elem(map, key, &named) == 0 && named == place) bpf_map_delete_elem(map, key);
}

}  // namespace

PlaceTable::PlaceTable(Probes& probes)
    : probes_(probes), maps_(probes.place_maps()), claimed_(probes.sessions().size()) {
  for (uint32_t slot = 0; slot < claimed_.size(); ++slot) offer(PlaceKey{slot});
}

// The queue has room for every slot. Its order keeps a slot unused for as long as can be.
void PlaceTable::offer(PlaceKey place) const {
  const PlaceKey next = next_generation(place);
  bpf_map_update_elem(maps_.free_places, nullptr, &next, BPF_ANY);
}

PlaceKey PlaceTable::key_in(size_t slot) const {
  return PlaceKey{slot < claimed_.size() ? shared(probes_.sessions()[slot].key).load() : 0};
}

bool PlaceTable::is_closed(PlaceKey place) const {
  return (shared(state_of(place).holders).load() & PLACE_CLOSED) != 0;
}

std::optional<place_claim> PlaceTable::read_claim(PlaceKey place) {
  const auto slot = static_cast<uint32_t>(slot_of(place));
  if (place == PlaceKey{} || key_in(slot) != place) return {};
  place_claim claim{};
  if (bpf_map_lookup_elem(maps_.claims, &slot, &claim) != 0) return {};
  claimed_[slot] = claim.key;
  return claim;
}

bool PlaceTable::drop_hold(PlaceKey place) {
  if (place == PlaceKey{} || key_in(slot_of(place)) != place) return false;
  const auto holders = shared(state_of(place).holders);
  __u64 none = 0;
  return holders.fetch_sub(1) == 1 && holders.compare_exchange_strong(none, PLACE_CLOSED);
}

void PlaceTable::give_packets(PlaceKey place) {
  bpf_map_update_elem(maps_.scopes, &claimed_[slot_of(place)].cgroup_id, &place, BPF_ANY);
}

void PlaceTable::take_packets(PlaceKey place) {
  erase_if_names(maps_.scopes, &claimed_[slot_of(place)].cgroup_id, place);
}

void PlaceTable::recycle(PlaceKey place) {
  shared(state_of(place).key).store(0);
  take_packets(place);
  erase_if_names(maps_.places, &claimed_[slot_of(place)], place);
  clear_slot(state_of(place));
  offer(place);
}

}  // namespace saker

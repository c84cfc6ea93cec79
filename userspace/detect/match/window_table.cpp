#include "detect/match/window_table.h"

#include <absl/container/flat_hash_map.h>

#include <list>

#include "detect/limits.h"

namespace saker::detect {

struct WindowTable::Slot {
  uint64_t key = 0;
  int64_t latest_ns = 0;  // of a threshold's event, or a sequence's first step
  // A threshold's last events, as a ring. For each step that a sequence has reached, the latest
  // start that leads to it.
  std::vector<int64_t> times_ns;
  size_t counted = 0;
};

struct WindowTable::Slots {
  std::list<Slot> open;  // by `latest_ns`
  std::list<Slot> spare;
  absl::flat_hash_map<uint64_t, std::list<Slot>::iterator> by_key;
};

WindowTable::WindowTable(const WindowDefinition& window, uint64_t& evictions)
    : window_(window), evictions_(evictions), slots_(std::make_unique<Slots>()) {}

WindowTable::~WindowTable() = default;

bool WindowTable::is_empty() const { return slots_->open.empty(); }

void WindowTable::close(uint64_t key) {
  slots_->spare.splice(slots_->spare.begin(), slots_->open, slots_->by_key.extract(key).mapped());
}

WindowTable::Slot* WindowTable::find(uint64_t key, int64_t now_ns) {
  const std::list<Slot>& open = slots_->open;
  while (!open.empty() && now_ns - open.front().latest_ns > window_.within_ns) {
    close(open.front().key);
  }
  const auto found = slots_->by_key.find(key);
  return found == slots_->by_key.end() ? nullptr : &*found->second;
}

WindowTable::Slot& WindowTable::open(uint64_t key, int64_t now_ns) {
  auto& [open, spare, by_key] = *slots_;
  if (find(key, now_ns) != nullptr) {
    open.splice(open.end(), open, by_key[key]);
  } else {
    if (open.size() >= std::min(kMaxWindowKeys, kMaxWindowTimes / window_.count)) {
      close(open.front().key);
      ++evictions_;
    }
    if (spare.empty()) spare.emplace_back();
    by_key[key] = spare.begin();
    open.splice(open.end(), spare, spare.begin());
    open.back().key = key;
    open.back().times_ns.clear();
    open.back().counted = 0;
  }
  open.back().latest_ns = now_ns;
  return open.back();
}

bool WindowTable::take_step(uint64_t key, size_t step, int64_t now_ns) {
  Slot* slot = step == 0 ? &open(key, now_ns) : find(key, now_ns);
  if (slot == nullptr || slot->times_ns.size() < step) return false;
  const int64_t start_ns = step == 0 ? now_ns : slot->times_ns[step - 1];
  if (now_ns - start_ns > window_.within_ns) return false;
  if (step + 1 == window_.count) {
    close(key);
    return true;
  }
  slot->times_ns.resize(std::max(slot->times_ns.size(), step + 1));
  slot->times_ns[step] = start_ns;
  return false;
}

bool WindowTable::count(uint64_t key, int64_t now_ns) {
  Slot& slot = open(key, now_ns);
  std::vector<int64_t>& ring = slot.times_ns;
  if (ring.size() < window_.count) ring.emplace_back();
  ring[slot.counted++ % window_.count] = now_ns;
  if (slot.counted < window_.count ||
      now_ns - ring[slot.counted % window_.count] > window_.within_ns) {
    return false;
  }
  close(key);
  return true;
}

}  // namespace saker::detect

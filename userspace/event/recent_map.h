#pragma once

#include <absl/container/flat_hash_map.h>

#include <utility>

namespace saker {

// Holds at least the `capacity` entries that were used last, and at most twice as many. Any call
// can invalidate references into it.
template <typename Key, typename Value>
class RecentMap {
 public:
  explicit RecentMap(size_t capacity) : capacity_(capacity) {}

  Value* find(const Key& key) {
    if (const auto found = newer_.find(key); found != newer_.end()) return &found->second;
    auto node = older_.extract(key);
    return node ? &add(key, std::move(node.mapped())) : nullptr;
  }

  Value& operator[](const Key& key) {
    Value* const found = find(key);
    return found != nullptr ? *found : add(key, {});
  }

 private:
  Value& add(const Key& key, Value&& value) {
    if (newer_.size() >= capacity_) {
      std::swap(newer_, older_);
      newer_.erase(newer_.begin(), newer_.end());  // unlike clear, this keeps the memory
    }
    return newer_.emplace(key, std::move(value)).first->second;
  }

  size_t capacity_;
  absl::flat_hash_map<Key, Value> newer_;
  absl::flat_hash_map<Key, Value> older_;
};

}  // namespace saker

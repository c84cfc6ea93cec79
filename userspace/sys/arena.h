#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <span>
#include <string_view>
#include <type_traits>
#include <vector>

namespace saker {

// Scratch memory for values that live as long as one event. `reset` keeps the memory, so the
// steady state allocates nothing.
class Arena {
 public:
  template <typename T>
    requires std::is_trivially_destructible_v<T>
  std::span<T> allocate(size_t count) {
    T* const items = static_cast<T*>(allocate_bytes(count * sizeof(T)));
    std::uninitialized_default_construct_n(items, count);
    return {items, count};
  }

  std::string_view copy(std::string_view text) {
    const std::span<char> chars = allocate<char>(text.size());
    std::copy(text.begin(), text.end(), chars.begin());
    return {chars.data(), chars.size()};
  }

  void reset() {
    block_ = 0;
    used_ = 0;
  }

 private:
  void* allocate_bytes(size_t size);

  std::vector<std::vector<std::byte>> blocks_;
  size_t block_ = 0;
  size_t used_ = 0;
};

}  // namespace saker

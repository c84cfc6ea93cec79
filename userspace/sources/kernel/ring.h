#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>

#include "sys/handles.h"
#include "sys/result.h"

namespace saker {

// The reader's end of a BPF ring buffer. libbpf's gives room back after each record, which costs a
// probe on another CPU a cache miss for each; this one leaves the moment to its caller.
class Ring {
 public:
  static Result<Ring> map(int map_fd, size_t bytes);

  // Nothing when the next record is absent or still being written. It holds until `give_back`.
  std::optional<std::string_view> take();
  size_t taken_bytes() const { return position_ - given_back_; }
  void give_back();

  double fill() const;  // any thread may call it
  // Unlike the map's own descriptor, it becomes readable only when a probe asks for a wake-up.
  int wake_fd() const { return waker_.get(); }

 private:
  struct Unmap {
    size_t bytes;
    void operator()(uint64_t* memory) const;
  };
  using Pages = std::unique_ptr<uint64_t, Unmap>;

  Ring() = default;

  Pages reader_;   // its position
  Pages writers_;  // theirs, and from the next page on the records, twice over so that none wraps
  char* records_ = nullptr;
  size_t bytes_ = 0;
  uint64_t position_ = 0;
  uint64_t given_back_ = 0;
  uint64_t written_ = 0;  // as last seen
  UniqueFd waker_;
};

}  // namespace saker

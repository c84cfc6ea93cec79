#pragma once

#include <cstdint>
#include <memory>

#include "detect/load/definitions.h"

namespace saker::detect {

// The open windows of one sequence or threshold in one session, by the hash of their key. When it
// is full, the key that has waited longest makes room.
class WindowTable {
 public:
  // `evictions` counts the windows that were still open when they made room.
  WindowTable(const WindowDefinition& window, uint64_t& evictions);
  WindowTable(const WindowTable&) = delete;
  WindowTable& operator=(const WindowTable&) = delete;
  ~WindowTable();

  // For a sequence. Give it the steps that one event matches from last to first, so that the event
  // serves only once. Returns whether the sequence is complete; the key then starts afresh.
  bool take_step(uint64_t key, size_t step, int64_t now_ns);

  // For a threshold. Returns whether it is reached; the key then starts afresh.
  bool count(uint64_t key, int64_t now_ns);

  bool is_empty() const;

 private:
  struct Slot;
  struct Slots;

  Slot* find(uint64_t key, int64_t now_ns);
  Slot& open(uint64_t key, int64_t now_ns);
  void close(uint64_t key);

  const WindowDefinition& window_;
  uint64_t& evictions_;
  std::unique_ptr<Slots> slots_;
};

}  // namespace saker::detect

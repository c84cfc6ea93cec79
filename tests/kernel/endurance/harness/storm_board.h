#pragma once

#include <array>
#include <atomic>
#include <cstdint>

namespace saker::testing {

// A file that a test and its storm both map, so that they talk without a call that could be lost.
struct StormBoard {
  static constexpr uint32_t kMaxProducers = 16;
  enum class Phase : uint8_t { kWaiting, kRaging, kOver };

  // The test's.
  std::atomic<Phase> phase;
  std::atomic<uint32_t> producers;
  std::atomic<uint32_t> needles_wanted;  // processes that connect to loopback, and then exec

  // The storm's.
  std::atomic<int32_t> pid;  // once its producers exist
  std::atomic<uint32_t> needles;
  struct alignas(64) Producer {
    std::atomic<uint64_t> opens;
  };
  std::array<Producer, kMaxProducers> by_producer;

  uint64_t opens() const {
    uint64_t total = 0;
    for (const Producer& producer : by_producer) total += producer.opens;
    return total;
  }
};

}  // namespace saker::testing

#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

namespace saker::detect {

struct Needle {
  std::string_view text;
  bool is_at_start = false;
  bool is_at_end = false;
  uint32_t id = 0;
};

// Finds many needles in one pass over a text (Aho and Corasick's automaton). It never misses one,
// but reports some that are absent: it ignores case, and shortens needles to bound its memory.
class NeedleSearch {
 public:
  explicit NeedleSearch(std::span<const Needle> needles);

  // Calls `found(id)` for each occurrence.
  void scan(std::string_view text, const auto& found) const {
    uint32_t row = 0;
    const auto step = [&](uint32_t symbol) {
      row = table_[row + symbol];
      for (uint32_t hit = table_[row + kHits]; hit != 0; hit = hits_[hit].next)
        found(hits_[hit].id);
    };
    step(kStart);
    for (const char c : text) {
      if (row == dead_row_) return;
      step(symbols_[static_cast<unsigned char>(c)]);
    }
    step(kEnd);
  }

 private:
  // A state's row has its first hit, then the next state's row for each symbol.
  static constexpr uint8_t kHits = 0;
  static constexpr uint8_t kStart = 1;
  static constexpr uint8_t kEnd = 2;
  static constexpr uint8_t kOtherByte = 3;

  struct Hit {
    uint32_t id = 0;
    uint32_t next = 0;
  };

  void assign_symbols(std::span<const Needle> needles);
  bool build_trie(std::span<const Needle> needles, size_t max_bytes);
  void add_fallbacks();

  std::array<uint8_t, 256> symbols_{};
  size_t width_ = kOtherByte + 1;
  uint32_t dead_row_ =
      0;  // from which nothing can be found: the root, if all needles are at the start
  std::vector<uint32_t> table_;
  std::vector<Hit> hits_;
};

}  // namespace saker::detect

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
  NeedleSearch(const NeedleSearch&) = delete;
  NeedleSearch& operator=(const NeedleSearch&) = delete;
  ~NeedleSearch() = default;

  // Calls `found(id)` for each occurrence.
  void scan(std::string_view text, const auto& found) const {
    const uint32_t* const table = table_.data();
    size_t row = 0;
    const auto step = [&](const uint32_t* column) {
      row = column[row];
      if (table[row + kHits] != 0) report(row, found);
    };
    const auto column_of = [this](char c) { return columns_[static_cast<unsigned char>(c)]; };
    step(table + kStart);
    // Most strides have no hit, so each is first walked without a branch.
    for (; text.size() >= kStride; text.remove_prefix(kStride)) {
      size_t ahead = row;
      uint32_t hits = 0;
#pragma GCC unroll 8
      for (size_t i = 0; i < kStride; ++i) {
        ahead = column_of(text[i])[ahead];
        hits |= table[ahead + kHits];
      }
      if (hits != 0) [[unlikely]] {
        for (const char c : text.substr(0, kStride)) step(column_of(c));
      }
      row = ahead;
      if (row == dead_row_) return;
    }
    for (const char c : text) step(column_of(c));
    step(table + kEnd);
  }

 private:
  // A state's row has its first hit, then the next state's row for each symbol.
  static constexpr uint8_t kHits = 0;
  static constexpr uint8_t kStart = 1;
  static constexpr uint8_t kEnd = 2;
  static constexpr uint8_t kOtherByte = 3;
  static constexpr size_t kStride = 8;

  struct Hit {
    uint32_t id = 0;
    uint32_t next = 0;
  };

  [[gnu::noinline]] void report(size_t row, const auto& found) const {
    for (uint32_t hit = table_[row + kHits]; hit != 0; hit = hits_[hit].next) found(hits_[hit].id);
  }

  void assign_symbols(std::span<const Needle> needles);
  bool build_trie(std::span<const Needle> needles, size_t max_bytes);
  void add_fallbacks();

  std::array<uint8_t, 256> symbols_{};
  std::array<const uint32_t*, 256> columns_{};  // by byte: its symbol's place in the first row
  size_t width_ = kOtherByte + 1;
  uint32_t dead_row_ =
      0;  // from which nothing can be found: the root, if all needles are at the start
  std::vector<uint32_t> table_;
  std::vector<Hit> hits_;
};

}  // namespace saker::detect

#include "detect/match/needle_search.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <limits>
#include <queue>

namespace saker::detect {
namespace {

constexpr size_t kMaxNeedleBytes = 64;
constexpr size_t kMaxTableCells = size_t{2} << 20U;

}  // namespace

NeedleSearch::NeedleSearch(std::span<const Needle> needles) {
  assign_symbols(needles);
  // Needles of one byte always fit.
  for (size_t max_bytes = kMaxNeedleBytes; !build_trie(needles, max_bytes);) max_bytes /= 2;
  const auto moves = std::span(table_).subspan(kEnd, width_ - kEnd);
  if (std::ranges::max(moves) != 0) dead_row_ = std::numeric_limits<uint32_t>::max();
  add_fallbacks();
  table_.shrink_to_fit();
  for (size_t byte = 0; byte < columns_.size(); ++byte) columns_[byte] = &table_[symbols_[byte]];
}

void NeedleSearch::assign_symbols(std::span<const Needle> needles) {
  symbols_.fill(kOtherByte);
  for (const Needle& needle : needles) {
    for (const char c : needle.text) {
      uint8_t& symbol = symbols_[static_cast<unsigned char>(absl::ascii_tolower(c))];
      if (symbol == kOtherByte) symbol = static_cast<uint8_t>(width_++);
      symbols_[static_cast<unsigned char>(absl::ascii_toupper(c))] = symbol;
    }
  }
}

bool NeedleSearch::build_trie(std::span<const Needle> needles, size_t max_bytes) {
  table_.assign(width_, 0);
  hits_.assign(1, {});
  for (const Needle& needle : needles) {
    size_t row = 0;
    const auto step = [&](size_t symbol) {
      if (table_[row + symbol] == 0) {
        table_[row + symbol] = static_cast<uint32_t>(table_.size());
        table_.resize(table_.size() + width_);
      }
      row = table_[row + symbol];
    };
    // The end of a path tells it from others better than its start.
    const size_t cut = needle.text.size() - std::min(needle.text.size(), max_bytes);
    if (needle.is_at_start && cut == 0) step(kStart);
    for (const char c : needle.text.substr(cut)) step(symbols_[static_cast<unsigned char>(c)]);
    if (needle.is_at_end) step(kEnd);
    hits_.push_back({needle.id, table_[row + kHits]});
    table_[row + kHits] = static_cast<uint32_t>(hits_.size() - 1);
    if (table_.size() > kMaxTableCells) return false;
  }
  return true;
}

// Breadth first, each state takes the moves and the hits of its longest proper suffix.
void NeedleSearch::add_fallbacks() {
  std::queue<std::pair<uint32_t, uint32_t>> pending;
  for (size_t symbol = kStart; symbol < width_; ++symbol) {
    if (table_[symbol] != 0) pending.emplace(table_[symbol], 0);
  }
  for (; !pending.empty(); pending.pop()) {
    const auto [row, suffix] = pending.front();
    uint32_t* last = &table_[row + kHits];
    while (*last != 0) last = &hits_[*last].next;
    *last = table_[suffix + kHits];
    for (size_t symbol = kStart; symbol < width_; ++symbol) {
      uint32_t& next = table_[row + symbol];
      if (next != 0) {
        pending.emplace(next, table_[suffix + symbol]);
      } else {
        next = table_[suffix + symbol];
      }
    }
  }
}

}  // namespace saker::detect

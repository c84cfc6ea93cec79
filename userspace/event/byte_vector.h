#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <string_view>

// Sixteen bytes at a time, for the loops over every path, command line and environment. At -O2 the
// compiler would take them one by one.
namespace saker {

using ByteVector = unsigned char __attribute__((vector_size(16)));

inline ByteVector load_bytes(const char* from) {
  ByteVector bytes;
  std::memcpy(&bytes, from, sizeof(bytes));
  return bytes;
}

// Of what a comparison of vectors gives.
inline bool is_any_set(auto mask) {
  const auto halves = std::bit_cast<std::array<uint64_t, 2>>(mask);
  return (halves[0] | halves[1]) != 0;
}

// The place of the first byte that a comparison set, or 16.
inline size_t first_set(auto mask) {
  static_assert(std::endian::native == std::endian::little);
  const auto halves = std::bit_cast<std::array<uint64_t, 2>>(mask);
  return (halves[0] != 0 ? std::countr_zero(halves[0]) : 64 + std::countr_zero(halves[1])) / 8;
}

// `change` takes and gives a vector. `out` must not overlap the text.
void copy_changed(std::string_view text, char* out, auto change) {
  if (text.size() < sizeof(ByteVector)) {
    ByteVector bytes{};
    text.copy(reinterpret_cast<char*>(&bytes), text.size());
    bytes = change(bytes);
    std::string_view(reinterpret_cast<const char*>(&bytes), text.size()).copy(out, text.size());
    return;
  }
  const auto copy_at = [&](size_t at) {
    const ByteVector bytes = change(load_bytes(text.data() + at));
    std::memcpy(out + at, &bytes, sizeof(bytes));
  };
  const size_t last = text.size() - sizeof(ByteVector);
  for (size_t at = 0; at < last; at += sizeof(ByteVector)) copy_at(at);
  copy_at(last);
}

inline void copy_with_spaces_for_nuls(std::string_view text, char* out) {
  copy_changed(text, out, [](ByteVector bytes) { return bytes == 0 ? bytes + ' ' : bytes; });
}

inline void copy_in_lower_case(std::string_view text, char* out) {
  copy_changed(text, out, [](ByteVector bytes) { return bytes - 'A' < 26 ? bytes + 32 : bytes; });
}

}  // namespace saker

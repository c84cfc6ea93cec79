#pragma once

#include <array>
#include <initializer_list>
#include <string>
#include <string_view>

#include "sys/handles.h"

struct evp_md_ctx_st;

namespace saker {

using Sha256Digest = std::array<char, 32>;

class Sha256 {
 public:
  Sha256();
  void update(std::string_view bytes);
  Sha256Digest finish();  // and starts afresh

 private:
  static void release(evp_md_ctx_st* context);
  Handle<evp_md_ctx_st, release> context_;
};

// Of the parts, joined.
Sha256Digest sha256(std::initializer_list<std::string_view> parts);

inline std::string_view bytes_of(const Sha256Digest& digest) {
  return {digest.data(), digest.size()};
}

std::string to_hex(std::string_view bytes);

}  // namespace saker

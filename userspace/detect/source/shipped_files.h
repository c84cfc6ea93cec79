#pragma once

#include <span>
#include <string_view>

namespace saker::detect {

struct ShippedFile {
  std::string_view name;
  std::string_view text;
};

// rules/*.yaml as they were at build time, by name.
std::span<const ShippedFile> shipped_files();

}  // namespace saker::detect

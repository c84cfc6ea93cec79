#pragma once

#include <span>
#include <string_view>

namespace saker::detect {

struct ShippedFile {
  std::string_view name;
  std::string_view text;
  std::string_view packed_tree;  // parsed at build time, because yaml-cpp would slow every start
};

// rules/*.yaml as they were at build time, by name. embed/main.cpp writes its source.
std::span<const ShippedFile> shipped_files();
// Likewise rules/policies/*.yaml, which the policy library holds.
std::span<const ShippedFile> shipped_policies();

}  // namespace saker::detect

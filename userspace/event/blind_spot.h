#pragma once

#include <string>

namespace saker {

// Something that a source cannot see.
struct BlindSpot {
  std::string what;
  std::string why;
  auto operator<=>(const BlindSpot&) const = default;
};

}  // namespace saker

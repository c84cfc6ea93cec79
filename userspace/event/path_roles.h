#pragma once

#include <cstdint>
#include <optional>

#include "event/event_type.h"

namespace saker {

// An index into Event::texts, or kDescriptorSlot for the path of Event::fd.
using PathSlot = std::optional<uint8_t>;
inline constexpr uint8_t kDescriptorSlot = 0xFF;

// Where a call keeps fs.path.name, fs.path.source and fs.path.target.
struct PathRoles {
  PathSlot name;
  PathSlot source;
  PathSlot target;
};

PathRoles path_roles(EventType type);

}  // namespace saker

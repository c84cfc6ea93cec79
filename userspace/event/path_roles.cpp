#include "event/path_roles.h"

namespace saker {

PathRoles path_roles(EventType type) {
  using enum EventType;
  switch (type) {
    case kOpen:
    case kOpenat:
    case kOpenat2:
    case kCreat:
    case kMkdir:
    case kMkdirat:
    case kMknod:
    case kMknodat:
    case kRmdir:
    case kUnlink:
    case kUnlinkat:
    case kChmod:
    case kFchmodat:
    case kFchmodat2:
    case kChown:
    case kLchown:
    case kFchownat:
    case kTruncate:
    case kUmount:
    case kUmount2:
      return {.name = 0};
    case kOpenByHandleAt:
    case kFchmod:
    case kFchown:
    case kFtruncate:
      return {.name = kDescriptorSlot};
    case kRename:
    case kRenameat:
    case kRenameat2:
    case kMount:
      return {.source = 0, .target = 1};
    case kLink:
    case kLinkat:
    case kSymlink:
    case kSymlinkat:
      return {.source = 1, .target = 0};
    default:  // hundreds of calls name no path
      return {};
  }
}

}  // namespace saker

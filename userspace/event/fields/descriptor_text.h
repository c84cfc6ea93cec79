#pragma once

#include <string_view>

#include "event/observation.h"

// How descriptors and sockets are named.
namespace saker::fields {

struct FdType {
  std::string_view name;    // fd.type
  std::string_view letter;  // fd.typechar
};

// The event's descriptor must be open.
FdType type_of(const Event& event);
std::string_view descriptor_name(const Observation& observation);

bool is_ip_socket(const Descriptor& fd);
bool is_unix_socket(const Descriptor& fd);

enum class End : uint8_t { kClient, kServer, kLocal, kRemote };

// Null when the socket has no such end. One without a peer has only a server end.
const Endpoint* end_of(const Descriptor& fd, End end);

std::string_view endpoint_text(Arena& arena, const Endpoint& endpoint);
std::string_view transport_of(const Descriptor& fd);  // "tcp" and so on, or empty

}  // namespace saker::fields

#pragma once

#include "event/descriptor.h"
#include "sources/kernel/raw_record.h"
#include "sys/arena.h"

namespace saker {

// A walked section as a path, or an empty string when the record lacks it.
std::string_view decode_path(const RawRecord& record, unsigned kind, Arena& arena);

// The kernel's form of a device number, as stat gives it.
uint32_t decode_device(uint32_t kernel_device);

OverlayLayer decode_layer(const wire_file& file);

bool is_memfd(const RawRecord& record, unsigned path_kind);

// Fills in a default-constructed `fd`, if the record has a descriptor.
void decode_descriptor(const RawRecord& record, Descriptor& fd, Arena& arena);

}  // namespace saker

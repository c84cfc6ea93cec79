#pragma once

#include <cstddef>

namespace saker::testing {

// What this process has allocated and not freed.
size_t heap_bytes();

// How often this thread has allocated. A program that asks must link saker_allocation_counter.
size_t allocation_count();

}  // namespace saker::testing

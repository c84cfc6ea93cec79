#include <algorithm>
#include <cstdlib>
#include <new>

#include "tests/support/heap.h"

namespace {
thread_local size_t allocations = 0;
}

size_t saker::testing::allocation_count() { return allocations; }

#ifdef SAKER_SANITIZED

// A sanitizer has its own operator new, and calls this from it.
extern "C" void __sanitizer_malloc_hook(const volatile void* /*memory*/, size_t /*bytes*/) {
  ++allocations;
}

#else

void* operator new(size_t bytes) {
  ++allocations;
  if (void* const memory = std::malloc(std::max<size_t>(bytes, 1))) return memory;
  throw std::bad_alloc();
}
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, size_t /*bytes*/) noexcept { std::free(memory); }

#endif

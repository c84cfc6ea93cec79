#include "tests/support/heap.h"

#include <malloc.h>

#ifdef SAKER_SANITIZED
#include <sanitizer/allocator_interface.h>
#endif

namespace saker::testing {

size_t heap_bytes() {
#ifdef SAKER_SANITIZED
  return __sanitizer_get_current_allocated_bytes();
#else
  const struct mallinfo2 info = mallinfo2();
  return info.uordblks + info.hblkhd;
#endif
}

}  // namespace saker::testing

// Linked into every unit test program.

#include "tests/unit/limits/harness/caps.h"

namespace saker::testing {
namespace {

[[gnu::constructor]] void cap_unit_tests() { cap_process(4096, 300); }

}  // namespace
}  // namespace saker::testing

#pragma once

namespace saker::testing {

// Whether this is a guest that tests/guest/run booted. Only there may a test change the whole
// machine; and as a guest may be emulated, a test can choose to repeat less.
bool is_in_guest();

}  // namespace saker::testing

#pragma once

namespace saker {

// Lets the calling thread, when it wakes, take the CPU from a busy one at once, on Linux 6.12 and
// later. Its share of the CPU stays the same. What it starts from now on inherits this.
void ask_for_short_time_slices();

}  // namespace saker

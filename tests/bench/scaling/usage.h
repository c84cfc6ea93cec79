#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "sys/result.h"

namespace saker::bench {

struct Usage {
  double seconds = 0;
  double cpu_seconds = 0;
  double megabytes = 0;  // at the peak
};

// A child inherits its parent's peak, so the parent should do none of the work itself.
Result<Usage> in_child(std::string_view what, const std::function<int()>& body);

// Its standard output is discarded. Fails unless it exits 0.
Result<Usage> usage_of_saker(std::vector<std::string> arguments);

}  // namespace saker::bench

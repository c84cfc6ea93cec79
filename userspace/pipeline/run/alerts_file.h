#pragma once

#include <sys/types.h>

#include <optional>
#include <string>

#include "sys/handles.h"
#include "sys/inheritance.h"
#include "sys/result.h"

namespace saker {

// Opens the file of --alerts for appending, in a place where the workload's user may have planted
// links to make root write elsewhere. A new file is root's, and `reader` may read it. /dev/stdout,
// /dev/stderr and /dev/fd/N mean the descriptors that we were given.
Result<UniqueFd> open_alerts_file(const std::string& path, std::optional<uid_t> reader,
                                  const Inheritance& inheritance);

}  // namespace saker

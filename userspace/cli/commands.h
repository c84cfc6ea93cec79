#pragma once

#include "cli/command.h"

// Each adds one command, and lives in the file of that name.
namespace saker {}  // namespace saker

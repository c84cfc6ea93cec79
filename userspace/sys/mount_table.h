#pragma once

#include <string>
#include <vector>

#include "sys/result.h"

namespace saker {

struct Mount {
  std::string root;  // the part of the file system that it shows
  std::string path;
  std::string type;
  std::string options;  // of the file system, separated by commas
};

// The mount table writes a space as \040.
std::string without_octal_escapes(std::string_view text);

// The mounts of this process that no later one hides.
Result<std::vector<Mount>> visible_mounts();

}  // namespace saker

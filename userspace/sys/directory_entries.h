#pragma once

#include <string>
#include <vector>

namespace saker {

// The names in an open directory, without "." and "..". One that cannot be read gives none.
std::vector<std::string> entry_names(int directory_fd);

// The same for its subdirectories, on a file system that reports the types of entries.
std::vector<std::string> subdirectory_names(int directory_fd);

}  // namespace saker

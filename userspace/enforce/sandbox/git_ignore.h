#pragma once

#include <string>

namespace saker {

// Whether the path is in a git work tree whose .gitignore files and info/exclude leave it in. It
// reads them itself, because running git would run whatever the repository's configuration names.
bool is_seen_by_git(const std::string& path);

}  // namespace saker

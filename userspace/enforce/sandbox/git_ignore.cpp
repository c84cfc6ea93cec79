#include "enforce/sandbox/git_ignore.h"

#include <fnmatch.h>

#include <sstream>

#include "enforce/sandbox/paths.h"
#include "sys/files.h"

namespace saker {
namespace {

constexpr size_t kMaxIgnoreFileBytes = size_t{1} << 20;
constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

bool matches(std::string pattern, const std::string& relative, bool is_a_directory) {
  if (pattern.ends_with('/')) {
    if (!is_a_directory) return false;
    pattern.pop_back();
  }
  const size_t any_depth = pattern.find("**/");
  if (pattern.find('/') == std::string::npos) {
    return fnmatch(pattern.c_str(), relative.c_str() + (relative.rfind('/') + 1), 0) == 0;
  }
  const size_t start = pattern.starts_with('/') ? 1 : 0;
  const int flags = pattern.find("**") == std::string::npos ? FNM_PATHNAME : 0;
  if (fnmatch(pattern.c_str() + start, relative.c_str(), flags) == 0) return true;
  return any_depth != std::string::npos &&
         fnmatch(pattern.erase(any_depth, 3).c_str() + start, relative.c_str(), FNM_PATHNAME) == 0;
}

// The last line that matches decides.
void apply_ignore_file(const std::string& base, std::string_view name, const std::string& path,
                       bool& is_ignored) {
  const std::string file = path_in(base, name);
  const auto status = status_of(file);
  if (!status || !S_ISREG(status->st_mode)) return;
  const std::string relative = path.substr(path_in(base, "").size());
  const bool is_a_directory = is_directory(path);
  std::istringstream lines(read_file(file, kMaxIgnoreFileBytes).value_or(""));
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with(kByteOrderMark)) line.erase(0, kByteOrderMark.size());
    line.erase(line.find_last_not_of(" \r") + 1);
    if (line.empty() || line.starts_with('#')) continue;
    const bool is_negated = line.starts_with('!');
    if (matches(line.substr(is_negated ? 1 : 0), relative, is_a_directory)) {
      is_ignored = !is_negated;
    }
  }
}

}  // namespace

bool is_seen_by_git(const std::string& path) {
  std::vector<std::string> chain = {path};  // from the top of the work tree down to the path
  do {
    if (chain.front() == "/" || chain.front().ends_with("/.git")) return false;
    chain.insert(chain.begin(), parent_of(chain.front()));
  } while (!status_of(path_in(chain.front(), ".git")));

  for (size_t depth = 1; depth < chain.size(); ++depth) {
    bool is_ignored = false;
    apply_ignore_file(chain.front(), ".git/info/exclude", chain[depth], is_ignored);
    for (size_t above = 0; above < depth; ++above) {
      apply_ignore_file(chain[above], ".gitignore", chain[depth], is_ignored);
    }
    if (is_ignored) return false;
  }
  return true;
}

}  // namespace saker

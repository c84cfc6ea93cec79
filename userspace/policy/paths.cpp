#include "policy/paths.h"

#include <unistd.h>

#include <array>
#include <climits>

namespace saker {

bool fits_wildcards(std::string_view name, std::string_view pattern) {
  size_t in_name = 0;
  size_t in_pattern = 0;
  size_t after_star = 0;  // 0 before the first star
  size_t star_end = 0;    // how much of the name the latest star has taken
  while (in_name < name.size()) {
    const char wanted = in_pattern < pattern.size() ? pattern[in_pattern] : '/';
    if (wanted == '*') {
      after_star = ++in_pattern;
      star_end = in_name;
    } else if (wanted == '?' || wanted == name[in_name]) {
      ++in_pattern;
      ++in_name;
    } else if (after_star != 0) {
      in_pattern = after_star;
      in_name = ++star_end;
    } else {
      return false;
    }
  }
  return pattern.find_first_not_of('*', in_pattern) == std::string_view::npos;
}

bool names_own_process(std::string_view path) {
  return is_within(path, "/proc/self") || is_within(path, "/proc/thread-self");
}

std::string_view PathResolver::resolve(std::string_view path, LastLink last,
                                       std::string_view root) {
  constexpr int kMaxLinks = 40;  // as in the kernel
  done_ = root;
  rest_ = path;
  links_.clear();
  for (int links = 0; !rest_.empty();) {
    const size_t size = std::min(rest_.find('/'), rest_.size());
    const std::string_view name(rest_.data(), size);
    const bool is_name = !name.empty() && name != "." && name != "..";
    if (is_name) done_.append("/").append(name);
    if (name == ".." && done_.size() > root.size()) done_.resize(done_.rfind('/'));
    rest_.erase(0, rest_.find_first_not_of('/', size));
    if (!is_name || (rest_.empty() && last == LastLink::kKeep)) continue;
    if (follow_link(root.size()) && ++links > kMaxLinks) return {};
  }
  return done_.size() == root.size() ? "/" : std::string_view(done_).substr(root.size());
}

bool PathResolver::follow_link(size_t root_bytes) {
  const std::string_view place = std::string_view(done_).substr(root_bytes);
  if (names_own_process(place)) return false;
  std::array<char, PATH_MAX> buffer;
  const auto read_own = [&] {
    const ssize_t size = readlink(done_.c_str(), buffer.data(), buffer.size());
    return std::string_view(buffer.data(), size > 0 ? size : 0);
  };
  const std::string_view target = reader_ != nullptr ? reader_->target_of(place) : read_own();
  if (target.empty()) return false;
  links_.append(place).push_back('\0');
  if (!rest_.empty()) rest_.insert(0, "/");
  rest_.insert(0, target);
  done_.resize(target[0] == '/' ? root_bytes : done_.rfind('/'));
  return true;
}

}  // namespace saker

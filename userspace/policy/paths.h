#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "sys/path_prefix.h"

namespace saker {

// Whether one component of a path fits one of a pattern, where `*` is any bytes and `?` is one.
bool fits_wildcards(std::string_view name, std::string_view pattern);

enum class LastLink : uint8_t { kFollow, kKeep };

// The symbolic links of a root that is not this process's.
class LinkReader {
 public:
  virtual ~LinkReader() = default;
  // Empty when it is no link. No directory above `path` is one.
  virtual std::string_view target_of(std::string_view path) = 0;
};

// Resolves the symbolic links of a path as far as it exists, and the rest on the text alone. It
// keeps its buffers, so the steady state allocates nothing.
class PathResolver {
 public:
  explicit PathResolver(LinkReader* reader = nullptr) : reader_(reader) {}

  // `path` is absolute within `root`, as is the result, which holds until the next call. It is
  // empty for a loop of links. /proc/self is kept as it is: it would lead to this process.
  std::string_view resolve(std::string_view path, LastLink last = LastLink::kFollow,
                           std::string_view root = {});

  // Where the links were that the last call followed, each ending with a NUL.
  std::string_view links() const { return links_; }

 private:
  bool follow_link(size_t root_bytes);

  LinkReader* reader_;
  std::string done_;  // starts with the root
  std::string rest_;
  std::string links_;
};

// Whether the path leads through /proc/self or /proc/thread-self.
bool names_own_process(std::string_view path);

}  // namespace saker

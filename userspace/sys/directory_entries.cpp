#include "sys/directory_entries.h"

#include <dirent.h>
#include <fcntl.h>

#include <optional>
#include <string_view>

#include "sys/handles.h"

namespace saker {
namespace {

std::vector<std::string> names_of_type(int directory_fd, std::optional<unsigned char> type) {
  UniqueFd reopened(openat(directory_fd, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  const Handle<DIR, closedir> stream(fdopendir(reopened.get()));
  if (!stream) return {};
  reopened.release();
  std::vector<std::string> names;
  while (const dirent* entry = readdir(stream.get())) {
    const std::string_view name = entry->d_name;
    if (name != "." && name != ".." && (!type || entry->d_type == *type)) names.emplace_back(name);
  }
  return names;
}

}  // namespace

std::vector<std::string> entry_names(int directory_fd) { return names_of_type(directory_fd, {}); }

std::vector<std::string> subdirectory_names(int directory_fd) {
  return names_of_type(directory_fd, DT_DIR);
}

}  // namespace saker

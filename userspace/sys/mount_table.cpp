#include "sys/mount_table.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <charconv>
#include <sstream>

#include "sys/files.h"

namespace saker {
namespace {

constexpr size_t kMaxMountTableBytes = size_t{64} << 20;

bool is_visible(const std::string& path, uint64_t mount_id) {
  struct statx status{};
  return statx(AT_FDCWD, path.c_str(), AT_NO_AUTOMOUNT | AT_STATX_DONT_SYNC, STATX_MNT_ID,
               &status) == 0 &&
         status.stx_mnt_id == mount_id;
}

}  // namespace

std::string without_octal_escapes(std::string_view text) {
  std::string plain;
  for (size_t i = 0; i < text.size(); ++i) {
    unsigned byte = static_cast<unsigned char>(text[i]);
    if (byte == '\\' && i + 3 < text.size()) {
      std::from_chars(text.data() + i + 1, text.data() + i + 4, byte, 8);
      i += 3;
    }
    plain += static_cast<char>(byte);
  }
  return plain;
}

Result<std::vector<Mount>> visible_mounts() {
  SAKER_LET(table, read_file("/proc/self/mountinfo", kMaxMountTableBytes));
  std::vector<Mount> mounts;
  std::istringstream lines(table);
  for (std::string line; std::getline(lines, line);) {
    Mount mount;
    uint64_t id = 0;
    std::string word;
    std::istringstream words(line);
    words >> id >> word >> word >> mount.root >> mount.path;
    while (words >> word && word != "-") {
    }
    words >> mount.type;
    mount.options = line.substr(line.rfind(' ') + 1);
    mount.root = without_octal_escapes(mount.root);
    mount.path = without_octal_escapes(mount.path);
    if (is_visible(mount.path, id)) mounts.push_back(std::move(mount));
  }
  return mounts;
}

}  // namespace saker

#include "sources/kernel/executable_hashes.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>

#include "event/time_text.h"

namespace saker {
namespace {

// Its size, if the descriptor is the file that ran and is unchanged. Devices are not compared:
// overlayfs and btrfs give stat another one than the probes see.
std::optional<int64_t> size_if_same(int fd, const Executable& expected) {
  struct stat file{};
  if (fstat(fd, &file) != 0 || !S_ISREG(file.st_mode) || file.st_ino != expected.inode ||
      file.st_ctim.tv_sec * kNanosPerSecond + file.st_ctim.tv_nsec != expected.ctime_ns) {
    return {};
  }
  return file.st_size;
}

}  // namespace

std::optional<Sha256Digest> ExecutableHashes::hash_file(const std::string& path,
                                                        const Executable& expected) {
  // The workload may have put a device or a FIFO there: look before opening it.
  const UniqueFd handle(open(path.c_str(), O_PATH | O_CLOEXEC));
  const std::optional<int64_t> size = size_if_same(handle.get(), expected);
  if (!size || *size > ration_bytes_) return {};
  ration_bytes_ -= *size;
  const UniqueFd file(open(fmt::format("/proc/self/fd/{}", handle.get()).c_str(),
                           O_RDONLY | O_NONBLOCK | O_CLOEXEC));
  Sha256 hash;
  std::array<char, 65536> chunk;
  for (int64_t left = *size; left > 0;) {
    const ssize_t count = read(file.get(), chunk.data(), chunk.size());
    if (count <= 0) return {};
    hash.update({chunk.data(), static_cast<size_t>(count)});
    left -= count;
  }
  if (size_if_same(file.get(), expected) != size) return {};
  return hash.finish();
}

std::string_view ExecutableHashes::hash(uint32_t pid, const ImageInfo& image, int64_t boot_ns) {
  const std::tuple key(image.file.device, image.file.inode, image.file.ctime_ns);
  if (const Sha256Digest* digest = known_.find(key)) return bytes_of(*digest);
  ration_bytes_ = std::min(kBurstBytes, ration_bytes_ + (boot_ns - last_boot_ns_) / kNanosPerByte);
  last_boot_ns_ = boot_ns;

  std::optional<Sha256Digest> digest = hash_file(fmt::format("/proc/{}/exe", pid), image.file);
  // A short-lived process is gone by now.
  if (!digest && image.path.starts_with('/'))
    digest = hash_file(std::string(image.path), image.file);
  return digest ? bytes_of(known_[key] = *digest) : std::string_view();
}

}  // namespace saker

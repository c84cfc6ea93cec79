#pragma once

#include <cstdint>
#include <optional>
#include <tuple>

#include "event/task_info.h"
#include "sources/kernel/recent_map.h"
#include "sys/sha256.h"

namespace saker {

// Hashes the programs that a session runs, once for each version of a file. Events wait meanwhile,
// so the work is rationed: 512 MiB at once, and 32 MiB a second after that.
class ExecutableHashes {
 public:
  // Empty when the ration is spent, or the file has gone or changed since the exec. The view holds
  // until the next call.
  std::string_view hash(uint32_t pid, const ImageInfo& image, int64_t boot_ns);

 private:
  static constexpr int64_t kBurstBytes = int64_t{512} << 20;
  static constexpr int64_t kNanosPerByte = 30;

  std::optional<Sha256Digest> hash_file(const std::string& path, const Executable& expected);

  RecentMap<std::tuple<uint32_t, uint64_t, int64_t>, Sha256Digest> known_{2048};
  int64_t ration_bytes_ = kBurstBytes;
  int64_t last_boot_ns_ = 0;
};

}  // namespace saker

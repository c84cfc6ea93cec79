#include "sources/kernel/executable_hashes.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>

#include "event/time_text.h"
#include "sources/kernel/side_thread.h"
#include "sys/descriptor_path.h"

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

struct FoundFile {
  UniqueFd handle;  // O_PATH: the workload may have put a device or a FIFO at the path
  int64_t size = 0;
};

std::optional<FoundFile> find_file(uint32_t pid, uint32_t root_pid, const std::string& name,
                                   const Executable& expected) {
  // A short-lived process is gone by now, and its file is then looked for by name.
  for (const std::string& path :
       {fmt::format("/proc/{}/exe", pid), name, fmt::format("/proc/{}/root{}", root_pid, name)}) {
    UniqueFd handle(path.starts_with('/') ? open(path.c_str(), O_PATH | O_CLOEXEC) : -1);
    if (const std::optional<int64_t> size = size_if_same(handle.get(), expected)) {
      return FoundFile{std::move(handle), *size};
    }
  }
  return {};
}

std::optional<Sha256Digest> hash_file(const FoundFile& found, const Executable& expected) {
  const UniqueFd file(open(path_through(found.handle).c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
  Sha256 hash;
  std::array<char, 65536> chunk;
  for (int64_t left = found.size; left > 0;) {
    const ssize_t count = read(file.get(), chunk.data(), chunk.size());
    if (count <= 0) return {};
    hash.update({chunk.data(), static_cast<size_t>(count)});
    left -= count;
  }
  if (size_if_same(file.get(), expected) != found.size) return {};
  return hash.finish();
}

// Either the hash of a file that was small enough, or the file.
struct Attempt {
  std::optional<Sha256Digest> digest;
  int64_t hashed_bytes = 0;
  std::optional<FoundFile> large;
};

Attempt hash_if_small(std::optional<FoundFile> found, const Executable& file, int64_t max_bytes) {
  if (!found || found->size > ExecutableHashes::kMaxFileBytes) return {};
  if (found->size > max_bytes) return {.large = std::move(found)};
  return {.digest = hash_file(*found, file), .hashed_bytes = found->size};
}

template <typename Job>
Attempt attempt_for(ExecutableHashes::Tenant& tenant, int64_t boot_ns, bool is_rationed, Job job) {
  constexpr int64_t kRestNs = 60 * kNanosPerSecond;
  if (boot_ns < tenant.resumes_ns) return {};
  const std::chrono::nanoseconds allowed = std::chrono::seconds(is_rationed ? 2 : 20);
  std::chrono::nanoseconds patience = allowed;
  std::optional<Attempt> attempt = run_within(patience, std::move(job));
  // Files that each answer just in time get a third of the reader's time, beyond some credit.
  constexpr int64_t kCreditNs = 30 * kNanosPerSecond;
  const int64_t cost_ns = is_rationed ? 3 * (allowed - patience).count() : 0;
  tenant.resumes_ns = std::max(tenant.resumes_ns, boot_ns - kCreditNs) + cost_ns;
  if (!attempt) tenant.resumes_ns = boot_ns + kRestNs;
  return std::move(attempt).value_or(Attempt{});
}

}  // namespace

std::string_view ExecutableHashes::hash(const Event& event, int64_t boot_ns, Tenant* tenant) {
  const Executable& file = event.image->file;
  const FileKey key(file.device, file.inode, file.ctime_ns);
  if (const Sha256Digest* digest = known_.find(key)) return bytes_of(*digest);
  const bool is_under_way = std::ranges::any_of(
      jobs_, [&](const Job& job) { return job.session == event.session && job.file == key; });
  if (is_under_way) return {};

  const int64_t elapsed_ns =
      std::min(boot_ns - std::exchange(last_boot_ns_, boot_ns), kNanosPerSecond);
  ration_bytes_ =
      std::min(kRationBytes, ration_bytes_ + kRationBytes * elapsed_ns / kNanosPerSecond);
  const bool is_rationed = patience_ == Patience::kRationed;
  const auto job = [pid = event.pid, root_pid = tenant != nullptr ? tenant->root_pid : 0,
                    name = std::string(event.image->path), file,
                    max_bytes = is_rationed ? ration_bytes_ : kMaxFileBytes] {
    return hash_if_small(find_file(pid, root_pid, name, file), file, max_bytes);
  };
  Attempt attempt = tenant != nullptr ? attempt_for(*tenant, boot_ns, is_rationed, job) : job();
  if (is_rationed) ration_bytes_ -= attempt.hashed_bytes;
  if (attempt.large && jobs_.size() < kMaxJobs) {
    auto digest =
        start_aside([found = std::move(*attempt.large), file] { return hash_file(found, file); });
    if (digest.valid()) jobs_.push_back({event.session, key, std::move(digest)});
  }
  return attempt.digest ? bytes_of(known_[key] = *attempt.digest) : std::string_view();
}

void ExecutableHashes::collect(EventSink& sink, std::optional<SessionKey> finishing) {
  std::erase_if(jobs_, [&](Job& job) {
    const bool is_ready = job.digest.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
    if (!is_ready && job.session != finishing) return false;
    if (const std::optional<Sha256Digest> digest = job.digest.get()) {
      const std::string hex = to_hex(bytes_of(known_[job.file] = *digest));
      const auto [device, inode, ctime_ns] = job.file;
      sink.on_event({.type = EventType::kFileHash,
                     .session = job.session,
                     .args = {device, static_cast<int64_t>(inode), ctime_ns},
                     .texts = {TextArgument{.text = hex, .is_present = true}}});
    }
    return true;
  });
}

}  // namespace saker

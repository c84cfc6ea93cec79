#include "containers/oci/written_files.h"

#include <fcntl.h>
#include <sys/fanotify.h>
#include <unistd.h>

#include <array>
#include <filesystem>
#include <span>

#include "sys/descriptor_path.h"

namespace saker::containers {
namespace {

constexpr uint64_t kEvents = FAN_CLOSE_WRITE | FAN_EVENT_ON_CHILD;
constexpr size_t kFilesAtOnce = 64;

}  // namespace

// O_NONBLOCK, since one of the files can be runc's FIFO.
WrittenFiles::WrittenFiles()
    : queue_(fanotify_init(FAN_CLASS_NOTIF | FAN_CLOEXEC | FAN_NONBLOCK,
                           O_RDONLY | O_NONBLOCK | O_CLOEXEC)) {}

std::string WrittenFiles::watch(const std::string& directory) {
  fanotify_mark(queue_.get(), FAN_MARK_ADD | FAN_MARK_ONLYDIR, kEvents, AT_FDCWD,
                directory.c_str());
  std::error_code gone;
  return std::filesystem::weakly_canonical(directory, gone);
}

void WrittenFiles::unwatch(const std::string& directory) {
  fanotify_mark(queue_.get(), FAN_MARK_REMOVE, kEvents, AT_FDCWD, directory.c_str());
}

std::vector<WrittenFiles::File> WrittenFiles::take() {
  std::array<fanotify_event_metadata, kFilesAtOnce> events;
  const ssize_t size = read(queue_.get(), events.data(), sizeof(events));
  if (size <= 0) return {};
  std::vector<File> files;
  for (const auto& event : std::span(events).first(size / sizeof(events[0]))) {
    UniqueFd fd(event.fd);
    std::error_code overflow;
    const auto path = std::filesystem::read_symlink(path_through(fd), overflow);
    files.push_back({path.parent_path(), std::move(fd)});
  }
  return files;
}

}  // namespace saker::containers

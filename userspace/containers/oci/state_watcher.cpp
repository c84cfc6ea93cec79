#include "containers/oci/state_watcher.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/inotify.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "containers/oci/bundle.h"
#include "event/arena_text.h"
#include "sys/descriptor_path.h"
#include "sys/directory_entries.h"

namespace saker::containers {
namespace {

constexpr int kLookForRootsMs = 1000;
constexpr size_t kMaxWatches = 4096;

}  // namespace

StateWatcher::StateWatcher(std::vector<std::string> roots)
    : roots_(std::move(roots)),
      changes_(inotify_init1(IN_NONBLOCK | IN_CLOEXEC)),
      stop_(eventfd(0, EFD_CLOEXEC)) {
  if (roots_.empty()) return;
  catch_up();
  thread_ = std::jthread([this](const std::stop_token& stop) { run(stop); });
}

std::optional<Record> StateWatcher::find_at(const CgroupPlace& place,
                                            std::chrono::milliseconds patience) {
  catch_up();
  std::unique_lock lock(mutex_);
  const bool is_expected = std::ranges::any_of(watches_, [&](const auto& entry) {
    return !entry.second.is_root && place.name() == filename_of(entry.second.directory);
  });
  lock.unlock();
  return records_.find_at(place, is_expected ? patience : std::chrono::milliseconds());
}

void StateWatcher::run(const std::stop_token& stop) {
  const std::stop_callback wake(stop, [this] { eventfd_write(stop_.get(), 1); });
  while (!stop.stop_requested()) {
    std::array<pollfd, 2> ready = {{{changes_.get(), POLLIN, 0}, {stop_.get(), POLLIN, 0}}};
    poll(ready.data(), ready.size(), kLookForRootsMs);
    catch_up();
  }
}

void StateWatcher::catch_up() {
  const std::lock_guard lock(mutex_);
  std::array<char, 16384> buffer;
  for (ssize_t size = 0; (size = read(changes_.get(), buffer.data(), buffer.size())) > 0;) {
    read_written_files();  // now, as these changes can end their watches
    for (const char* at = buffer.data(); at < buffer.data() + size;) {
      inotify_event event;
      std::memcpy(&event, at, sizeof(event));
      at += sizeof(event);
      handle(event.wd, event.mask, event.len == 0 ? "" : at);
      at += event.len;
    }
  }
  watch_roots();
}

void StateWatcher::handle(int watch, uint32_t mask, const std::string& name) {
  if ((mask & IN_Q_OVERFLOW) != 0) {
    records_.mark_all_removed();
    std::erase_if(watches_, [](const auto& entry) { return entry.second.is_root; });
  }
  const auto found = watches_.find(watch);
  if (found == watches_.end()) return;
  const std::string path = found->second.directory + "/" + name;
  if ((mask & IN_IGNORED) != 0) {
    watches_.erase(found);
  } else if (!found->second.is_root) {
    if (name == "state.json" || name == "status") {
      learn(watch, read_state(found->second.directory));
    }
  } else if ((mask & IN_DELETE) != 0) {
    records_.mark_removed(path);
  } else {
    records_.erase(path);  // an earlier container of that id
    add_container(path);
  }
}

void StateWatcher::watch_roots() {
  for (const std::string& root : roots_) {
    const int watch = inotify_add_watch(changes_.get(), root.c_str(),
                                        IN_CREATE | IN_DELETE | IN_ONLYDIR | IN_MASK_ADD);
    if (watch < 0 || !watches_.emplace(watch, Watch{root, true}).second) continue;
    const UniqueFd directory(open(root.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    for (const std::string& id : subdirectory_names(directory.get())) {
      add_container(std::string(root).append("/").append(id));
    }
  }
}

void StateWatcher::add_container(const std::string& directory) {
  if (watches_.size() >= kMaxWatches) return;
  const int watch = inotify_add_watch(changes_.get(), directory.c_str(),
                                      IN_MOVED_TO | IN_CLOSE_WRITE | IN_ONLYDIR | IN_MASK_ADD);
  if (watch < 0 || watches_.contains(watch)) return;
  watches_[watch] = {.directory = directory, .real_directory = written_.watch(directory)};
  learn(watch, read_state(directory));
}

void StateWatcher::read_written_files() {
  for (auto files = written_.take(); !files.empty(); files = written_.take()) {
    for (const WrittenFiles::File& file : files) {
      const auto found = std::ranges::find_if(watches_, [&](const auto& entry) {
        return !entry.second.is_root && entry.second.real_directory == file.directory;
      });
      if (found == watches_.end()) continue;
      learn(found->first, read_state(found->second.directory, path_through(file.fd)));
    }
  }
}

void StateWatcher::learn(int watch, std::optional<Record> record) {
  if (!record) return;
  const std::string& directory = watches_.at(watch).directory;
  records_.put(directory, std::move(*record));
  written_.unwatch(directory);
  inotify_rm_watch(changes_.get(), watch);
  watches_.erase(watch);
}

}  // namespace saker::containers

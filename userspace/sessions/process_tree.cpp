#include "sessions/process_tree.h"

#include <absl/container/flat_hash_set.h>
#include <absl/strings/escaping.h>

#include <algorithm>
#include <utility>
#include <vector>

namespace saker {
namespace {

size_t bytes_of(const Image& image) {
  return sizeof(Image) + image.path.size() + image.arguments.size() + image.environment.size();
}

void assign(Thread& thread, const ThreadInfo& info) {
  thread.name = info.name;
  thread.cwd = info.cwd;
  thread.cwd_is_outside_root = info.cwd_is_outside_root;
  thread.vtid = info.vtid;
  thread.credentials = info.credentials;
  thread.job = info.job;
}

// After a loss, an exec shows only as another executable in an introduction.
bool shows_exec(const Event& event, const Process& process) {
  if (event.image == nullptr || !process.image) return false;
  return event.type == EventType::kExecve || process.image->file.inode != event.image->file.inode;
}

// Points each dead ancestor at the nearest living one, or else at the oldest.
void skip_dead_ancestors(const Process& process) {
  std::shared_ptr<Process> kept = process.parent;
  while (kept && kept->has_exited && kept->parent) kept = kept->parent;
  for (std::shared_ptr<Process> dead = process.parent; dead != kept;) {
    dead = std::exchange(dead->parent, kept);
  }
}

using CutImages = absl::flat_hash_map<std::shared_ptr<const Image>, std::shared_ptr<const Image>>;

void cut_image(Process& process, CutImages& done) {
  constexpr size_t kBytes = ProcessTree::kCutImageBytes;
  const std::shared_ptr<const Image> image = process.image;
  if (!image || std::max(image->arguments.size(), image->environment.size()) <= kBytes) return;
  std::shared_ptr<const Image>& cut = done[image];
  if (!cut) {
    Image copy = *image;
    for (std::string* text : {&copy.arguments, &copy.environment}) {
      text->resize(std::min(text->size(), kBytes));
      text->shrink_to_fit();
    }
    cut = std::make_shared<const Image>(std::move(copy));
  }
  process.image = cut;
}

}  // namespace

void ProcessTree::apply(const Event& event, bool code_written, Observation& observation) {
  if (bytes_since_measured_ > kMaxBytes / 2) shrink_details_to(kMaxBytes);
  steps_.settle();
  Entry* entry = find(event.pid);
  if (event.process != nullptr &&
      (entry == nullptr || is_fork(event.type) ||
       entry->process->info.start_boot_ns != event.process->start_boot_ns)) {
    entry = &add_process(event);
  }
  if (entry == nullptr) return;
  entry->last_seen = ++clock_;
  if (event.process != nullptr) entry->details.nested_id = event.texts[kNestedIdSlot].text;
  if (shows_exec(event, *entry->process)) ++entry->details.exec_count;
  if (event.image != nullptr) set_image(*entry, *event.image, code_written);
  if (event.type == EventType::kExecve && event.image != nullptr) {
    thread_count_ -= std::exchange(entry->threads, {}).size();
  }
  if (event.thread != nullptr) set_thread(*entry, event);
  update_step(*entry, event);

  observation.process = entry->process.get();
  observation.thread = &entry->process->main_thread;
  Novelty* novelty = &entry->novelty;
  // The main thread is never among them.
  auto& siblings = entry->threads;
  const auto sibling = event.tid == event.pid ? siblings.end() : siblings.find(event.tid);
  if (sibling != siblings.end()) {
    observation.thread = &sibling->second.thread;
    novelty = &sibling->second.novelty;
  }
  observation.novelty = *novelty;
  if (event.type != EventType::kProcInfo) *novelty = Novelty::kNothing;
}

void ProcessTree::set_hash(const Event& event) {
  const std::string_view hex = event.texts[0].text;
  absl::flat_hash_map<std::shared_ptr<const Image>, std::shared_ptr<const Image>> done;
  for (auto& [pid, entry] : living_) {
    std::shared_ptr<const Image>& image = entry.process->image;
    if (!image || image->file.device != event.args[0] ||
        image->file.inode != static_cast<uint64_t>(event.args[1]) ||
        image->file.ctime_ns != event.args[2]) {
      continue;
    }
    std::shared_ptr<const Image>& hashed = done[image];
    if (!hashed) {
      Image copy = *image;
      copy.sha256 = absl::HexStringToBytes({hex.data(), hex.size()});
      hashed = std::make_shared<const Image>(std::move(copy));
    }
    image = hashed;
    entry.novelty = Novelty::kImage;
    for (auto& [tid, sibling] : entry.threads) sibling.novelty = Novelty::kImage;
  }
}

void ProcessTree::remove_process(uint32_t pid) {
  const auto found = living_.find(pid);
  if (found == living_.end()) return;
  Process& process = *found->second.process;
  process.has_exited = true;
  if (found->second.depth > kMaxDeadDepth && process.parent && process.parent->has_exited) {
    process.parent = std::shared_ptr(process.parent->parent);
  }
  thread_count_ -= found->second.threads.size();
  living_.erase(found);
  constexpr size_t kSmallCapacity = 256;
  if (living_.capacity() > kSmallCapacity && living_.size() < living_.capacity() / 8) {
    living_.rehash(0);
  }
}

void ProcessTree::remove_thread(uint32_t pid, uint32_t tid) {
  if (Entry* entry = find(pid)) thread_count_ -= entry->threads.erase(tid);
}

const Process* ProcessTree::find_process(uint32_t pid) const {
  const auto found = living_.find(pid);
  return found == living_.end() ? nullptr : found->second.process.get();
}

const ProcessDetails* ProcessTree::find_details(uint32_t pid) const {
  const auto found = living_.find(pid);
  return found == living_.end() ? nullptr : &found->second.details;
}

const Thread* ProcessTree::find_thread(uint32_t pid, uint32_t tid) const {
  const auto found = living_.find(pid);
  if (found == living_.end()) return nullptr;
  const Entry& entry = found->second;
  const auto sibling = entry.threads.find(tid);
  return sibling == entry.threads.end() ? &entry.process->main_thread : &sibling->second.thread;
}

void ProcessTree::for_each(const std::function<void(const Process&)>& visit) const {
  for (const auto& [pid, entry] : living_) visit(*entry.process);
}

ProcessTree::Entry* ProcessTree::find(uint32_t pid) {
  const auto found = living_.find(pid);
  return found == living_.end() ? nullptr : &found->second;
}

ProcessTree::Entry& ProcessTree::add_process(const Event& event) {
  remove_process(event.pid);
  if (living_.size() >= kMaxProcesses) forget_silent_processes();
  Entry entry{.process = std::make_shared<Process>(), .novelty = Novelty::kProcess};
  if (!std::exchange(has_agent_, true)) entry.role = steps_.start_first(entry.process);
  Process& process = *entry.process;
  process.pid = event.pid;
  process.info = *event.process;
  const auto older = [&](uint32_t pid) {
    // A process that started later only holds the pid of a relative whose exit was lost.
    const Entry* const found = find(pid);
    const bool is_older =
        found != nullptr && found->process->info.start_boot_ns <= process.info.start_boot_ns;
    return is_older ? found : nullptr;
  };
  const Entry* const creator = older(process.info.creator_pid);
  // With CLONE_PARENT, the first process can make one whose parent is outside the session.
  const Entry* parent = older(process.info.parent_pid);
  if (parent == nullptr) parent = creator;
  if (parent != nullptr) {
    const Entry& origin = creator != nullptr ? *creator : *parent;
    process.parent = parent->process;
    process.image = origin.process->image;
    process.main_thread = origin.process->main_thread;
    entry.role = steps_.start(entry.process, *origin.process, origin.role);
    entry.depth = parent->depth + 1;
    entry.details.exec_count = origin.details.exec_count;
  }
  bytes_since_measured_ += sizeof(Process);
  return living_[event.pid] = std::move(entry);
}

void ProcessTree::set_image(Entry& entry, const ImageInfo& info, bool code_written) {
  entry.process->image = std::make_shared<const Image>(Image{
      .path = std::string(info.path),
      .arguments = std::string(info.arguments),
      .environment = std::string(info.environment),
      .arguments_bytes = info.arguments_bytes,
      .environment_bytes = info.environment_bytes,
      .sha256 = std::string(info.sha256),
      .file = info.file,
      .code_written = code_written,
  });
  entry.novelty = Novelty::kImage;
  bytes_since_measured_ += bytes_of(*entry.process->image);
}

void ProcessTree::update_step(Entry& entry, const Event& event) {
  if (event.type == EventType::kMark) steps_.mark(entry.process);
  if (event.image == nullptr) return;
  const std::shared_ptr<Process>& parent = entry.process->parent;
  const Entry* const above = parent && !parent->has_exited ? find(parent->pid) : nullptr;
  entry.role =
      steps_.exec(entry.process, entry.role, above != nullptr ? above->role : StepRole::kWorker);
}

void ProcessTree::set_thread(Entry& entry, const Event& event) {
  const bool is_main = event.tid == event.pid;
  if (is_main || entry.process->main_thread.name.empty()) {
    assign(entry.process->main_thread, *event.thread);
    entry.novelty = std::max(entry.novelty, Novelty::kThread);
    bytes_since_measured_ += event.thread->cwd.size();
  }
  if (is_main || (thread_count_ >= kMaxThreads && !entry.threads.contains(event.tid))) return;
  const auto [sibling, is_new] = entry.threads.try_emplace(event.tid);
  if (is_new) ++thread_count_;
  assign(sibling->second.thread, *event.thread);
  sibling->second.novelty = std::max(entry.novelty, Novelty::kThread);
}

void ProcessTree::forget_silent_processes() {
  std::vector<std::pair<uint64_t, uint32_t>> by_silence;
  by_silence.reserve(living_.size());
  for (const auto& [pid, entry] : living_) by_silence.emplace_back(entry.last_seen, pid);
  std::ranges::sort(by_silence);
  by_silence.resize(by_silence.size() / 4);
  for (const auto& [last_seen, pid] : by_silence) remove_process(pid);
}

size_t ProcessTree::measure_bytes() const {
  absl::flat_hash_set<const void*> counted;
  size_t bytes = 0;
  for (const auto& [pid, entry] : living_) {
    for (const auto& [tid, sibling] : entry.threads)
      bytes += sizeof(Sibling) + sibling.thread.cwd.size();
    for (const Process* process = entry.process.get();
         process != nullptr && counted.insert(process).second; process = process->parent.get()) {
      bytes += sizeof(Process) + process->main_thread.cwd.size();
      const Image* const image = process->image.get();
      if (image != nullptr && counted.insert(image).second) bytes += bytes_of(*image);
    }
  }
  return bytes;
}

void ProcessTree::shrink_to(size_t bytes) {
  shrink_details_to(bytes);
  // A quarter of fewer than four is none.
  while (living_.size() >= 4 && measure_bytes() > bytes) forget_silent_processes();
}

void ProcessTree::shrink_details_to(size_t bytes) {
  bytes_since_measured_ = 0;
  if (measure_bytes() <= bytes) return;
  for (const auto& [pid, entry] : living_) skip_dead_ancestors(*entry.process);
  if (measure_bytes() <= bytes) return;
  CutImages done;
  for (const auto& [pid, entry] : living_) {
    cut_image(*entry.process, done);
    if (entry.process->parent) cut_image(*entry.process->parent, done);
  }
}

}  // namespace saker

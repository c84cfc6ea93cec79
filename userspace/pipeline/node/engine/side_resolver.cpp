#include "pipeline/node/engine/side_resolver.h"

#include <pthread.h>

#include <algorithm>
#include <condition_variable>
#include <mutex>
#include <system_error>
#include <thread>

#include "policy/resolving_sink.h"
#include "sys/descriptor_path.h"

namespace saker {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::chrono::seconds kThreadIdleTime{1};
// With less, a look at an ordinary file would often be given up on.
constexpr std::chrono::milliseconds kLeastPatience{20};

thread_local Clock::duration time_spent_waiting;

}  // namespace

// While `is_asked`, only the side thread may touch what comes before the mutex.
struct SideResolver::Desk final : EventSink, std::enable_shared_from_this<Desk> {
  Desk(uint32_t uid, UniqueFd directory)
      : root(std::move(directory)), sink(*this, uid, path_through(root)) {}

  // Copies all that the sink reads.
  void put(const Event& event) {
    arena.reset();
    question = event;
    for (TextArgument& argument : question.texts) {
      argument.text = arena.copy(argument.text);
      argument.base = arena.copy(argument.base);
      argument.resolved = {};
    }
    question.fd.socket.unix_name = arena.copy(event.fd.socket.unix_name);
    if (event.image == nullptr) return;
    image.is_script = event.image->is_script;
    question.image = &image;
  }

  void on_event(const Event& event) override { answer = event.texts; }

  // With the mutex held.
  bool wake() {
    changed.notify_one();
    if (has_thread) return true;
    try {
      std::thread([self = shared_from_this()] { self->serve(); }).detach();
    } catch (const std::system_error&) {
      return false;
    }
    return has_thread = true;
  }

  void serve() {
    pthread_setname_np(pthread_self(), "saker-resolve");
    std::unique_lock lock(mutex);
    while (changed.wait_for(lock, kThreadIdleTime, [this] { return is_asked || is_closed; })) {
      lock.unlock();
      // The last hold on a container's root unmounts it, which waits for the disk.
      if (!is_asked) return root.reset();
      sink.on_event(question);
      lock.lock();
      is_asked = false;
      changed.notify_one();
    }
    has_thread = false;
  }

  UniqueFd root;
  ResolvingSink sink;
  Arena arena;
  Event question;
  ImageInfo image;
  decltype(Event::texts) answer;

  std::mutex mutex;
  std::condition_variable changed;
  bool has_thread = false;
  bool is_asked = false;
  bool is_closed = false;
};

SideResolver::SideResolver(uint32_t uid, UniqueFd root)
    : desk_(std::make_shared<Desk>(uid, std::move(root))) {}

SideResolver::~SideResolver() {
  const std::lock_guard lock(desk_->mutex);
  desk_->is_closed = true;
  if (desk_->root || desk_->has_thread) desk_->wake();
}

const Event& SideResolver::resolved(const Event& event) {
  const bool is_wanted = ResolvingSink::looks_at_files_for(event);
  const bool is_answered = is_wanted && ask(event);
  has_given_up_ = has_given_up_ || (is_wanted && !is_answered);
  if (is_answered) {
    filled_ = event;
    for (size_t i = 0; i < filled_.texts.size(); ++i) {
      filled_.texts[i].resolved = desk_->answer[i].resolved;
    }
  }
  // NOLINTNEXTLINE(bugprone-return-const-ref-from-parameter): an event is never a temporary
  return is_answered ? filled_ : event;
}

bool SideResolver::ask(const Event& event) {
  const Clock::time_point start = Clock::now();
  const Clock::time_point free_time = start - time_spent_waiting;
  ration_ += (free_time - std::exchange(earned_until_, free_time)) / 2;
  ration_ = std::min<Clock::duration>(ration_, kRation);

  std::unique_lock lock(desk_->mutex);
  if (desk_->is_asked || ration_ < kLeastPatience || !desk_->wake()) return false;
  desk_->put(event);
  desk_->is_asked = true;
  const bool is_answered =
      desk_->changed.wait_for(lock, ration_, [this] { return !desk_->is_asked; });
  const Clock::duration waited = Clock::now() - start;
  ration_ -= waited;
  time_spent_waiting += waited;
  return is_answered;
}

}  // namespace saker

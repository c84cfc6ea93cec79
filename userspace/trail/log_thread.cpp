#include "trail/log_thread.h"

#include <pthread.h>

#include <algorithm>
#include <csignal>

namespace saker {
namespace {

constexpr size_t kMaxQueuedBytes = size_t{8} << 20;
constexpr size_t kMaxQueuedJobs = 4096;
constexpr size_t kMaxSpareBuffers = 4;

// A thread inherits its mask, so blocking around its start leaves no moment unblocked.
class AllSignalsBlocked {
 public:
  AllSignalsBlocked() {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous_);
  }
  AllSignalsBlocked(const AllSignalsBlocked&) = delete;
  AllSignalsBlocked& operator=(const AllSignalsBlocked&) = delete;
  ~AllSignalsBlocked() { pthread_sigmask(SIG_SETMASK, &previous_, nullptr); }

 private:
  sigset_t previous_{};
};

}  // namespace

LogThread::LogThread(BlockLog& log) : log_(&log) {
  const AllSignalsBlocked blocked;
  thread_ = std::thread([this] { run(); });
  pthread_setname_np(thread_.native_handle(), "saker-trail");
}

LogThread::~LogThread() { static_cast<void>(close()); }

std::string LogThread::append(BlockHeader header, std::string records) {
  return submit({.header = std::move(header), .records = std::move(records)});
}

void LogThread::checkpoint() { submit({.step = Step::kCheckpoint}); }

bool LogThread::has_checkpoint_waiting() {
  const std::lock_guard lock(mutex_);
  return std::ranges::find(jobs_, Step::kCheckpoint, &Job::step) != jobs_.end();
}

Result<> LogThread::status() {
  const std::lock_guard lock(mutex_);
  return status_;
}

Result<> LogThread::close() {
  if (thread_.joinable()) {
    submit({.step = Step::kClose});
    thread_.join();
  }
  return status();
}

std::string LogThread::submit(Job job) {
  std::unique_lock lock(mutex_);
  changed_.wait(
      lock, [this] { return queued_bytes_ < kMaxQueuedBytes && jobs_.size() < kMaxQueuedJobs; });
  std::string spare;
  if (!job.records.empty() && !spare_buffers_.empty()) {
    spare = std::move(spare_buffers_.back());
    spare_buffers_.pop_back();
  }
  queued_bytes_ += job.records.size();
  jobs_.push_back(std::move(job));
  changed_.notify_all();
  return spare;
}

void LogThread::run() {
  std::unique_lock lock(mutex_);
  for (bool is_closed = false; !is_closed;) {
    changed_.wait(lock, [this] { return !jobs_.empty(); });
    Job job = std::move(jobs_.front());
    jobs_.pop_front();
    is_closed = job.step == Step::kClose;
    if (status_) {
      lock.unlock();
      Result<> outcome = perform(job);
      lock.lock();
      status_ = std::move(outcome);
    }
    queued_bytes_ -= job.records.size();
    if (!job.records.empty() && spare_buffers_.size() < kMaxSpareBuffers) {
      job.records.clear();
      spare_buffers_.push_back(std::move(job.records));
    }
    changed_.notify_all();
  }
}

Result<> LogThread::perform(Job& job) {
  switch (job.step) {
    case Step::kAppend:
      return log_->append(std::move(job.header), job.records);
    case Step::kCheckpoint:
      return log_->checkpoint();
    case Step::kClose:
      break;
  }
  return log_->close();
}

}  // namespace saker

#include "trail/log_thread.h"

#include <pthread.h>

#include <algorithm>

#include "sys/all_signals_blocked.h"
#include "trail/block_builder.h"

namespace saker {
namespace {

constexpr size_t kMaxQueuedBytes = size_t{8} << 20;
constexpr size_t kMaxQueuedJobs = 4096;
constexpr size_t kMaxSpareBuffers = 4;
constexpr auto kRetryInterval = std::chrono::milliseconds(100);
constexpr auto kIdleInterval = std::chrono::seconds(1);  // between looks at the age of segments

}  // namespace

LogThread::LogThread(BlockLog& log) : log_(&log) {
  publish_state();
  const AllSignalsBlocked blocked;
  thread_ = std::thread([this] { run(); });
  pthread_setname_np(thread_.native_handle(), "saker-trail");
}

LogThread::~LogThread() { static_cast<void>(close()); }

std::string LogThread::append(NewBlock block) { return submit({.block = std::move(block)}); }

void LogThread::checkpoint() { submit({.step = Step::kCheckpoint}); }

void LogThread::rotate(std::vector<NewBlock> restatements) {
  submit({.step = Step::kRotate, .restatements = std::move(restatements)});
}

void LogThread::wait_until_idle() {
  std::unique_lock lock(mutex_);
  // A stall counts only if it was met after this call, since room may have been made just before.
  const uint64_t stalls = stalls_;
  changed_.wait(lock, [&] { return jobs_.empty() || stalls_ > stalls + 1; });
}

LogStatus LogThread::status() {
  const std::lock_guard lock(mutex_);
  LogStatus status = status_;
  status.is_rotation_due = status.is_rotation_due && rotations_waiting_ == 0;
  status.has_checkpoint_waiting = checkpoints_waiting_ > 0;
  return status;
}

Result<> LogThread::close() {
  if (thread_.joinable()) {
    submit({.step = Step::kClose});
    thread_.join();
  }
  return status().outcome;
}

std::string LogThread::submit(Job job) {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [this] {
    return status_.is_full || (queued_bytes_ < kMaxQueuedBytes && jobs_.size() < kMaxQueuedJobs);
  });
  std::string spare;
  if (!job.block.records.empty() && !spare_buffers_.empty()) {
    spare = std::move(spare_buffers_.back());
    spare_buffers_.pop_back();
  }
  job.bytes = job.block.records.size();
  queued_bytes_ += job.bytes;
  rotations_waiting_ += job.step == Step::kRotate ? 1 : 0;
  checkpoints_waiting_ += job.step == Step::kCheckpoint ? 1 : 0;
  is_closing_ = job.step == Step::kClose;
  jobs_.push_back(std::move(job));
  changed_.notify_all();
  return spare;
}

void LogThread::run() {
  log_->directory().reserve_room();
  std::unique_lock lock(mutex_);
  for (bool is_closed = false; !is_closed;) {
    changed_.wait_for(lock, kIdleInterval, [this] { return !jobs_.empty(); });
    Job* const job = jobs_.empty() ? nullptr : &jobs_.front();  // adding to a deque moves nothing
    const bool is_last_chance = is_closing_;
    if (status_.outcome) {
      lock.unlock();
      Result<> outcome = work(job, is_last_chance);
      lock.lock();
      publish_state();
      if (!outcome && is_lack_of_room(outcome.error()) && !is_last_chance) {
        if (job != nullptr) wait_for_room(lock);
        continue;
      }
      status_.outcome = std::move(outcome);
    }
    if (job == nullptr) {
      spare_buffers_.clear();
      continue;
    }
    is_closed = job->step == Step::kClose;
    finish_job();
  }
}

void LogThread::publish_state() {
  const LogState& state = log_->state();
  status_.is_rotation_due = log_->is_rotation_due();
  status_.oldest_segment = state.segments.front().first_block;
  status_.newest_segment = state.segments.back().first_block;
}

void LogThread::wait_for_room(std::unique_lock<std::mutex>& lock) {
  status_.is_full = true;
  ++stalls_;
  changed_.notify_all();
  changed_.wait_for(lock, kRetryInterval, [this] { return is_closing_; });
}

void LogThread::finish_job() {
  Job& job = jobs_.front();
  queued_bytes_ -= job.bytes;
  rotations_waiting_ -= job.step == Step::kRotate ? 1 : 0;
  checkpoints_waiting_ -= job.step == Step::kCheckpoint ? 1 : 0;
  if (job.bytes > 0 && spare_buffers_.size() < kMaxSpareBuffers) {
    job.block.records.clear();
    spare_buffers_.push_back(std::move(job.block.records));
  }
  jobs_.pop_front();
  if (jobs_.empty()) status_.is_full = false;
  changed_.notify_all();
}

Result<> LogThread::work(Job* job, bool is_last_chance) {
  if (job == nullptr) return log_->prune();
  if (!is_out_of_room_) {
    Result<> outcome = perform(*job);
    if (outcome || !is_lack_of_room(outcome.error())) return outcome;
    if (!is_last_chance) {
      SAKER_TRY(log_->checkpoint());
      SAKER_TRY(log_->prune());
      return outcome;
    }
    is_out_of_room_ = true;
    log_->directory().release_room();
  }
  // The reserve is all there is. It goes to saying what is lost, and to the seals.
  if (job->step == Step::kClose) return log_->close();
  if (job->step != Step::kAppend) return {};
  lost_events_ += reduce_to_count(job->block);
  return perform(*job);
}

Result<> LogThread::perform(Job& job) {
  switch (job.step) {
    case Step::kAppend:
      return log_->append(job.block.header, job.block.records);
    case Step::kRotate:
      SAKER_TRY(log_->rotate(job.restatements));
      return prune_if_there_is_room();
    case Step::kCheckpoint:
      SAKER_TRY(log_->checkpoint());
      return prune_if_there_is_room();
    case Step::kClose:
      break;
  }
  SAKER_TRY(prune_if_there_is_room());
  return log_->close();
}

Result<> LogThread::prune_if_there_is_room() {
  Result<> pruned = log_->prune();
  return pruned || is_lack_of_room(pruned.error()) ? Result<>() : pruned;
}

}  // namespace saker

#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "trail/block_log.h"

namespace saker {

// Drives a BlockLog from a thread that takes no signals. After a failure it discards all work.
class LogThread {
 public:
  explicit LogThread(BlockLog& log);
  LogThread(const LogThread&) = delete;
  LogThread& operator=(const LogThread&) = delete;
  ~LogThread();

  // Waits while the disk is too far behind. Returns an emptied buffer to fill next.
  std::string append(BlockHeader header, std::string records = {});
  void checkpoint();
  bool has_checkpoint_waiting();
  Result<> status();

  // Finishes the queued work and closes the log, which is then the caller's again.
  Result<> close();

 private:
  enum class Step : uint8_t { kAppend, kCheckpoint, kClose };
  struct Job {
    Step step = Step::kAppend;
    BlockHeader header;
    std::string records;
  };

  std::string submit(Job job);
  void run();
  Result<> perform(Job& job);

  BlockLog* log_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Job> jobs_;
  size_t queued_bytes_ = 0;
  std::vector<std::string> spare_buffers_;
  Result<> status_;
  std::thread thread_;
};

}  // namespace saker

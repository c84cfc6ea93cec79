#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "sources/kernel/raw_record.h"

namespace saker {

// Joins each io_uring request to its result. A request whose result does not come in time goes out
// without one, and again if it comes later.
class UringRequests {
 public:
  using Deliver = std::function<void(const RawRecord&)>;
  static constexpr uint64_t kPatienceNs = 250'000'000;
  static constexpr size_t kCapacity = 4096;

  explicit UringRequests(Deliver deliver) : deliver_(std::move(deliver)) {}

  // `bytes` are those that `record` was parsed from.
  void submit(const RawRecord& record, std::string_view bytes);
  // Returns false when the request has been forgotten, and the result is lost.
  bool complete(const RawRecord& completion);

  bool is_waiting() const { return waiting_ > 0; }
  void release_overdue(uint64_t now_boot_ns);
  // Call before the process execs or ends, while the reader still knows it. Pid 0 means them all.
  void release_process(uint32_t session, uint32_t pid);

 private:
  struct Slot {
    uint64_t request = 0;  // 0 once it has completed
    uint64_t boot_ns = 0;
    uint32_t session = 0;
    uint32_t pid = 0;
    bool is_waiting = false;
    std::string bytes;
  };

  void release(Slot& slot);
  Slot& from_newest(size_t age) { return slots_[(next_ - 1 - age) % slots_.size()]; }

  Deliver deliver_;
  std::vector<Slot> slots_;  // a ring, in the order of submission
  size_t next_ = 0;
  size_t waiting_ = 0;
};

}  // namespace saker

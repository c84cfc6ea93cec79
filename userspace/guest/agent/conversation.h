#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sources/guest/protocol/codec.h"

namespace saker::guest {

inline constexpr int64_t kNanosPerMilli = 1'000'000;

// A run of events from the recorder.
struct EventRun {
  std::string_view records;
  uint32_t event_count = 0;
  int64_t first_boot_ns = 0;
};

// The guest's side of the protocol, with no descriptor or clock of its own. Times are on
// CLOCK_BOOTTIME.
class Conversation {
 public:
  // What the host asked since the last Hello. An answer must give the `round` back.
  struct Requests {
    uint64_t round = 0;
    std::vector<HostMessage> messages;  // Record, Hold, Order and Refusal
    // The time to give the introductions, if they are wanted. Batches wait for `introduce`.
    std::optional<int64_t> introduce_at_ns;
  };

  Conversation(Hello identity, size_t buffer_bytes);

  void reconnect();  // what was being read or written is gone
  void receive(std::string_view bytes, int64_t now_ns);
  std::string_view output(int64_t now_ns);  // the same until it has all been `sent`
  void sent(size_t count) { sent_bytes_ += count; }
  int64_t next_turn_ns() const { return turn_ns_; }  // when `output` will have more of itself

  Requests take_requests();
  void answer(uint64_t round, const GuestMessage& message);
  void notify(const Notice& notice);  // kept until a host is there
  void introduce(uint64_t round, std::string frames);
  void note_workload_started() { identity_.has_workload_started = true; }

  // It never refuses or drops a run: the caller stops making them while it is full.
  void add(const EventRun& run);
  bool is_full() const { return buffered_bytes_ >= buffer_bytes_; }
  bool is_settled() const;  // all is sent, and all events acknowledged

 private:
  struct KeptBatch {
    uint64_t first_event = 0;
    uint64_t end_event = 0;
    int64_t first_boot_ns = 0;
    std::string frame;

    size_t memory_bytes() const { return sizeof(KeptBatch) + frame.capacity(); }
  };

  void start_over();
  void handle(HostMessage message, int64_t now_ns);
  void accept(const Welcome& welcome, int64_t now_ns);
  void forget_before(uint64_t event);
  void compose(int64_t now_ns);
  uint64_t oldest_event() const;

  Hello identity_;
  size_t buffer_bytes_;
  FrameReader reader_;
  Requests requests_;

  bool is_welcome_ = false;
  bool awaits_introductions_ = false;
  int64_t turn_ns_ = 0;  // of the next Hello or heartbeat
  int64_t heartbeat_ns_ = 0;

  std::string output_;
  size_t sent_bytes_ = 0;
  std::string answers_;
  std::string notices_;

  std::deque<KeptBatch> batches_;
  size_t sent_batches_ = 0;
  size_t buffered_bytes_ = 0;
  uint64_t next_event_ = 1;
  std::string scratch_;
};

}  // namespace saker::guest

#pragma once

#include <cstdint>
#include <string>
#include <string_view>

// Frames on a byte stream that may be joined anywhere. No frame holds a zero byte and each has one
// at either end, so nothing that a workload puts in an event can pass for a frame.
namespace saker::guest {

// Of a payload, in either direction.
inline constexpr size_t kMaxPayloadBytes = size_t{4} << 20U;
// No guest's payload is larger than this, but for a Held.
inline constexpr size_t kMaxBatchPayloadBytes = size_t{512} << 10U;

struct Frame {
  uint8_t type = 0;
  std::string_view payload;
};

void append_frame(std::string& out, const Frame& frame);

// It holds at most one frame, and keeps its memory for the next unless that was a large one.
class FrameReader {
 public:
  enum class Status : uint8_t {
    kNeedsMore,  // all of the input was used
    kFrame,
    kDamaged,   // one frame was skipped, as happens when a peer dies while it writes
    kOversized  // said once, as soon as it shows; the rest of that frame is skipped
  };

  explicit FrameReader(size_t max_payload_bytes = kMaxPayloadBytes)
      : max_payload_bytes_(max_payload_bytes) {}

  // Takes bytes off the front of `input`, up to the end of one frame. Those before the stream's
  // first zero are skipped in silence.
  Status read(std::string_view& input);
  Frame frame() const;  // after kFrame; it holds until the next `read`

  void set_limit(size_t max_payload_bytes) { max_payload_bytes_ = max_payload_bytes; }
  size_t memory_bytes() const { return bytes_.capacity(); }

 private:
  enum class State : uint8_t { kSkipping, kBetween, kInside };

  void begin();
  bool unstuff(std::string_view piece);
  bool is_whole() const;

  size_t max_payload_bytes_;
  State state_ = State::kSkipping;
  std::string bytes_;
  size_t block_left_ = 0;
  bool owes_zero_ = false;
};

}  // namespace saker::guest

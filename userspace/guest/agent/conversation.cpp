#include "guest/agent/conversation.h"

#include <algorithm>
#include <tuple>
#include <utility>

#include "event/time_text.h"

namespace saker::guest {
namespace {

constexpr int64_t kHelloIntervalNs = kNanosPerSecond;
constexpr int64_t kRefusedIntervalNs = 10 * kNanosPerSecond;
constexpr uint32_t kDefaultHeartbeatMs = 1000;
constexpr uint32_t kLeastHeartbeatMs = 10;
constexpr size_t kOutputBytes = size_t{64} << 10U;  // a heartbeat waits behind about this much
constexpr size_t kMaxNoticeBytes = size_t{64} << 10U;

}  // namespace

Conversation::Conversation(Hello identity, size_t buffer_bytes)
    : identity_(std::move(identity)), buffer_bytes_(buffer_bytes) {
  identity_.oldest_version = identity_.newest_version = kProtocolVersion;
}

void Conversation::reconnect() {
  reader_ = FrameReader();
  output_.clear();
  sent_bytes_ = 0;
  start_over();
}

// The host says again whatever has had no answer.
void Conversation::start_over() {
  is_welcome_ = awaits_introductions_ = false;
  turn_ns_ = 0;
  answers_.clear();
  ++requests_.round;
  requests_.introduce_at_ns.reset();
  // An order is carried out even if its giver has gone.
  std::erase_if(requests_.messages,
                [](const HostMessage& each) { return !std::holds_alternative<Order>(each); });
}

void Conversation::receive(std::string_view bytes, int64_t now_ns) {
  while (!bytes.empty()) {
    const FrameReader::Status status = reader_.read(bytes);
    if (status == FrameReader::Status::kNeedsMore) return;
    Result<HostMessage> message = Greeting{};  // a missed frame calls for the same
    if (status == FrameReader::Status::kFrame) message = decode_from_host(reader_.frame());
    handle(std::move(message).value_or(Greeting{}), now_ns);
  }
}

void Conversation::handle(HostMessage message, int64_t now_ns) {
  if (std::holds_alternative<Greeting>(message)) {
    start_over();
  } else if (const auto* const welcome = std::get_if<Welcome>(&message)) {
    accept(*welcome, now_ns);
  } else if (std::holds_alternative<Refusal>(message)) {
    start_over();
    turn_ns_ = now_ns + kRefusedIntervalNs;
    requests_.messages.push_back(std::move(message));
  } else if (!is_welcome_ || std::holds_alternative<Unknown>(message)) {
    return;  // before a Welcome, it may be meant for an earlier run
  } else if (const auto* const ack = std::get_if<Ack>(&message)) {
    forget_before(ack->next_event);
  } else {
    requests_.messages.push_back(std::move(message));
  }
}

void Conversation::accept(const Welcome& welcome, int64_t now_ns) {
  if (welcome.version != kProtocolVersion || welcome.next_event > next_event_) return;
  forget_before(welcome.next_event);
  sent_batches_ = 0;
  is_welcome_ = true;
  const uint32_t interval_ms =
      welcome.heartbeat_ms == 0 ? kDefaultHeartbeatMs : welcome.heartbeat_ms;
  heartbeat_ns_ = std::max(interval_ms, kLeastHeartbeatMs) * kNanosPerMilli;
  turn_ns_ = now_ns;
  requests_.messages.emplace_back(welcome.record);
  // A run's first events are introductions already.
  if (!welcome.wants_introductions || oldest_event() == 1) return;
  awaits_introductions_ = true;
  requests_.introduce_at_ns = batches_.empty() ? now_ns : batches_.front().first_boot_ns;
}

void Conversation::forget_before(uint64_t event) {
  for (; !batches_.empty() && batches_.front().end_event <= event; batches_.pop_front()) {
    buffered_bytes_ -= batches_.front().memory_bytes();
    if (sent_batches_ > 0) --sent_batches_;
  }
}

uint64_t Conversation::oldest_event() const {
  return batches_.empty() ? next_event_ : batches_.front().first_event;
}

std::string_view Conversation::output(int64_t now_ns) {
  if (sent_bytes_ == output_.size()) {
    output_.clear();
    sent_bytes_ = 0;
    compose(now_ns);
  }
  return std::string_view(output_).substr(sent_bytes_);
}

void Conversation::compose(int64_t now_ns) {
  if (now_ns >= turn_ns_) {
    turn_ns_ = now_ns + (is_welcome_ ? heartbeat_ns_ : kHelloIntervalNs);
    identity_.oldest_event = oldest_event();
    identity_.boot_ns = now_ns;
    const Heartbeat heartbeat{now_ns, next_event_, buffered_bytes_};
    std::ignore = append_from_guest(output_, is_welcome_ ? GuestMessage(heartbeat) : identity_);
  }
  if (!is_welcome_) return;
  output_.append(std::exchange(answers_, {})).append(std::exchange(notices_, {}));
  while (!awaits_introductions_ && sent_batches_ < batches_.size() &&
         output_.size() < kOutputBytes) {
    output_ += batches_[sent_batches_++].frame;
  }
}

Conversation::Requests Conversation::take_requests() {
  return std::exchange(requests_, {.round = requests_.round});
}

void Conversation::answer(uint64_t round, const GuestMessage& message) {
  if (round != requests_.round) return;
  const Result<> added = append_from_guest(answers_, message);
  const auto* const held = std::get_if<Held>(&message);
  if (added || held == nullptr) return;
  std::ignore = append_from_guest(answers_, Held{held->hold_id, added.error().message});
}

void Conversation::notify(const Notice& notice) {
  if (notices_.size() >= kMaxNoticeBytes) return;
  std::ignore =
      append_from_guest(notices_, Notice{notice.kind, notice.text.substr(0, kMaxTextBytes)});
}

void Conversation::introduce(uint64_t round, std::string frames) {
  if (round != requests_.round) return;
  answers_ = answers_.empty() ? std::move(frames) : answers_ + frames;
  awaits_introductions_ = requests_.introduce_at_ns.has_value();
}

void Conversation::add(const EventRun& run) {
  scratch_.clear();
  std::ignore = append_from_guest(scratch_, Batch{next_event_, run.event_count, run.records});
  batches_.push_back({next_event_, next_event_ + run.event_count, run.first_boot_ns, scratch_});
  buffered_bytes_ += batches_.back().memory_bytes();
  next_event_ += run.event_count;
}

bool Conversation::is_settled() const {
  return batches_.empty() && answers_.empty() && notices_.empty() && sent_bytes_ == output_.size();
}

}  // namespace saker::guest

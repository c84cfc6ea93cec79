#include "guest/agent/link.h"

#include <poll.h>
#include <sys/eventfd.h>

#include <algorithm>
#include <array>

#include "sources/kernel/wall_clock.h"
#include "sys/log.h"

namespace saker::guest {
namespace {

constexpr int kRetryMs = 100;
constexpr int64_t kLongestPatienceMs = 1000;

UniqueFd make_signal() { return UniqueFd(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)); }
void raise_signal(const UniqueFd& signal) { eventfd_write(signal.get(), 1); }

void lower_signal(const UniqueFd& signal) {
  eventfd_t count = 0;
  eventfd_read(signal.get(), &count);
}

}  // namespace

int64_t boot_clock_ns() { return sample_clocks().boot_ns; }

Link::Link(ChannelAddress address, Conversation conversation)
    : address_(std::move(address)),
      news_(make_signal()),
      work_(make_signal()),
      conversation_(std::move(conversation)) {}

Result<std::unique_ptr<Link>> Link::start(ChannelAddress address, Conversation conversation) {
  std::unique_ptr<Link> link(new Link(std::move(address), std::move(conversation)));
  if (!link->news_ || !link->work_) return fail_system(errno, "cannot create an eventfd");
  link->thread_ = std::thread(&Link::serve, link.get());
  return link;
}

Link::~Link() {
  is_stopping_ = true;
  raise_signal(work_);
  if (thread_.joinable()) thread_.join();
}

Conversation::Requests Link::take_requests() {
  lower_signal(news_);
  const std::lock_guard lock(mutex_);
  return conversation_.take_requests();
}

void Link::change(const std::function<void(Conversation&)>& action) {
  const std::lock_guard lock(mutex_);
  action(conversation_);
  raise_signal(work_);
}

bool Link::is_full() const {
  const std::lock_guard lock(mutex_);
  return conversation_.is_full();
}

bool Link::is_settled() const {
  const std::lock_guard lock(mutex_);
  return conversation_.is_settled();
}

void Link::serve() {
  HostChannel channel;
  std::string last_fault;
  for (; !is_stopping_; poll(nullptr, 0, is_stopping_ ? 0 : kRetryMs)) {
    if (!channel.fd) {
      Result<HostChannel> opened = open_channel(address_);
      const std::string fault = opened ? "" : opened.error().message;
      if (std::exchange(last_fault, fault) != fault && !opened) log::warning("{}", fault);
      if (!opened) continue;
      channel = std::move(*opened);
    }
    converse(channel);
    const bool is_unplugged = errno == ENODEV;
    change(&Conversation::reconnect);
    if (!channel.is_serial || is_unplugged) channel = {};
  }
}

// Returns when the host has gone.
void Link::converse(const HostChannel& channel) {
  std::array<pollfd, 2> polled{{{.fd = channel.fd.get()}, {.fd = work_.get(), .events = POLLIN}}};
  for (int patience_ms = 0; !is_stopping_;) {
    lower_signal(work_);
    if (!exchange(channel.fd.get(), polled[0].events, patience_ms)) return;
    poll(polled.data(), polled.size(), patience_ms);
  }
}

// One read and one write. A serial port whose host is away reads as ended, as a socket does.
bool Link::exchange(int fd, short& awaited, int& patience_ms) {
  std::array<char, 65536> input;
  errno = 0;
  const ssize_t received = read(fd, input.data(), input.size());
  if (received == 0 || (received < 0 && errno != EAGAIN)) return false;

  const std::lock_guard lock(mutex_);
  const int64_t now_ns = boot_clock_ns();
  if (received > 0) {
    conversation_.receive({input.data(), static_cast<size_t>(received)}, now_ns);
    raise_signal(news_);
  }
  if (const std::string_view output = conversation_.output(now_ns); !output.empty()) {
    const ssize_t written = write(fd, output.data(), output.size());
    if (written < 0 && errno != EAGAIN) return false;
    conversation_.sent(std::max<ssize_t>(written, 0));
  }
  const bool has_more = !conversation_.output(now_ns).empty();
  const int64_t until_turn_ms = ((conversation_.next_turn_ns() - now_ns) / kNanosPerMilli) + 1;
  awaited = has_more ? POLLIN | POLLOUT : POLLIN;
  patience_ms =
      static_cast<int>(has_more ? kLongestPatienceMs : std::min(until_turn_ms, kLongestPatienceMs));
  return true;
}

}  // namespace saker::guest

#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <thread>

#include "guest/agent/channel.h"
#include "guest/agent/conversation.h"

namespace saker::guest {

int64_t boot_clock_ns();

// Carries a Conversation over the channel, and opens that again whenever it breaks. It has a
// thread of its own, so that heartbeats go on while the kernel verifies a policy's programs.
class Link {
 public:
  static Result<std::unique_ptr<Link>> start(ChannelAddress address, Conversation conversation);
  Link(const Link&) = delete;
  Link& operator=(const Link&) = delete;
  ~Link();

  // Readable when the host has said something since `take_requests`.
  int news_fd() const { return news_.get(); }
  Conversation::Requests take_requests();

  void change(const std::function<void(Conversation&)>& action);
  bool is_full() const;
  bool is_settled() const;

 private:
  Link(ChannelAddress address, Conversation conversation);

  void serve();
  void converse(const HostChannel& channel);
  bool exchange(int fd, short& awaited, int& patience_ms);

  const ChannelAddress address_;
  const UniqueFd news_;
  const UniqueFd work_;
  mutable std::mutex mutex_;
  Conversation conversation_;
  std::atomic<bool> is_stopping_ = false;
  std::thread thread_;
};

}  // namespace saker::guest

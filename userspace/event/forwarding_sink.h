#pragma once

#include <functional>
#include <utility>

#include "event/event.h"

namespace saker {

class ForwardingSink final : public EventSink {
 public:
  explicit ForwardingSink(std::function<void(const Event&)> next) : next_(std::move(next)) {}
  void on_event(const Event& event) override { next_(event); }

 private:
  std::function<void(const Event&)> next_;
};

}  // namespace saker

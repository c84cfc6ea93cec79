#pragma once

#include "event/event.h"

namespace saker::testing {

struct EventCounter final : EventSink {
  void on_event(const Event& /*event*/) override { ++events; }

  size_t events = 0;
};

}  // namespace saker::testing

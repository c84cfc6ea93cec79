#pragma once

#include <sys/types.h>

#include <optional>

#include "sys/handles.h"
#include "sys/result.h"

namespace saker {

struct Signal {
  int number = 0;
  int code = 0;      // si_code
  pid_t sender = 0;  // 0 for the kernel, and for a process outside our pid namespace
  uid_t sender_uid = 0;
};

// Turns the signals of this process into values. They stay blocked for the rest of its life.
class SignalQueue {
 public:
  // Blocks all signals but those of faults. Call it before any thread starts.
  static Result<SignalQueue> open();

  int fd() const { return queue_.get(); }
  std::optional<Signal> next();  // does not wait

 private:
  explicit SignalQueue(UniqueFd queue) : queue_(std::move(queue)) {}

  UniqueFd queue_;
};

// Whether the blocked signal was pending; it no longer is.
bool take_pending(int signal);

// Lets a blocked signal have its default effect on this process: a stop returns at SIGCONT.
void suffer(int signal);

}  // namespace saker

#pragma once

#include <optional>
#include <string_view>

#include "event/observation.h"
#include "policy/evaluator.h"
#include "policy/judging/own_sockets.h"

namespace saker::judging {

// What an event shows of how a forbidden action ended.
enum class Fate : uint8_t {
  kRefused,
  kDone,
  // By a path or a peer that user space had to work out, so the kernel may know better.
  kSeemsDone,
  // Enforcement stops it without failing a call: a lookup, or a listener that hears nothing.
  kUnseen,
};

// A forbidden action. Its text lives as long as the event.
struct Offence {
  Violation violation;
  Fate fate{};
  std::string_view verb;    // "read"
  std::string_view target;  // what it was done to
  std::string_view entry;   // that an allow list would need; empty when none can name it
};

// Empty too for a call that failed for reasons of its own.
std::optional<Offence> find_file_offence(const Observation& observation, const Policy& policy,
                                         const Evaluator& evaluator);
std::optional<Offence> find_network_offence(const Observation& observation,
                                            const Evaluator& evaluator, OwnSockets& own_sockets);

}  // namespace saker::judging

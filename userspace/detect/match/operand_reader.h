#pragma once

#include <cstdint>
#include <vector>

#include "detect/compile/operand.h"

namespace saker::detect {

// The values of operands for one observation, each computed at most once.
class OperandReader {
 public:
  // Outcomes that depend only on a task are kept apart for this many, so that the calls of several
  // threads can alternate.
  static constexpr size_t kLanes = 8;

  explicit OperandReader(const OperandTable& table) : slots_(table.size()) {}

  void begin(const Observation& observation);

  // Forgets only the values that depend on the form.
  void show_paths_as(PathForm form) {
    if (form == observation_.path_form) return;
    observation_.path_form = form;
    ++stamps_.back();
  }

  const Observation& observation() const { return observation_; }

  // What was computed under a stamp holds for as long as the stamp does.
  uint64_t stamp(Dependence dependence) const { return stamps_[static_cast<size_t>(dependence)]; }

  // Where to keep it. Only a task's is ever other than 0.
  size_t lane(Dependence dependence) const { return lanes_[static_cast<size_t>(dependence)]; }

  const Value& read(const Operand& operand) {
    Slot& slot = slots_[operand.id];
    // A value may lie in the event's arena, so none outlives its event.
    const uint64_t now = stamp(std::max(operand.dependence, Dependence::kEvent));
    if (slot.stamp != now) {
      slot.value = operand.kind == TermKind::kField ? read_field(operand.field, observation_)
                                                    : compute(operand);
      slot.stamp = now;
    }
    return slot.value;
  }

  // As an output shows it.
  Value printed(const Operand& operand) {
    return operand.kind == TermKind::kField ? printed_value(operand.field, observation_)
                                            : read(operand);
  }

 private:
  struct Slot {
    uint64_t stamp = 0;
    Value value;
  };

  // A session's calls in a row that changed nothing in its process tree.
  struct PlainRun {
    const Session* session = nullptr;
    uint64_t next_number = 0;
    uint64_t first_stamp = 0;
  };
  struct Task {
    const Thread* thread = nullptr;
    uint64_t stamp = 0;
  };

  size_t lane_for(const Observation& observation, uint64_t now);
  Value compute(const Operand& operand);

  Observation observation_;
  std::array<uint64_t, 3> stamps_{};  // by dependence
  std::array<size_t, 3> lanes_{};     // likewise
  std::array<PlainRun, 16> runs_;     // by session key
  std::array<Task, kLanes> tasks_;    // by lane
  size_t last_taken_lane_ = 0;
  std::vector<Slot> slots_;
};

}  // namespace saker::detect

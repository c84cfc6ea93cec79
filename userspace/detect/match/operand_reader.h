#pragma once

#include <cstdint>
#include <vector>

#include "detect/compile/operand.h"

namespace saker::detect {

// The values of operands for one observation, each computed at most once.
class OperandReader {
 public:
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

  // A call that changed nothing in the process tree.
  struct PlainCall {
    const Session* session = nullptr;
    const Thread* thread = nullptr;
    uint64_t number = 0;
    bool operator==(const PlainCall&) const = default;
  };

  Value compute(const Operand& operand);

  Observation observation_;
  std::array<uint64_t, 3> stamps_{};  // by dependence
  PlainCall next_in_run_;
  std::vector<Slot> slots_;
};

}  // namespace saker::detect

#pragma once

#include <cstdint>
#include <vector>

#include "detect/compile/operand.h"

namespace saker::detect {

// The values of operands for one observation, each computed at most once.
class OperandReader {
 public:
  explicit OperandReader(const OperandTable& table) : slots_(table.size()) {}

  void begin(const Observation& observation) {
    observation_ = observation;
    stamps_[0] = stamps_[1] = stamps_[1] + 1;
  }

  // Forgets only the values that depend on the form.
  void show_paths_as(PathForm form) {
    if (form == observation_.path_form) return;
    observation_.path_form = form;
    ++stamps_[1];
  }

  const Observation& observation() const { return observation_; }

  // What was computed under a stamp holds for as long as the stamp does.
  uint64_t stamp(bool follows_path_form) const { return stamps_[follows_path_form ? 1 : 0]; }

  const Value& read(const Operand& operand) {
    Slot& slot = slots_[operand.id];
    if (const uint64_t now = stamp(operand.follows_path_form); slot.stamp != now) {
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

  Value compute(const Operand& operand);

  Observation observation_;
  std::array<uint64_t, 2> stamps_{};
  std::vector<Slot> slots_;
};

}  // namespace saker::detect

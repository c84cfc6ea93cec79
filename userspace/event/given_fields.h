#pragma once

#include <vector>

#include "event/field.h"

namespace saker {

// Values that a JSON event or a rule test spelled out. They win over what readers would compute.
// It owns neither the references nor the values' text.
class GivenFields {
 public:
  struct Entry {
    const FieldRef* ref = nullptr;
    Value value;  // missing when the field was given as null
  };

  void clear() { entries_.clear(); }
  void add(const FieldRef& ref, const Value& value) { entries_.push_back({&ref, value}); }
  std::span<const Entry> entries() const { return entries_; }

  const Value* find(const FieldRef& ref) const {
    for (const Entry& entry : entries_) {
      if (entry.ref->field == ref.field && entry.ref->argument.index == ref.argument.index &&
          entry.ref->argument.key == ref.argument.key) {
        return &entry.value;
      }
    }
    return nullptr;
  }

  // By name, and by key for a field that takes one.
  const Value* find(std::string_view name, std::string_view key = {}) const {
    for (const Entry& entry : entries_) {
      if (entry.ref->field->name == name && !entry.ref->argument.index &&
          entry.ref->argument.key == key) {
        return &entry.value;
      }
    }
    return nullptr;
  }

 private:
  std::vector<Entry> entries_;
};

}  // namespace saker

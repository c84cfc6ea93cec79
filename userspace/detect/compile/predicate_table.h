#pragma once

#include <deque>
#include <string>
#include <unordered_map>
#include <vector>

#include "detect/compile/predicate.h"

namespace saker::detect {

inline constexpr std::string_view kUnknownEventType = "unknown-event-type";

class PredicateTable {
 public:
  // Adds what it finds to `problems`, and returns null if any is an error.
  const Predicate* compile(const Comparison& comparison, OperandTable& operands,
                           std::vector<Problem>& problems);

 private:
  std::deque<Predicate> predicates_;
  std::unordered_map<std::string, const Predicate*> by_spelling_;
  size_t regex_instructions_ = 0;
  size_t unknown_types_ = 0;
};

std::vector<std::string_view> names_of(const EventTypeSet& types);

// As a condition would spell it, with at most `max_values` of a list.
std::string spelled(const Predicate& predicate, size_t max_values);

}  // namespace saker::detect

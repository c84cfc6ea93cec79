#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "event/field.h"

// Events as flat objects keyed by field names. FlatEventReader, in sessions/flat_event_reader.h,
// turns them back into observations.
namespace saker {

struct FlatField {
  std::string_view name;  // as a rule spells it
  Value value;
};

// Appends one JSON object, without a newline. Its fields depend on the event's type and novelty:
// a session's objects, in order, are enough to rebuild its process tree and judge it by any rule.
void append_flat_event(std::string& out, const Observation& observation);

// The same with only the fields named.
void append_flat_event(std::string& out, const Observation& observation,
                       std::span<const FieldRef> fields);

// Splits one JSON object into `fields`, whose text is kept in `arena`.
Result<> parse_flat_event(std::string_view json, Arena& arena, std::vector<FlatField>& fields);

// The register's value that a rendered `evt.arg` stands for, if the text tells it.
std::optional<int64_t> parse_parameter(const Param& param, std::string_view text);

}  // namespace saker

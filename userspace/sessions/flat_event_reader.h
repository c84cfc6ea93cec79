#pragma once

#include <memory>
#include <span>
#include <string_view>

#include "event/flat_event.h"
#include "event/observation.h"
#include "sys/result.h"

namespace saker {

// The id of the session of events that name none.
inline constexpr std::string_view kUnnamedSession = "events";

// Builds observations from flat events. Given fields win, and related ones are derived from them.
// Events that share a session.id and a proc.pid describe one process, so a later one may leave out
// what an earlier one said; an event without proc.pid stands alone. Use one reader for each stream
// or rule test. An observation holds until the next call.
class FlatEventReader {
 public:
  FlatEventReader();
  FlatEventReader(const FlatEventReader&) = delete;
  FlatEventReader& operator=(const FlatEventReader&) = delete;
  ~FlatEventReader();

  // Text is converted to the field's type and back, as YAML's scalars need. Errors name the field
  // and the fix, and leave the position to the caller.
  Result<const Observation*> read(std::span<const FlatField> fields);

  // One JSON object, whose values must have the fields' types.
  Result<const Observation*> read_json(std::string_view json);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace saker

#pragma once

#include <cstdint>
#include <initializer_list>
#include <map>
#include <source_location>
#include <string>
#include <string_view>
#include <vector>

#include "event/observation.h"

namespace saker::testing {

// An event as text: every rule field, and under `raw.` what the Event holds beyond them.
class Fields {
 public:
  Fields() = default;
  explicit Fields(const Observation& observation);

  // "<NA>" when the field is missing. A name that no field has fails the test.
  std::string operator[](std::string_view name) const;
  int64_t number(std::string_view name) const { return std::stoll((*this)[name]); }

 private:
  std::map<std::string, std::string, std::less<>> values_;
};

// What the sensor reported of one scenario.
//
// A pattern is an event type, or *, then terms: `openat fd.name=$dir/a evt.arg.flags~O_CREAT`.
// `=` is equality and `~` is containment. `$NAME` is a value that the scenario noted; `$dir`, its
// first directory, and `$pid`, its first process, are always there.
struct Transcript {
  using Where = std::source_location;

  // The patterns match events in this order, with any others between them.
  void expect(std::initializer_list<std::string_view> patterns,
              Where where = Where::current()) const;
  // The one event that matches the pattern; none or several fail the test.
  Fields one(std::string_view text, Where where = Where::current()) const;
  size_t count(std::string_view text) const;

  std::vector<Fields> events;
  std::map<std::string, std::string, std::less<>> notes;
  std::map<EventType, int64_t> recorded;  // including events that are not kept in `events`
  std::map<EventType, int64_t> counted;   // by the kernel
  int64_t lost = 0;
};

}  // namespace saker::testing

#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "event/observation.h"
#include "event/value.h"
#include "sys/result.h"

namespace saker {

enum class FieldType : uint8_t {
  kBool,
  kInteger,
  kText,
  kBytes,    // text that also takes bcontains and bstartswith
  kAddress,  // an IpAddress, compared with addresses or ranges
  kNetwork,  // an IpAddress, compared with ranges: fd.net and its kin
  kDynamic,  // an integer or text, depending on the event: evt.rawarg
};

// How a comparison treats the value. With all but kSingle the reader returns a ValueList.
enum class FieldShape : uint8_t {
  kSingle,
  kList,       // takes only `in` (every element), `intersects` and `exists`
  kAncestors,  // without an index: holds if it holds for any element; prints space-joined
  kBothEnds,   // `!=` must hold for every element, any other comparison for one: fd.ip, fd.port
  kNames,      // compares as kBothEnds; prints the first element: fd.sip.name
};

enum class ArgumentUse : uint8_t {
  kNone,
  kOptionalIndex,
  kIndex,
  kOptionalKey,
  kKey,
  kKeyOrIndex,
};

// What follows a field's name: proc.aname[2], proc.env[HOME], evt.arg.flags.
struct FieldArgument {
  std::optional<uint32_t> index;
  std::string key;
  bool empty() const { return !index && key.empty(); }
};

struct Field {
  std::string_view name;
  FieldType type = FieldType::kText;
  FieldShape shape = FieldShape::kSingle;
  ArgumentUse argument = ArgumentUse::kNone;
  std::string_view help;
  // Null for a field that rules may name but Saker can never fill.
  Value (*read)(const Observation&, const FieldArgument&) = nullptr;
  bool follows_path_form = false;  // its value depends on Observation::path_form
};

// A field with its argument, as a rule or `--fields` names it.
struct FieldRef {
  const Field* field = nullptr;
  FieldArgument argument;
  std::string spelling;
  FieldShape shape = FieldShape::kSingle;  // the field's, or kSingle once an argument picks one
};

std::span<const Field> all_fields();

// Takes the whole of `text`. The error suggests the nearest known name.
Result<FieldRef> parse_field(std::string_view text);

// The longest field at the start of `text`, whose length is that of its `spelling`.
std::optional<FieldRef> parse_field_prefix(std::string_view text);

Value read_field(const FieldRef& ref, const Observation& observation);

// The value as output shows it, which for some shapes is one element or a joined text.
Value printed_value(const FieldRef& ref, const Observation& observation);

}  // namespace saker

#pragma once

#include <concepts>
#include <span>
#include <string_view>

#include "event/arena_text.h"
#include "event/field.h"

// What the files of the field table share.
namespace saker::fields {

std::span<const Field> event_fields();
std::span<const Field> process_fields();
std::span<const Field> user_fields();
std::span<const Field> file_fields();
std::span<const Field> network_fields();
std::span<const Field> session_fields();
std::span<const Field> container_fields();
std::span<const Field> unfilled_fields();

using Seen = const Observation&;
using Argument = const FieldArgument&;
using Reader = Value (*)(Seen, Argument);

inline constexpr std::string_view kUnknownText = "<NA>";

inline Value integer(uint64_t number) { return static_cast<int64_t>(number); }
inline Value unless_zero(uint64_t number) { return number == 0 ? Value() : integer(number); }
inline Value unless_empty(std::string_view text) { return text.empty() ? Value() : Value(text); }

// Calls a lambda with the part of the observation that it asks for. The field is missing when the
// observation lacks that part.
template <typename Read>
Value read_part(Seen seen, [[maybe_unused]] Argument argument) {
  if constexpr (std::invocable<Read, Seen, Argument>) {
    return Read{}(seen, argument);
  } else if constexpr (std::invocable<Read, Seen>) {
    return Read{}(seen);
  } else if constexpr (std::invocable<Read, const Event&>) {
    return Read{}(*seen.event);
  } else if constexpr (std::invocable<Read, const SessionHeader&>) {
    return Read{}(seen.session->header());
  } else if constexpr (std::invocable<Read, const Thread&>) {
    return seen.thread == nullptr ? Value() : Read{}(*seen.thread);
  } else if constexpr (std::invocable<Read, const Process&>) {
    return seen.process == nullptr ? Value() : Read{}(*seen.process);
  } else {
    return seen.process == nullptr || !seen.process->image ? Value() : Read{}(*seen.process->image);
  }
}

// All that a row says of a field's type.
struct Form {
  FieldType type;
  FieldShape shape = FieldShape::kSingle;
  ArgumentUse argument = ArgumentUse::kNone;
  bool follows_path_form = false;
};

inline constexpr Form kBool{FieldType::kBool};
inline constexpr Form kInteger{FieldType::kInteger};
inline constexpr Form kText{FieldType::kText};
inline constexpr Form kTextList{FieldType::kText, FieldShape::kList};
inline constexpr Form kKeyedText{FieldType::kText, FieldShape::kSingle, ArgumentUse::kKey};
inline constexpr Form kPathText{.type = FieldType::kText, .follows_path_form = true};

constexpr Field row(std::string_view name, Form form, std::string_view help, Reader read) {
  return {name, form.type, form.shape, form.argument, help, read, form.follows_path_form};
}

template <typename Read>
  requires std::is_class_v<Read>
constexpr Field row(std::string_view name, Form form, std::string_view help, Read /*read*/) {
  return row(name, form, help, &read_part<Read>);
}

}  // namespace saker::fields

#include "event/field.h"

#include <charconv>
#include <vector>

#include "event/fields/parameters.h"
#include "event/fields/rows.h"
#include "event/given_fields.h"
#include "sys/nearest_word.h"

namespace saker {
namespace {

using enum ArgumentUse;

constexpr std::string_view kKeyCharacters =
    "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-./";

bool is_parameter(const Field& field) {
  return field.name == "evt.arg" || field.name == "evt.rawarg";
}

bool needs_argument(const Field& field) {
  return field.argument == kIndex || field.argument == kKey || field.argument == kKeyOrIndex;
}

std::string_view longest_parameter(std::string_view text) {
  std::string_view longest;
  for (const std::string_view name : fields::parameter_names()) {
    if (text.starts_with(name)) longest = name;  // sorted, so a later match is longer
  }
  return longest;
}

std::optional<FieldArgument> bracketed_argument(const Field& field, std::string_view text) {
  if (text.empty()) return {};
  uint32_t index = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), index);
  const bool is_number = error == std::errc() && end == text.end();
  const bool takes_key = field.argument != kIndex && field.argument != kOptionalIndex;
  const bool takes_index = !takes_key || field.argument == kKeyOrIndex;
  if (is_number && takes_index) return FieldArgument{.index = index};
  if (!takes_key || (is_parameter(field) && longest_parameter(text) != text)) return {};
  return FieldArgument{.key = std::string(text)};
}

// `text` starts with the field's name.
std::optional<FieldRef> with_argument(const Field& field, std::string_view text) {
  const std::string_view rest = text.substr(field.name.size());
  FieldRef ref{.field = &field, .shape = field.shape};
  size_t length = 0;
  if (field.argument != kNone && rest.starts_with('[')) {
    const size_t close = rest.find(']');
    if (close == std::string_view::npos) return {};
    std::optional<FieldArgument> argument = bracketed_argument(field, rest.substr(1, close - 1));
    if (!argument) return {};
    ref.argument = std::move(*argument);
    length = close + 1;
  } else if (rest.starts_with('.') && (is_parameter(field) || field.argument == kKey)) {
    const std::string_view word = rest.substr(1, rest.find_first_not_of(kKeyCharacters) - 1);
    ref.argument.key = is_parameter(field) ? longest_parameter(word) : word;
    length = ref.argument.key.size() + 1;
  }
  if (ref.argument.empty() && needs_argument(field)) return {};
  if (!ref.argument.empty() && field.shape == FieldShape::kAncestors) {
    ref.shape = FieldShape::kSingle;
  }
  ref.spelling = text.substr(0, field.name.size() + length);
  return ref;
}

const Field* longest_name(std::string_view text) {
  const Field* longest = nullptr;
  for (const Field& field : all_fields()) {
    if (!text.starts_with(field.name)) continue;
    if (longest == nullptr || field.name.size() > longest->name.size()) longest = &field;
  }
  return longest;
}

Failure bad_argument(const Field& field, std::string_view text) {
  const std::string_view name = field.name;
  const std::string_view rest = text.substr(name.size());
  if (is_parameter(field) && rest.starts_with('.')) {
    const std::string hint = did_you_mean(rest.substr(1), fields::parameter_names());
    return fail("unknown event argument '{}' in field '{}'{}", rest.substr(1), text,
                hint.empty() ? "; docs/events.md lists each event's arguments" : hint);
  }
  if (is_parameter(field))
    return fail("field '{1}' needs an argument, as in {0}.flags or {0}[0]", name, text);
  if (field.argument == kNone) return fail("field '{}' takes no argument; write {}", text, name);
  const bool takes_index = field.argument == kIndex || field.argument == kOptionalIndex;
  return fail("field '{}' needs {} in brackets, as in {}[{}]", text,
              takes_index ? "a number" : "a name", name, takes_index ? "2" : "NAME");
}

Failure unknown_field(std::string_view text) {
  std::vector<std::string_view> names;
  for (const Field& field : all_fields()) names.push_back(field.name);
  const std::string hint = did_you_mean(text.substr(0, text.find('[')), names);
  return fail("unknown field '{}'{}", text,
              hint.empty() ? "; `saker rules fields` lists them all" : hint);
}

}  // namespace

std::span<const Field> all_fields() {
  static const std::vector<Field> kAll = [] {
    using namespace fields;  // NOLINT(google-build-using-namespace)
    std::vector<Field> all;
    for (const std::span<const Field> subject :
         {event_fields(), session_fields(), process_fields(), user_fields(), file_fields(),
          network_fields(), container_fields(), unfilled_fields()}) {
      all.insert(all.end(), subject.begin(), subject.end());
    }
    return all;
  }();
  return kAll;
}

Result<FieldRef> parse_field(std::string_view text) {
  const Field* const field = longest_name(text);
  if (field == nullptr) return unknown_field(text);
  std::optional<FieldRef> ref = with_argument(*field, text);
  if (ref && ref->spelling.size() == text.size()) return std::move(*ref);
  const std::string_view rest = text.substr(field->name.size());
  const bool names_field =
      rest.empty() || rest.starts_with('[') || (rest.starts_with('.') && is_parameter(*field));
  return names_field ? bad_argument(*field, text) : unknown_field(text);
}

std::optional<FieldRef> parse_field_prefix(std::string_view text) {
  const Field* const field = longest_name(text);
  return field == nullptr ? std::nullopt : with_argument(*field, text);
}

Value read_field(const FieldRef& ref, const Observation& observation) {
  if (observation.given != nullptr) {
    const bool is_resolved = observation.path_form == PathForm::kResolved &&
                             ref.field->follows_path_form && !observation.event->fd.path.empty();
    const Value* const given = is_resolved ? nullptr : observation.given->find(ref);
    if (given != nullptr) return *given;
  }
  return ref.field->read == nullptr ? Value() : ref.field->read(observation, ref.argument);
}

Value printed_value(const FieldRef& ref, const Observation& observation) {
  const Value value = read_field(ref, observation);
  if (ref.shape != FieldShape::kAncestors && ref.shape != FieldShape::kNames) return value;
  const std::span<const Value> elements = value.elements();
  if (elements.empty()) return {};
  if (ref.shape == FieldShape::kNames) return elements.front();
  return join(*observation.arena, elements, " ");
}

}  // namespace saker
